"""Sliders: a model as shape keys, and its fit to a scan."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import objects as objects, values as values
else:
    __getattr__ = on_demand(__name__)
