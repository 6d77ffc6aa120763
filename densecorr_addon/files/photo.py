"""Photographs, decoded by Blender and turned upright."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import InputError, Landmarks
from ...core.arrays import batches
from ...core.formats.atomic import naming
from ...core.formats.images import SIGNATURE, read_exif
from ...core.photo.pose import Shot, working_size
from ..runtime.steps import Steps
from ..scene.colour import image_bytes
from .session import quiet

MAX_BYTES, MAX_PIXELS, LEAST_SIDE = 1_000_000_000, 210_000_000, 32


def read_shot(path: Path, landmarks: Landmarks | None) -> Steps[Shot]:
    """The photo, no larger than the face that the landmarks mark has use for."""
    content = _content(path)
    exif = read_exif(content)
    del content
    with _loaded(path) as image:
        size = image.size[0], image.size[1]
        yield None
        if (smaller := working_size(size, landmarks)) != size:
            image.scale(*smaller)
        stored = yield from image_bytes(image, 4)
    upright = exif.upright(stored[::-1])
    pixels = np.empty((*upright.shape[:2], 3), np.uint8)
    for rows in batches(len(pixels), 512):
        pixels[rows] = upright[rows, :, :3]
        yield None
    opaque = upright[..., 3] > 127 if stored[..., 3].min() <= 127 else None
    if opaque is not None and not opaque.any():
        raise InputError(f"{path}: the image is wholly transparent")
    return Shot(path.name, pixels, opaque, exif.upright_size(size), exif, landmarks)


def _content(path: Path) -> bytes:
    with naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"is larger than the limit of {MAX_BYTES // 10**9} GB for an image")
        content = path.read_bytes()
    # Blender would fill the rest with grey. The closing marker cannot occur within the coded pixels.
    if content[:2] == b"\xff\xd8" and content.find(b"\xff\xd9", _first_scan(content)) < 0:
        raise InputError(f"{path}: the image is damaged or incomplete")
    if content[:8] == SIGNATURE and len(content) > 24:  # a small file can unpack to any size
        _check_size(path, *struct.unpack_from(">II", content, 16))
        if b"IEND" not in content:
            raise InputError(f"{path}: the image is damaged or incomplete")
    return content


def _first_scan(jpeg: bytes) -> int:
    """Where the pixels begin, past any thumbnail."""
    at = 2
    while at < len(jpeg) and jpeg[at] == 0xFF and jpeg[at + 1 : at + 2] not in (b"\xda", b"\xff"):
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return at


@contextmanager
def _loaded(path: Path) -> Iterator[Any]:
    with quiet():
        image = bpy.data.images.load(str(path.absolute()))
        width, height = image.size
    try:
        if not width or image.source != "FILE":
            raise InputError(f"{path}: is no image that Blender can read; save it as JPEG, PNG, TIFF or WebP")
        _check_size(path, width, height)
        yield image
    finally:
        bpy.data.images.remove(image)


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or min(width, height) < LEAST_SIDE:
        raise InputError(
            f"{path}: is {width} by {height} pixels; a photo needs {LEAST_SIDE} on each side, "
            f"and can have {MAX_PIXELS // 10**6} million"
        )
