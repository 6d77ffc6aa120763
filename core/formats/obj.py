"""Wavefront OBJ, read and written exactly, however far a mesh lies from the origin.

Blender's importer rounds positions, turns NaN into 0 and drops loose vertices and repeated or collapsed
polygons, which other programs count. In all else it is followed.
"""

import codecs
import io
import os
import re
from collections.abc import Container, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import InputError
from ..geometry.mesh import Mesh, Texture
from .atomic import atomic
from .mesh_values import Decoder, file_beside, plain_numbers, textures_from, unit_colours

_DIGITS = 8  # of the mesh's own size, a little more than single precision holds
_HEADER = "# Written by DenseCorr\n"
_BLANKS = bytes.maketrans(b"\t\r", b" \n")
_NO_GROUP = ("", "off", "null", "default")
# An option of a texture map, with its numbers or its one word.
_MAP_OPTION = re.compile(r"-(?:(?:[ost]|mm|bm|boost|texres)(?: +[-+.\d]+(?= ))+|\w+ +\S+) +")


def read_obj(path: Path, groups: bool = False, decode: Decoder | None = None) -> Mesh:
    """All objects as one mesh. Textures need a decoder, since the core has none."""
    lines = _Lines(path.read_bytes())
    vertex_lines, uv_lines, face_lines = map(lines.starting, (b"v ", b"vt ", b"f "))
    if not len(vertex_lines):
        raise InputError("the file holds no mesh")
    vertices, colours = _vertices(lines, vertex_lines)
    polygon, corners, uv_numbers = _corners(lines.text(face_lines))
    corners, uv_numbers = (
        np.where(numbers < 0, numbers + np.searchsorted(own, face_lines)[polygon], numbers - 1)
        for numbers, own in ((corners, vertex_lines), (uv_numbers, uv_lines))
    )
    kept = _usable(polygon, corners, len(vertices))
    sizes, corners, uv_numbers = np.bincount(polygon[kept]), corners[kept], uv_numbers[kept]
    face_lines, sizes = face_lines[np.flatnonzero(sizes)], sizes[sizes > 0]
    uvs = None
    if (mapped := (uv_numbers >= 0) & (uv_numbers < len(uv_lines))).any():
        table = _numbers(
            plain_numbers(lines.text(uv_lines)).replace(b"\n", b" 0\n"), 2, "a UV is not two numbers"
        )
        with np.errstate(over="ignore"):
            uvs = np.where(mapped[:, None], table.take(uv_numbers, axis=0, mode="clip"), 0).astype(np.float32)
    weights = {}
    for name, polygons in lines.sections(b"g ", face_lines) if groups else ():
        if name not in _NO_GROUP:
            weights[name] = np.zeros(len(vertices), np.float32)
            weights[name][corners[np.repeat(polygons, sizes)]] = 1
    textures = _textures(path, lines, face_lines, decode) if decode and uvs is not None else ()
    return Mesh(vertices, sizes, corners, uvs, colours, textures, weights)


def _plain(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").translate(_BLANKS)


class _Lines:
    """A file's lines, picked by their keyword with no loop in Python."""

    def __init__(self, content: bytes) -> None:
        content = b"\n" + _plain(content) + b"\n"
        content = re.sub(rb"\n +", b"\n", re.sub(rb"\\ *\n", b" ", content) + b"\n")
        self._bytes = np.frombuffer(content, np.uint8)[1:]
        ends = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._lengths = np.diff(ends, prepend=0)
        self._starts = ends - self._lengths

    def starting(self, keyword: bytes) -> Ints:
        found = np.flatnonzero(self._lengths > len(keyword))
        for offset, letter in enumerate(keyword):
            found = found[self._bytes[self._starts[found] + offset] == letter]
        return found

    def text(self, chosen: Ints) -> bytes:
        wanted = np.zeros(len(self._starts), bool)
        wanted[chosen] = True
        return self._bytes[np.repeat(wanted, self._lengths)].tobytes()

    def words(self, keyword: bytes) -> list[str]:
        """What follows the keyword, on each line that has it."""
        found = self.text(self.starting(keyword)).split(b"\n")[:-1]
        return [os.fsdecode(line[len(keyword) :]).strip() for line in found]

    def sections(self, keyword: bytes, face_lines: Ints) -> Iterator[tuple[str, Bools]]:
        """Each name that such a line gives, with the polygons that follow it, if any do."""
        names = self.words(keyword)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        section = np.array([-1, *map(numbers.get, names)])[
            np.searchsorted(self.starting(keyword), face_lines)
        ]
        used = set(np.unique(section).tolist())
        return ((name, section == number) for name, number in numbers.items() if number in used)


def _numbers(text: bytes, count: int, fault: str) -> Floats:
    """(lines, count) those after each line's keyword."""
    try:
        return np.loadtxt(io.BytesIO(text), usecols=range(1, count + 1), ndmin=2, encoding="latin-1")
    except ValueError as error:
        raise InputError(f"{fault} ({error})") from error


def _vertices(lines: _Lines, chosen: Ints) -> tuple[Floats, Floats | None]:
    """With colours if all have one: after the position, or in ZBrush's comments."""
    text = plain_numbers(lines.text(chosen))
    with suppress(InputError):
        table = _numbers(text, 6, "")
        return table[:, :3], unit_colours(table[:, 3:]) if (table[:, 3:] >= 0).all() else None
    vertices = _numbers(text, 3, "a vertex is not three numbers")
    with suppress(ValueError):
        painted = np.frombuffer(bytes.fromhex("".join(lines.words(b"#MRGB "))), np.uint8)
        return vertices, painted.reshape(len(vertices), 4)[:, 1:] / 255
    return vertices, None


def _corners(text: bytes) -> tuple[Ints, Ints, Ints]:
    """For each corner of these `f` lines: its line, its vertex's number, and its UV's, or 0."""
    text = re.sub(rb"#.*", b"", text).replace(b"//", b"/0/")
    spaced = (b"\n" + text).replace(b"\nf", b"\n ")[1:].replace(b"/", b" ")
    letters = np.frombuffer(spaced, np.uint8)
    starts = np.flatnonzero((letters[1:] > ord(" ")) & (letters[:-1] <= ord(" "))) + 1
    if spaced.translate(None, b"0123456789- \n") or re.search(rb"-(?:\D|(?<=\d-))", spaced):
        raise InputError("a polygon's corner is not a whole number")
    numbers = np.append(np.fromstring(spaced, np.int64, sep=" ")[: len(starts)], 0)
    leads = np.append(np.frombuffer(text, np.uint8)[starts - 1] == ord(" "), True)
    first = np.flatnonzero(leads[:-1])
    polygon = np.searchsorted(np.flatnonzero(letters == ord("\n")), starts[first])
    return polygon, numbers[first], np.where(leads[first + 1], 0, numbers[first + 1])


def _usable(polygon: Ints, corners: Ints, count: int) -> Bools:
    """The corners of polygons that have three or more."""
    # It is the only sign that a vertex is lost, or that they count from 0, and then all polygons are wrong.
    if len(unknown := polygon[(corners < 0) | (corners >= count)]):
        raise InputError(f"polygon {unknown[0] + 1:,} names a vertex that is not among 1 to {count:,}")
    usable: Bools = (np.bincount(polygon) >= 3)[polygon]
    return usable


def _textures(path: Path, lines: _Lines, face_lines: Ints, decode: Decoder) -> tuple[Texture, ...]:
    """The colour map of each material, or else its glow. One whose file is missing is left out."""
    maps: dict[str, dict[str, Path | None]] = {}
    libraries = (file_beside(path, name) for name in (*lines.words(b"mtllib "), f"{path.stem}.mtl"))
    for library in filter(None, dict.fromkeys(libraries)):
        own: dict[str, Path | None] = {}
        for line in os.fsdecode(_plain(library.read_bytes())).split("\n"):
            keyword, _, rest = map(str.strip, line.strip().partition(" "))
            if keyword == "newmtl":
                own = maps.setdefault(rest, {})
            elif keyword in ("map_Kd", "map_Ke"):
                while option := _MAP_OPTION.match(rest):
                    rest = rest[option.end() :]
                own.setdefault(keyword, file_beside(library, rest))
    images = {name: own.get("map_Kd") or own.get("map_Ke") for name, own in maps.items()}
    used = lines.sections(b"usemtl ", face_lines)
    return textures_from(((images.get(name), polygons) for name, polygons in used), decode)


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
        self,
        vertices: Floats,
        path: Path,
        *,
        colours: Floats | None = None,
        png: bytes | None = None,
        space: str = "",
        kept: Container[Path] = (),
    ) -> None:
        """`colours` are sRGB at the vertices. A `png` is written beside the file, with a material.

        Files that are to be `kept` are left out.
        """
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
        header = _HEADER + (f"# SPACE={space.upper()}\n" if space else "")  # or Slicer takes it for LPS
        files[path] = os.fsencode(header + library + _rows(row + "\n", vertices) + material + self._rest)
        with ExitStack() as together:
            for name, content in files.items():
                if name not in kept:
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
