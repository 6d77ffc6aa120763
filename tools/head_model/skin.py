"""The skin of head and neck, cut from MakeHuman's body and subdivided once."""

import numpy as np

from densecorr.core.arrays import Bools, Floats, Ints
from densecorr.core.geometry.surface import label_components

from .makehuman import MakeHuman
from .subdivision import subdivide

# A plane that runs along one of the body's edge loops at the base of the neck.
_CUT_POINT, _CUT_NORMAL = np.array([0, -0.07, 0.564]), np.array([0, -0.34, 1])
SOCKET_RINGS = 3  # enough to line the lids; the rest of a socket is never seen


class Skin:
    def __init__(self, source: MakeHuman) -> None:
        quads, uv_quads = source.parts["body"][..., 0], source.parts["body"][..., 1]
        links = np.c_[uv_quads.ravel(), np.roll(uv_quads, 1, axis=1).ravel()]
        island = label_components(links, len(source.uvs))[uv_quads[:, 0]]
        centres = source.vertices[quads].mean(axis=1)

        def island_near(*millimetres: float) -> Bools:
            nearest = np.linalg.norm(centres - np.array(millimetres) / 1000, axis=1).argmin()
            return island == island[nearest]

        head, mouth = island_near(0, -50, 850), island_near(0, -60, 660)
        left, right = island_near(31, -109, 728), island_near(-31, -109, 728)
        lining = _grown(quads, head, SOCKET_RINGS)
        above_cut = (centres - _CUT_POINT) @ _CUT_NORMAL > 0
        pieces = {
            "head": head,
            "neck": above_cut & ~(head | mouth | left | right),
            "mouth": mouth,
            "left socket": left & lining,
            "right socket": right & lining,
        }
        kept = np.any(list(pieces.values()), axis=0)
        self._vertices, compact = np.unique(quads[kept], return_inverse=True)
        self._subdivision, self.quads = subdivide(compact.reshape(-1, 4))
        used_uvs, compact = np.unique(uv_quads[kept], return_inverse=True)
        uv_subdivision, fine_uv_quads = subdivide(compact.reshape(-1, 4))

        self.pieces = {name: np.repeat(piece[kept], 4) for name, piece in pieces.items()}  # (f,) each
        self.source_uvs: Floats = (uv_subdivision @ source.uvs[used_uvs])[fine_uv_quads]  # (f, 4, 2)
        self.rest = self.cut(source.vertices)  # before any target

    def cut(self, values: Floats) -> Floats:
        """Values at MakeHuman's vertices, carried to the skin's."""
        return self._subdivision @ values[self._vertices]

    def within(self, *pieces: str) -> Bools:
        """Whether each vertex belongs to one of the pieces."""
        quads = np.concatenate([self.quads[self.pieces[piece]] for piece in pieces])
        return np.isin(np.arange(len(self.rest)), quads)


def _grown(quads: Ints, chosen: Bools, rings: int) -> Bools:
    for _ in range(rings):
        chosen = np.asarray(np.isin(quads, quads[chosen]).any(axis=1))
    return chosen
