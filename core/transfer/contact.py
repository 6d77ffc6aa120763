"""What a shape key brings together on the original, as a blink does the lids, must meet again."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, dot, length, unit
from ..geometry.cloud import kd_tree
from ..geometry.linear import times
from ..geometry.surface import Surface

NEAR = 0.012  # diameters between two vertices that count as meeting
PARTNERS = 24  # the nearest vertices, among which one from the other side is looked for
CLOSING = 0.4  # the least share of their distance that a key takes from such a pair
CROSSING = 0.1  # pairs that have met at half a key's value, against those at its full value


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
