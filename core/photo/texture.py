"""A texture lifted from photographs, with the light divided out and unseen parts filled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, map_coordinates
from scipy.sparse import csr_matrix
from scipy.spatial import ConvexHull, QhullError

from ..arrays import Bools, Floats, batches, dot, length, to_linear, to_srgb, unit
from ..formats.images import encode_png
from ..geometry.cloud import kd_tree
from ..geometry.mesh import Mesh
from ..geometry.raster import rasterise, signed_areas, z_buffer
from ..geometry.sampling import Locator, vertex_colours
from ..geometry.smoothing import Springs, filled
from ..geometry.surface import Surface
from ..geometry.symmetry import find_symmetry
from ..progress import Progress, silent
from ..transfer.colour_source import Words, as_bytes, as_words, pad, sample
from ..transfer.uv_layout import image_size, laid_out, own_layout
from .basis import Basis
from .fitting import PhotoFit, View
from .lighting import shading
from .scene import Photo
from .visibility import visible

LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)
GRAZING = 0.15, 0.5  # cosines with the line of sight, between which trust grows
DARKEST = 0.3  # share of the usual light, below which dividing by it would only raise noise
UNLIKE = 0.55, 0.22  # in log units: how much darker or lighter, and how far off in hue, skin can be
MAP = 256
# Lengths are in diameters.
OUTLINE = 0.008, 0.04  # inside the outline, between which trust grows
MARGIN = 0.012, 0.05  # the same, away from what is no skin
ASYMMETRY = 0.01, 0.03  # a mirrored place's distance from the surface, between which it ceases to count
INNER = 0.25  # the farthest that the face lies from a landmark
FEATURE = 0.06  # the reach of a brow or lip around its landmarks
FADE = 0.15  # over which the tone of the photo's edge gives way to that of the whole face
GREY = 3  # levels by which a grey photo's channels may differ
SMOOTHING = 4  # rounds over the edges
SIZES = 256, 2048
_SRGB = np.rint(255 * to_srgb(np.linspace(0, 1, 4096))).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Skin:
    """The subject's colour without the light, at the vertices and as a texture."""

    colours: Floats  # (n, 3) sRGB at the vertices
    png: bytes | None  # on the mesh's UVs, if they can hold an image


def lift_texture(basis: Basis, fit: PhotoFit, photos: Sequence[Photo], progress: Progress = silent) -> Skin:
    """Each place takes the photos that see it best, or else its mirror image, or else the model's colour."""
    progress("Lifting the texture", 0)
    mean, colours = basis.surface, vertex_colours(fit.mesh)
    surface = mean.moved_to(fit.mesh.vertices[mean.source])
    own = None if colours is None else to_linear(colours[mean.source])
    if own is not None and not any(np.ptp(photo.pixels[::8, ::8], axis=2).max() > GREY for photo in photos):
        own = np.outer(own.mean(axis=1), own.mean(axis=0) / own.mean())  # one hue, as the photos have
    near = kd_tree(basis.marks).query(mean.vertices)[0] < INNER * mean.diameter
    features = kd_tree(basis.marks[~basis.on_outline]).query(mean.vertices)[0] < FEATURE * mean.diameter
    direct = [
        _lift(photo, view, surface, basis.sky, own, features | near & _amid_landmarks(view, surface))
        for photo, view in zip(photos, fit.views, strict=True)
    ]
    progress("Filling unseen parts", 0.3)
    opposite = find_symmetry(Mesh.from_faces(mean.vertices, mean.triangles)).mirrored(mean.vertices)
    interpolation = Locator(mean).closest(opposite).interpolation(mean)
    alike = 1 - _ramp(length(interpolation @ mean.vertices - opposite) / mean.diameter, *ASYMMETRY)
    mirrored = [lift.moved(interpolation, alike) for lift in direct]
    springs = Springs(surface)
    first, second = _shares(direct, springs), _shares(mirrored, springs)
    lifts, shares = [*direct, *mirrored], np.r_[first, second * (1 - first.sum(axis=0))]
    seen = sum(share[:, None] * lift.albedo for lift, share in zip(lifts, shares, strict=True))
    cover = shares.sum(axis=0)
    rest = (1 - cover)[:, None] * _filling(surface, springs, own, np.asarray(seen), cover)
    at_vertices = to_srgb((seen + rest).clip(0, 1))[surface.of_vertex]
    if (layout := own_layout(fit.mesh)) is None:
        return Skin(at_vertices, None)
    progress("Painting", 0.5)
    return Skin(at_vertices, encode_png(_painted(fit.mesh, layout, surface, lifts, shares, rest)))


@dataclass(frozen=True, eq=False)
class Lift:
    """What one photo shows of each vertex. Linear albedo is gain * the linear image + offset."""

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
        places, gain, offset = (interpolation @ each for each in (self.places, self.gain, self.offset))
        trust = trust * (interpolation @ self.trust)
        return Lift(self.image, places, gain, offset, trust, interpolation @ self.sharpness)


def _ramp(values: Floats, low: float, high: float) -> Floats:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _lift(photo: Photo, view: View, surface: Surface, sky: Floats, own: Floats | None, inner: Bools) -> Lift:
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
    trust = shown * _ramp(facing, *GRAZING) * _ramp(picture.depth_in(picture.body), *OUTLINE)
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
    amid = _ramp(picture.depth_in(picture.where(inner, seen[:, 2])), 0, MARGIN[1])
    return replace(lift, trust=trust * np.maximum(_ramp(picture.depth_in(skin), *MARGIN), amid))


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


def _amid_landmarks(view: View, surface: Surface) -> Bools:
    try:
        sides = ConvexHull(view.landmarks).equations
    except QhullError:  # they lie on a line
        return np.zeros(len(surface.vertices), bool)
    within: Bools = (view.camera.project(surface.vertices) @ sides[:, :2].T + sides[:, 2] < 0).all(axis=1)
    return within


def _shares(lifts: Sequence[Lift], springs: Springs) -> Floats:
    """(v, m) that add up to the best trust. The sharpest view prevails, as a mix of several blurs."""
    trusts = np.array([lift.trust for lift in lifts])
    for _ in range(SMOOTHING):  # only ever down, so that nothing hidden gains trust
        trusts = np.minimum(trusts, (springs.averaging @ trusts.T).T)
    trusts[trusts < 0.01] = 0
    sharpness = np.array([lift.sharpness for lift in lifts])
    merits = (trusts * sharpness / sharpness.max()) ** 3
    shares: Floats = trusts.max(axis=0) * merits / (merits.sum(axis=0) + 1e-300)
    return shares


def _filling(surface: Surface, springs: Springs, own: Floats | None, seen: Floats, cover: Floats) -> Floats:
    """(m, 3) the model's colour, in the tone of the nearest part that was seen."""
    own = np.full(seen.shape, 0.4) if own is None else own + 0.01
    if not (known := cover > 0.3).any():
        return own
    sums = np.c_[seen, cover[:, None] * own]
    for _ in range(3 * SMOOTHING):
        sums = springs.averaging @ sums
    tone = np.log((sums[:, :3] + 1e-4) / (sums[:, 3:] + 1e-4))
    away = kd_tree(surface.vertices[known]).query(surface.vertices, eps=0.2)[0] / surface.diameter
    far = _ramp(away, 0, FADE)[:, None]
    areas = surface.vertex_areas * known
    return own * np.exp((1 - far) * filled(surface, tone, known) + far * (areas @ tone) / areas.sum())


def _painted(
    mesh: Mesh, layout: Floats, surface: Surface, lifts: Sequence[Lift], shares: Floats, rest: Floats
) -> NDArray[np.uint8]:
    """A square sRGB image, bottom row first: each lift by its (m,) share, plus the (m, 3) linear `rest`."""
    triangles, uvs = laid_out(mesh, surface, layout)
    seen = shares.sum(axis=0)[triangles].mean(axis=1)
    density = np.sqrt(seen @ length(surface.area_vectors) / (seen @ np.abs(signed_areas(uvs)) + 1e-9))
    size = image_size(density * max(lift.sharpness.max() for lift in lifts), *SIZES)
    linear, covered = np.zeros((3, size * size), np.float32), np.zeros(size * size, bool)
    base = rest + sum(share[:, None] * lift.offset for lift, share in zip(lifts, shares, strict=True))
    values = base[triangles]
    for spans in rasterise(uvs, size):
        texels = spans.texels()
        linear[:, texels], covered[texels] = spans.interpolate(values), True
    for lift, share in zip(lifts, shares, strict=True):
        used = share[triangles].max(axis=1) > 0.002
        values = np.c_[lift.places, share[:, None] * lift.gain][triangles[used]]
        for spans in rasterise(uvs[used], size):
            found = spans.interpolate(values)
            linear[:, spans.texels()] += found[2:] * lift.looked_up(found[0], found[1])
    image = np.zeros(size * size, np.uint32)
    for some in batches(len(image), 100_000):
        as_bytes(image)[some, :3] = _SRGB.take((linear[:, some].clip(0, 1) * 4095 + 0.5).astype(np.intp)).T
    pad(image.reshape(size, size), covered.reshape(size, size))
    return as_bytes(image.reshape(size, size))[..., :3]
