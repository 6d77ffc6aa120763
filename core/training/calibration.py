"""What a collection teaches the solver: how features differ between members, and how far to trust them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats, length
from ..features.fields import OF_SHAPE, Fields
from ..geometry.rbf import RADII
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..model.model import TRAINED, Statistics, Tuning, generic_moments
from ..model.template import Template
from ..progress import Progress, silent
from ..threads import in_threads
from ..warp.deformations.base import pose_of
from ..warp.optimiser import Optimiser

RANDOM_POINTS = 100  # for each member and stage, as in the paper
SHRINKAGE = 4  # the mean over all samples counts for this many members at each sample
GAIN = 0.03  # a change must lower the error by this share, or it may be luck


@dataclass(frozen=True, eq=False)
class Observation:
    """One member's features at one stage. A feature that it lacks is NaN."""

    matching: Floats  # (q, F)
    random: Floats  # (RANDOM_POINTS, F)


class Described(NamedTuple):
    """A member, aligned with the template."""

    surface: Surface
    fields: Fields
    seen: Bools | None = None  # (m,) where the fields know it, if not everywhere


def observe(template: Template, member: Described, rng: np.random.Generator) -> list[Observation]:
    surface, fields, seen = member
    observations, lacking = [], np.where(fields.present, 0, np.nan).astype(np.float32)
    for samples in template.samplings:
        points, normals = samples.on(surface)
        some = rng.choice(len(points), RANDOM_POINTS, p=samples.areas / samples.areas.sum())
        # Random points lie up to one kernel radius off the surface, as in the paper.
        off = points[some] + normals[some] * rng.uniform(-1, 1, (RANDOM_POINTS, 1)) * RADII[samples.level]
        values = fields.at(np.r_[points, off], samples.level, np.r_[normals, normals[some]]).values + lacking
        if seen is not None:
            values[: len(points)][samples.interpolation @ seen < 0.99] = np.nan
        observations.append(Observation(values[: len(points)], values[len(points) :]))
    return observations


def statistics(template: Template, members: list[list[Observation]]) -> tuple[Statistics, ...]:
    """Equations 4 and 5 of the paper, for each stage."""
    stages, count = [], len(members)
    for stage, (samples, expected) in enumerate(zip(template.samplings, template.expected, strict=True)):
        differences = np.stack([member[stage].matching - expected for member in members], axis=2)
        lacking = np.isnan(differences).mean(axis=2)[:, None]
        differences = np.nan_to_num(differences)
        # The reference is these members' mean, so it is nearer to them than to a stranger.
        local = differences @ differences.transpose(0, 2, 1) * ((count + 1) / (count * max(count - 1, 1)))
        local += generic_moments() * lacking
        matching = (count * local + SHRINKAGE * local.mean(axis=0)) / (count + SHRINKAGE)
        elsewhere = np.nan_to_num(np.concatenate([member[stage].random for member in members]))
        offsets = expected - elsewhere.mean(axis=0)
        random = offsets[:, :, None] * offsets[:, None] + np.cov(elsewhere.T)
        points, normals = samples.on(template.surface)
        found = Statistics(points, normals, matching.astype(np.float32), random.astype(np.float32))
        stages.append(found.moved(template.to_unit.inverse()))
    return tuple(stages)


# A field of the tuning, which of its entries change, and the factors to try.
# Amplitudes only grow, since real scans stray more than members do.
KNOBS: tuple[tuple[str, ArrayLike, tuple[float, ...]], ...] = (
    ("amplitudes", True, (1.8,)),
    *(("amplitudes", one, (1.8,)) for one in np.eye(len(RADII), dtype=bool)),
    ("evidence", True, (0.4,)),
    ("trust", OF_SHAPE, (1.8, 0.55)),
)


def calibrate(optimiser: Optimiser, held_out: list[Described], progress: Progress) -> Tuning:
    """The tuning under which the optimiser's model best finds the members' vertices."""
    # Half by area and half by vertex: meshes are dense where their makers care about the result.
    template = optimiser.setup.template
    areas = template.surface.vertex_areas * template.matched
    weights = areas / areas.sum() + template.matched / template.matched.sum()

    def error(tuning: Tuning) -> float:
        def one(member: Described) -> float:
            attempt = replace(optimiser.start(member.fields, Similarity()), state=optimiser.at_rest(tuning))
            state = optimiser.advanced(attempt).state
            found = pose_of(state)(optimiser.surface(state).vertices)
            return float(weights @ length(found - member.surface.vertices))

        return sum(in_threads(one, held_out))

    return best_tuning(error, progress)


def best_tuning(error: Callable[[Tuning], float], progress: Progress = silent) -> Tuning:
    """Turns each knob in turn, up to twice, for as long as that clearly lowers the error."""
    best, least = TRAINED, error(TRAINED)
    for index, (field, chosen, factors) in enumerate(KNOBS):
        progress("Calibrating", index / len(KNOBS))
        for factor in factors:
            before = best
            for _ in range(2):
                trial = best.scaled(field, chosen, factor)
                if (found := error(trial)) > (1 - GAIN) * least:
                    break
                best, least = trial, found
            if best is not before:
                break
    return best
