"""Statistics: a model's summary, and Procrustes analysis of a collection."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import analyses as analyses
else:
    __getattr__ = on_demand(__name__)
