"""What Blender's PLY importer loses (NaN, double precision), and plain binary files without Blender."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.geometry.mesh import MAX_VERTICES, Mesh

_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    name: code
    for code, names in {
        "i1": ("char", "int8"),
        "u1": ("uchar", "uint8"),
        "i2": ("short", "int16"),
        "u2": ("ushort", "uint16"),
        "i4": ("int", "int32"),
        "u4": ("uint", "uint32"),
        "f4": ("float", "float32"),
        "f8": ("double", "float64"),
    }.items()
    for name in names
}
_RGB = ("red", "green", "blue")
_CUT_SHORT = "the file is cut short: it holds less than its header announces"


@dataclass
class _Element:
    name: str
    count: int
    # A property has one type, or two if it is a list: of its length and of its items.
    properties: dict[str, list[np.dtype[Any]]] = field(default_factory=dict)


class PlyFile:
    """A PLY file whose header has been read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._order = ""
        self._elements: list[_Element] = []
        with path.open("rb") as file:
            try:
                self._read_header(file)
            except (ValueError, LookupError) as error:
                raise InputError("not a PLY file, or its header is damaged") from error
            self._start = file.tell()
        if not self._elements or not set("xyz") <= set(self._elements[0].properties):
            raise InputError("the file does not begin with vertices that have x, y and z")
        if not 0 < (count := self._elements[0].count) <= MAX_VERTICES:
            raise InputError(f"the file has {count:,} vertices, where 1 to {MAX_VERTICES:,} can be read")

    def _read_header(self, file: BinaryIO) -> None:
        if file.readline(8).strip() != b"ply":
            raise ValueError
        for line in file:
            match line.decode("latin-1").split():
                case ["format", encoding, *_]:
                    self._order = _BYTE_ORDERS[encoding]
                case ["element", name, count] if int(count) >= 0:
                    self._elements.append(_Element(name, int(count)))
                case ["property", "list", *types, name] | ["property", *types, name]:
                    self._elements[-1].properties[name] = [np.dtype(self._order + _TYPES[t]) for t in types]
                case ["end_header"]:
                    return
        raise ValueError

    def _binary_rows(self, kind: np.dtype[Any], count: int, offset: int) -> NDArray[Any]:
        """As many of `count` rows as the file holds."""
        room = (self._path.stat().st_size - offset) // kind.itemsize
        return np.fromfile(self._path, kind, min(count, room), offset=offset)

    @cached_property
    def _vertex_rows(self) -> NDArray[Any]:
        element = self._elements[0]
        if any(len(types) != 1 for types in element.properties.values()):
            raise InputError("vertices with list properties cannot be read")
        if self._order:
            kind = np.dtype([(name, types[0]) for name, types in element.properties.items()])
            rows = self._binary_rows(kind, element.count, self._start)
        else:
            columns = [list(element.properties).index(axis) for axis in "xyz"]
            with self._path.open("rb") as file:
                file.seek(self._start)
                try:
                    rows = np.loadtxt(file, "f8,f8,f8", usecols=columns, max_rows=element.count, ndmin=1)
                except ValueError as error:
                    raise InputError(f"a vertex is not three numbers ({error})") from error
            rows = rows.view([(axis, "f8") for axis in "xyz"])
        if len(rows) < element.count:
            raise InputError(_CUT_SHORT)
        return rows

    def vertices(self) -> Floats:
        return np.stack([self._vertex_rows[axis] for axis in "xyz"], axis=1, dtype=np.float64)

    def plain_mesh(self) -> Mesh | None:
        """The mesh, if the file is as scanners write it: binary, one polygon size, no UVs, byte colours."""
        vertex, *others = (element for element in self._elements if element.count)
        colour_types = [vertex.properties.get(channel) for channel in _RGB]
        coloured = colour_types == [[np.dtype("u1")]] * 3
        if not self._order or "s" in vertex.properties or (any(colour_types) and not coloured):
            return None
        faces = self._uniform_faces(others[0]) if others else np.zeros((0, 3), np.int32)
        if faces is None:
            return None
        colours = np.stack([self._vertex_rows[name] for name in _RGB], axis=1) / 255 if coloured else None
        return Mesh.from_faces(self.vertices(), faces, colours=colours)

    def _uniform_faces(self, element: _Element) -> NDArray[Any] | None:
        """(f, k) vertex indices, or None unless the element is faces that all have k corners."""
        if element.name != "face" or [len(types) for types in element.properties.values()] != [2]:
            return None
        ((size_type, index_type),) = element.properties.values()
        offset = self._start + self._vertex_rows.nbytes
        first = self._binary_rows(size_type, 1, offset)
        size = int(first[0]) if len(first) else 3
        if not 3 <= size <= 255:
            return None
        kind = np.dtype([("size", size_type), ("corners", index_type, (size,))])
        rows = self._binary_rows(kind, element.count, offset)
        lacking = element.count - len(rows)
        next_size = self._binary_rows(size_type, min(lacking, 1), offset + rows.nbytes)
        if (rows["size"] != size).any() or (next_size != size).any():
            return None
        if lacking:
            raise InputError(_CUT_SHORT)
        return rows["corners"]
