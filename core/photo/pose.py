"""A photo as its file gave it, its landmarks paired with the model's, and the first camera that they give."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, length, unit
from ..errors import InputError
from ..formats.images import Exif
from ..geometry.cloud import sphere_directions
from ..geometry.landmarks import Landmarks
from ..views.picture import front_view
from .basis import FEWEST, Basis, front_of
from .scene import USUAL_FOCAL, Camera, Photo

DIRECTIONS = 1500
BEHIND = 0.15  # how far the landmarks may face away from the camera, as a mean cosine
SMALLEST = 4  # pixels: the landmarks' least spread about their middle
SCATTERED = 0.3  # median miss, as a share of that spread
SIDES = 2048, 4096  # the longer side that is always kept, and the most that a small face can ask for
FACE_SPREAD = 220  # pixels; a face is then about 800 wide, and the texture has no room for more
UPRIGHT = 0.7  # cosine of the head's tilt in the image
_STORED = "Its landmarks were made on the image as stored, and have been turned upright with it."


@dataclass(frozen=True, eq=False)
class Shot:
    """A photo as it was read, before its landmarks are known to lie on the upright image."""

    name: str
    pixels: NDArray[np.uint8]  # (height, width, 3) sRGB, upright, top row first, and perhaps reduced
    opaque: Bools | None
    size: tuple[int, int]  # width and height of the upright image before it was reduced
    exif: Exif
    landmarks: Landmarks | None  # in pixels before that, of the upright image or of the stored one
    clicked: bool = False  # if so, they are known to be of the upright one


def working_size(size: tuple[int, int], landmarks: Landmarks | None) -> tuple[int, int]:
    points = landmarks.points[np.isfinite(landmarks.points).all(axis=1)] if landmarks else np.zeros((0, 2))
    wanted = max(size) * FACE_SPREAD / max(_spread(points), 1) if len(points) else 0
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
    focal = (stated := shot.exif.focal(shot.size)) and stated * max(size) / max(shot.size)
    return Photo(shot.pixels, replace(marks, points=points), shot.name, shot.opaque, focal)


def paired(basis: Basis, photo: Photo) -> Floats:
    """(k, 2) the photo's point for each of the basis's landmarks, or NaN."""
    name, given, names = photo.name, np.asarray(photo.landmarks.points, float), photo.landmarks.names
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError(f"{name}: its landmarks must have two coordinates each, x and y in pixels")
    rows = {each.strip().casefold(): row for each, row in zip(names or (), given, strict=False)}
    wanted = [each.strip().casefold() for each in basis.names]
    if names and rows.keys() & set(wanted):
        points = np.array([rows.get(each, np.full(2, np.nan)) for each in wanted])
    elif not names and len(given) == len(basis.known):
        points = given[basis.known]
    elif len(given) < FEWEST:
        points = given
    else:
        fault = "share no name with" if names else "have no names, and so cannot be paired with"
        raise InputError(
            f"{name}: its {len(given)} landmarks {fault} the model's {len(basis.known)}, "
            f"which are called {', '.join(basis.names[:3])} and so on"
        )
    present = np.isfinite(points).all(axis=1)
    if (count := present.sum()) < FEWEST:
        raise InputError(f"{name}: too few landmarks; {count} match the model's, and {FEWEST} are needed")
    height, width = photo.pixels.shape[:2]
    if (outside := ((points < -1) | (points > [width, height]))[present].any(axis=1).sum()) > count / 3:
        raise InputError(
            f"{name}: {outside} of its {count} landmarks lie outside the image of {width} by {height} "
            "pixels; they may belong to another image, or to another size of this one"
        )
    if _spread(points[present]) < SMALLEST:
        raise InputError(f"{name}: its landmarks all lie within a few pixels; give them in pixels")
    return np.where(present[:, None], points, np.nan)


def _spread(points: Floats) -> float:
    """The usual distance from the points' middle, whatever a few stray ones do."""
    return float(np.median(length(points - np.median(points, axis=0))))


def first_camera(basis: Basis, photo: Photo, points: Floats) -> Camera:
    """The best of the distant views, from all directions that the landmarks face."""
    present = ~np.isnan(points[:, 0])
    ahead = sphere_directions(DIRECTIONS)
    ahead = ahead[ahead @ front_of(basis.mark_normals[present]) < BEHIND]
    right = unit(np.cross(ahead, [0.0, 0, 1]))
    down = np.cross(ahead, right)
    # Image points are complex numbers, so that a factor turns and scales them.
    views = (right + 1j * down) @ (basis.marks[present] - basis.centre).T
    size = photo.pixels.shape[1], photo.pixels.shape[0]
    goals, extent = (points[present] - (np.array(size) - 1) / 2) @ [1, 1j], _spread(points[present])
    best, factor, shift, misses = _best_view(views, goals, extent)
    mirrored = _best_view(views, goals.conj(), extent)[3]
    if _cost(mirrored) + 0.1 < 0.6 * _cost(misses) and np.median(mirrored) < SCATTERED:
        raise InputError(
            f"{photo.name}: its landmarks are mirrored: left and right are swapped, or y counts upward. "
            "Left and right are the subject's own"
        )
    if np.median(misses) > SCATTERED:
        raise InputError(f"{photo.name}: its landmarks are misplaced or out of order; no view fits them")
    scale, focal = abs(factor), photo.focal or USUAL_FOCAL * max(size)
    turned = factor / scale * (right[best] + 1j * down[best])
    rotation = np.array([turned.real, turned.imag, ahead[best]])
    focal = max(focal, scale * basis.diameter)  # the camera stays outside the subject
    centre = np.array([shift.real, shift.imag, focal]) / scale
    return Camera(rotation, centre - rotation @ basis.centre, focal, size)


def _best_view(views: Floats, goals: Floats, extent: float) -> tuple[int, complex, complex, Floats]:
    """Its index, its factor and shift, and its misses as shares of `extent`."""
    middle = np.median(goals.real) + 1j * np.median(goals.imag)
    weights = np.ones(views.shape) / (1 + (np.abs(goals - middle) / (3 * extent)) ** 4)
    for _ in range(6):
        weights /= weights.sum(axis=1, keepdims=True)
        centred = views - (weights * views).sum(axis=1, keepdims=True)
        factors = (weights * centred.conj()) @ goals / (weights * np.abs(centred) ** 2 + 1e-300).sum(axis=1)
        left = goals - factors[:, None] * views
        shifts = (weights * left).sum(axis=1)
        misses = np.abs(left - shifts[:, None]) / extent
        weights = 1 / (1 + (misses / 0.15) ** 2)
    best = int(_cost(misses).argmin())
    return best, complex(factors[best]), complex(shifts[best]), misses[best]


def _cost(misses: Floats) -> Floats:
    return np.log1p((misses / 0.15) ** 2).mean(axis=-1)
