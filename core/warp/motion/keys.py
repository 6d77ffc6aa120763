"""The shape keys that a fit solves for, and what is expected of their weights."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, length, sum_by, unit
from ...errors import InputError
from ...geometry.mesh import Mesh
from ...geometry.surface import Surface
from ...model.template import Template
from ..step import BoundedPrior

DEVIATION, TOLL = 0.5, 1.0  # of a weight, and what a full one costs besides
STEP = 0.25  # what one step may dare
MOBILE = 0.015  # diameters of travel
FAR, MOST_GUESSES = 0.1, 1  # diameters of travel, as of the jaw; and how many such keys are tried
GUESSED = 0.45, 0.85  # the weights from which such a key starts
FAINT, MOSTLY = 0.05, 0.75  # of a key's farthest motion, and the share of the vertices that it may move more
MOST_KEYS = 150  # of a reference's own, the largest
NOVEL, COMPARED = 0.85, 5000  # the share of a model's key that those must leave unmade, on so many vertices
STARTED = 0.1  # the weight from which a mouth or jaw has started to one side
ALIKE = 0.8  # correlation between the weights of a key's left and right
OPPOSED = -0.3  # cosine between two such keys that move one part either way, as the jaw; only one is used
# ARKit's and ICT's keys that a surface says little of, or that only undo another, and their toll.
RARE, RARE_TOLL = re.compile(r"eye.?(look|wide)|mouth.?close|jaw.?forward", re.IGNORECASE), 200.0
LIDS = re.compile(r"blink|(eye|lid).*(clos|shut)|(clos|shut).*(eye|lid)", re.IGNORECASE)
_SIDE = re.compile(r"(left|right|[._ -][lr])$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Keys:
    """On a template's surface, in diameters."""

    names: tuple[str, ...]
    offsets: Floats  # (m, 3, k)
    shown: Floats  # (k,) the weights that are in the template's shape already
    firmness: float = 1.0  # a factor on the prior

    @classmethod
    def of(cls, template: Template, keys: Mapping[str, Floats]) -> "Keys":
        source = template.surface.source
        offsets = np.empty((len(source), 3, len(keys)), np.float32)
        for index, each in enumerate(keys.values()):
            offsets[:, :, index] = each[source] * template.to_unit.scale
        return cls(tuple(keys), offsets, np.zeros(len(keys), np.float32))

    def __len__(self) -> int:
        return len(self.names)

    def moves(self, weights: Floats) -> Floats:
        """(m, 3)"""
        return (self._matrix @ weights.astype(np.float32)).reshape(-1, 3)

    @cached_property
    def usual(self) -> Bools:
        return np.array([not RARE.search(name) for name in self.names], bool)

    @cached_property
    def lids(self) -> Bools:
        return np.array([bool(LIDS.search(name)) for name in self.names], bool)

    @cached_property
    def travel(self) -> Floats:
        """(m, k) how far each usual key moves each vertex."""
        return length(self.offsets.transpose(0, 2, 1)) * self.usual

    @cached_property
    def mobility(self) -> Floats:
        """(m,) 0 where no key moves the surface, and 1 where one moves it far."""
        return np.minimum(self.travel.max(axis=1, initial=0) / MOBILE, 1)

    @cached_property
    def guesses(self) -> list[Floats]:
        """Weights from which a fit starts besides none: keys that go too far to be found from there."""
        reach = self.travel.max(axis=0, initial=0)
        widest = [key for key in np.argsort(-reach)[:MOST_GUESSES] if reach[key] > FAR]
        return [np.eye(len(self), dtype=np.float32)[key] * w for key in widest for w in GUESSED]

    def busy(self, surface: Surface) -> Floats:
        """(m,) how much the keys together change the edges around each vertex: 1 or more on lips and lids."""
        one, other = surface.edges.T
        changes = (self.offsets[one] - self.offsets[other])[:, :, self.usual]
        sums = np.c_[
            np.einsum("edk,edk->e", changes, changes),
            length(surface.vertices[one] - surface.vertices[other]) ** 2,
        ]
        change, size = sum_by(np.r_[one, other], np.r_[sums, sums], len(surface.vertices)).T
        return np.sqrt(change / (size + 1e-30))

    def aside(self, weights: Floats) -> Floats:
        """The weights that go all the way to one side, if these have started that way."""
        sided = self._pairing[1].any(axis=1) & self.usual
        if not (weights * sided).max(initial=0) > STARTED:
            return np.zeros_like(weights)
        shifts = self.offsets.sum(axis=0).T
        return (sided & (shifts @ ((weights * sided) @ shifts) > 0)).astype(np.float32)

    def prior(self, weights: Floats) -> BoundedPrior:
        hessian, opposed = self._pairing
        overruled = (opposed & (weights > weights[:, None])).any(axis=1)
        tolls = np.where(self.usual & ~overruled, TOLL, RARE_TOLL) * self.firmness
        damping = self.firmness / STEP**2
        return BoundedPrior(weights, hessian, tolls.astype(np.float32), damping)

    @property
    def _matrix(self) -> Floats:
        return self.offsets.reshape(3 * len(self.offsets), len(self))

    @cached_property
    def _pairing(self) -> tuple[Floats, Bools]:
        """(k, k) the inverse of the weights' covariance, and which keys oppose each other."""
        stems, directions = np.array([_SIDE.sub("", name) for name in self.names]), unit(self._matrix.T)
        paired, opposed = stems[:, None] == stems, directions @ directions.T < OPPOSED
        opposed &= paired & (paired.sum(axis=1) == 2)
        covariance = (1 - ALIKE) * np.eye(len(self)) + ALIKE * (paired & ~opposed)
        return np.linalg.inv(DEVIATION**2 * covariance / self.firmness).astype(np.float32), opposed


def _is_local(offsets: Floats) -> bool:
    """An expression leaves a skull still. A key that moves everything is another shape."""
    travel = length(offsets)
    return bool(np.mean(travel > FAINT * travel.max()) < MOSTLY)


def solved_keys(reference: Mesh, mean: Mesh) -> dict[str, Floats]:
    """The reference's own, and those of the model's that they cannot stand in for. Both have one topology."""
    for name, offsets in reference.keys.items():
        if not np.isfinite(offsets).all():
            raise InputError(f"{reference.name}: the shape key '{name}' is NaN or infinite")
    if reference.keys is mean.keys and len(mean.keys) <= MOST_KEYS:
        return dict(mean.keys)
    sizes = {name: float(np.linalg.norm(each)) * _is_local(each) for name, each in reference.keys.items()}
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:MOST_KEYS]
    own = {name: offsets for name, offsets in reference.keys.items() if name in largest and sizes[name]}
    if not own or not mean.keys:
        return own or dict(mean.keys)
    some = slice(None, None, 1 + len(mean.vertices) // COMPARED)
    ours, theirs = (np.array([each[some].ravel() for each in keys.values()]).T for keys in (own, mean.keys))
    left = length((theirs - ours @ np.linalg.lstsq(ours, theirs, rcond=1e-3)[0]).T) > NOVEL * length(theirs.T)
    lacking = {
        name: mean.keys[name]
        for name, new in zip(mean.keys, left, strict=True)
        if new and not RARE.search(name)
    }
    return own | {name: offsets for name, offsets in lacking.items() if name not in reference.keys}
