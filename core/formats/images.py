"""What Blender does not do for image files: PNG written in a worker, and a camera's EXIF notes read."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {3: 2, 4: 6}  # by the number of channels
_FROM_ROW_ABOVE = 2  # the filter that stores differences
_ORIENTATION, _DETAILS, _FOCAL_35MM = 0x0112, 0x8769, 0xA405
_WIDTH, _HEIGHT = 0xA002, 0xA003
_SHORT = 3
# A camera's own frame has one of these shapes, at least this width, and sides of whole JPEG blocks.
_FRAME_SHAPES, _SHAPE_SLACK, _LEAST_WIDTH, _BLOCK = (4 / 3, 3 / 2, 16 / 9), 0.005, 1280, 8
_FILM_DIAGONAL = float(np.hypot(36, 24))  # mm


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """`pixels` is (height, width, 3 or 4), bottom row first."""
    height, width, channels = pixels.shape
    rows = pixels[::-1].reshape(height, -1)
    lines = np.empty((height, 1 + width * channels), np.uint8)
    lines[:, 0], lines[0, 1:] = _FROM_ROW_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)  # on photographs, searching for repeats gains little
    chunks = (
        (b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)),
        (b"IDAT", packer.compress(lines.data) + packer.flush()),
        (b"IEND", b""),
    )
    return SIGNATURE + b"".join(chunk(kind, body) for kind, body in chunks)


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))


@dataclass(frozen=True)
class Exif:
    """What a camera noted of a photograph: which way is up, and the lens."""

    orientation: int = 1  # 1 to 8
    focal_35mm: int = 0  # 0 if it is not stated
    frame: tuple[int, int] = (0, 0)  # the width and height that it states

    def focal(self, size: tuple[int, int]) -> float | None:
        """In pixels, if the image is a camera's whole frame. A crop keeps the notes, but not the angle."""
        short, long = sorted(size)
        shaped = any(abs(long / short / shape - 1) < _SHAPE_SLACK for shape in _FRAME_SHAPES)
        whole = shaped and long >= _LEAST_WIDTH and short % _BLOCK == long % _BLOCK == 0
        if not whole or sorted(self.frame) not in ([short, long], [0, 0]):
            return None
        return self.focal_35mm * float(np.hypot(*size)) / _FILM_DIAGONAL or None

    def upright(self, stored: NDArray[Any]) -> NDArray[Any]:
        """An image, top row first, as a viewer shows it."""
        swap, across, down = self._turn
        return (stored.swapaxes(0, 1) if swap else stored)[:: -1 if down else 1, :: -1 if across else 1]

    def upright_size(self, stored: tuple[int, int]) -> tuple[int, int]:
        return stored[::-1] if self._turn[0] else stored

    def upright_points(self, stored: Floats, size: tuple[int, int]) -> Floats:
        """(k, 2) pixel positions in the upright image, whose size is given."""
        swap, *flips = self._turn
        points = stored[:, ::-1] if swap else stored
        return np.where(flips, np.array(size) - 1 - points, points)

    @property
    def _turn(self) -> tuple[bool, bool, bool]:
        """Whether rows and columns swap, and whether x and y then run backwards."""
        return self.orientation > 4, self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)


def read_exif(content: bytes) -> Exif:
    """Damaged notes count as none, as they do in a viewer."""
    try:
        block = _block(content)
        order = "<" if block[:2] == b"II" else ">"
        tags = _tags(block, order, struct.unpack_from(f"{order}I", block, 4)[0])
    except struct.error:
        return Exif()
    orientation = tags[_ORIENTATION] if 1 <= tags.get(_ORIENTATION, 0) <= 8 else 1
    try:
        details = _tags(block, order, tags[_DETAILS])
    except (struct.error, KeyError):
        return Exif(orientation)
    return Exif(orientation, details.get(_FOCAL_35MM, 0), (details.get(_WIDTH, 0), details.get(_HEIGHT, 0)))


def _block(content: bytes) -> bytes:
    """The notes, which are laid out as a TIFF file. Running off the end raises struct.error."""
    if content[:2] == b"\xff\xd8":
        at = 2
        while (header := struct.unpack_from(">HH6s", content, at))[::2] != (0xFFE1, b"Exif\0\0"):
            if header[0] == 0xFFDA:  # the pixels begin
                return b""
            at += 2 + header[1]
        return content[at + 10 : at + 2 + header[1]]
    if content[:4] == b"\x89PNG":
        at = 8
        while (header := struct.unpack_from(">I4s", content, at))[1] != b"eXIf":
            at += 12 + header[0]
        return content[at + 8 : at + 8 + header[0]]
    if content[:4] == b"RIFF":
        at = 12
        while (header := struct.unpack_from("<4sI", content, at))[0] != b"EXIF":
            at += 8 + header[1] + header[1] % 2
        return content[at + 8 : at + 8 + header[1]].removeprefix(b"Exif\0\0")
    return content if content[:4] in (b"II*\0", b"MM\0*") else b""


def _tags(block: bytes, order: str, start: int) -> dict[int, int]:
    """The whole numbers in one directory."""
    tags = {}
    for row in range(struct.unpack_from(f"{order}H", block, start)[0]):
        tag, kind, _, value = struct.unpack_from(f"{order}HHI4s", block, start + 2 + 12 * row)
        tags[tag] = struct.unpack_from(order + ("H" if kind == _SHORT else "I"), value)[0]
    return tags
