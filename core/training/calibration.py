"""Balancing features against smoothness, by warping onto members that the model has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints, length
from ..features.fields import OF_SHAPE
from ..geometry.similarity import Similarity
from ..model.model import Tuning
from ..progress import Progress, silent
from ..threads import in_threads
from ..warp.deformations.pose import pose_of
from ..warp.optimiser import Optimiser
from .moments import Described

GAIN = 0.03  # a change must lower the error by this share, or it may be luck


def _scaled(values: tuple[float, ...], chosen: Floats | Ints | Bools, factor: float) -> tuple[float, ...]:
    return tuple((np.array(values) * factor ** np.asarray(chosen, float)).tolist())


def _amplitudes(*chosen: int) -> Callable[[Tuning, float], Tuning]:
    return lambda tuning, factor: replace(
        tuning, amplitudes=_scaled(tuning.amplitudes, np.array(chosen), factor)
    )


# A model's first guess: its components explain most of what the generic kernels would have to.
TRAINED = Tuning(amplitudes=(0.003, 0.0015, 0.0006, 0.0006), trust=_scaled(Tuning().trust, OF_SHAPE, 0.55))

Knob = Callable[[Tuning, float], Tuning]
# Each with the factors to try. Kernels only gain freedom, since real scans stray more than members do.
KNOBS: tuple[tuple[Knob, tuple[float, ...]], ...] = (
    (_amplitudes(1, 1, 1, 1), (1.8,)),
    *((_amplitudes(*row), (1.8,)) for row in np.eye(4, dtype=int)),
    (lambda tuning, factor: replace(tuning, evidence=_scaled(tuning.evidence, np.ones(1), factor)), (0.4,)),
    (lambda tuning, factor: replace(tuning, trust=_scaled(tuning.trust, OF_SHAPE, factor)), (1.8, 0.55)),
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
    for index, (knob, factors) in enumerate(KNOBS):
        progress("Calibrating", index / len(KNOBS))
        for factor in factors:
            before = best
            for _ in range(2):
                if (found := error(trial := knob(best, factor))) > (1 - GAIN) * least:
                    break
                best, least = trial, found
            if best is not before:
                break
    return best
