"""What mesh formats share, as real exporters write it: odd numbers, colour ranges, and names of textures."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats
from ..geometry.mesh import Texture

_MSVC_NAN = re.compile(rb"nan\(\w*\)|1\.#[A-Z]+\d*", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(rb"(?<=\d),(?=\d)")
_OVERSHOOT = 2  # times white, which computed colours can reach

# From an image file to its (height, width, 3) sRGB pixels, bottom row first, or None if it is no image.
Decoder: TypeAlias = Callable[[Path], NDArray[np.uint8] | None]


def plain_numbers(text: bytes) -> bytes:
    """Without Microsoft's spellings of NaN, and without a locale's decimal commas."""
    if b"(" in text or b"#" in text:
        text = _MSVC_NAN.sub(b"nan", text)
    return _DECIMAL_COMMA.sub(b".", text) if b"," in text and b"." not in text else text


def unit_colours(values: Floats, whites: Iterable[int] = (1, 255, 65535)) -> Floats:
    """From 0 to 1. No format says what white is, so it is the least of `whites` that suits the values."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    brightest = values.max(initial=0)
    white = next((white for white in whites if brightest <= _OVERSHOOT * white), brightest)
    return (values / white).clip(0, 1)


def file_beside(path: Path, name: str) -> Path | None:
    """The file that another names. Exporters quote names, change spaces and case, and leave folders in."""
    name = name.strip('"').replace("\\", "/")
    bare = name.rpartition("/")[2]
    spellings = (path.parent / each for each in (name, name.replace("_", " "), bare))
    alike = (each for each in path.parent.glob("*") if each.name.casefold() == bare.casefold())
    return next(filter(os.path.isfile, chain(spellings, alike)), None)


def textures_from(shown: Iterable[tuple[Path | None, Bools]], decode: Decoder) -> tuple[Texture, ...]:
    """Of image files, each with its polygons. One that is missing or is no image is left out."""
    pixels_of = cache(decode)
    return tuple(
        Texture(pixels, polygons)
        for image, polygons in shown
        if image and (pixels := pixels_of(image)) is not None
    )
