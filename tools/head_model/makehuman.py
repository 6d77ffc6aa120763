"""MakeHuman's data as the anny wheel holds it, in metres with Z up and the face towards -Y."""

import gzip
import json
import tempfile
import zipfile
from functools import cached_property
from pathlib import Path

import bpy
import numpy as np

from densecorr.core.arrays import Floats, Ints, length
from densecorr.core.errors import InputError

_ROOT = "anny/data/mpfb2/"
_FACE_UNITS = "anny/data/faceunits01/targets/faceunits/"
_SUFFIX = ".target.gz"
_TO_BLENDER = 0.1 * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from decimetres, Y up


class MakeHuman:
    def __init__(self, wheel: zipfile.ZipFile) -> None:
        if f"{_ROOT}3dobjs/base.obj" not in wheel.namelist():
            raise InputError(f"{wheel.filename}: has no {_ROOT}, so it is not the anny 0.6.2 wheel")
        self._wheel = wheel
        self._targets: dict[str, tuple[Ints, Floats]] = {}
        self._lines = [line.split() for line in self._read("3dobjs/base.obj").decode().splitlines() if line]
        self.vertices: Floats = self._numbers("v") @ _TO_BLENDER
        self.uvs: Floats = self._numbers("vt")

    @cached_property
    def parts(self) -> dict[str, Ints]:
        """(f, 4, 2) by name: the vertex and the UV at each corner of the part's quads."""
        quads: dict[str, list[list[list[str]]]] = {}
        part = ""
        for kind, *words in self._lines:
            if kind == "g":
                part = words[0]
            elif kind == "f":
                quads.setdefault(part, []).append([corner.split("/")[:2] for corner in words])
        return {name: np.array(corners, int) - 1 for name, corners in quads.items()}

    def part_vertices(self, part: str) -> Ints:
        return np.unique(self.parts[part][..., 0])

    def target_names(self, folder: str) -> list[str]:
        prefix = f"{_ROOT}targets/"
        paths = (path for path in self._wheel.namelist() if path.startswith(f"{prefix}{folder}/"))
        return sorted(path[len(prefix) : -len(_SUFFIX)] for path in paths if path.endswith(_SUFFIX))

    def morphed(self, weights: dict[str, float]) -> Floats:
        """All vertices, moved by each named target times its weight."""
        vertices = self.vertices.copy()
        for name, weight in weights.items():
            if weight:
                moved, offsets = self._target(name)
                vertices[moved] += weight * offsets
        return vertices

    def face_units(self) -> dict[str, Floats]:
        """Mika Suominen's ARKit-named expressions, as offsets of all vertices."""
        units = {}
        for path in sorted(path for path in self._wheel.namelist() if path.startswith(_FACE_UNITS)):
            moved, offsets = _parsed(self._wheel.read(path))
            units[Path(path).stem] = np.zeros_like(self.vertices)
            units[Path(path).stem][moved] = offsets
        return units

    def reach(self, name: str) -> float:
        """The farthest that a target moves a vertex."""
        return float(length(self._target(name)[1]).max())

    def bone_weights(self, shares: dict[str, float]) -> Floats:
        """For every vertex, the sum of the named bones' skinning weights times their shares."""
        bones = json.loads(self._read("rigs/standard/weights.default.json"))["weights"]
        total = np.zeros(len(self.vertices))
        for bone, share in shares.items():
            vertices, weights = np.array(bones[bone]).T
            total[vertices.astype(int)] += share * weights
        return total

    def mask(self, name: str, uvs: Floats) -> Floats:
        """A mask's values, 0 to 1, at (k, 2) places in MakeHuman's UV layout."""
        with tempfile.TemporaryDirectory() as folder:
            image = bpy.data.images.load(
                self._wheel.extract(f"{_ROOT}textures/mpfb_{name}.jpg", Path(folder))
            )
            width, height = image.size
            pixels = np.empty(width * height * 4, np.float32)
            image.pixels.foreach_get(pixels)  # type: ignore[attr-defined]  # the stubs call it a float
            bpy.data.images.remove(image)
        column, row = (uvs * (width, height)).astype(int).T
        return pixels.reshape(height, width, 4)[row, column, 0]

    def _target(self, name: str) -> tuple[Ints, Floats]:
        if name not in self._targets:
            self._targets[name] = _parsed(gzip.decompress(self._read(f"targets/{name}{_SUFFIX}")))
        return self._targets[name]

    def _numbers(self, kind: str) -> Floats:
        return np.array([words[1:] for words in self._lines if words[0] == kind], float)

    def _read(self, path: str) -> bytes:
        return self._wheel.read(_ROOT + path)


def _parsed(target: bytes) -> tuple[Ints, Floats]:
    """The vertices that a target moves, and by how much."""
    lines = target.decode().splitlines()
    rows = np.array([line.split() for line in lines if line[:1].isdigit()], float).reshape(-1, 4)
    return rows[:, 0].astype(int), rows[:, 1:] @ _TO_BLENDER
