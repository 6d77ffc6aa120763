"""Local corrections of a changed surface: gradients, smooth nets, and contacts that must close."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags

from ..arrays import Bools, Floats, Ints, dot, length, sum_by, unit
from ..geometry.cloud import kd_tree
from ..geometry.linear import factorised, times
from ..geometry.smoothing import Springs
from ..geometry.surface import Surface
from ..geometry.topology import area_vectors

# A surface tells nothing of its normal direction, so the guess made for it counts only where all is flat.
NORMAL_WEIGHT = 0.03
# Lengths are in diameters.
ROOTED = 0.003  # from the skin, within which a sheet is tied to it
FIRM = 30.0  # the weight of a demand, against about 1 for an edge
SHEET_STIFFNESS = 0.05  # sheets follow the skin and hardly hold it back
NEAR = 0.012  # diameters between two vertices that count as meeting
PARTNERS = 24  # the nearest vertices, among which one from the other side is looked for
CLOSING = 0.4  # the least share of their distance that a key takes from such a pair
CROSSING = 0.1  # pairs that have met at half a key's value, against those at its full value


def diffused(surface: Surface, amounts: Floats, reach: float) -> Floats:
    """(m, c) amounts at the vertices, spread about `reach` along the surface, as amounts per area."""
    springs = Springs(surface)
    system = diags(springs.areas) + reach**2 * springs.laplacian.astype(float)
    # Rounded rates do not add up to nothing, which would make the result depend on the origin.
    system -= diags(system @ np.ones(len(amounts)) - springs.areas)
    return factorised(system)(amounts)


def linear_maps(surface: Surface, moved: Floats, trust: Floats, reach: float) -> Floats:
    """(m, 3, 3) the maps that best take the surface within `reach` of each vertex to its `moved` shape.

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
    images, spans = diffused(surface, np.asarray(gathered), reach).reshape(-1, 2, 3, 3).transpose(1, 0, 2, 3)
    floor = 1e-12 * np.eye(3)  # for parts without area
    maps: Floats = (images + floor) @ np.linalg.inv(spans + floor)
    return maps


class Net:
    """Springs along the edges, and from the roots of sheets such as lashes to the `skin` (m,)."""

    def __init__(self, surface: Surface, skin: Bools, sheets: Bools) -> None:
        springs, count = Springs(surface), len(surface.vertices)
        self._points, self._areas = surface.vertices, springs.areas * np.where(skin, 1, SHEET_STIFFNESS**2)
        loose, ground = np.flatnonzero(sheets), np.flatnonzero(skin)
        gaps, nearest = kd_tree(surface.vertices[ground]).query(surface.vertices[loose])
        ties = coo_matrix((1 / (1 + (gaps / ROOTED) ** 4), (loose, ground[nearest])), (count, count))
        ties = ties + ties.T
        self._laplacian = csr_matrix(
            diags(np.where(skin, 1, SHEET_STIFFNESS)) @ springs.laplacian
            + diags(ties @ np.ones(count))
            - ties
        )

    def correction(self, demands: csr_matrix, goals: Floats, freedom: Floats, reach: float) -> Floats:
        """(m, 3) moves with `demands @ moves` close to `goals`: a smooth field times `freedom` (m,).

        The field fades within a few times `reach` of the vertices that the (k, m) demands name.
        """
        moves, free = np.zeros_like(self._points), np.flatnonzero(freedom)
        named = kd_tree(self._points[np.unique(demands.indices)])
        gaps = named.query(self._points[free], eps=0.2, distance_upper_bound=4 * reach)[0]
        if not len(free := free[np.isfinite(gaps)]):
            return moves
        rows = demands[:, free] @ diags(freedom[free])
        springs = self._laplacian[free]
        # Where freedom ends the moves vanish anyway, so the field need not.
        unbound = diags(springs @ (freedom == 0).astype(float))
        system = (
            springs[:, free] + unbound + diags(self._areas[free] / reach**2 + 1e-5) + FIRM * rows.T @ rows
        )
        moves[free] = freedom[free, None] * factorised(system)(FIRM * rows.T @ goals)
        return moves


def meetings(rest: Floats, offsets: Floats, skin: Ints) -> tuple[Ints, Ints, Floats]:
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


class Contact:
    """The pairs of the `skin`'s vertices that meet head-on in `posed`, which is `rest` with a key."""

    def __init__(self, rest: Floats, posed: Surface, skin: Ints) -> None:
        offsets = posed.vertices - rest
        one, other, sure = meetings(rest, offsets, skin)
        # A key that drives one side through the other, as mouthClose does, only serves to undo another key.
        self.crosses = len(one) > 0 and (meetings(rest, offsets / 2, skin)[2] > 0.7).sum() > CROSSING * len(
            one
        )
        # Sides that slide along each other have no partners to keep.
        between = posed.normals[one] - posed.normals[other]
        head_on = np.abs(dot(unit(offsets[one] - offsets[other]), unit(between)))
        facing = 1 - np.clip(length(between) - 0.6, 0, 1) * np.clip((0.6 - head_on) / 0.4, 0, 1)
        self._one, self._other, self._sure = (each[facing > 0] for each in (one, other, sure * facing))
        self._gaps = posed.vertices[self._one] - posed.vertices[self._other]

    def demands(self, new: Floats, maps: Floats) -> tuple[csr_matrix, Floats]:
        """On a correction of `new`, the key on the new shape, that gives the pairs their gaps back."""
        one, other = self._one, self._other
        weights = self._sure / np.sqrt(np.bincount(one)[one])
        entries = np.c_[weights, -weights].ravel(), np.c_[one, other].ravel(), 2 * np.arange(len(one) + 1)
        missing = times(maps[one], self._gaps) - new[one] + new[other]
        return csr_matrix(entries, (len(one), len(new))), weights[:, None] * missing
