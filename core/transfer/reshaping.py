"""A welded rig's change of shape, and what it makes of a shape key. Lengths are in diameters."""

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from ..arrays import Bools, Floats, length
from ..geometry.cloud import kd_tree
from ..geometry.linear import times
from ..geometry.surface import Surface
from .contact import contact_demands
from .gradients import linear_maps
from .net import Net
from .parts import find_solids
from .seating import ROOM, Clearance, cover, seat

NEIGHBOURHOOD = 0.04  # over which turning and scaling are measured
SPREAD = 0.015  # of a correction
LINING = 0.008  # from a solid, within which hidden skin goes with it
FULL_TRAVEL = 0.02  # a vertex that a key moves less is corrected less
NEGLIGIBLE = 2e-4
PUSHES = 2


class Reshaping:
    """`skin` (m,) marks the parts that were fitted, and `visible` their vertices that a scan can show."""

    def __init__(self, surface: Surface, fitted: Floats, skin: Bools, visible: Bools) -> None:
        self.surface = surface
        solids = find_solids(surface, skin, visible)
        self.solid = np.zeros(len(fitted), bool)
        for solid in solids:
            self.solid[solid.members] = True
        self.skin, self.sheets = skin & ~self.solid, ~skin & ~self.solid
        visible = visible & self.skin
        self.seats = [seat(solid, surface, fitted, visible) for solid in solids]
        self._net = Net(surface, self.skin, self.sheets)
        self._ground, self._outer = np.flatnonzero(self.skin), np.flatnonzero(visible)
        self._lining = np.zeros(len(fitted), bool)

        self.maps = linear_maps(surface, fitted, 0.02 + visible, NEIGHBOURHOOD)
        self.vertices = fitted.copy()
        self._root_sheets()
        self._line(visible)
        self.vertices += self._corrected(surface.vertices, self.vertices, 1.0 * ~self.solid, None)
        for placed in self.seats:
            members, pose = placed.solid.members, placed.pose
            self.vertices[members], self.maps[members] = (
                pose(surface.vertices[members]),
                pose.scale * pose.rotation,
            )

    def adapted(self, offsets: Floats) -> Floats:
        """(m, 3) offsets from the old shape as offsets from the new one. What was still stays still."""
        moves = times(self.maps, offsets)
        freedom = np.minimum(length(offsets) / FULL_TRAVEL, 1) * ~self.solid
        if not freedom.any():
            return moves
        rest, posed = self.surface.vertices, self.vertices + moves
        contact = contact_demands(rest, offsets, self._ground, posed, self.maps)
        return moves + self._corrected(rest + offsets, posed, freedom, contact)

    def _root_sheets(self) -> None:
        """A sheet near the skin, as a lash is, turns with the skin under it and not with its own warp."""
        rest, loose = self.surface.vertices, np.flatnonzero(self.sheets)
        gaps, nearest = kd_tree(rest[self._ground]).query(rest[loose])
        near = np.exp(-((gaps / (3 * NEIGHBOURHOOD)) ** 2))[:, None, None]
        self.maps[loose] += near * (self.maps[self._ground[nearest]] - self.maps[loose])

    def _line(self, visible: Bools) -> None:
        """Hidden skin that lines a solid, as sockets do eyes and gums, goes with it."""
        rest, hidden = self.surface.vertices, np.flatnonzero(self.skin & ~visible)
        if not len(hidden) or not (inner := [placed for placed in self.seats if placed.solid.inner]):
            return
        depth = kd_tree(rest[visible]).query(rest[hidden])[0]
        self._lining[hidden[depth > LINING]] = True
        hold, goals = np.zeros(len(rest)), np.zeros_like(rest)
        for placed in inner:
            gaps = kd_tree(rest[placed.solid.hull]).query(rest[hidden], distance_upper_bound=3 * LINING)[0]
            share = np.exp(-((gaps / LINING) ** 2)) * np.clip(depth / (2 * LINING) - 0.5, 0, 1)
            held, share = hidden[share > hold[hidden]], share[share > hold[hidden]]
            hold[held], goals[held] = share, placed.pose(rest[held]) - self.vertices[held]
            self.maps[held] += share[:, None, None] * (
                placed.pose.scale * placed.pose.rotation - self.maps[held]
            )
        if len(held := np.flatnonzero(hold)):
            freedom = np.zeros(len(rest))
            freedom[hidden] = np.minimum(depth / (2 * LINING), 1)
            demands = csr_matrix(diags(hold[held]) @ self.surface.picking(held))
            self.vertices += self._net.correction(demands, (hold[:, None] * goals)[held], freedom, SPREAD)

    def _corrected(
        self, old: Floats, new: Floats, freedom: Floats, contact: tuple[csr_matrix, Floats] | None
    ) -> Floats:
        """(m, 3) moves of `new` that meet the contact's demands, and keep the room it had in `old`."""
        moves = np.zeros_like(new)
        demands, goals = contact or (self.surface.picking(np.zeros(0, int)), np.zeros((0, 3)))
        if len(goals) and length(goals).max() > NEGLIGIBLE:
            moves = self._net.correction(demands, goals, freedom, SPREAD)
        soft = self.skin & (freedom > 0.05)
        posed, inner = self.surface.moved_to(old), [placed for placed in self.seats if placed.solid.inner]
        rooms = [Clearance(placed.solid, old, posed.normals, np.flatnonzero(soft)) for placed in inner]
        lining = np.flatnonzero(soft & self._lining)
        depths = cover(posed, lining, self._outer)[0] if len(lining) else np.zeros(0)
        lining, depths = lining[depths > ROOM / 2], np.minimum(depths[depths > ROOM / 2], ROOM)
        wanted = np.full_like(new, np.nan)
        for _ in range(PUSHES):
            pushes, now = np.zeros_like(new), new + moves
            for placed, room in zip(inner, rooms, strict=True):
                lack, directions = room.lacking(placed.pose.inverse()(now[room.vertices]))
                pushes[room.vertices] += placed.pose.scale * placed.pose.turn(
                    lack.clip(0)[:, None] * directions
                )
            if len(lining):  # it had better sink into the gums than come out of the chin
                left, down = cover(self.surface.moved_to(now), lining, self._outer)
                pushes[lining[left < depths]] = ((depths - left)[:, None] * down)[left < depths]
            if length(pushes).max() < NEGLIGIBLE:
                break
            wanted[pushes.any(axis=1)] = (moves + pushes)[pushes.any(axis=1)]
            pushed = np.flatnonzero(np.isfinite(wanted[:, 0]))
            together = csr_matrix(vstack([demands, self.surface.picking(pushed)]))
            moves = self._net.correction(together, np.r_[goals, wanted[pushed]], freedom, SPREAD)
        return moves
