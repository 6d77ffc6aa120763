"""16-bit PNG files as 8-bit ones, which Blender holds in a quarter of the memory."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .png import SIGNATURE, chunk

_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type
_PIECE = 1 << 22  # bytes


def is_deep_png(content: bytes) -> bool:
    """Interlaced files do not count, as their rows differ in length."""
    return content[:8] == SIGNATURE and content[24:25] == b"\x10" and content[28:29] == b"\0"


def write_shallow(content: bytes, file: BinaryIO) -> Iterator[None]:
    """Yields between pieces. PNG's filters never mix high and low bytes, so the low ones can just be dropped.

    Raises ValueError for a damaged file.
    """
    width, height, _, kind = struct.unpack_from(">IIBB", content, 16)
    file.write(SIGNATURE + chunk(b"IHDR", content[16:24] + b"\x08" + content[25:29]))
    stride, packer, waiting = 1 + 2 * width * _CHANNELS.get(kind, 0), zlib.compressobj(0), b""
    for piece in _inflated(memoryview(content)):
        waiting += piece
        count = len(waiting) // stride
        if (height := height - count) < 0:
            break
        rows = np.frombuffer(waiting, np.uint8, count * stride).reshape(count, stride)
        file.write(chunk(b"IDAT", packer.compress(np.hstack([rows[:, :1], rows[:, 1::2]]).tobytes())))
        waiting = waiting[count * stride :]
        yield
    if height:
        raise ValueError("the rows do not match the header")
    file.write(chunk(b"IDAT", packer.flush()) + chunk(b"IEND", b""))


def _inflated(content: memoryview) -> Iterator[bytes]:
    unpacker, at = zlib.decompressobj(), 8
    try:
        while (header := struct.unpack_from(">I4s", content, at))[1] != b"IEND":
            body = content[at + 8 : at + 8 + header[0]]
            for start in range(0, len(body) * (header[1] == b"IDAT"), _PIECE):
                yield unpacker.decompress(body[start : start + _PIECE], _PIECE)
                while unpacker.unconsumed_tail:
                    yield unpacker.decompress(unpacker.unconsumed_tail, _PIECE)
            at += 12 + header[0]
        yield unpacker.flush()
    except (struct.error, zlib.error) as error:
        raise ValueError(error) from error
