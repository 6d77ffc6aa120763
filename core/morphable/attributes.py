"""Attributes from labelled examples, by regressing the examples' weights on all labels at once."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..arrays import Floats, dot
from ..geometry.mesh import Mesh
from ..model.components import Components
from ..model.model import Attribute, Model
from .face import change_of, vertex_variances, weights_of
from .labels import Labels, checked_table, completed
from .morphable import Morphable

SURE = 2.5  # standard errors at which half of a vertex's change is kept
SMALL = 0.05  # of the components' mean variance


def with_attributes(model: Model, members: Iterable[Mesh], labels: Labels) -> Model:
    """The model with an attribute for each usable label, in place of any that it had.

    `members` are in correspondence with it, in any pose, and are found in `labels` by their names.
    """
    morphable = Morphable(model)
    names, rows = [], []
    for member in members:
        names.append(member.name)
        rows.append(morphable.project(member).weights)
    columns, _ = checked_table(labels, names)
    weights, scores = np.array(rows), completed(np.transpose(list(columns.values())))
    attributes = []
    for index, (name, column) in enumerate(columns.items()):
        has = np.isfinite(column)
        given, seen = (table[has] - table[has].mean(axis=0) for table in (scores, weights))
        inverse = np.linalg.pinv(given, 1e-6)
        effects = inverse @ seen
        degrees = max(len(given) - given.shape[1] - 1, 1)
        chance = (seen - given @ effects) * np.sqrt((inverse[index] ** 2).sum() / degrees)
        shapes = len(model.shape)
        shape = _beyond_chance(model.shape, effects[index, :shapes], chance[:, :shapes])
        colour = _beyond_chance(model.colour, effects[index, shapes:], chance[:, shapes:])
        mean, deviation = float(column[has].mean()), float(column[has].std())
        attributes.append(Attribute(name, shape, colour, mean, deviation, effects[index]))
    return replace(model, attributes=tuple(attributes))


def _beyond_chance(components: Components, effect: Floats, chance: Floats) -> Floats:
    """The effect, faded out at vertices where chance explains it. `chance.T @ chance` is its covariance.

    By chance a label goes a little with every component, and the largest would drown a small feature.
    """
    if not effect.any():
        return effect
    change = change_of(components, effect)
    doubt = vertex_variances(components.offsets, chance.T @ chance)
    sureness = (dot(change, change) / (doubt + 1e-6 * dot(change, change).max())) ** 3
    kept = sureness / (sureness + SURE**6)
    # Relative to the surest place, so that a few examples still make a slider that moves.
    faded = weights_of(components, change * (kept / kept.max())[:, None])
    # Small components move next to nothing, and changing them costs plausibility, so they stay.
    sizes = np.einsum("knd,knd->k", components.offsets, components.offsets)
    return effect + (faded - effect) * sizes / (sizes + SMALL * sizes.mean())
