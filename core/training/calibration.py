"""Balancing features against smoothness, by warping onto members that the model has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Progress, dot, length
from ..features.fields import NAMES, Fields
from ..geometry.surface import Surface
from ..model.model import Model, Tuning
from ..model.template import Template
from ..threads import in_threads
from ..warp.deformer import Deformer

GAIN = 0.01  # a change must lower the error by this share, or it may be luck
GEOMETRY = np.array([name not in ("distance", "colour") for name in NAMES])


def _scaled(values: tuple[float, ...], chosen: Floats, factor: float) -> tuple[float, ...]:
    return tuple((np.array(values) * factor ** np.asarray(chosen, float)).tolist())


def _amplitudes(*chosen: int) -> Callable[[Tuning, float], Tuning]:
    return lambda tuning, factor: replace(
        tuning, amplitudes=_scaled(tuning.amplitudes, np.array(chosen), factor)
    )


# Each takes a tuning and a factor; the regularisation of each kernel scale comes last.
KNOBS: tuple[Callable[[Tuning, float], Tuning], ...] = (
    _amplitudes(1, 1, 1, 1),
    lambda tuning, factor: replace(tuning, evidence=_scaled(tuning.evidence, np.ones(1), factor**-2)),
    lambda tuning, factor: replace(tuning, trust=_scaled(tuning.trust, GEOMETRY, factor)),
    *(_amplitudes(*row) for row in np.eye(4, dtype=int)),
)


def calibrate(
    model: Model, template: Template, held_out: list[tuple[Surface, Fields]], progress: Progress
) -> Tuning:
    """The tuning under which `model` best finds the members' vertices."""
    # Half by area and half by vertex: meshes are dense where their makers care about the result.
    areas = template.surface.vertex_areas * template.matched
    weights = areas / areas.sum() + template.matched / template.matched.sum()
    base = Deformer(model, template)

    def error(tuning: Tuning) -> float:
        deformer = base.tuned(tuning)

        def one(member: tuple[Surface, Fields]) -> float:
            truth, fields = member
            state = deformer.finish(deformer.start(fields)).state
            return float(weights @ length(state.pose(deformer.surface(state).vertices) - truth.vertices))

        return sum(in_threads(one, held_out))

    best, least = model.tuning, error(model.tuning)
    for index, knob in enumerate(KNOBS):
        progress("Calibrating", index / len(KNOBS))
        for factor in (0.55, 1 / 0.55):
            before = best
            for _ in range(2):
                if (found := error(trial := knob(best, factor))) > (1 - GAIN) * least:
                    break
                best, least = trial, found
            if best is not before:
                break
    return best
