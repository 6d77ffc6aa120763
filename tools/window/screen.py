"""Screenshots from Xvfb's frame buffer. Blender's own come out black there."""

import struct
from pathlib import Path

import bpy
import numpy as np


def save_screenshot(frame_buffer: Path, path: Path, top: int) -> None:
    """All but the `top` rows."""
    dump = frame_buffer.read_bytes()  # in X's window dump format: a header, a palette, then BGRX rows
    header = struct.unpack(">25I", dump[:100])
    start, width, rows, row_bytes = header[0] + 12 * header[19], header[4], header[5], header[12]
    screen = np.frombuffer(dump, np.uint8, rows * row_bytes, start).reshape(rows, -1, 4)
    pixels = screen[top:, :width, [2, 1, 0, 3]][::-1].astype(np.float32) / 255
    pixels[..., 3] = 1
    image = bpy.data.images.new("Screenshot", width, rows - top)
    image.pixels.foreach_set(pixels.ravel())  # type: ignore[attr-defined]
    image.save(filepath=str(path))
    bpy.data.images.remove(image)
