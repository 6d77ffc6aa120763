"""Attributes: directions in a model's components along which a label grows."""

from dataclasses import dataclass

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    shape: Floats  # (k,) the change of the shape components' weights for one deviation of the label
    colour: Floats  # the same for the colour components
    mean: float  # of the label
    deviation: float
    evidence: Floats  # the direction, over shape and then colour weights, along which the label is best read
