"""A texture lifted from photographs, with the light divided out and unseen parts filled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from ..arrays import Bools, Floats, batches, length
from ..formats.png import encode_png
from ..geometry.cloud import kd_tree
from ..geometry.colour import to_linear, to_srgb, vertex_colours
from ..geometry.mesh import Mesh
from ..geometry.raster import rasterise, signed_areas
from ..geometry.sampling import Locator
from ..geometry.smoothing import Springs, filled
from ..geometry.surface import Surface
from ..geometry.symmetry import find_symmetry
from ..progress import Progress, silent
from ..transfer.texels import as_bytes, pad
from ..transfer.uv_layout import own_layout
from .basis import Basis
from .fitting import PhotoFit, View
from .lifting import Lift, lifted, ramp
from .scene import Photo

# Lengths are in diameters.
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
        lifted(photo, view, surface, basis.sky, own, features | near & _amid_landmarks(view, surface))
        for photo, view in zip(photos, fit.views, strict=True)
    ]
    progress("Filling unseen parts", 0.3)
    opposite = find_symmetry(Mesh.from_faces(mean.vertices, mean.triangles)).mirrored(mean.vertices)
    interpolation = Locator(mean).closest(opposite).interpolation(mean)
    alike = 1 - ramp(length(interpolation @ mean.vertices - opposite) / mean.diameter, *ASYMMETRY)
    mirrored = [lift.moved(interpolation, alike) for lift in direct]
    springs = Springs(surface)
    first, second = _shares(direct, springs), _shares(mirrored, springs)
    lifts, shares = [*direct, *mirrored], np.r_[first, second * (1 - first.sum(axis=0))]
    seen, cover = (
        sum(s[:, None] * each.albedo for each, s in zip(lifts, shares, strict=True)),
        shares.sum(axis=0),
    )
    rest = (1 - cover)[:, None] * _filling(surface, springs, own, np.asarray(seen), cover)
    at_vertices = to_srgb((seen + rest).clip(0, 1))[surface.of_vertex]
    if (layout := own_layout(fit.mesh)) is None:
        return Skin(at_vertices, None)
    progress("Painting", 0.5)
    return Skin(at_vertices, encode_png(painted(fit.mesh, layout, surface, lifts, shares, rest)))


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
    far = ramp(away, 0, FADE)[:, None]
    areas = surface.vertex_areas * known
    return own * np.exp((1 - far) * filled(surface, tone, known) + far * (areas @ tone) / areas.sum())


def painted(
    mesh: Mesh, layout: Floats, surface: Surface, lifts: Sequence[Lift], shares: Floats, rest: Floats
) -> NDArray[np.uint8]:
    """A square sRGB image, bottom row first: each lift by its (m,) share, plus the (m, 3) linear `rest`."""
    corners = mesh.triangle_corners[surface.source_triangle]
    triangles, uvs = surface.of_vertex[mesh.corners[corners]], layout[corners]
    seen = shares.sum(axis=0)[triangles].mean(axis=1)
    density = np.sqrt(seen @ length(surface.area_vectors) / (seen @ np.abs(signed_areas(uvs)) + 1e-9))
    side = 0.9 * density * max(lift.sharpness.max() for lift in lifts)
    size = int(2 ** np.ceil(np.log2(np.clip(side, *SIZES))))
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
