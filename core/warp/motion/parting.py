"""Markers that take touching sides apart, as on the lips of a mesh that has no key to open them."""

from dataclasses import replace

import numpy as np

from ...geometry.linear import product
from ..deformations.base import pose_of
from ..deformations.modes import Offset
from ..matching import Attempt
from ..optimiser import Optimiser
from ..terms.anchors import MARKER_ERROR, parted
from .elastic import Elastic

BENDING, FADE = 0.12, 0.5  # diameters: a jaw moves as one
YIELDING, STEPS = 1e-2, 3  # the markers' weight against the elasticity


def part_for_markers(optimiser: Optimiser, attempt: Attempt) -> Attempt:
    """Kernels move all that is near alike, so this motion is made along the mesh, before they have theirs."""
    setup, markers, state = optimiser.setup, attempt.markers, attempt.state
    if not markers or markers.probes.interpolation is None or setup.keys.guesses:
        return attempt
    ours = optimiser.deformed(markers.probes, state, optimiser.schedule.stages[-1]).points
    goals = attempt.frame.after(pose_of(state)).inverse()(markers.goals)
    feet, surface = markers.probes.interpolation, setup.template.surface
    if not parted(surface, feet, ours, goals).any():
        return attempt
    elastic, weight = Elastic(surface, BENDING, FADE), YIELDING / MARKER_ERROR**2
    hessians = weight * (feet.T @ np.ones(len(ours)))[:, None, None] * np.eye(3)
    motion, precondition = elastic.motion(0 * surface.vertices), elastic.preconditioner(hessians)
    for _ in range(STEPS):
        gaps = ours + product(feet, elastic.offsets(motion)) - goals
        motion = elastic.stepped(motion, hessians, weight * (feet.T @ gaps), precondition)
    before = state.values[Offset]
    offsets = elastic.offsets(motion).astype(np.float32) + (0 if before is None else before)
    return replace(attempt, state=state.with_values({Offset: offsets}))
