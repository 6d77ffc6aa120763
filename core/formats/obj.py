"""Results as Wavefront OBJ, exact however far they lie from the origin."""

from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import Mesh
from .atomic import atomic

_DIGITS = 8  # of the mesh's own size, a little more than single precision holds


class ObjWriter:
    """Writes one mesh's polygons and UVs with any positions. The part that stays is formatted once."""

    def __init__(self, mesh: Mesh) -> None:
        numbers, corner, self._rest = mesh.corners + 1, " %d", ""
        if mesh.uvs is not None:
            uvs, which = np.unique(mesh.uvs[:, 0] + 1j * mesh.uvs[:, 1], return_inverse=True)
            self._rest = _rows("vt %.7g %.7g\n", np.stack([uvs.real, uvs.imag], axis=1))
            numbers, corner = np.stack([numbers, which + 1], axis=1), " %d/%d"
        faces = "".join(f"f{corner * size}\n" for size in mesh.face_sizes.tolist())
        self._rest += faces % tuple(numbers.ravel().tolist())

    def write(self, vertices: Floats, path: Path) -> None:
        size = np.ptp(vertices, axis=0).max()
        remoteness = np.abs(vertices).max() / size if size > 0 else 1.0
        digits = min(17, _DIGITS + int(np.log10(max(remoteness, 1.0))))
        with atomic(path) as scratch:
            text = _rows("v" + f" %.{digits}g" * 3 + "\n", vertices) + self._rest
            scratch.write_text(text, "ascii", newline="\n")


def _rows(template: str, table: Floats) -> str:
    return (template * len(table)) % tuple(table.ravel().tolist())
