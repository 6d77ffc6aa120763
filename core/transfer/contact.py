"""What a shape key brings together on the original, as a blink does the lids, must meet again."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, length
from ..geometry.cloud import kd_tree
from ..geometry.linear import times

NEAR = 0.012  # diameters between two vertices that count as meeting
PARTNERS = 24  # the nearest vertices, among which one from the other side is looked for
CLOSING = 0.4  # the least share of their distance that a key takes from such a pair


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


def contact_demands(
    rest: Floats, offsets: Floats, skin: Ints, posed: Floats, maps: Floats
) -> tuple[csr_matrix, Floats]:
    """Demands on a correction of `posed`, the key on the new shape, that restore the pairs' gaps."""
    one, other, sure = meetings(rest, offsets, skin)
    gaps = times(maps[one], rest[one] + offsets[one] - rest[other] - offsets[other])
    weights = sure / np.sqrt(np.bincount(one)[one])
    entries = np.c_[weights, -weights].ravel(), np.c_[one, other].ravel(), 2 * np.arange(len(one) + 1)
    return csr_matrix(entries, (len(one), len(rest))), weights[:, None] * (gaps - posed[one] + posed[other])
