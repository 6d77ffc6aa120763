"""The unknowns of a fit, what its camera sees, and the part of the photo that it is compared with."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from ..arrays import Bools, Floats, Ints, dot, unit
from ..morphable.face import Face
from .basis import Basis
from .lighting import Values
from .scene import USUAL_FOCAL, Camera, Light, Photo
from .visibility import visible

# A step of one photo's own unknowns. Those that must stay positive step in their logarithm.
TURN, SLIDE, DISTANCE, FOCAL = slice(0, 3), slice(3, 5), 5, 6
AMBIENT, DIRECTED, DIRECTION, GLOSS, SHININESS = slice(7, 10), slice(10, 13), slice(13, 16), 16, 17
GAIN, OFFSET = slice(18, 21), slice(21, 24)
OWN = 24
# The priors' deviations; of logarithms, but for the direction and the offset.
STATED_FOCAL, UNKNOWN_FOCAL = 0.05, 0.5
BRIGHTNESS, HUE = 0.7, 0.07
DEVIATIONS = ((DIRECTION, 1.0), (GLOSS, 0.7), (SHININESS, 0.4), (GAIN, 0.05), (OFFSET, 0.003))
HALF, FROM_ABOVE = np.full(3, 0.5), np.array([0, -0.28, -0.96])
USUAL_LIGHT = Light(HALF, HALF, FROM_ABOVE, gloss=0.05, shininess=10.0, gain=np.ones(3), offset=np.zeros(3))

DEPTH_MAP = 256
COARSEST = 400  # pixels to the diameter that are kept at least
MARGIN = 0.15  # diameters
# Brightness and two differences of colour, since errors in these are far more independent than in RGB.
CHANNELS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]])
GREY = 0.004  # deviation of colour below which a photo has none


@dataclass(frozen=True, eq=False)
class Estimate:
    """All that explains one photo. Its unknowns are the face's weights, and then the photo's own."""

    basis: Basis
    face: Face
    camera: Camera
    light: Light

    @property
    def scale(self) -> float:
        """Pixels to the diameter."""
        return float(self.camera.focal * self.basis.diameter / self.camera.seen(self.basis.centre)[2])

    @property
    def unknowns(self) -> int:
        return len(self.face.weights) + OWN

    def stepped(self, step: Floats) -> "Estimate":
        basis, camera, light, own = self.basis, self.camera, self.light, step[-OWN:]
        factors = np.exp(own)
        # The camera backs away as it zooms in, so that the focal length changes only the perspective.
        centre = camera.seen(basis.centre) * [1, 1, factors[DISTANCE] * factors[FOCAL]]
        centre[:2] += basis.diameter * own[SLIDE]
        rotation = Rotation.from_rotvec(own[TURN]).as_matrix() @ camera.rotation
        focal = float(camera.focal * factors[FOCAL])
        camera = Camera(rotation, centre - rotation @ basis.centre, focal, camera.size)
        ambient, directed = light.ambient * factors[AMBIENT], light.directed * factors[DIRECTED]
        gloss, shininess = float(light.gloss * factors[GLOSS]), float(light.shininess * factors[SHININESS])
        gain, offset = light.gain * factors[GAIN], light.offset + own[OFFSET]
        direction = unit(light.direction + own[DIRECTION])
        light = Light(ambient, directed, direction, gloss, shininess, gain, offset)
        return Estimate(basis, self.face.plus(step[:-OWN]), camera, light)

    def prior(self, photo: Photo) -> tuple[Floats, Floats]:
        """The precision of the photo's own unknowns, and how far they are from the prior's mean."""
        light, usual = self.light, USUAL_LIGHT
        away, diagonal = np.zeros(OWN), np.zeros(OWN)
        away[FOCAL] = np.log(self.camera.focal / (photo.focal or USUAL_FOCAL * max(self.camera.size)))
        away[AMBIENT], away[DIRECTED] = np.log([light.ambient, light.directed]) - np.log(HALF)
        away[GLOSS], away[SHININESS] = np.log([light.gloss / usual.gloss, light.shininess / usual.shininess])
        away[DIRECTION] = light.direction - usual.direction
        away[GAIN], away[OFFSET] = np.log(light.gain), light.offset
        for place, deviation in ((FOCAL, STATED_FOCAL if photo.focal else UNKNOWN_FOCAL), *DEVIATIONS):
            diagonal[place] = deviation**-2
        precision, of_colour = np.diag(diagonal), np.linalg.inv(BRIGHTNESS**2 + HUE**2 * np.eye(3))
        precision[AMBIENT, AMBIENT] = precision[DIRECTED, DIRECTED] = of_colour
        return precision, away

    def jacobian(
        self, chosen: Ints, points: Floats, by_pixel: Floats, by_seen: Values = 0.0, by_turn: Values = 0.0
    ) -> Floats:
        """(n, r, unknowns) of r values at each of the points, which move with the chosen vertices.

        Given are the values' derivatives by pixel position, (n, r, 2), and any that they have besides: by
        position in the camera's frame, and by its turning.
        """
        basis, camera = self.basis, self.camera
        seen, centre = camera.seen(points), camera.seen(basis.centre)
        by_focal = (by_pixel @ (seen[:, :2] / seen[:, 2:])[:, :, None]) * camera.focal
        by_seen = by_seen + np.concatenate([camera.focal * by_pixel, -by_focal], axis=2) / seen[:, None, 2:]
        result = np.zeros((*by_pixel.shape[:2], self.unknowns), np.float32)
        by_point = (by_seen @ camera.rotation).astype(np.float32)
        result[..., : len(self.face.shape)] = by_point @ basis.shapes[chosen]
        own = result[..., -OWN:]
        own[..., TURN] = np.cross((seen - centre)[:, None], by_seen) + by_turn
        own[..., SLIDE] = basis.diameter * by_seen[..., :2]
        own[..., DISTANCE] = centre[2] * by_seen[..., 2]
        own[..., FOCAL] = own[..., DISTANCE] + by_focal[..., 0]
        return result


class Sight:
    """An estimate's surface as its camera sees it. Arrays are over the vertices."""

    def __init__(self, estimate: Estimate) -> None:
        camera = estimate.camera
        self.surface = surface = estimate.basis.shaped(estimate.face.shape)
        self.seen = camera.seen(surface.vertices)
        self.pixels = camera.project(surface.vertices)
        normals = surface.normals @ camera.rotation.T
        self.outward = unit(normals[:, :2])  # in the image; at the silhouette, across it
        self.facing = -dot(normals, unit(self.seen))
        self.visible = visible(camera, surface.vertices, surface.triangles, surface.vertices, DEPTH_MAP)
        # Of each edge along which the surface turns away, the end that is seen more nearly edge on.
        turning = surface.edges[np.diff(self.facing[surface.edges] > 0).ravel()]
        ends = np.unique(turning[np.arange(len(turning)), np.abs(self.facing[turning]).argmin(axis=1)])
        self.silhouette: Ints = ends[self.visible[ends]]


@dataclass(frozen=True, eq=False)
class Canvas:
    """The part of a photo around the subject, perhaps reduced. Positions are in the whole photo's pixels."""

    values: Floats  # (height, width, c) in the first c of CHANNELS
    opaque: Bools  # (height, width)
    origin: Floats  # (2,) the position of the first value
    step: int

    @classmethod
    def around(cls, estimate: Estimate, photo: Photo) -> "Canvas":
        basis, size = estimate.basis, np.array(estimate.camera.size)
        spots = estimate.camera.project(basis.shaped(estimate.face.shape).vertices[basis.region > 0])
        step = int(np.clip(estimate.scale // COARSEST, 1, max(size.min() // 2, 1)))
        low = (spots.min(axis=0) - MARGIN * estimate.scale).clip(0, size - 2 * step).astype(int)
        high = (spots.max(axis=0) + MARGIN * estimate.scale).clip(low + 2 * step, size).astype(int)
        high -= (high - low) % step
        part = np.s_[low[1] : high[1], low[0] : high[0]]
        values = _reduced(photo.pixels[part], step) @ (CHANNELS.T / 255).astype(np.float32)
        opaque = np.ones(values.shape[:2], bool)
        if photo.opaque is not None:
            opaque = photo.opaque[part][step // 2 :: step, step // 2 :: step]
        if opaque.any():
            if values[opaque][:, 1:].std(axis=0).max() < GREY:
                values = values[..., :1]
            # What lies under transparency is arbitrary, but its border is a true edge.
            values[~opaque] = np.eye(values.shape[2])[0] * (values[opaque][:, 0].mean() < 0.5)
        return cls(values, opaque, low + (step - 1) / 2, step)

    @property
    def channels(self) -> Floats:
        """(c, 3) from sRGB."""
        return CHANNELS[: self.values.shape[2]]

    def blurred(self, pixels: float) -> "Canvas":
        width = pixels / self.step
        return replace(self, values=gaussian_filter(self.values, (width, width, 0), truncate=3))

    def frames(self, spots: Floats) -> Bools:
        """Whether each of the (n, 2) lies in the frame."""
        places = (spots - self.origin) / self.step
        inside: Bools = ((places >= 0) & (places <= np.array(self.opaque.shape[::-1]) - 1)).all(axis=1)
        return inside

    def shows(self, spots: Floats) -> Bools:
        """Whether each lies in the frame, on an opaque pixel."""
        inside = self.frames(spots)
        column, row = np.rint((spots[inside] - self.origin) / self.step).astype(np.intp).T
        inside[inside] = self.opaque[row, column]
        return inside

    def at(self, spots: Floats) -> tuple[Floats, Floats]:
        """(n, c) interpolated values, and their (n, c, 2) derivatives."""
        places = ((spots - self.origin) / self.step).clip(0, np.array(self.opaque.shape[::-1]) - 1.001)
        (column, row), (x, y) = places.astype(np.intp).T, (places % 1).T[:, :, None]
        a, b, c, d = (self.values[row + down, column + right] for down in (0, 1) for right in (0, 1))
        upper, lower = a + x * (b - a), c + x * (d - c)
        slopes = np.stack([(1 - y) * (b - a) + y * (d - c), lower - upper], axis=2)
        return upper + y * (lower - upper), slopes / self.step


def _reduced(pixels: NDArray[np.uint8], step: int) -> Floats:
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    rows = pixels.reshape(height, step, width * step, 3).sum(axis=1, dtype=np.float32)
    return rows.reshape(height, width, step, 3).sum(axis=2) / np.float32(step**2)
