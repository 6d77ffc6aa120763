"""A photo as its file gave it, and the choice of the frame that its landmarks are in."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats
from ..errors import InputError
from ..formats.exif import Exif
from ..geometry.landmarks import Landmarks
from ..views.picture import front_view
from .basis import Basis
from .pose import first_camera, paired, spread
from .scene import Photo

SIDES = 2048, 4096  # the longer side that is always kept, and the most that a small face can ask for
FACE_SPREAD = 220  # pixels; a face is then about 800 wide, and the texture has no room for more
UPRIGHT = 0.7  # cosine of the head's tilt in the image
_STORED = "Its landmarks were made on the image as stored, and have been turned upright with it."


@dataclass(frozen=True, eq=False)
class Shot:
    name: str
    pixels: NDArray[np.uint8]  # (height, width, 3) sRGB, upright, top row first, and perhaps reduced
    opaque: Bools | None
    size: tuple[int, int]  # width and height of the upright image before it was reduced
    exif: Exif
    landmarks: Landmarks | None  # in pixels before that, of the upright image or of the stored one
    clicked: bool = False  # if so, they are known to be of the upright one


def working_size(size: tuple[int, int], landmarks: Landmarks | None) -> tuple[int, int]:
    points = landmarks.points[np.isfinite(landmarks.points).all(axis=1)] if landmarks else np.zeros((0, 2))
    wanted = max(size) * FACE_SPREAD / max(spread(points), 1) if len(points) else 0
    share = min(float(np.clip(wanted, *SIDES)) / max(size), 1)
    return max(round(share * size[0]), 1), max(round(share * size[1]), 1)


def photo_of(shot: Shot, basis: Basis) -> tuple[Photo, tuple[str, ...]]:
    """With remarks. Landmarks that cannot be fitted are refused.

    Some programs turn a phone's image upright and others do not, and a landmark file does not say which
    made it. The stored frame is taken only if it stands the head upright and the other does not.
    """
    marks = shot.landmarks
    if marks is None or marks.points.shape[1] != 2:
        raise InputError(f"{shot.name}: its landmarks must have two coordinates each, x and y in pixels")
    photo = _photo(shot, marks)
    if shot.exif.orientation == 1 or shot.clicked:
        _downward(basis, photo)
        return photo, ()
    up = front_view(basis.surface.vertices, basis.surface.triangles)[1]
    turned = _photo(shot, replace(marks, points=shot.exif.upright_points(marks.points, shot.size)))
    faults: dict[Photo, InputError] = {}
    for each, notes in ((photo, ()), (turned, (_STORED,))):
        try:
            if -_downward(basis, each) @ up > UPRIGHT:
                return each, notes
        except InputError as error:
            faults[each] = error
    if photo in faults:
        raise faults[photo]
    raise InputError(
        f"{shot.name}: the file is stored turned, and its landmarks show no upright head either way; "
        "save the image upright, and make the landmarks on that"
    )


def _downward(basis: Basis, photo: Photo) -> Floats:
    """The image's y axis in the model's frame."""
    down: Floats = first_camera(basis, photo, paired(basis, photo)).rotation[1]
    return down


def _photo(shot: Shot, marks: Landmarks) -> Photo:
    size = shot.pixels.shape[1], shot.pixels.shape[0]
    points = (marks.points + 0.5) * size / shot.size - 0.5
    return Photo(shot.pixels, replace(marks, points=points), shot.name, shot.opaque, shot.exif.focal(size))
