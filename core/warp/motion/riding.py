"""Eyeballs and teeth keep their form, and ride with the skin and the keys."""

import numpy as np

from ...arrays import Floats, unit
from ...geometry.similarity import procrustes
from ...geometry.solids import Clearance, Solid, find_solids, seat
from ...geometry.surface import Surface
from ..setup import Setup

RETREATS, SUNKEN = 6, 0.001  # steps at most, and the diameters of its room that an eyeball may lack


class Riders:
    """The solid components of one reference."""

    def __init__(self, setup: Setup) -> None:
        template, visible = setup.template, setup.template.matched > 0
        skin = np.isin(template.surface.components, template.surface.components[visible])
        self._solids = find_solids(setup.own.surface, skin, visible)
        for solid in self._solids:
            visible[solid.members] = False
        self._outer, self._loose = np.flatnonzero(visible), template.loose

    def seated(self, rest: Surface, moves: Floats | float, fitted: Floats, own_skull: bool = False) -> Floats:
        """The `fitted` vertices, with the solids as `rest` and the keys' `moves` have them.

        In their `own_skull` they stay where that puts them, and otherwise they go with the skin around them.
        """
        if not self._solids:
            return fitted
        posed, result = rest.moved_to(rest.vertices + moves), fitted.copy()
        for solid in self._solids:
            own, members = posed.vertices[solid.members], solid.members
            if solid.ball:  # a key that turns a ball flattens it on the way
                ball = rest.vertices[members]
                own = procrustes(ball, own).turn(ball - ball.mean(axis=0)) + own.mean(axis=0)
            if not self._loose[members].all():
                own = procrustes(own, fitted[members])(own)
            elif not own_skull:
                own = seat(solid, posed, fitted, self._outer, self._outer)(own)
            if solid.ball and solid.inner:
                own = own + self._retreat(solid, rest, own, fitted)
            result[members] = own
        return result

    def _retreat(self, ball: Solid, rest: Surface, own: Floats, fitted: Floats) -> Floats:
        """The lids lie on the scan, so it is the eyeball that gives way where it would come through them."""
        onto = procrustes(rest.vertices[ball.members], own)
        room, shift = Clearance(ball, rest, self._outer), np.zeros(3)
        for _ in range(RETREATS if len(room.vertices) else 0):
            lack, directions = room.lacking(onto.inverse()(fitted[room.vertices] - shift))
            if (worst := lack.max() - SUNKEN) <= 0:
                break
            shift -= onto.scale * worst * onto.turn(unit(lack @ directions))
        return shift
