"""Points tied to the triangles of an object's shapes, so that they follow however its vertices move."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core import InputError, Mesh
from ...core.arrays import Floats, Ints, dot, length, unit
from ...core.geometry.sampling import closest_in_triangles
from ..scene import bulk
from ..scene.read import GEOMETRY_TYPES, stand_in
from .properties import MarkerTie

_DEFORMERS = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("LAPLACIANSMOOTH", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH"),
    *("SURFACE_DEFORM", "WARP", "WAVE"),
}


class TieSurface:
    """One mesh or point cloud, to which points are tied. So few do not repay a search tree."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def diagonal(self) -> float:
        some = self.mesh.vertices[:: 1 + len(self.mesh.vertices) // 5000]
        return float(length(np.ptp(some[np.isfinite(some).all(axis=1)], axis=0))) if len(some) else 0.0

    def nearest(self, point: Floats, carried_to: Mesh | None = None) -> Floats:
        """The closest point of the surface, or the same place on another mesh of its topology."""
        _, vertices, weights = self._hold(point)
        return weights @ (carried_to or self.mesh).vertices[vertices]

    def gap(self, point: Floats) -> float:
        return float(length(self.nearest(point) - point))

    def tie(self, tie: MarkerTie, point: Floats) -> None:
        """Fills in `tie`. A point off the surface keeps its distance."""
        corners, vertices, weights = self._hold(point)
        triangle = self.mesh.vertices[vertices]
        tie.counts, tie.corners, tie.vertices = self._counts, corners.tolist(), vertices.tolist()
        tie.shares, tie.point = weights, point
        tie.lift = (point - weights @ triangle) @ np.linalg.pinv(_frame(triangle))

    def holds(self, tie: MarkerTie) -> bool:
        """Whether this mesh has the topology that the tie was made on."""
        if tie.counts[:] != self._counts:
            return False
        corners = self.mesh.corners
        return not len(corners) or corners[list(tie.corners)].tolist() == list(tie.vertices)

    def point_of(self, tie: MarkerTie) -> Floats:
        triangle = self.mesh.vertices[list(tie.vertices)]
        return np.array(tie.shares) @ triangle + np.array(tie.lift) @ _frame(triangle)

    @property
    def _counts(self) -> tuple[int, int]:
        return len(self.mesh.vertices), len(self.mesh.corners)

    @cached_property
    def _balls(self) -> tuple[Floats, Floats]:
        """(3, t) a corner of each triangle, and (t,) how far the triangle reaches from it."""
        axes = np.ascontiguousarray(self.mesh.vertices.T, np.float32)
        radii = np.zeros(axes.shape[1], np.float32)
        if len(self.mesh.corners):
            axes, b, c = (axes.take(column, axis=1) for column in self.mesh.triangles.T)
            radii = np.maximum(_lengths(b - axes), _lengths(c - axes))
        broken = ~np.isfinite(radii + axes.sum(axis=0))
        if broken.all():
            raise InputError(f"'{self.mesh.name}' has no surface to put a marker on")
        axes[:, broken], radii[broken] = np.inf, 0
        return axes, radii

    def _hold(self, point: Floats) -> tuple[Ints, Ints, Floats]:
        """The corners and vertices of the nearest triangle, and the nearest point's barycentric weights."""
        centres, radii = self._balls
        gaps = _lengths(centres - point.astype(np.float32)[:, None])
        if not len(self.mesh.corners):
            return np.zeros(3, int), self._spanning(int(gaps.argmin()), gaps), np.array([1.0, 0, 0])
        near = np.flatnonzero(gaps - radii <= gaps.min())
        weights, squares = closest_in_triangles(self.mesh.vertices[self.mesh.triangles[near]] - point)
        best = squares.argmin()
        return self.mesh.triangle_corners[near[best]], self.mesh.triangles[near[best]], weights[best]

    def _spanning(self, first: int, gaps: Floats) -> Ints:
        """A cloud has no triangles, so two far points give the frame."""
        some = np.flatnonzero(np.isfinite(gaps))[:: 1 + len(gaps) // 1000]
        spokes = self.mesh.vertices[some] - self.mesh.vertices[first]
        second = dot(spokes, spokes).argmax()
        return np.array([first, some[second], some[length(np.cross(spokes, spokes[second])).argmax()]])


def copy_tie(source: MarkerTie, tie: MarkerTie) -> None:
    for name in MarkerTie.__annotations__:
        setattr(tie, name, getattr(source, name))


def _lengths(columns: Floats) -> Floats:
    return np.sqrt(np.einsum("in,in->n", columns, columns))


def _frame(triangle: Floats) -> Floats:
    """(3, 3) perpendicular axes as long as the first edge."""
    edge = triangle[1] - triangle[0]
    normal = unit(np.cross(edge, triangle[2] - triangle[0]))
    return np.array([edge, np.cross(normal, edge), normal * length(edge)])


class Shapes:
    """An object's surfaces, read on demand. Drawing and handlers may add no data, and are `read_only`."""

    def __init__(self, obj: bpy.types.Object, *, read_only: bool = False) -> None:
        self.obj, self._read_only = obj, read_only

    @cached_property
    def at_rest(self) -> TieSurface:
        return self._read(self.obj.data, bulk.rest_positions)

    @cached_property
    def displayed(self) -> TieSurface:
        if self.obj.type != "MESH":
            return self.at_rest
        return self._read(self.obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, bulk.positions)

    @cached_property
    def cage(self) -> TieSurface:
        """The object's own polygons, under its shape keys and the modifiers that only deform it."""
        keys = getattr(self.obj.data, "shape_keys", None)
        if self._read_only or not (keys or any(each.type in _DEFORMERS for each in self.obj.modifiers)):
            return self.at_rest
        # bmesh can give the cage without a copy, but then leaves Blender 4.3 to crash.
        with stand_in(self.obj) as twin:
            twin.densecorr_markers.clear()
            for modifier in [each for each in twin.modifiers if each.type not in _DEFORMERS]:
                twin.modifiers.remove(modifier)
            return Shapes(twin).displayed

    def _read(self, data: Any, positions: Callable[[Any], Floats]) -> TieSurface:  # noqa: ANN401
        if self.obj.type not in GEOMETRY_TYPES:
            raise InputError(f"'{self.obj.name}' is not a mesh; convert it first")
        if self.obj.mode == "EDIT":
            raise InputError(f"'{self.obj.name}' is in Edit Mode; switch to Object Mode first")
        return TieSurface(Mesh(positions(data), *bulk.polygons(data), name=self.obj.name))
