"""Warping objects onto each other: the results, their verdicts and views, and the example scene."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import drawing as drawing, example as example, fitting as fitting, results as results
else:
    __getattr__ = on_demand(__name__)
