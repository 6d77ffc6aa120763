"""How features differ between the reference and the members, at matching and at random points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..features.fields import Fields
from ..geometry.rbf import RADII
from ..geometry.surface import Surface
from ..model.template import Template
from ..model.weights import Statistics, generic_moments

RANDOM_POINTS = 100  # for each member and stage, as in the paper
SHRINKAGE = 4  # the mean over all places counts for this many members at each place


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
        found = Statistics(
            *samples.on(template.surface), matching.astype(np.float32), random.astype(np.float32)
        )
        stages.append(found.moved(template.to_unit.inverse()))
    return tuple(stages)
