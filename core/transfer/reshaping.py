"""A welded rig's change of shape, and what it makes of a shape key. Lengths are in diameters."""

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from ..arrays import Bools, Floats, length
from ..geometry.cloud import kd_tree
from ..geometry.linear import times
from ..geometry.surface import Surface
from .corrections import Contact, Net, linear_maps
from .solids import Clearance, Cover, Seat, find_solids, seat

NEIGHBOURHOOD = 0.04  # over which turning and scaling are measured
RIDING = 0.1  # from teeth, within which skin is turned and scaled as they are
SPREAD = 0.015  # of a correction
LINING = 0.008  # from a solid, within which hidden skin goes with it
FULL_TRAVEL = 0.02  # a vertex that a key moves less is corrected less
NEGLIGIBLE = 2e-4
PUSHES = 3
HIDDEN_PUSH = 0.15  # the weight of a push on hidden skin, which is better left smooth than exact


class Reshaping:
    """`skin` (m,) marks the parts that were fitted, and `visible` their vertices that a scan can show."""

    def __init__(self, surface: Surface, fitted: Floats, skin: Bools, visible: Bools) -> None:
        self.surface, rest = surface, surface.vertices
        solids = find_solids(surface, skin, visible)
        self.solid = np.zeros(len(fitted), bool)
        for solid in solids:
            self.solid[solid.members] = True
        self.skin, self.sheets = skin & ~self.solid, ~skin & ~self.solid
        self._ground, self._outer = np.flatnonzero(self.skin), np.flatnonzero(visible & self.skin)
        self._depths = np.minimum(
            kd_tree(rest[self._outer]).query(rest, distance_upper_bound=3 * LINING)[0], 1
        )
        shallow = np.flatnonzero(self.skin & (self._depths < 3 * LINING))
        self.seats = [seat(solid, surface, fitted, self._outer, shallow) for solid in solids]
        self._inner = [placed for placed in self.seats if placed.solid.inner]
        self._net = Net(surface, self.skin, self.sheets)

        self.maps = linear_maps(surface, fitted, 0.02 + visible, NEIGHBOURHOOD)
        self.vertices = fitted.copy()
        for placed in self._inner:
            self._line(placed)
        self._root_sheets()
        self.vertices += self._corrected(surface, self.vertices, 1.0 * ~self.solid, None)
        for placed in self.seats:
            members, pose = placed.solid.members, placed.pose
            self.vertices[members], self.maps[members] = pose(rest[members]), pose.scale * pose.rotation

    def adapted(self, offsets: Floats) -> Floats:
        """(m, 3) offsets from the old shape as offsets from the new one. What was still stays still."""
        moves = times(self.maps, offsets)
        freedom = np.minimum(length(offsets) / FULL_TRAVEL, 1) * ~self.solid
        if not freedom.any():
            return moves
        old, new = self.surface.moved_to(self.surface.vertices + offsets), self.vertices + moves
        if (contact := Contact(self.surface.vertices, old, self._ground)).crosses:
            return moves
        return moves + self._corrected(old, new, freedom, contact.demands(new, self.maps))

    def _root_sheets(self) -> None:
        """A sheet near the skin, as a lash is, turns with the skin under it and not with its own warp."""
        rest, loose = self.surface.vertices, np.flatnonzero(self.sheets)
        gaps, nearest = kd_tree(rest[self._ground]).query(rest[loose])
        near = np.exp(-((gaps / (3 * NEIGHBOURHOOD)) ** 2))[:, None, None]
        self.maps[loose] += near * (self.maps[self._ground[nearest]] - self.maps[loose])

    def _line(self, placed: Seat) -> None:
        """Hidden skin that lines a solid goes with it, and a jaw's skin moves as its teeth do."""
        rest, pose, gaps = self.surface.vertices, placed.pose, np.full(len(self.skin), np.inf)
        hull = kd_tree(rest[placed.solid.hull])
        reach = 3 * LINING if placed.solid.ball else 2.5 * RIDING
        gaps[self._ground] = hull.query(rest[self._ground], eps=0.1, distance_upper_bound=reach)[0]
        hold = np.exp(-((gaps / LINING) ** 2)) * np.clip(self._depths / (2 * LINING) - 0.5, 0, 1)
        share = hold if placed.solid.ball else np.exp(-((gaps / RIDING) ** 2))
        self.maps += share[:, None, None] * (pose.scale * pose.rotation - self.maps)
        if len(held := np.flatnonzero(hold > 1e-3)):
            freedom = np.minimum(self._depths / (2 * LINING), 1) * self.skin
            demands = csr_matrix(diags(hold[held]) @ self.surface.picking(held))
            goals = hold[held, None] * (pose(rest[held]) - self.vertices[held])
            self.vertices += self._net.correction(demands, goals, freedom, SPREAD)

    def _corrected(
        self, old: Surface, new: Floats, freedom: Floats, contact: tuple[csr_matrix, Floats] | None
    ) -> Floats:
        """(m, 3) moves of `new` that meet the contact's demands, and keep the room it had in `old`."""
        moves = np.zeros_like(new)
        demands, goals = contact or (self.surface.picking(np.zeros(0, int)), np.zeros((0, 3)))
        if len(goals) and length(goals).max() > NEGLIGIBLE:
            moves = self._net.correction(demands, goals, freedom, SPREAD)
        if not self._inner:
            return moves
        soft = np.flatnonzero(self.skin & (freedom > 0.05))
        rooms = [Clearance(placed.solid, old, soft) for placed in self._inner]
        cover = Cover(old, soft[self._depths[soft] > LINING], self._outer)
        weights = np.where(self._depths > LINING, HIDDEN_PUSH, 1)
        wanted = np.full_like(new, np.nan)
        for _ in range(PUSHES):
            pushes, now = np.zeros_like(new), new + moves
            for placed, room in zip(self._inner, rooms, strict=True):
                lack, directions = room.lacking(placed.pose.inverse()(now[room.vertices]))
                pushes[room.vertices] += placed.pose.scale * placed.pose.turn(lack[:, None] * directions)
            # A lining had better sink into the gums than come out of the chin.
            lack, down = cover.lacking(now)
            pushes[cover.vertices[lack > 0]] = (lack[:, None] * down)[lack > 0]
            if (weights * length(pushes)).max() < NEGLIGIBLE:
                break
            wanted[pushes.any(axis=1)] = (moves + pushes)[pushes.any(axis=1)]
            pushed = np.flatnonzero(np.isfinite(wanted[:, 0]))
            together = csr_matrix(vstack([demands, diags(weights[pushed]) @ self.surface.picking(pushed)]))
            places = np.r_[goals, weights[pushed, None] * wanted[pushed]]
            moves = self._net.correction(together, places, freedom, SPREAD)
        return moves
