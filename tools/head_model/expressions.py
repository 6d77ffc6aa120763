"""The 52 expressions and the inside of the mouth, brought from MakeHuman's base mesh to the model's mean."""

from dataclasses import replace

import numpy as np

from densecorr.core import Model, Rigged, refit
from densecorr.core.arrays import Floats, length
from densecorr.core.geometry.similarity import procrustes

from .eyeballs import CLEARANCE, Eyeball
from .makehuman import MakeHuman
from .mouth import attachments
from .population import ANCESTRIES
from .skin import Skin

# The pack's blink drags the skin under the brow along and overshoots; MakeHuman's own unfolds the lid.
_OF_UNIT, _OF_CLOSURE = 0.26, 0.68


def with_expressions(model: Model, source: MakeHuman) -> Model:
    skin, units, mean = Skin(source), source.face_units(), model.mesh
    for side in ("Left", "Right"):
        names = (f"expression/units/{each}/eye-{side.lower()}-closure" for each in ANCESTRIES)
        closure = source.morphed(dict.fromkeys(names, 1 / len(ANCESTRIES))) - source.vertices
        units[f"eyeBlink{side}"] = _OF_UNIT * units[f"eyeBlink{side}"] + _OF_CLOSURE * closure
    eyes = [source.part_vertices(f"helper-{side}-eye") for side in "lr"]
    balls = [Eyeball.standing_for(source.vertices[eye]).vertices() for eye in eyes]

    def cut(offsets: Floats) -> Floats:
        turns = (procrustes(source.vertices[eye], (source.vertices + offsets)[eye]) for eye in eyes)
        moves = (
            turn.turn(ball - ball.mean(axis=0)) + ball.mean(axis=0) - ball
            for turn, ball in zip(turns, balls, strict=True)
        )
        return np.concatenate([skin.cut(offsets), *moves]).round(7)

    base = replace(mean, vertices=np.concatenate([skin.rest, *balls]))
    head = Rigged(base, {name: cut(offsets) for name, offsets in units.items()})
    parts = [Rigged(part, dict(part.keys)) for part in attachments(source, units)]
    head, *parts = refit(head, mean.vertices, parts).meshes

    rest, *balls = np.split(mean.vertices, np.cumsum([len(skin.rest), len(balls[0])]))
    for offsets in head.keys.values():
        for ball in balls:
            offsets[: len(rest)] += _lift(rest, offsets[: len(rest)], Eyeball.through(ball))
    inside = tuple(replace(part.mesh, keys=part.keys) for part in parts)
    return replace(model, mesh=replace(mean, keys=head.keys), attachments=inside)


def _lift(rest: Floats, offsets: Floats, eyeball: Eyeball) -> Floats:
    """What keeps the moving lids as clear of the eyeball as they are at rest."""
    arms = rest + offsets - eyeball.centre
    needed = np.minimum(length(rest - eyeball.centre), eyeball.radius + CLEARANCE)
    return arms * np.maximum(needed / length(arms) - 1, 0)[:, None]
