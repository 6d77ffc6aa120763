"""From a reference and a target to a fit. `stages.py` is the solver's table, and `solver.py` its entry."""

from typing import TYPE_CHECKING

from ..lazy import on_demand

if TYPE_CHECKING:
    from . import flow as flow  # it loads more of scipy
else:
    __getattr__ = on_demand(__name__)
