"""A finished fit taken apart again: where its skull is, its expression, and the face beneath that."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, length
from ...geometry.similarity import Similarity, procrustes
from ...geometry.surface import Surface
from ..competition import Trial
from ..deformations.base import pose_of
from ..deformations.kernels import Smooth
from ..deformations.modes import Expression
from ..matching import Pairs, unwatched
from ..optimiser import Optimiser
from ..setup import Probes, Setup
from ..stages import UNMIXING
from .person import Person
from .refining import Refined
from .riding import Riders

PROBES = 300, 300  # spread by area, and over the vertices that keys move, which are densest on lids and lips
FREEDOM, KNOWN_FREEDOM = 0.3, 0.02  # of the kernels, which would otherwise make what the keys should
FAINT = 0.2, 0.35  # weights between which a stranger's trait, such as a wide mouth, turns into an expression
# Diameters that an expression moves a place, from which its relief is the expression's too.
BLURRED, KNOWN_BLURRED = 0.012, 0.004


@dataclass(frozen=True, eq=False)
class Unmixed:
    """Before the fit's pose."""

    vertices: Floats  # (m, 3) the fit, with its eyeballs and teeth seated
    neutral: Floats  # (m, 3) the same array if there is no expression
    weights: Floats  # (k,)
    skull: Similarity  # from the reference at rest


def unmixed(optimiser: Optimiser, trial: Trial, smooth: Refined, person: Person, fitted: Surface) -> Unmixed:
    setup, vertices, riders = optimiser.setup, fitted.vertices, optimiser.setup.once(Riders)
    own, weights, neutral = setup.own.surface, np.zeros(len(setup.keys), np.float32), fitted.vertices
    if len(setup.keys) and setup.settings.method != "flow":
        weights, neutral = _apart(optimiser, smooth, vertices)
    moves = setup.keys.moves(weights)
    if not trial.skull:
        if neutral is not vertices:
            neutral = riders.seated(own, 0, neutral)
        vertices = riders.seated(own, moves, vertices)
        neutral = neutral if weights.any() else vertices
        return Unmixed(vertices, neutral, weights, procrustes(own.vertices, neutral, own.vertex_areas))
    skull = smooth.inner.inverse().after(trial.skull)
    if smooth.tracked:
        skull = person.stabilising(vertices, smooth.tracked.cover * smooth.tracked.agreement.clip(0) ** 2)
    if not len(setup.keys):
        vertices = riders.seated(own, 0, vertices)
        return Unmixed(vertices, vertices, weights, skull)
    vertices, neutral = (
        skull(riders.seated(person.surface, keyed, skull.inverse()(each), own_skull=True))
        for keyed, each in ((moves, vertices), (0 * moves, neutral))
    )
    return Unmixed(vertices, neutral, weights, skull.after(person.home))


def _apart(optimiser: Optimiser, smooth: Refined, vertices: Floats) -> tuple[Floats, Floats]:
    """The weights and the neutral face. With each point's place settled, the priors say what is what."""
    keys, attempt, (chosen, probes) = optimiser.setup.keys, smooth.attempt, optimiser.setup.once(_probes)
    state = attempt.state.with_values(
        {Expression: smooth.weights, Smooth: optimiser.at_rest().values[Smooth]}
    )
    freedom = KNOWN_FREEDOM if state.known else FREEDOM
    state = replace(state, tuning=state.tuning.scaled("amplitudes", True, freedom))
    pairs = Pairs(probes, smooth.pose(vertices[chosen]), None)
    state = optimiser.solved(replace(attempt, state=state, markers=pairs, stepped=unwatched), UNMIXING).state
    weights, onto = state.values[Expression], smooth.inner.inverse().after(pose_of(state))
    if not state.known:
        weights = weights * np.clip((weights - FAINT[0]) / np.diff(FAINT), 0, 1)
    if not weights.any():
        return weights, vertices
    moves = onto.scale * onto.turn(keys.moves(weights))
    relief = vertices - onto(optimiser.surface(state).vertices)
    blurring = np.minimum(length(moves) / (KNOWN_BLURRED if state.known else BLURRED), 1)
    return weights, vertices - moves - blurring[:, None] * relief


def _probes(setup: Setup) -> tuple[Ints, Probes]:
    surface, matched = setup.template.surface, setup.template.matched
    shares = np.cumsum([matched * surface.vertex_areas, matched * setup.keys.mobility], axis=1)
    spots = (
        np.searchsorted(s, (np.arange(n) + 0.5) / n * s[-1]) for s, n in zip(shares, PROBES, strict=True)
    )
    chosen = np.unique(np.concatenate(list(spots)))
    return chosen, setup.probes(surface.vertices[chosen], surface.picking(chosen))
