"""A welded rig's change of shape, and what it makes of a shape key. Lengths are in diameters."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags, vstack

from ..arrays import Bools, Floats, Ints, dot, length, sum_by, unit
from ..geometry.cloud import kd_tree
from ..geometry.linear import factorised, times
from ..geometry.similarity import Similarity
from ..geometry.smoothing import Springs, diffused
from ..geometry.solids import Clearance, Cover, Solid, find_solids, seat
from ..geometry.surface import Surface, area_vectors

# A surface tells nothing of its normal direction, so the guess made for it counts only where all is flat.
NORMAL_WEIGHT = 0.03
ROOTED = 0.003  # from the skin, within which a sheet is tied to it
FIRM = 30.0  # the weight of a demand, against about 1 for an edge
SHEET_STIFFNESS = 0.05  # sheets follow the skin and hardly hold it back
NEAR = 0.012  # diameters between two vertices that count as meeting
PARTNERS = 24  # the nearest vertices, among which one from the other side is looked for
CLOSING = 0.4  # the least share of their distance that a key takes from such a pair
CROSSING = 0.1  # pairs that have met at half a key's value, against those at its full value
NEIGHBOURHOOD = 0.04  # over which turning and scaling are measured
RIDING = 0.1  # from teeth, within which skin is turned and scaled as they are
SPREAD = 0.015  # of a correction
LINING = 0.008  # from a solid, within which hidden skin goes with it
FULL_TRAVEL = 0.02  # a vertex that a key moves less is corrected less
NEGLIGIBLE = 2e-4
PUSHES = 3
HIDDEN_PUSH = 0.15  # the weight of a push on hidden skin, which is better left smooth than exact


def _linear_maps(surface: Surface, moved: Floats, trust: Floats) -> Floats:
    """(m, 3, 3) the maps that best take the surface around each vertex to its `moved` shape.

    Neighbourhoods follow the surface, so they do not jump from one finger to the next. `trust` (m,) weighs.
    """
    areas, normals = length(surface.area_vectors), unit(surface.area_vectors)
    before, after = surface.vertices[surface.triangles], moved[surface.triangles]
    # The gradients of the three barycentric coordinates, times the triangle's area.
    slopes = np.cross(normals[:, None], before[:, [2, 0, 1]] - before[:, [1, 2, 0]]) / 2
    new_areas = area_vectors(moved, surface.triangles)
    lifted = unit(new_areas) * np.sqrt(length(new_areas) * areas)[:, None]
    images = (after - after[:, :1]).transpose(0, 2, 1) @ slopes
    images += NORMAL_WEIGHT * lifted[:, :, None] * normals[:, None]
    flat = dot(normals, normals)[:, None, None] * np.eye(3)
    spans = areas[:, None, None] * (flat - (1 - NORMAL_WEIGHT) * normals[:, :, None] * normals[:, None])
    moments = np.c_[images.reshape(-1, 9), spans.reshape(-1, 9)] * trust[surface.triangles].mean(1)[:, None]
    gathered = sum(sum_by(corner, moments, len(moved)) for corner in surface.triangles.T)
    images, spans = diffused(surface, np.asarray(gathered), NEIGHBOURHOOD).reshape(-1, 2, 3, 3).swapaxes(0, 1)
    floor = 1e-12 * np.eye(3)  # for parts without area
    maps: Floats = (images + floor) @ np.linalg.inv(spans + floor)
    return maps


class _Net:
    """Springs along the edges, and from the roots of sheets such as lashes to the `skin` (m,)."""

    def __init__(self, surface: Surface, skin: Bools, sheets: Bools) -> None:
        springs, count = Springs(surface), len(surface.vertices)
        self._points, self._areas = surface.vertices, springs.areas * np.where(skin, 1, SHEET_STIFFNESS**2)
        loose, ground = np.flatnonzero(sheets), np.flatnonzero(skin)
        gaps, nearest = kd_tree(surface.vertices[ground]).query(surface.vertices[loose])
        ties = coo_matrix((1 / (1 + (gaps / ROOTED) ** 4), (loose, ground[nearest])), (count, count))
        ties = ties + ties.T
        edges = diags(np.where(skin, 1, SHEET_STIFFNESS)) @ springs.laplacian
        self._laplacian = csr_matrix(edges + diags(ties @ np.ones(count)) - ties)

    def correction(self, demands: csr_matrix, goals: Floats, mobility: Floats) -> Floats:
        """(m, 3) moves with `demands @ moves` close to `goals`: a smooth field times `mobility` (m,).

        The field fades within a few times SPREAD of the vertices that the (k, m) demands name.
        """
        moves, free = np.zeros_like(self._points), np.flatnonzero(mobility)
        named = kd_tree(self._points[np.unique(demands.indices)])
        gaps = named.query(self._points[free], eps=0.2, distance_upper_bound=4 * SPREAD)[0]
        if not len(free := free[np.isfinite(gaps)]):
            return moves
        rows = demands[:, free] @ diags(mobility[free])
        springs = self._laplacian[free]
        # Where mobility ends the moves vanish anyway, so the field need not.
        unbound = diags(springs @ (mobility == 0).astype(float))
        fading = diags(self._areas[free] / SPREAD**2 + 1e-5)
        system = springs[:, free] + unbound + fading + FIRM * rows.T @ rows
        moves[free] = mobility[free, None] * factorised(system)(FIRM * rows.T @ goals)
        return moves


def _meetings(rest: Floats, offsets: Floats, skin: Ints) -> tuple[Ints, Ints, Floats]:
    """Pairs of the `skin`'s vertices that the key brings together, and how surely, from 0 to 1."""
    posed = rest + offsets
    movers = skin[length(offsets[skin]) > NEAR / 3]
    if not len(movers):
        return movers, movers, np.zeros(0)
    low, high = posed[movers].min(axis=0) - NEAR, posed[movers].max(axis=0) + NEAR
    others = skin[((posed[skin] >= low) & (posed[skin] <= high)).all(axis=1)]
    gaps, found = kd_tree(posed[others]).query(posed[movers], PARTNERS, distance_upper_bound=NEAR)
    row, column = np.nonzero(np.isfinite(gaps))
    one, other, gaps = movers[row], others[found[row, column]], gaps[row, column]
    # Neighbours that a key merely squeezes are not apart to begin with.
    closing = 1 - (gaps + NEAR / 6) / (length(rest[one] - rest[other]) + 1e-30)
    sure = np.clip((closing - CLOSING) / 0.3, 0, 1) * (1 - (gaps / NEAR) ** 2)
    return one[sure > 0], other[sure > 0], sure[sure > 0]


class Reshaping:
    """A rig's new shape. `skin` (m,) marks the fitted components, and `visible` what a scan can show."""

    def __init__(self, surface: Surface, fitted: Floats, skin: Bools, visible: Bools) -> None:
        self.surface, rest = surface, surface.vertices
        solids = find_solids(surface, skin, visible)
        self.solid = np.zeros(len(fitted), bool)
        for solid in solids:
            self.solid[solid.members] = True
        self.skin, self.sheets = skin & ~self.solid, ~skin & ~self.solid
        self._ground, self._outer = np.flatnonzero(self.skin), np.flatnonzero(visible & self.skin)
        depths = kd_tree(rest[self._outer]).query(rest, distance_upper_bound=3 * LINING)[0]
        self._depths = np.minimum(depths, 1)
        shallow = np.flatnonzero(self.skin & (self._depths < 3 * LINING))
        self.poses = {solid: seat(solid, surface, fitted, self._outer, shallow) for solid in solids}
        self._inner = {solid: pose for solid, pose in self.poses.items() if solid.inner}
        self._net = _Net(surface, self.skin, self.sheets)

        self.maps = _linear_maps(surface, fitted, 0.02 + visible)
        self.vertices = fitted.copy()
        for solid, pose in self._inner.items():
            self._line(solid, pose)
        self._root_sheets()
        self.vertices += self._corrected(surface, self.vertices, 1.0 * ~self.solid, None)
        for solid, pose in self.poses.items():
            members = solid.members
            self.vertices[members], self.maps[members] = pose(rest[members]), pose.scale * pose.rotation

    def adapted(self, offsets: Floats) -> Floats:
        """(m, 3) offsets from the old shape as offsets from the new one. What was still stays still."""
        moves = times(self.maps, offsets)
        mobility = np.minimum(length(offsets) / FULL_TRAVEL, 1) * ~self.solid
        if not mobility.any():
            return moves
        old, new = self.surface.moved_to(self.surface.vertices + offsets), self.vertices + moves
        contact = self._contact(old, new)
        return moves if contact is None else moves + self._corrected(old, new, mobility, contact)

    def _contact(self, old: Surface, new: Floats) -> tuple[csr_matrix, Floats] | None:
        """Demands on a correction of `new`, that give their gaps back to pairs that meet head-on in `old`.

        None for a key that drives one side through the other, as mouthClose does: it only undoes another key.
        """
        rest, offsets = self.surface.vertices, old.vertices - self.surface.vertices
        one, other, sure = _meetings(rest, offsets, self._ground)
        if len(one) and (_meetings(rest, offsets / 2, self._ground)[2] > 0.7).sum() > CROSSING * len(one):
            return None
        # Sides that slide along each other have no partners to keep.
        between = old.normals[one] - old.normals[other]
        head_on = np.abs(dot(unit(offsets[one] - offsets[other]), unit(between)))
        facing = 1 - np.clip(length(between) - 0.6, 0, 1) * np.clip((0.6 - head_on) / 0.4, 0, 1)
        one, other, sure = (each[facing > 0] for each in (one, other, sure * facing))
        weights = sure / np.sqrt(np.bincount(one)[one])
        entries = np.c_[weights, -weights].ravel(), np.c_[one, other].ravel(), 2 * np.arange(len(one) + 1)
        missing = times(self.maps[one], old.vertices[one] - old.vertices[other]) - new[one] + new[other]
        return csr_matrix(entries, (len(one), len(new))), weights[:, None] * missing

    def _root_sheets(self) -> None:
        """A sheet near the skin, as a lash is, turns with the skin under it and not with its own warp."""
        rest, loose = self.surface.vertices, np.flatnonzero(self.sheets)
        gaps, nearest = kd_tree(rest[self._ground]).query(rest[loose])
        near = np.exp(-((gaps / (3 * NEIGHBOURHOOD)) ** 2))[:, None, None]
        self.maps[loose] += near * (self.maps[self._ground[nearest]] - self.maps[loose])

    def _line(self, solid: Solid, pose: Similarity) -> None:
        """Hidden skin that lines a solid goes with it, and a jaw's skin moves as its teeth do."""
        rest, gaps = self.surface.vertices, np.full(len(self.skin), np.inf)
        hull = kd_tree(rest[solid.hull])
        reach = 3 * LINING if solid.ball else 2.5 * RIDING
        gaps[self._ground] = hull.query(rest[self._ground], eps=0.1, distance_upper_bound=reach)[0]
        hold = np.exp(-((gaps / LINING) ** 2)) * np.clip(self._depths / (2 * LINING) - 0.5, 0, 1)
        share = hold if solid.ball else np.exp(-((gaps / RIDING) ** 2))
        self.maps += share[:, None, None] * (pose.scale * pose.rotation - self.maps)
        if len(held := np.flatnonzero(hold > 1e-3)):
            mobility = np.minimum(self._depths / (2 * LINING), 1) * self.skin
            demands = csr_matrix(diags(hold[held]) @ self.surface.picking(held))
            goals = hold[held, None] * (pose(rest[held]) - self.vertices[held])
            self.vertices += self._net.correction(demands, goals, mobility)

    def _corrected(
        self, old: Surface, new: Floats, mobility: Floats, contact: tuple[csr_matrix, Floats] | None
    ) -> Floats:
        """(m, 3) moves of `new` that meet the contact's demands, and keep the room it had in `old`."""
        moves = np.zeros_like(new)
        demands, goals = contact or (self.surface.picking(np.zeros(0, int)), np.zeros((0, 3)))
        if len(goals) and length(goals).max() > NEGLIGIBLE:
            moves = self._net.correction(demands, goals, mobility)
        if not self._inner:
            return moves
        soft = np.flatnonzero(self.skin & (mobility > 0.05))
        rooms = [(pose, Clearance(solid, old, soft)) for solid, pose in self._inner.items()]
        cover = Cover(old, soft[self._depths[soft] > LINING], self._outer)
        weights = np.where(self._depths > LINING, HIDDEN_PUSH, 1)
        wanted = np.full_like(new, np.nan)
        for _ in range(PUSHES):
            pushes, now = np.zeros_like(new), new + moves
            for pose, room in rooms:
                lack, directions = room.lacking(pose.inverse()(now[room.vertices]))
                pushes[room.vertices] += pose.scale * pose.turn(lack[:, None] * directions)
            # A lining had better sink into the gums than come out of the chin.
            lack, down = cover.lacking(now)
            pushes[cover.vertices[lack > 0]] = (lack[:, None] * down)[lack > 0]
            if (weights * length(pushes)).max() < NEGLIGIBLE:
                break
            wanted[pushes.any(axis=1)] = (moves + pushes)[pushes.any(axis=1)]
            pushed = np.flatnonzero(np.isfinite(wanted[:, 0]))
            together = csr_matrix(vstack([demands, diags(weights[pushed]) @ self.surface.picking(pushed)]))
            all_goals = np.r_[goals, weights[pushed, None] * wanted[pushed]]
            moves = self._net.correction(together, all_goals, mobility)
        return moves
