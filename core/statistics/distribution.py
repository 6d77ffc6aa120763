"""The point distribution model: a mean shape and its principal components, after Procrustes analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError, listed
from ..geometry.similarity import Scaling, Similarity, centred, centroid_size, superimpose, superimposing
from ..model.components import Components, Summary, decompose, summary_of
from ..model.model import Model
from ..training.collection import FEWEST, MOST

Shapes: TypeAlias = Sequence[Floats] | Floats  # each (n, d)

REFITS = 5
ROUNDING = 1e-4  # the share of the variance that a model file may lose
INDISTINCT = 1e-3  # a mix of components with less than this share beside pose and size cannot be measured
MOST_IN_DOUBLE = 50_000_000  # coordinates; more are held in single precision, to halve the memory
ALIKE = 1e-5  # Procrustes distance, below which shapes differ only by rounding


@dataclass(frozen=True, eq=False)
class PointDistributionModel:
    """Shapes are (n, 2) or (n, 3) arrays of corresponding points. Make one with `of` or `from_model`."""

    mean: Floats  # (n, d)
    goal: Floats  # what shapes are aligned to: the mean, in the size that they are given
    modes: Components  # the active ones come first
    active: int
    scaling: Scaling
    members: int  # 0 if unknown
    summary: Summary | None

    @classmethod
    def of(
        cls, shapes: Shapes, names: Sequence[str] = (), *, scaling: bool = True
    ) -> "PointDistributionModel":
        """Centred, in the shapes' average pose and size. `names` only serve the messages."""
        kind: Scaling = "size" if scaling else "none"
        mean, goal, deviations = _aligned(shapes, names, kind)
        found = decompose(deviations, len(shapes))
        return cls(mean, goal, found.components, len(found.variances), kind, len(shapes), summary_of(found))

    @classmethod
    def from_model(cls, model: Model) -> "PointDistributionModel":
        """Shapes are aligned to it as its members were in training."""
        offsets, mean = model.shape.offsets, model.mesh.vertices
        modes = replace(model.shape, offsets=offsets[offsets.any(axis=(1, 2))])  # a file may round some to 0
        if not len(modes):
            raise InputError(f"The model {model.mesh.name} has no shape components")
        return cls(mean, mean, modes, len(modes), "tangent", model.members, model.summary)

    def with_active(self, amount: float) -> "PointDistributionModel":
        """With so many components (an int), or the fewest that hold this share of the variance (a float)."""
        if isinstance(amount, int | np.integer):
            if amount < 1:
                raise InputError(f"At least one component must be active, not {amount}")
            return replace(self, active=min(int(amount), len(self.modes)))
        if not 0 < amount <= 1:
            raise InputError(f"A share of the variance lies above 0 and up to 1, unlike {amount}")
        shares = np.cumsum(self.variances) / self.modes.variance
        return self.with_active(int(np.searchsorted(shares, amount)) + 1 if amount < 1 else len(shares))

    @cached_property
    def variances(self) -> Floats:
        """(k,) of the components, active or not."""
        return np.array([np.square(offset, dtype=float).sum() for offset in self.modes.offsets])

    @property
    def kept_variance(self) -> float:
        return float(self.variances[: self.active].sum())

    @property
    def noise_variance(self) -> float:
        """The mean variance of the inactive components, or of all other directions if they are unknown."""
        if self.summary:
            inactive = self.summary.variances[self.active :]
            return float(inactive.mean()) if len(inactive) else 0.0
        rest = self.modes.variance - self.kept_variance
        return rest / max(self.mean.size - self.active, 1) if rest > ROUNDING * self.modes.variance else 0.0

    @property
    def components(self) -> Floats:
        """(active, n, d) each of length 1."""
        return self._units[: self.active]

    @cached_property
    def similarity(self) -> Floats:
        """(s, n, d) orthonormal: the mean's growth if shapes are scaled, its turns, and its shifts."""
        points, axes = centred(self.mean), np.eye(self.mean.shape[1])
        growth = [] if self.scaling == "none" else [points]
        turns = [points @ (np.outer(x, y) - np.outer(y, x)) for x, y in combinations(axes, 2)]
        shifts = [np.broadcast_to(axis, points.shape) for axis in axes]
        return _orthonormal(np.array([*growth, *turns, *shifts]))

    @cached_property
    def basis(self) -> Floats:
        """(s + active, n, d) the similarity components, and the shape's made orthonormal with them."""
        return _orthonormal(np.concatenate([self.similarity, self.components]))

    def instance(self, weights: ArrayLike, *, normalised: bool = False) -> Floats:
        """The shape with these first weights, which are in standard deviations if `normalised`."""
        filled = _padded(weights, self.active)
        return self.mean + _mixed(filled * self._deviations if normalised else filled, self.components)

    def from_parameters(self, parameters: ArrayLike) -> Floats:
        """The shape with these first weights on `basis`, which place it as well."""
        return self.mean + _mixed(_padded(parameters, len(self.basis)), self.basis)

    def parameters(self, shape: Floats) -> Floats:
        """The weights on `basis` of a shape as it lies."""
        return _measured(self.basis, checked(shape, "The shape", self.mean.shape) - self.mean)

    def project(self, shapes: Floats, *, normalised: bool = False) -> Floats:
        """(active,) the weights of a shape in any pose, or (m, active) those of a stack of shapes."""
        weights = self._fitted(shapes)[1] if np.ndim(shapes) == 3 else self._fitted([shapes])[1][0]
        return weights / self._deviations if normalised else weights

    def reconstruct(self, shape: Floats) -> Floats:
        """What the active components make of a shape, where that shape lies."""
        (onto,), (weights,) = self._fitted([shape])
        return onto.inverse()(self.instance(weights))

    def aligned(self, shape: Floats) -> Floats:
        """The shape in the model's frame."""
        return self._fitted([shape])[0][0](shape)

    def facts(self) -> dict[str, str]:
        (points, axes), total, similar = self.mean.shape, self.modes.variance, len(self.similarity)
        return {
            "Members": f"{self.members:,}" if self.members else "unknown",
            "Points": f"{points:,} in {axes}D",
            "Similarity components": f"{similar} (size is kept)" if self.scaling == "none" else f"{similar}",
            "Shape components": f"{len(self.modes)}",
            "Active components": f"{similar} + {self.active} = {similar + self.active}",
            "Total variance": f"{total:.4g}",
            "Kept variance": f"{self.kept_variance:.4g} ({self.kept_variance / total:.1%})",
            "Noise variance": f"{self.noise_variance:.4g} ({self.noise_variance / total:.1%})",
        }

    def __str__(self) -> str:
        return printed(self.facts())

    @property
    def _deviations(self) -> Floats:
        return np.sqrt(self.variances[: self.active])

    def _fitted(self, given: Shapes) -> tuple[list[Similarity], Floats]:
        """An imported model's components may hold pose and size, so there a shape is aligned to its fit."""
        shapes = [checked(shape, "The shape", self.mean.shape) for shape in given]
        weights, fits = np.zeros((len(shapes), len(self._duals))), self.mean
        for refit in range(1 if self.summary else REFITS):
            if refit:
                fits = self.mean + _mixed(weights, self._units)
            goals = fits if refit else [self.goal] * len(shapes)
            poses = [superimposing(one, goal, self.scaling) for one, goal in zip(shapes, goals, strict=True)]
            left = np.array([onto(shape) for onto, shape in zip(poses, shapes, strict=True)]) - fits
            weights += _measured(self._duals, left)
        return poses, weights[:, : self.active]

    @cached_property
    def _units(self) -> Floats:
        return self.modes.offsets / np.sqrt(self.variances).astype(self.modes.offsets.dtype)[:, None, None]

    @cached_property
    def _duals(self) -> Floats:
        """What gives the components' least-squares weights, beside any part of `similarity`."""
        if self.scaling != "tangent":
            return self.components
        # A `Model`'s components are rounded or imported, and so not quite orthogonal.
        rows, others = (each.reshape(len(each), -1) for each in (self._units, self.similarity))
        rows = rows - rows @ others.T @ others
        return (np.linalg.pinv(rows @ rows.T, INDISTINCT, hermitian=True) @ rows).reshape(self._units.shape)


def printed(facts: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<23}{value}" for name, value in facts.items())


def _orthonormal(vectors: Floats) -> Floats:
    """Each less what the earlier ones span, with its sign kept. Those beyond the space's size are dropped."""
    basis, triangle = np.linalg.qr(vectors.reshape(len(vectors), -1).T)
    basis *= np.where(np.diag(triangle) < 0, -1, 1)
    return basis.T.reshape(-1, *vectors.shape[1:])


def _padded(weights: ArrayLike, count: int) -> Floats:
    given = np.asarray(weights, float)
    if given.ndim != 1 or len(given) > count or not np.isfinite(given).all():
        raise InputError(f"The weights must be a list of at most {count} finite numbers")
    return np.pad(given, (0, count - len(given)))


def _mixed(weights: Floats, vectors: Floats) -> Floats:
    return np.tensordot(weights.astype(vectors.dtype), vectors, 1)


def _measured(vectors: Floats, deviations: Floats) -> Floats:
    """(..., k) the products of (..., n, d) deviations with the vectors."""
    rows = deviations.reshape(*deviations.shape[:-2], -1).astype(vectors.dtype)
    return (rows @ vectors.reshape(len(vectors), -1).T).astype(float)


def _aligned(shapes: Shapes, names: Sequence[str], scaling: Scaling) -> tuple[Floats, Floats, Floats]:
    """The mean, the goal of the alignment, and the deviations: centred, in the average pose and size."""
    check_count(len(shapes))
    form = np.shape(shapes[0])
    aligned = np.empty((len(shapes), *form), "d" if len(shapes) * np.prod(form) <= MOST_IN_DOUBLE else "f")
    for index, shape in enumerate(shapes):
        aligned[index] = centred(checked(shape, names[index] if len(names) else f"Shape {index + 1}", form))
    sizes = np.array([centroid_size(shape) for shape in aligned])
    turn, mean = superimpose(aligned, scaling)
    placing = turn.T * (1 if scaling == "none" else sizes.mean() / sizes[0])
    for shape in aligned:
        shape[:] = (shape - mean) @ placing
    if max(map(np.linalg.norm, aligned)) < ALIKE * sizes.mean():
        raise InputError("All members have the same shape, so there is no variation to analyse")
    mean = mean @ placing
    return mean, mean * (sizes.mean() / centroid_size(mean)), aligned


def check_count(members: int) -> None:
    if not FEWEST <= members <= MOST:
        raise InputError(f"The analysis needs {FEWEST} to {MOST:,} shapes; there are {members:,}")


def checked(shape: Floats, name: str, form: tuple[int, ...]) -> Floats:
    points = np.asarray(shape, float)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or len(points) < 3:
        raise InputError(f"{name}: a shape needs at least 3 points, in 2D or 3D")
    if points.shape != form:
        count, axes = points.shape
        raise InputError(f"{name}: {count:,} points in {axes}D, not {form[0]:,} in {form[1]}D")
    if not np.isfinite(points).all():
        missing = np.flatnonzero(~np.isfinite(points).all(axis=1)) + 1
        raise InputError(f"{name}: points are missing ({listed(list(map(str, missing)))})")
    if (points == points[0]).all():
        raise InputError(f"{name}: all its points lie in one place")
    return points
