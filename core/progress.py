"""How long work reports where it is."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the name of the present step and the share of the whole job that is done, 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]


def silent(step: str, done: float) -> None:
    """The progress callback that reports nothing."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a part of a job, which runs from `start` to `end` of the whole."""
    return lambda step, done: progress(step, start + (end - start) * done)
