"""The 68 iBUG landmarks, model-labelled on MakeHuman's base mesh."""

import numpy as np

from densecorr.core.arrays import Floats, Ints, length

NAMES = tuple(str(number) for number in range(1, 69))

# Number on the head's own left (or on its midline): number on its right, and x, y, z in mm.
_LABELS = {
    # jaw line
    17: (1, 70.9, -70.8, 722.9),
    16: (2, 70.1, -73.0, 705.8),
    15: (3, 67.9, -73.1, 689.9),
    14: (4, 63.0, -77.5, 672.6),
    13: (5, 55.8, -87.0, 657.2),
    12: (6, 47.4, -93.7, 643.6),
    11: (7, 35.4, -113.3, 630.8),
    10: (8, 18.5, -132.4, 621.3),
    9: (9, 0, -141.6, 619.1),
    # brow
    23: (22, 12.0, -149.5, 744.0),
    24: (21, 22.0, -147.0, 746.0),
    25: (20, 33.5, -142.2, 747.3),
    26: (19, 42.0, -137.5, 745.8),
    27: (18, 52.0, -129.0, 741.0),
    # nose
    28: (28, 0, -150.5, 731.0),
    29: (29, 0, -154.0, 718.0),
    30: (30, 0, -161.7, 704.9),
    31: (31, 0, -167.8, 692.5),
    34: (34, 0, -157.6, 680.7),
    35: (33, 6.9, -154.2, 681.7),
    36: (32, 13.0, -150.5, 683.3),
    # eye
    43: (40, 17.5, -138.5, 727.0),
    44: (39, 27.2, -140.0, 732.2),
    45: (38, 36.6, -140.0, 732.6),
    46: (37, 43.7, -135.8, 729.1),
    47: (42, 36.5, -139.0, 724.6),
    48: (41, 27.6, -139.3, 724.8),
    # outer edge of the lips
    52: (52, 0, -160.0, 669.0),
    53: (51, 7.0, -158.8, 670.3),
    54: (50, 16.5, -153.0, 667.0),
    55: (49, 25.0, -142.4, 661.0),
    56: (60, 17.5, -147.8, 653.6),
    57: (59, 9.3, -151.5, 649.7),
    58: (58, 0, -154.9, 649.4),
    # inner edge of the lips
    63: (63, 0, -155.0, 661.2),
    64: (62, 7.5, -154.4, 661.7),
    65: (61, 21.8, -144.5, 661.2),
    66: (68, 8.1, -152.5, 660.2),
    67: (67, 0, -153.8, 660.0),
}


def places() -> Floats:
    """(68, 3) on the base mesh, in metres."""
    points = np.zeros((len(NAMES), 3))
    for left, (right, x, y, z) in _LABELS.items():
        points[left - 1], points[right - 1] = (x, y, z), (-x, y, z)
    return points / 1000


def vertices(rest: Floats) -> Ints:
    """The vertex of the unmorphed skin at each landmark."""
    return np.array([length(rest - place).argmin() for place in places()])
