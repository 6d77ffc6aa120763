"""Models: trained, bootstrapped or loaded, and kept inside the .blend file."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import library as library
else:
    __getattr__ = on_demand(__name__)
