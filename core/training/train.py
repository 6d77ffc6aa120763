"""From a corresponded collection to a Model."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..geometry.mesh import Mesh
from ..model.components import Components, decompose, principal_components, summary_of
from ..model.expressions import with_keys
from ..model.model import Model
from ..model.template import Template
from ..progress import Progress, silent, within
from ..threads import in_threads
from ..warp.optimiser import Optimiser
from ..warp.setup import Setup
from ..warp.stages import SCHEDULE
from .calibration import Described, Observation, calibrate, observe, statistics
from .collection import Collection, collect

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

    The first lends its shape keys, as expressions.
    `members` is read once, one at a time; `count` only serves the progress report.
    """
    collection = collect(members, within(progress, 0, 0.15), count)
    template = Template(collection.mean)

    def described(index: int) -> Described:
        member = collection.member(index)
        surface = template.surface.moved_to(template.to_unit(member.vertices[template.surface.source]))
        return Described(surface, template.fields_of(member, surface))

    observations = observed(template, described, len(collection), within(progress, 0.15, 0.55))
    model = with_components(Model.from_mesh(collection.mean), collection, shape_modes, colour_modes)
    model = replace(model, statistics=statistics(template, list(observations.values())))
    chosen = list(observations)
    held_out = [chosen[i] for i in _spread(len(chosen), min(MOST_HELD_OUT, len(chosen) // 3))]
    # The trial model's mean must not have seen the held-out members either, so they move by the difference.
    others = np.delete(collection.deviations, held_out, axis=0)
    their_mean = others.mean(axis=0)
    others -= their_mean
    collection.deviations[held_out] -= their_mean
    theirs = statistics(template, [seen for index, seen in observations.items() if index not in held_out])
    trial = replace(model, shape=principal_components(others, shape_modes), statistics=theirs)
    optimiser = Optimiser(Setup(trial, template), SCHEDULE)
    tuning = calibrate(optimiser, [described(index) for index in held_out], within(progress, 0.55, 1))
    return with_keys(replace(model, tuning=tuning), collection.first)


def observed(
    template: Template, described: Callable[[int], Described], members: int, progress: Progress
) -> dict[int, list[Observation]]:
    """The features of enough of the members, by their index."""

    def one(index: int) -> list[Observation]:
        return observe(template, described(index), np.random.default_rng(index))

    chosen, observations = _spread(members, MOST_OBSERVED), dict[int, list[Observation]]()
    for index, observation in zip(chosen, in_threads(one, chosen), strict=True):
        progress("Measuring features", len(observations) / len(chosen))
        observations[index] = observation
    return observations


def with_components(
    model: Model, collection: Collection, shape_modes: int = SHAPE_MODES, colour_modes: int = COLOUR_MODES
) -> Model:
    shape = decompose(collection.deviations, shape_modes)
    model = replace(model, shape=shape.components, colour=_colour_components(collection, colour_modes))
    return replace(model, members=len(collection), summary=summary_of(shape))


def _spread(count: int, most: int) -> list[int]:
    chosen: list[int] = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()
    return chosen


def _colour_components(collection: Collection, most: int) -> Components:
    if (mean := collection.mean.colours) is None:
        return Components.none(len(collection.mean.vertices))
    painted = np.array([colours for colours in collection.colours if colours is not None], np.float32)
    painted -= mean
    return principal_components(painted, most)
