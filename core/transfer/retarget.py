"""What a reference carries, put on a target's own vertices and polygons, with UV seams cut anew."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, batches, dot, length, sum_by, unit
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.sampling import Locator, SurfacePoints
from ..geometry.surface import Surface, label_components, weld
from ..progress import Progress, silent, within
from .assembly import Assembly, Rigged
from .binding import ABOVE, Binding

AT_ONCE = 20_000_000  # numbers that are filled in together
STILL = 1e-6  # diameters
STRETCH = 2.0  # how much farther than the map's scale suggests a corner may lie from its face's middle


@dataclass(frozen=True, eq=False)
class Layers:
    """Data on one mesh, by name."""

    keys: dict[str, Floats] = field(default_factory=dict)  # (n, 3) offsets
    groups: dict[str, Floats] = field(default_factory=dict)  # (n,) weights
    colours: dict[str, Floats] = field(default_factory=dict)  # (n, channels)
    uvs: dict[str, Floats] = field(default_factory=dict)  # (c, 2)
    landmarks: Landmarks | None = None


def transfer_layers(
    reference: Mesh, fitted: Floats, target: Mesh, layers: Layers, progress: Progress = silent
) -> Layers:
    """The reference's `layers` on the target, on which its vertices lie at `fitted` (n, 3)."""
    _check(reference, target, layers)
    progress("Binding the target", 0)
    rig = Assembly(Rigged(reference, layers.keys), fitted)
    carrier = _Carrier(rig, replace(target, vertices=rig.from_unit.inverse()(target.vertices)))
    keys = carrier.values(rig.keys(within(progress, 0.2, 0.8)), fading=True)
    for offsets in keys.values():
        offsets[length(offsets) < STILL * rig.from_unit.scale] = 0
    progress("Carrying layers", 0.9)
    marks = layers.landmarks
    return Layers(
        keys,
        carrier.values(layers.groups),
        carrier.values(layers.colours),
        carrier.uvs(layers.uvs),
        marks and Landmarks(rig.from_unit(carrier.points(rig.to_unit(marks.points))), marks.names),
    )


class _Carrier:
    """`mesh` is the target, in the assembly's diameters."""

    def __init__(self, rig: Assembly, mesh: Mesh) -> None:
        shape, reference = rig.shape, rig.members[0].mesh
        self._mesh, self._rest = mesh, shape.surface
        source, target = shape.surface.moved_to(shape.vertices), weld(mesh)
        first = source.triangles[:, 0]
        self._binding = Binding(
            source, target, [kind[first] for kind in (shape.skin, shape.solid, shape.sheets)]
        )

        corners = reference.triangle_corners[source.source_triangle]
        turned = source.of_vertex[reference.corners[corners[:, 0]]] != first
        self._corners: Ints = np.where(turned[:, None], corners[:, ::-1], corners)
        surface_points = self._binding.surface_points
        columns = reference.corners[self._corners[surface_points.triangle]].ravel()
        entries = surface_points.weights.ravel(), columns, 3 * np.arange(len(surface_points) + 1)
        self._blend = csr_matrix(entries, (len(surface_points), len(reference.vertices)))
        self._row = target.of_vertex.copy()
        self._row[self._row < 0] = kd_tree(target.vertices).query(
            np.nan_to_num(mesh.vertices[self._row < 0])
        )[1]

    def values(self, layers: dict[str, Floats], *, fading: bool = False) -> dict[str, Floats]:
        carried: dict[str, Floats] = {}
        for some in batches(len(layers), 1 + AT_ONCE // (3 * len(self._row))):
            if not (names := list(layers)[some]):
                break
            tables = [layers[name].reshape(len(layers[name]), -1) for name in names]
            found = self._binding.spread(self._blend @ np.hstack(tables))
            found = (found * self._binding.liveliness[:, None] if fading else found).astype(np.float32)
            columns = np.split(found, np.cumsum([table.shape[1] for table in tables])[:-1], axis=1)
            for name, column in zip(names, columns, strict=True):
                carried[name] = column[self._row].reshape(-1, *layers[name].shape[1:])
        return carried

    def uvs(self, layers: dict[str, Floats]) -> dict[str, Floats]:
        if not layers:
            return {}
        binding, sizes, row = self._binding, self._mesh.face_sizes, self._row[self._mesh.corners]
        mesh = replace(self._mesh, vertices=binding.target.vertices[self._row])
        face = np.repeat(np.arange(len(sizes)), sizes)
        # Between its corners' points a face's middle finds their side, where the target's own might not.
        feet = binding.surface_points.interpolation(binding.source) @ binding.source.vertices
        middles = sum_by(face, feet[row], len(sizes)) / sizes[:, None]
        normals = unit(sum_by(face, binding.target.normals[row], len(sizes)))
        at_faces = binding.closest(middles, normals, binding.kind[row[np.cumsum(sizes) - 1]])
        return {
            name: carried_uvs(binding.source, uvs[self._corners], mesh, row, binding.surface_points, at_faces)
            for name, uvs in layers.items()
        }

    def points(self, points: Floats) -> Floats:
        """Points of the reference on the target. Those that it does not show become missing."""
        given, target = np.isfinite(points).all(axis=1), self._binding.target
        interpolation = Locator(self._rest).closest(points[given]).interpolation(self._rest)
        fitted, normals = (
            interpolation @ self._binding.source.vertices,
            unit(interpolation @ self._binding.source.normals),
        )
        found = Locator(target).closest(fitted, normals).interpolation(target) @ target.vertices
        moved = np.full(points.shape, np.nan)
        moved[given] = np.where(length(found - fitted)[:, None] < ABOVE / 2, found, np.nan)
        return moved


def _check(reference: Mesh, target: Mesh, layers: Layers) -> None:
    if not len(target.face_sizes):
        raise InputError(f"{target.name}: it has no faces to transfer to")
    for name, values in [*layers.groups.items(), *layers.colours.items()]:
        if len(values) != len(reference.vertices):
            raise InputError(f"{reference.name}: '{name}' needs a value for each vertex")
    for name, uvs in layers.uvs.items():
        if uvs.shape != (len(reference.corners), 2):
            raise InputError(f"{reference.name}: '{name}' needs a UV for each polygon corner")


def carried_uvs(
    source: Surface,
    uvs: Floats,
    mesh: Mesh,
    vertex: Ints,
    at_vertices: SurfacePoints,
    at_faces: SurfacePoints,
) -> Floats:
    """(c, 2) for the corners of `mesh`, from (t, 3, 2) `uvs` of the source's triangles.

    `vertex` (c,) gives each corner's row in `at_vertices`. A face belongs where its middle lies; a corner
    that falls across a seam continues the map beyond that seam.
    """
    face = np.repeat(np.arange(len(mesh.face_sizes)), mesh.face_sizes)
    points = mesh.vertices[mesh.corners]
    arms = points - (sum_by(face, points, len(mesh.face_sizes)) / mesh.face_sizes[:, None])[face]

    corners, areas = source.vertices[source.triangles], length(source.area_vectors)
    slopes = np.cross(unit(source.area_vectors)[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]])
    maps = (uvs - uvs[:, :1]).transpose(0, 2, 1) @ slopes / (2 * areas + 1e-30)[:, None, None]
    # A sliver's own slope can be any size, so the scale is that of its outline.
    scales = length(uvs - uvs[:, [1, 2, 0]]).sum(axis=1) / length(corners - corners[:, [1, 2, 0]]).sum(axis=1)

    def looked_up(surface_points: SurfacePoints) -> Floats:
        return np.einsum("kc,kcd->kd", surface_points.weights, uvs[surface_points.triangle])

    middle, own, under = looked_up(at_faces)[face], looked_up(at_vertices)[vertex], at_faces.triangle[face]
    feet = [
        surface_points.interpolation(source) @ source.vertices for surface_points in (at_vertices, at_faces)
    ]
    span = np.clip(length(feet[0][vertex] - feet[1][face]), length(arms), 2 * length(arms))
    allowed = STRETCH * np.maximum(scales[under], scales[at_vertices.triangle[vertex]]) * span
    across = np.flatnonzero(length(own - middle) > allowed)

    steps = np.einsum("kij,kj->ki", maps[under[across]], arms[across])
    most = STRETCH * scales[under[across]] * length(arms[across])
    beyond = middle[across] + steps * np.minimum(1, most / (length(steps) + 1e-30))[:, None]
    own[across] = _rejoined(beyond, vertex[across], allowed[across])
    # Beyond the map's bounds an image repeats, or another tile begins.
    own[across] = own[across].clip(np.floor(uvs.min(axis=(0, 1))), np.ceil(uvs.max(axis=(0, 1))))
    return own


def _rejoined(uvs: Floats, vertex: Ints, allowed: Floats) -> Floats:
    """Corners of one vertex on one side of a seam share their mean, so that the island stays in one piece."""
    order = np.argsort(vertex, kind="stable")
    links = [np.zeros((0, 2), np.intp)]
    for step in range(1, 8):
        one, other = order[:-step], order[step:]
        gaps = uvs[one] - uvs[other]
        alike = (vertex[one] == vertex[other]) & (
            dot(gaps, gaps) < np.minimum(allowed[one], allowed[other]) ** 2
        )
        links.append(np.c_[one, other][alike])
    labels = label_components(np.concatenate(links), len(uvs))
    means: Floats = sum_by(labels, uvs, len(uvs))[labels] / np.bincount(labels)[labels, None]
    return means
