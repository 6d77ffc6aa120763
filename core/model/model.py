"""The Model: a reference mesh, how its class varies, and which features identify each place on it."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..features.fields import OF_SHAPE
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.rbf import RADII
from .components import Components, Summary
from .template import SAMPLINGS
from .weights import Statistics


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    shape: Floats  # (k,) the change of the shape components' weights for one deviation of the label
    colour: Floats  # the same for the colour components
    mean: float  # of the label
    deviation: float
    evidence: Floats  # the direction, over shape and then colour weights, along which the label is best read


@dataclass(frozen=True)
class Tuning:
    """The balance of the solver's terms. The defaults are generic; training calibrates them."""

    # For each kernel scale, the deviation in diameters that the shape components leave to it.
    amplitudes: tuple[float, ...] = (0.0056, 0.003, 0.002, 0.002)
    # For each stage, the weight of the features: independent samples per square diameter.
    evidence: tuple[float, ...] = (230.0, 230.0, 1100.0)
    # For each feature, a factor on its weight; at 0 it is left out.
    trust: tuple[float, ...] = tuple(0.3 if of_shape else 1.0 for of_shape in OF_SHAPE)
    eigenvectors: int = 6

    def __post_init__(self) -> None:
        lists = (self.amplitudes, self.evidence, self.trust)
        numbers = np.concatenate([*lists, [self.eigenvectors]])
        if tuple(map(len, lists)) != (len(RADII), len(SAMPLINGS), len(OF_SHAPE)) or not (numbers >= 0).all():
            raise ValueError("the tuning does not fit this solver")


@dataclass(frozen=True, eq=False)
class Model:
    mesh: Mesh  # the mean, in the members' average pose and unit
    shape: Components
    colour: Components
    statistics: tuple[Statistics, ...] = ()  # one for each stage; none if untrained
    tuning: Tuning = field(default_factory=Tuning)
    members: int = 1
    landmarks: Landmarks | None = None
    attributes: tuple[Attribute, ...] = ()
    summary: Summary | None = None

    @classmethod
    def from_mesh(cls, mesh: Mesh) -> "Model":
        """The plain model of a single mesh, with generic variation and weights."""
        return cls(mesh, Components.none(len(mesh.vertices)), Components.none(len(mesh.vertices)))

    def draw(self, rng: np.random.Generator) -> Mesh:
        """A random member of the class."""
        vertices, colours = self.mesh.vertices + self.shape.draw(rng), self.mesh.colours
        if colours is not None:
            colours = np.clip(colours + self.colour.draw(rng), 0, 1)
        return replace(self.mesh, vertices=vertices, colours=colours)
