"""What a reference carries, put on a target's own vertices and polygons, with UV seams cut anew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints, batches, dot, length, sum_by, unit
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.sampling import Locator, SurfacePoints
from ..geometry.sides import own_sides
from ..geometry.smoothing import filled
from ..geometry.surface import Surface, label_components, weld
from ..progress import Progress, silent, within
from ..warp.motion.keys import LIDS
from .assembly import Assembly, Rigged
from .uv_layout import uv_slopes

AT_ONCE = 20_000_000  # numbers that are filled in together
STRETCH = 2.0  # how much farther than the map's scale suggests a corner may lie from its face's middle
SHUT, LID = (
    0.6,
    0.2,
)  # the weight of a blink that has shut a lid, and the share of its motion that is on that lid
# Lengths are in diameters.
STILL = 1e-6
ON = 0.002  # from the reference, within which a vertex lies on it however it faces
ABOVE = 0.1  # the same for one that faces its way, as hair and beards do
BLENDED = 0.06  # along the target, within which what is not covered is filled in smoothly
FADING = 0.15  # along the target, after which motion has died away


@dataclass(frozen=True, eq=False)
class Layers:
    """Data on one mesh, by name."""

    keys: dict[str, Floats] = field(default_factory=dict)  # (n, 3) offsets
    groups: dict[str, Floats] = field(default_factory=dict)  # (n,) weights
    colours: dict[str, Floats] = field(default_factory=dict)  # (n, channels)
    uvs: dict[str, Floats] = field(default_factory=dict)  # (c, 2)
    landmarks: Landmarks | None = None


def transfer_layers(
    reference: Mesh,
    fitted: Floats,
    target: Mesh,
    layers: Layers,
    progress: Progress = silent,
    *,
    expression: Mapping[str, float] = {},
) -> Layers:
    """The reference's `layers` on the target, on which its vertices lie at `fitted` (n, 3).

    `expression` is the fit's. The target shows that much of those keys already, and gets the rest of them.
    """
    _check(reference, target, layers)
    progress("Binding the target", 0)
    rig = Assembly(Rigged(reference, _remaining(layers.keys, expression)), fitted)
    carrier = _Carrier(rig, replace(target, vertices=rig.from_unit.inverse()(target.vertices)))
    keys = carrier.values(rig.keys(within(progress, 0.2, 0.8)), fading=True)
    for offsets in keys.values():
        offsets[length(offsets) < STILL * rig.from_unit.scale] = 0
    progress("Carrying layers", 0.9)
    if marks := layers.landmarks:
        marks = Landmarks(rig.from_unit(carrier.points(rig.to_unit(marks.points))), marks.names)
    groups, colours = carrier.values(layers.groups), carrier.values(layers.colours)
    return Layers(keys, groups, colours, carrier.uvs(layers.uvs), marks)


def _remaining(keys: Mapping[str, Floats], expression: Mapping[str, float]) -> dict[str, Floats]:
    """A scan's shut lids are one surface, which no key can shut further or open without tearing it."""
    free: Floats | float = 1.0
    for name, offsets in keys.items():
        if LIDS.search(name) and expression.get(name, 0) > SHUT and (travel := length(offsets)).any():
            free = free * np.clip(1 - travel / (LID * travel.max()), 0, 1)[:, None]
    return {name: free * (1 - expression.get(name, 0)) * offsets for name, offsets in keys.items()}


def _check(reference: Mesh, target: Mesh, layers: Layers) -> None:
    if not len(target.face_sizes):
        raise InputError(f"{target.name}: it has no faces to transfer to")
    for name, values in [*layers.groups.items(), *layers.colours.items()]:
        if len(values) != len(reference.vertices):
            raise InputError(f"{reference.name}: '{name}' needs a value for each vertex")
    for name, uvs in layers.uvs.items():
        if uvs.shape != (len(reference.corners), 2):
            raise InputError(f"{reference.name}: '{name}' needs a UV for each polygon corner")


class _Binding:
    """Ties each of a target's vertices to a surface point of the source, on its own side where two touch.

    `kinds` are masks of the source's triangles, the skin first. A component of the target keeps to one.
    """

    def __init__(self, source: Surface, target: Surface, kinds: Sequence[Bools]) -> None:
        self.source, self.target = source, target
        self._triangles = [np.flatnonzero(kind) for kind in kinds if kind.any()]
        self._locators = [Locator(replace(source, triangles=source.triangles[t])) for t in self._triangles]
        self.kind = self._kinds()
        nearest = self.closest(target.vertices, target.normals, self.kind)
        self.surface_points = own_sides(source, target, nearest, kinds[0])
        self.feet: Floats = self.surface_points.interpolation(source) @ source.vertices
        self.covered = self._covered()
        self._origin, distance = self._origins()
        self._known = self.covered | (distance > BLENDED)
        self.liveliness: Floats = 1 - np.clip((distance - BLENDED) / (FADING - BLENDED), 0, 1)

    def closest(self, points: Floats, normals: Floats, kind: Ints) -> SurfacePoints:
        surface_points = SurfacePoints(np.zeros(len(points), np.intp), np.zeros((len(points), 3)))
        for number in np.unique(kind):
            found = self._locators[number].closest(points[kind == number], normals[kind == number])
            surface_points.triangle[kind == number] = self._triangles[number][found.triangle]
            surface_points.weights[kind == number] = found.weights
        return surface_points

    def spread(self, values: Floats) -> Floats:
        """(m, c) values found at the points, with those that are not covered continued from the others."""
        return values if self.covered.all() else filled(self.target, values[self._origin], self._known)

    def _kinds(self) -> Ints:
        """(m,) a target's own eyeballs and lashes go with the reference's; all else goes with the skin."""
        target, vertices = self.target, self.source.vertices
        areas = np.bincount(target.components, target.vertex_areas)
        asked = np.flatnonzero(areas[target.components] < areas.max() / 2)
        if len(self._locators) == 1 or not len(asked):
            return np.zeros(len(target.components), np.intp)
        points, components = target.vertices[asked], target.components[asked]
        feet = (each.closest(points).interpolation(each.surface) @ vertices for each in self._locators)
        gaps = np.array([np.bincount(components, length(points - foot), len(areas)) for foot in feet])
        gaps[1:, gaps[1:].min(axis=0) > 0.02 * np.bincount(target.components)] = np.inf
        kinds: Ints = gaps.argmin(axis=0)[target.components]
        return kinds

    def _covered(self) -> Bools:
        source, interpolation = self.source, self.surface_points.interpolation(self.source)
        gaps, normals = length(self.target.vertices - self.feet), unit(interpolation @ source.normals)
        boundary = np.zeros(len(source.vertices))
        boundary[source.triangles.ravel()[source.half_edges.boundary]] = 1
        facing = (dot(normals, self.target.normals) > 0.4) & (interpolation @ boundary < 0.99)
        covered: Bools = (gaps < ON) | (facing & (gaps < ABOVE)) | (self.kind > 0)
        if not covered.any():
            raise InputError("The fitted reference lies nowhere on the target")
        return covered

    def _origins(self) -> tuple[Ints, Floats]:
        """The nearest covered vertex along the target, and its distance. A loose part goes by air."""
        points, (one, other) = self.target.vertices, self.target.edges.T
        graph = csr_matrix((length(points[one] - points[other]) + 1e-12, (one, other)), (len(points),) * 2)
        covered = np.flatnonzero(self.covered)
        distance, _, origin = dijkstra(graph, False, covered, return_predecessors=True, min_only=True)
        if (alone := origin < 0).any():
            distance[alone], nearest = kd_tree(points[covered]).query(points[alone], eps=0.1)
            origin[alone] = covered[nearest]
        return origin, distance


class _Carrier:
    """Takes layers across a binding. `mesh` is the target, in the assembly's diameters."""

    def __init__(self, rig: Assembly, mesh: Mesh) -> None:
        shape, reference = rig.shape, rig.members[0].mesh
        self._mesh, self._rest = mesh, shape.surface
        source, target = shape.surface.moved_to(shape.vertices), weld(mesh)
        first = source.triangles[:, 0]
        kinds = [kind[first] for kind in (shape.skin, shape.solid, shape.sheets)]
        self._binding = _Binding(source, target, kinds)

        corners = reference.triangle_corners[source.source_triangle]
        turned = source.of_vertex[reference.corners[corners[:, 0]]] != first
        self._corners: Ints = np.where(turned[:, None], corners[:, ::-1], corners)
        surface_points = self._binding.surface_points
        columns = reference.corners[self._corners[surface_points.triangle]].ravel()
        entries = surface_points.weights.ravel(), columns, 3 * np.arange(len(surface_points) + 1)
        self._interpolation = csr_matrix(entries, (len(surface_points), len(reference.vertices)))
        self._row, loose = target.of_vertex.copy(), target.of_vertex < 0
        self._row[loose] = kd_tree(target.vertices).query(np.nan_to_num(mesh.vertices[loose]))[1]

    def values(self, layers: dict[str, Floats], *, fading: bool = False) -> dict[str, Floats]:
        carried: dict[str, Floats] = {}
        for some in batches(len(layers), 1 + AT_ONCE // (3 * len(self._row))):
            if not (names := list(layers)[some]):
                break
            tables = [layers[name].reshape(len(layers[name]), -1) for name in names]
            found = self._binding.spread(self._interpolation @ np.hstack(tables))
            found = (found * self._binding.liveliness[:, None] if fading else found).astype(np.float32)
            columns = np.split(found, np.cumsum([table.shape[1] for table in tables])[:-1], axis=1)
            for name, column in zip(names, columns, strict=True):
                carried[name] = column[self._row].reshape(-1, *layers[name].shape[1:])
        return carried

    def uvs(self, layers: dict[str, Floats]) -> dict[str, Floats]:
        """A face belongs where its middle lies; a corner across a seam continues the map beyond that seam."""
        if not layers:
            return {}
        binding, sizes, vertex = self._binding, self._mesh.face_sizes, self._row[self._mesh.corners]
        source, target, at_vertices = binding.source, binding.target, binding.surface_points
        face = np.repeat(np.arange(len(sizes)), sizes)

        def face_means(values: Floats) -> Floats:
            return sum_by(face, values[vertex], len(sizes)) / sizes[:, None]

        # Between its corners' points a face's middle finds their side, where the target's own might not.
        kind = binding.kind[vertex[np.cumsum(sizes) - 1]]
        at_faces = binding.closest(face_means(binding.feet), unit(face_means(target.normals)), kind)
        arms = target.vertices[vertex] - face_means(target.vertices)[face]
        span = length(binding.feet[vertex] - (at_faces.interpolation(source) @ source.vertices)[face])
        span = span.clip(length(arms), 2 * length(arms))
        corners, under = source.vertices[source.triangles], at_faces.triangle[face]
        perimeters = length(corners - corners[:, [1, 2, 0]]).sum(axis=1)

        def carried(uvs: Floats) -> Floats:
            """(c, 2) from the (t, 3, 2) of the source's triangles."""
            # A sliver's own slope can be any size, so the scale is that of its outline.
            scales = length(uvs - uvs[:, [1, 2, 0]]).sum(axis=1) / perimeters
            middle, own = _looked_up(uvs, at_faces)[face], _looked_up(uvs, at_vertices)[vertex]
            allowed = STRETCH * np.maximum(scales[under], scales[at_vertices.triangle[vertex]]) * span
            across = np.flatnonzero(length(own - middle) > allowed)

            steps = np.einsum("kij,kj->ki", uv_slopes(corners, uvs)[under[across]], arms[across])
            most = STRETCH * scales[under[across]] * length(arms[across])
            beyond = middle[across] + steps * np.minimum(1, most / (length(steps) + 1e-30))[:, None]
            own[across] = _rejoined(beyond, vertex[across], allowed[across])
            # Beyond the map's bounds an image repeats, or another tile begins.
            own[across] = own[across].clip(np.floor(uvs.min(axis=(0, 1))), np.ceil(uvs.max(axis=(0, 1))))
            return own

        return {name: carried(uvs[self._corners]) for name, uvs in layers.items()}

    def points(self, points: Floats) -> Floats:
        """Points of the reference on the target. Those that it does not show become missing."""
        given, source, target = np.isfinite(points).all(axis=1), self._binding.source, self._binding.target
        interpolation = Locator(self._rest).closest(points[given]).interpolation(self._rest)
        fitted, normals = interpolation @ source.vertices, unit(interpolation @ source.normals)
        found = Locator(target).closest(fitted, normals).interpolation(target) @ target.vertices
        moved = np.full(points.shape, np.nan)
        moved[given] = np.where(length(found - fitted)[:, None] < ABOVE / 2, found, np.nan)
        return moved


def _looked_up(uvs: Floats, surface_points: SurfacePoints) -> Floats:
    return np.einsum("kc,kcd->kd", surface_points.weights, uvs[surface_points.triangle])


def _rejoined(uvs: Floats, vertex: Ints, allowed: Floats) -> Floats:
    """Corners of one vertex on one side of a seam share their mean, so that the island stays in one piece."""
    order = np.argsort(vertex, kind="stable")
    links = [np.zeros((0, 2), np.intp)]
    for step in range(1, 8):
        one, other = order[:-step], order[step:]
        near = length(uvs[one] - uvs[other]) < np.minimum(allowed[one], allowed[other])
        links.append(np.c_[one, other][near & (vertex[one] == vertex[other])])
    labels = label_components(np.concatenate(links), len(uvs))
    means: Floats = sum_by(labels, uvs, len(uvs))[labels] / np.bincount(labels)[labels, None]
    return means
