"""What one photo says of a surface's own colour, and how far it can be trusted at each vertex."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, dot, length, unit
from ..geometry.colour import to_linear
from ..geometry.raster import z_buffer
from ..geometry.surface import Surface
from ..transfer.texels import Words, as_words, sample
from .fitting import View
from .scene import Photo, shading
from .visibility import visible

LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)
GRAZING = 0.15, 0.5  # cosines with the line of sight, between which trust grows
DARKEST = 0.3  # share of the usual light, below which dividing by it would only raise noise
# Lengths are in diameters.
OUTLINE = 0.008, 0.04  # inside the outline, between which trust grows
MARGIN = 0.012, 0.05  # the same, away from what is no skin
UNLIKE = 0.55, 0.22  # in log units: how much darker or lighter, and how far off in hue, skin can be
MAP = 256


@dataclass(frozen=True, eq=False)
class Lift:
    """Linear albedo is gain * the linear image + offset."""

    image: Words
    places: Floats  # (m, 2) as shares of the image's sides
    gain: Floats  # (m, 3)
    offset: Floats  # (m, 3)
    trust: Floats  # (m,) 0 to 1
    sharpness: Floats  # (m,) pixels per unit of length, across the direction in which they are fewest

    def looked_up(self, u: Floats, v: Floats) -> Floats:
        """(3, q) of the linear image."""
        return LINEAR.take((sample(self.image, u.clip(0, 1), v.clip(0, 1))[:3] + 0.5).astype(np.uint8))

    @property
    def albedo(self) -> Floats:
        return (self.gain * self.looked_up(*self.places.T).T + self.offset).clip(0, 1)

    def moved(self, interpolation: csr_matrix, trust: Floats) -> "Lift":
        """For vertices that each take the colour of some other place."""
        places, gain, offset, sharpness = (
            interpolation @ each for each in (self.places, self.gain, self.offset, self.sharpness)
        )
        return Lift(self.image, places, gain, offset, trust * (interpolation @ self.trust), sharpness)


def ramp(values: Floats, low: float, high: float) -> Floats:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def lifted(photo: Photo, view: View, surface: Surface, sky: Floats, own: Floats | None, inner: Bools) -> Lift:
    """`own` is the model's (m, 3) linear colour. On the `inner` vertices anything counts as the face."""
    camera, vertices = view.camera, surface.vertices
    seen, pixels = camera.seen(vertices), camera.project(vertices)
    facing = -dot(surface.normals @ camera.rotation.T, unit(seen))
    shown = visible(camera, vertices, surface.triangles, vertices) & (facing > 0) & (seen[:, 2] > 0)
    factor, added = shading(view.light, camera, vertices, surface.normals, sky=sky)
    usual = np.median(factor[shown], axis=0) if shown.any() else 1
    factor = np.maximum(factor, DARKEST * usual + 1e-6)
    scale = camera.focal / float(np.median(seen[:, 2]))
    picture = _Picture(photo, surface, pixels, scale * surface.diameter)
    trust = shown * ramp(facing, *GRAZING) * ramp(picture.depth_in(picture.body), *OUTLINE)
    places = (pixels + 0.5) / camera.size
    lift = Lift(as_words(photo.pixels), places, 1 / factor, -added / factor, trust, scale * facing.clip(0.01))
    if not (sure := inner & (trust > 0.5)).any():
        return lift
    # Hair, clothes and background are known by how unlike the face they are.
    unlike = np.log(lift.albedo + 0.01) - (0 if own is None else np.log(own + 0.01))
    unlike -= np.median(unlike[sure], axis=0)
    tone = unlike.mean(axis=1)
    foreign = (np.abs(tone) > UNLIKE[0]) | (length(unlike - tone[:, None]) > UNLIKE[1])
    skin = ~picture.where(foreign & ~inner & (trust > 0.02), seen[:, 2])
    amid = ramp(picture.depth_in(picture.where(inner, seen[:, 2])), 0, MARGIN[1])
    return replace(lift, trust=trust * np.maximum(ramp(picture.depth_in(skin), *MARGIN), amid))


class _Picture:
    """A coarse square around the head, in which distances are measured."""

    def __init__(self, photo: Photo, surface: Surface, pixels: Floats, diameter: float) -> None:
        span = 1.05 * float(np.ptp(pixels, axis=0).max())
        corner = (pixels.min(axis=0) + pixels.max(axis=0) - span) / 2
        self._places, self._triangles = (pixels - corner) / span, surface.triangles
        self._step = span / MAP / diameter
        grid = (np.mgrid[:MAP, :MAP] + 0.5) * span / MAP + corner[::-1, None, None]
        opaque = np.ones(photo.pixels.shape[:2], bool) if photo.opaque is None else photo.opaque
        everywhere = np.ones(len(pixels), bool)
        self.body = self.where(everywhere, everywhere * 1.0) & map_coordinates(opaque, grid, order=0)

    def where(self, chosen: Bools, depths: Floats) -> Bools:
        """The pixels that show the chosen vertices."""
        places = np.c_[self._places, -depths]
        return z_buffer(places, self._triangles, 1.0 * chosen[:, None], MAP)[..., 0] > 0.5

    def depth_in(self, region: Bools) -> Floats:
        """(m,) how far inside a region of the picture each vertex shows, in diameters."""
        inside = distance_transform_edt(np.pad(region, 1))
        depths: Floats = map_coordinates(inside, self._places.T[::-1] * MAP + 0.5, order=1) * self._step
        return depths
