"""From a corresponded collection to a Model."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..arrays import Progress, silent, within
from ..geometry.mesh import Mesh
from ..model.components import Components, decompose, principal_components
from ..model.model import Model
from ..model.summary import summary_of
from ..model.template import Template
from ..threads import in_threads
from .calibration import calibrate
from .collection import Collection, collect
from .moments import Described, Observation, observe, statistics

MOST_OBSERVED = 120  # members whose features are measured; 7 x 7 moments have long settled by then
MOST_HELD_OUT = 4
SHAPE_MODES, COLOUR_MODES = 100, 40


def train(
    members: Iterable[Mesh],
    progress: Progress = silent,
    *,
    count: int | None = None,
    shape_modes: int = SHAPE_MODES,
    colour_modes: int = COLOUR_MODES,
) -> Model:
    """Learn from meshes that share their vertices and polygons, in any pose and unit.

    `members` is read once, one at a time; `count` only serves the progress report.
    """
    collection = collect(members, within(progress, 0, 0.15), count)
    template = Template(collection.mean)

    def described(index: int) -> Described:
        member = collection.member(index)
        surface = template.surface.moved_to(template.to_unit(member.vertices[template.surface.source]))
        return Described(surface, template.fields_of(member, surface))

    inner = within(progress, 0.15, 0.55)
    model, observations = learn(collection, template, described, inner, shape_modes, colour_modes)
    chosen = list(observations)
    held_out = [chosen[i] for i in _spread(len(chosen), min(MOST_HELD_OUT, len(chosen) // 3))]
    # The trial model's mean must not have seen the held-out members either, so they move by the difference.
    others = np.delete(collection.deviations, held_out, axis=0)
    their_mean = others.mean(axis=0)
    others -= their_mean
    collection.deviations[held_out] -= their_mean
    trial = replace(
        model,
        shape=principal_components(others, shape_modes),
        statistics=statistics(
            template, [seen for index, seen in observations.items() if index not in held_out]
        ),
    )
    tuning = calibrate(trial, template, [described(index) for index in held_out], within(progress, 0.55, 1))
    return replace(model, tuning=tuning)


def learn(
    collection: Collection,
    template: Template,
    described: Callable[[int], Described],
    progress: Progress,
    shape_modes: int = SHAPE_MODES,
    colour_modes: int = COLOUR_MODES,
) -> tuple[Model, dict[int, list[Observation]]]:
    """The model before it is tuned, and the features of the members that it was learned from."""

    def observed(index: int) -> list[Observation]:
        return observe(template, described(index), np.random.default_rng(index))

    chosen = _spread(len(collection), MOST_OBSERVED)
    observations: dict[int, list[Observation]] = {}
    for index, observation in zip(chosen, in_threads(observed, chosen), strict=True):
        progress("Measuring features", len(observations) / len(chosen))
        observations[index] = observation
    shape = decompose(collection.deviations, shape_modes)
    model = Model(
        collection.mean,
        shape.components,
        _colour_components(collection, colour_modes),
        statistics(template, list(observations.values())),
        members=len(collection),
        summary=summary_of(shape),
    )
    return model, observations


def _spread(count: int, most: int) -> list[int]:
    chosen: list[int] = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()
    return chosen


def _colour_components(collection: Collection, most: int) -> Components:
    if (mean := collection.mean.colours) is None:
        return Components.none(len(collection.mean.vertices))
    painted = np.array([colours for colours in collection.colours if colours is not None], np.float32)
    painted -= mean
    return principal_components(painted, most)
