"""A head from photographs: the list of them, the tool that marks them, and the fit."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import drawing as drawing, portrait as portrait
else:
    __getattr__ = on_demand(__name__)
