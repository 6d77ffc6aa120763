"""Attributes from labelled examples, by regressing the examples' weights on all labels at once."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import Mesh
from ..model.attributes import Attribute
from ..model.components import Components
from ..model.model import Model
from .labels import Labels, checked_table, completed
from .morphable import Morphable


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
        doubts = ((seen - given @ effects) ** 2).sum(axis=0) / degrees * (inverse[index] ** 2).sum()
        shape, colour = np.split(np.stack([effects[index], doubts]), [len(model.shape)], axis=1)
        directions = _beyond_chance(model.shape, *shape), _beyond_chance(model.colour, *colour)
        attributes.append(Attribute(name, *directions, float(column[has].mean()), float(column[has].std())))
    return replace(model, attributes=tuple(attributes))


def _beyond_chance(components: Components, effects: Floats, doubts: Floats) -> Floats:
    """The effects, each shrunk by as much as its variance `doubts` suggests is chance.

    By chance a label goes a little with every component, and the largest would drown a small feature. The
    true effects get a Gaussian prior, as a power of the components' sizes, of the greatest evidence.
    """
    if not len(effects):
        return effects
    sizes = np.einsum("knd,knd->k", components.offsets, components.offsets).astype(float)
    profiles = (sizes / sizes.max()) ** np.linspace(-1.5, 1.5, 13)[:, None]
    profiles /= profiles.max(axis=1, keepdims=True)
    doubts = doubts + 1e-12
    # The least prior still keeps half of some effect, so that few examples make a slider that moves.
    priors = (np.median(doubts) * np.logspace(0, 12, 49)[:, None, None] * profiles).reshape(-1, len(effects))
    prior = priors[(effects**2 / (priors + doubts) + np.log(priors + doubts)).sum(axis=1).argmin()]
    # An effect far beyond its doubt is real, whatever the others suggest.
    prior = np.maximum(prior, effects**2 - 9 * doubts)
    return effects * prior / (prior + doubts)
