"""PNG files, written without Blender so that a worker or a thread can do it."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {3: 2, 4: 6}  # by the number of channels
_FROM_ROW_ABOVE = 2  # the filter that stores differences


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
