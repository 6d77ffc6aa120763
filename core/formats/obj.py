"""Results as Wavefront OBJ, exact however far they lie from the origin."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import Mesh
from .atomic import atomic

_DIGITS = 8  # of the mesh's own size, a little more than single precision holds
_HEADER = "# Written by DenseCorr\n"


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

    def write(
        self, vertices: Floats, path: Path, *, colours: Floats | None = None, png: bytes | None = None
    ) -> None:
        """`colours` are sRGB at the vertices. A `png` is written beside the file, with a material."""
        size = np.ptp(vertices, axis=0).max()
        remoteness = np.abs(vertices).max() / size if size > 0 else 1.0
        digits = min(17, _DIGITS + int(np.log10(max(remoteness, 1.0))))
        row = "v" + f" %.{digits}g" * 3
        if colours is not None:
            row, vertices = row + " %.4f" * 3, np.c_[vertices, colours]
        library = material = ""
        files = {}
        if png is not None:
            mtl, image = texture_files(path)
            library, material = f"mtllib {mtl.name}\n", f"usemtl {image.stem}\n"
            files = {image: png, mtl: os.fsencode(f"newmtl {image.stem}\nKd 1 1 1\nmap_Kd {image.name}\n")}
        files[path] = os.fsencode(_HEADER + library + _rows(row + "\n", vertices) + material + self._rest)
        with ExitStack() as together:
            for name, content in files.items():
                together.enter_context(atomic(name)).write_bytes(content)


def is_result(path: Path) -> bool:
    """Whether an `ObjWriter` wrote the file."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode()
    return False


def texture_files(path: Path) -> tuple[Path, Path]:
    """An OBJ's material and image, named so that they do not replace those of a scan in the same folder."""
    stem = "".join(letter if letter.isprintable() else "_" for letter in path.stem)
    return path.with_name(f"{stem}.baked.mtl"), path.with_name(f"{stem}.baked.png")


def _rows(template: str, table: Floats) -> str:
    return (template * len(table)) % tuple(table.ravel().tolist())
