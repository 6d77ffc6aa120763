"""Long work, the worker processes that do it, and the base classes of operators and panels."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import cluster as cluster, pool as pool, worker as worker
else:
    __getattr__ = on_demand(__name__)
