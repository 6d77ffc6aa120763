"""PLY meshes. Blender's importer rounds them, turns NaN into 0, and ends the process on a damaged file."""

import codecs
import io
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, mean_by
from ..errors import InputError
from ..geometry.mesh import MAX_VERTICES, Mesh, Texture
from .mesh_values import Decoder, file_beside, plain_numbers, textures_from, unit_colours

_RGB = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_UV = (("s", "t"), ("texture_u", "texture_v"), ("u", "v"), ("texture_s", "texture_t"))
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_OLD_NAMES = ("char", "uchar", "short", "ushort", "int", "uint", "float", "double")
_NEW_NAMES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
_TYPES = dict(zip(_OLD_NAMES + _NEW_NAMES, _NEW_NAMES * 2, strict=True))
_CUT_SHORT = "the file is cut short: it holds less than its header announces"
_TEXT_PIECE = 1 << 22  # bytes

# A property has one type, or two if it is a list: of its length and of its items.
Properties = dict[str, list[np.dtype[Any]]]


class _Element(NamedTuple):
    rows: int
    properties: Properties


_NO_ELEMENT = _Element(0, {})


class _Column(NamedTuple):
    lengths: NDArray[Any]  # how many values each row has
    values: NDArray[Any]  # of all rows, flat or as a table


class _Part:
    """The rows of one element, such as the faces."""

    def __init__(self, element: _Element, columns: dict[str, _Column]) -> None:
        self.rows, self.columns = element.rows, columns
        self._single = {name: types[0] for name, types in element.properties.items() if len(types) == 1}

    def table(self, *spellings: Sequence[str]) -> Floats | None:
        """(rows, k) the properties of the first spelling that it has."""
        if not (names := self._spelling(spellings)):
            return None
        return np.stack([self.columns[name].values.reshape(-1) for name in names], axis=1, dtype=float)

    def colours(self) -> Floats | None:
        if (values := self.table(*_RGB)) is None:
            return None
        whole = self._single[self._spelling(_RGB)[0]].kind != "f"
        return unit_colours(values, (255, 65535)) if whole else unit_colours(values)

    def _spelling(self, spellings: Sequence[Sequence[str]]) -> Sequence[str]:
        return next((names for names in spellings if self.rows and set(names) <= self._single.keys()), ())


def read_ply(path: Path, decode: Decoder | None = None) -> Mesh:
    """Textures need a decoder, since the core has none."""
    with path.open("rb") as stored:
        old_mac = stored.peek(16).startswith(b"ply\rformat ascii")
        file = io.BytesIO(stored.read().replace(b"\r", b"\n")) if old_mac else stored
        order, elements, images = _read_header(file)
        count = elements.get("vertex", _NO_ELEMENT).rows
        if "vertex" in elements and not 0 < count <= MAX_VERTICES:
            raise InputError(f"the file has {count:,} vertices, where 1 to {MAX_VERTICES:,} can be read")
        columns = _read_body(file, order, elements)
    vertices, faces = (
        _Part(elements.get(name, _NO_ELEMENT), columns.get(name, {})) for name in ("vertex", "face")
    )
    if (points := vertices.table("xyz")) is None:
        raise InputError("the file has no vertices with x, y and z")
    sizes, corners, kept = _polygons(columns, count)
    colours = vertices.colours()
    if colours is None and faces.columns and len(corners) and (painted := faces.colours()) is not None:
        colours = mean_by(corners, np.repeat(painted[kept], sizes, axis=0), count)
    uvs = _uvs(vertices, faces, corners, kept) if len(corners) else None
    textures: tuple[Texture, ...] = ()
    if decode and uvs is not None:
        numbers = faces.table(["texnumber"])
        shown = np.zeros(len(sizes)) if numbers is None else numbers[kept, 0]
        used = (
            (file_beside(path, name), shown == index) for index, name in enumerate(images) if index in shown
        )
        textures = textures_from(used, decode)
    return Mesh(points, sizes, corners, uvs, colours, textures)


def _uvs(vertices: _Part, faces: _Part, corners: Ints, kept: Bools) -> Floats | None:
    """From a list on each face, as MeshLab writes them, or else from the vertices."""
    if "texcoord" in faces.columns:
        (lengths, values), sizes = faces.columns["texcoord"], _index_lists(faces.columns).lengths
        if (mapped := kept & (lengths == 2 * sizes)).any():
            uvs, given = np.zeros((len(corners), 2)), values.reshape(-1)[np.repeat(mapped, lengths)]
            uvs[np.repeat(mapped[kept], sizes[kept])] = given.reshape(-1, 2)
            return uvs
    table = vertices.table(*_UV)
    return None if table is None else table[corners]


def _read_header(file: BinaryIO) -> tuple[str, dict[str, _Element], list[str]]:
    """The byte order, which is empty for text, the elements by name, and the names of the textures."""
    elements: dict[str, _Element] = {}
    orders, images = [], []
    try:
        if file.readline(16).removeprefix(codecs.BOM_UTF8).strip().lower() != b"ply":
            raise ValueError
        for line in file:
            match line.decode("latin-1").split():
                case ["format", encoding, *_]:
                    orders.append(_BYTE_ORDERS[encoding])
                case ["element", name, count] if int(count) >= 0 and name not in elements:
                    elements[name] = _Element(int(count), {})
                case ["property", "list", *types, name] | ["property", *types, name] if 0 < len(types) < 3:
                    [*elements.values()][-1].properties[name] = [np.dtype(_TYPES[each]) for each in types]
                case ["element" | "property", *_]:
                    break
                case ["comment", keyword, _, *_] if keyword.lower() == "texturefile":
                    images.append(line.split(maxsplit=2)[-1].strip().decode("utf-8", "surrogateescape"))
                case ["end_header"]:
                    return orders[0], elements, images
        raise ValueError
    except (ValueError, LookupError) as error:
        raise InputError("not a PLY file, or its header is damaged") from error


def _read_body(file: BinaryIO, order: str, elements: dict[str, _Element]) -> dict[str, dict[str, _Column]]:
    """Each element's columns. Text becomes a run of doubles, and is then read as a binary body is."""
    body, at, columns = file.read() if order else _doubles(file), 0, {}
    for name, (count, properties) in elements.items():
        if count and properties:
            stored = {
                key: [np.dtype(order + kind.char if order else "<f8") for kind in types]
                for key, types in properties.items()
            }
            if count > len(body) - at:
                raise InputError(_CUT_SHORT)
            columns[name], at = _even_rows(body, at, count, stored) or _any_rows(body, at, count, stored)
    if not order and at < len(body):  # a stray number would have shifted all that follow
        raise InputError("the file holds more numbers than its header announces")
    return columns


def _doubles(file: BinaryIO) -> bytes:
    pieces = []
    while text := file.read(_TEXT_PIECE) + file.readline():
        try:
            pieces.append(np.fromiter(map(float, plain_numbers(text).split()), "<f8").tobytes())
        except ValueError as error:
            raise InputError(f"a value is not a number ({str(error)[:80]})") from error
    return b"".join(pieces)


def _even_rows(body: bytes, at: int, count: int, stored: Properties) -> tuple[dict[str, _Column], int] | None:
    """The columns and their end, or None unless all rows are laid out as the first."""
    first, end = _any_rows(body, at, 1, stored)
    stride, columns = end - at, {}
    if (end := at + count * stride) > len(body):
        return None
    for name, (*counter, kind) in stored.items():
        length = len(first[name].values)
        if counter:
            if (np.ndarray(count, counter[0], body, at, (stride,)) != length).any():
                return None
            at += counter[0].itemsize
        values: NDArray[Any] = np.ndarray((count, length), kind, body, at, (stride, kind.itemsize))
        columns[name] = _Column(np.broadcast_to(length, count), values)
        at += length * kind.itemsize
    return columns, end


def _any_rows(body: bytes, at: int, count: int, stored: Properties) -> tuple[dict[str, _Column], int]:
    layout = [(_counter(types), types[-1].itemsize) for types in stored.values()]
    spans = []
    try:
        for _ in range(count):
            for counter, size in layout:
                length = 1
                if counter:
                    (length,), at = counter.unpack_from(body, at), at + counter.size
                    if length < 0 or length % 1:
                        raise InputError(f"a list has the length {length}")
                spans += [at, int(length)]
                at += int(length) * size
            if at > len(body):
                raise InputError(_CUT_SHORT)
    except (struct.error, OverflowError) as error:
        raise InputError(_CUT_SHORT) from error
    columns = {}
    table = np.reshape(spans, (count, len(stored), 2)).transpose(1, 2, 0)
    for (name, (*_, kind)), (starts, lengths) in zip(stored.items(), table, strict=True):
        size, before = kind.itemsize, np.cumsum(lengths) - lengths
        offsets = np.repeat(starts - before * size, lengths) + np.arange(lengths.sum()) * size
        at_every_byte: NDArray[Any] = np.ndarray(max(len(body) - size + 1, 0), kind, body, 0, (1,))
        columns[name] = _Column(lengths, at_every_byte[offsets])
    return columns, at


def _counter(types: list[np.dtype[Any]]) -> struct.Struct | None:
    """What reads a list's length."""
    order = ">" if types[0].str[0] == ">" else "<"
    return struct.Struct(order + types[0].char) if len(types) == 2 else None


def _polygons(columns: dict[str, dict[str, _Column]], count: int) -> tuple[Ints, Ints, Bools]:
    """Their sizes and corners, and which of the file's faces they are: those with three corners or more."""
    kept = np.zeros(0, bool)
    if "face" in columns:
        sizes, corners = _index_lists(columns["face"])
        if not (kept := sizes >= 3).all():
            sizes, corners = sizes[kept], corners.reshape(-1)[np.repeat(kept, sizes)]
    elif "tristrips" in columns:
        corners = _unrolled(_index_lists(columns["tristrips"]))
        sizes = np.full(len(corners), 3)
    else:
        sizes = corners = np.zeros(0, np.int32)
    if corners.size and not 0 <= corners.min() <= corners.max() < count:
        raise InputError("a polygon names a vertex that does not exist")
    whole = corners.astype(np.int32)
    if corners.dtype.kind == "f" and (whole != corners).any():
        raise InputError("a polygon's vertex is not a whole number")
    return sizes.astype(np.int32), whole.reshape(-1), kept


def _index_lists(columns: dict[str, _Column]) -> _Column:
    for name in ("vertex_indices", "vertex_index"):
        if name in columns:
            return columns[name]
    raise InputError("the faces have no list named vertex_indices")


def _unrolled(strips: _Column) -> NDArray[Any]:
    """(t, 3) the triangles of strips, which end with their row or at -1."""
    run = np.insert(strips.values.reshape(-1).astype(float), np.cumsum(strips.lengths), -1)
    indices = np.arange(len(run))
    turned = (indices - np.maximum.accumulate(np.where(run == -1, indices, -1)))[:-2] % 2 == 0
    triangles = np.c_[run[:-2], run[1:-1], run[2:]]
    triangles[turned] = triangles[turned][:, [1, 0, 2]]
    return triangles[((triangles != -1) & (triangles != np.roll(triangles, 1, axis=1))).all(axis=1)]
