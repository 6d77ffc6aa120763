"""The Model: a reference mesh, how its class varies, and which features identify each place on it."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..features.fields import FEATURES, NORMAL, OF_SHAPE
from ..geometry.cloud import kd_tree
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.rbf import RADII
from ..geometry.similarity import Similarity
from .components import Components, Summary
from .template import SAMPLINGS

NORMAL_FLOOR, NORMAL_GENERIC = 0.03, 0.1
DISTANCE_FLOORS = (0.01, 0.005, 0.0025, 0.001)  # at each pyramid level
SIDE_LENGTH = 0.01  # diameters: how far apart two points count for facing at right angles
REACH = 0.1  # diameters from a trained point, beyond which its statistics give way to the mean


@dataclass(frozen=True, eq=False)
class Statistics:
    """Second moments of feature differences from the reference, at the samples of one stage."""

    points: Floats  # (q, 3) in the model's coordinates
    normals: Floats  # (q, 3)
    matching: Floats  # (q, F, F) at corresponding points: the paper's C_tau
    random: Floats  # (q, F, F) at random points: C_z

    def moved(self, by: Similarity) -> "Statistics":
        turn = np.eye(self.matching.shape[1], dtype=np.float32)
        turn[NORMAL, NORMAL] = by.rotation
        matching, random = turn @ self.matching @ turn.T, turn @ self.random @ turn.T
        return Statistics(by(self.points), by.turn(self.normals), matching, random)

    def at(self, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """Both moments at other points, from the nearest trained point; lengths in diameters."""
        tree = kd_tree(np.c_[self.points, SIDE_LENGTH * self.normals])
        gaps, nearest = tree.query(np.c_[points, SIDE_LENGTH * normals])
        far = np.clip(gaps / REACH, 0, 1)[:, None, None] ** 2
        matching = (1 - far) * self.matching[nearest] + far * self.matching.mean(axis=0)
        random = (1 - far) * self.random[nearest] + far * self.random.mean(axis=0)
        return matching, random


def noise_floor(level: int) -> Floats:
    """(F,) deviations that scanning and remeshing add, which a clean collection does not show."""
    return np.array([DISTANCE_FLOORS[level], *[NORMAL_FLOOR] * 3, *(f.floor for f in FEATURES)])


def generic_moments() -> Floats:
    """(F, F) the guess at C_tau where nothing was learned."""
    return np.diag(np.array([0, *[NORMAL_GENERIC] * 3, *(f.generic for f in FEATURES)]) ** 2)


def oriented_pca(matching: Floats, random: Floats, count: int) -> Floats:
    """(q, F, count) solutions of C_z v = lambda C_tau v, largest lambda first, with v' C_tau v = 1."""
    whiten = np.linalg.inv(np.linalg.cholesky(matching)).transpose(0, 2, 1)
    axes = np.linalg.eigh(whiten.transpose(0, 2, 1) @ random @ whiten)[1]
    return whiten @ axes[:, :, ::-1][:, :, :count]


@dataclass(frozen=True, eq=False)
class Attribute:
    """How shape and colour change with a label, such as age."""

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

    def scaled(self, field: str, chosen: ArrayLike, factor: float) -> "Tuning":
        """With the chosen entries of one field multiplied by the factor."""
        values = np.array(getattr(self, field)) * factor ** np.asarray(chosen, float)
        return replace(self, **{field: tuple(values.tolist())})  # type: ignore[arg-type]


# A model's first guess: its components explain most of what the generic kernels would have to.
TRAINED = Tuning(amplitudes=(0.003, 0.0015, 0.0006, 0.0006)).scaled("trust", OF_SHAPE, 0.55)


@dataclass(frozen=True, eq=False)
class Model:
    """What is known about a class of objects: its mean, how it varies, and how to match it."""

    mesh: Mesh  # the mean, in the members' average pose and unit; its keys are the class's expressions
    shape: Components
    colour: Components
    statistics: tuple[Statistics, ...] = ()  # one for each stage; none if untrained
    tuning: Tuning = field(default_factory=Tuning)
    members: int = 1
    landmarks: Landmarks | None = None
    attributes: tuple[Attribute, ...] = ()
    summary: Summary | None = None
    attachments: tuple[Mesh, ...] = ()  # parts that are never matched, such as teeth, with keys of their own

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
