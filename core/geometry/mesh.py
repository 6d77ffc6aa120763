"""A mesh as the user gave it: nothing welded, reordered or repaired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, Ints
from ..errors import InputError, listed

MAX_VERTICES = 20_000_000


def _no_indices() -> Ints:
    return np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Texture:
    """An image and the polygons that show it through the mesh's UVs."""

    pixels: NDArray[np.uint8]  # (height, width, 3) sRGB, bottom row first
    polygons: NDArray[np.bool_]  # (f,)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices in any unit, with polygons of any size or, for a point cloud, none."""

    vertices: Floats  # (n, 3)
    face_sizes: Ints = field(default_factory=_no_indices)  # (f,) corners in each polygon
    corners: Ints = field(default_factory=_no_indices)  # (c,) the vertex at each corner
    uvs: Floats | None = None  # (c, 2)
    colours: Floats | None = None  # (n, 3) sRGB, 0 to 1
    textures: tuple[Texture, ...] = ()  # where present, they take the place of `colours`
    groups: Mapping[str, Floats] = field(default_factory=dict)  # (n,) weights, 0 to 1
    name: str = "the mesh"
    space: str = ""  # "lps" or "ras", if its file says which of Slicer's systems it is in
    keys: Mapping[str, Floats] = field(default_factory=dict)  # (n, 3) offsets, each weighted from 0 to 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.asarray(self.vertices, np.float64))
        object.__setattr__(self, "face_sizes", np.asarray(self.face_sizes, np.int32))
        object.__setattr__(self, "corners", np.asarray(self.corners, np.int32))
        if fault := self._fault():
            raise InputError(f"{self.name}: {fault}")

    def _fault(self) -> str | None:
        if self.vertices.ndim != 2 or self.vertices.shape[1] != 3:
            return f"vertices must have the shape (n, 3), not {self.vertices.shape}"
        count = len(self.vertices)
        if count > MAX_VERTICES:
            return f"{count:,} vertices are more than the limit of {MAX_VERTICES:,}; decimate it first"
        if self.corners.shape != (self.face_sizes.sum(),) or (self.face_sizes < 3).any():
            return "the polygon sizes must be at least 3 and add up to the number of corners"
        if len(self.corners) and not 0 <= self.corners.min() <= self.corners.max() < count:
            return "a polygon names a vertex that does not exist"
        if self.uvs is not None and self.uvs.shape != (len(self.corners), 2):
            return "UVs must be given for every polygon corner"
        if self.colours is not None and self.colours.shape != (count, 3):
            return "colours must be given as RGB for every vertex"
        if self.textures and self.uvs is None:
            return "a texture needs UVs"
        if any(weights.shape != (count,) for weights in self.groups.values()):
            return "a vertex group must have a weight for every vertex"
        if any(offsets.shape != (count, 3) for offsets in self.keys.values()):
            return "a shape key must have an offset for every vertex"
        return None

    @classmethod
    def from_faces(cls, vertices: ArrayLike, faces: ArrayLike, **more: Any) -> "Mesh":  # noqa: ANN401
        """A mesh whose polygons all have one size; `faces` is (f, 3) for triangles, (f, 4) for quads."""
        table = np.asarray(faces)
        return cls(np.asarray(vertices), np.full(len(table), table.shape[1]), table.ravel(), **more)

    def union(self, groups: Sequence[str]) -> Floats | None:
        """(n,) the weights of the named vertex groups together. Empty names are passed over."""
        for name in (groups := [name for name in groups if name]):
            if name not in self.groups:
                known = ", ".join(map(repr, self.groups)) or "none"
                raise InputError(f"{self.name}: no vertex group is named {name!r}; it has {known}")
        return np.max([self.groups[name] for name in groups], axis=0) if groups else None

    def has_polygons_of(self, other: "Mesh") -> bool:
        return len(self.vertices) == len(other.vertices) and np.array_equal(self.corners, other.corners)

    def expression(self, weights: Mapping[str, float]) -> Floats:
        """(n, 3) the offsets of the named shape keys at these weights, together."""
        if unknown := weights.keys() - self.keys.keys():
            known = listed(list(self.keys)) or "none"
            raise InputError(f"{self.name}: no expression is named {min(unknown)!r}; it has {known}")
        offsets = (weight * self.keys[name] for name, weight in weights.items() if weight)
        return sum(offsets, np.zeros_like(self.vertices))

    @cached_property
    def triangle_corners(self) -> Ints:
        """(t, 3) indices into `corners`: every polygon fanned from its first vertex, in order."""
        if len(self.corners) == 3 * len(self.face_sizes):
            return np.arange(len(self.corners), dtype=np.int32).reshape(-1, 3)
        polygon = np.repeat(np.arange(len(self.face_sizes), dtype=np.int32), self.face_sizes - 2)
        first = (np.cumsum(self.face_sizes, dtype=np.int32) - self.face_sizes)[polygon]
        second = np.arange(len(polygon), dtype=np.int32) + 2 * polygon + 1
        return np.stack([first, second, second + 1], axis=1)

    @cached_property
    def triangles(self) -> Ints:
        """(t, 3) vertex indices."""
        return self.corners[self.triangle_corners]


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def mapped(keys: Mapping[str, Floats], linear: Floats) -> dict[str, Floats]:
    """Shape keys under a 3 x 3 matrix."""
    return {name: (offsets @ linear.T).astype(np.float32) for name, offsets in keys.items()}


def transformed(mesh: Mesh, matrix: Floats) -> Mesh:
    """The mesh under a 4 x 4 matrix. One that mirrors also turns the polygons, which keeps outside out."""
    if np.array_equal(matrix, np.eye(4)):
        return mesh
    mesh = replace(mesh, vertices=moved(mesh.vertices, matrix), keys=mapped(mesh.keys, matrix[:3, :3]))
    if np.linalg.det(matrix) >= 0:
        return mesh
    first = np.repeat(np.cumsum(mesh.face_sizes) - mesh.face_sizes, mesh.face_sizes)
    order = first + (first - np.arange(len(mesh.corners))) % np.repeat(mesh.face_sizes, mesh.face_sizes)
    return replace(mesh, corners=mesh.corners[order], uvs=None if mesh.uvs is None else mesh.uvs[order])


def joined(parts: Sequence[Mesh]) -> Mesh:
    """One mesh of all parts, in order. A part without colour takes the others' mean."""
    if len(parts) == 1:
        return parts[0]
    counts = [len(part.vertices) for part in parts]
    polygon_ends = np.cumsum([len(part.face_sizes) for part in parts])
    names = dict.fromkeys(name for part in parts for name in part.groups)
    groups = {name: _stacked([part.groups.get(name) for part in parts], counts, 0.0) for name in names}
    names = dict.fromkeys(name for part in parts for name in part.keys)
    keys = {name: _stacked([part.keys.get(name) for part in parts], counts, 0.0) for name in names}
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.face_sizes for part in parts]),
        np.concatenate([p.corners + start for p, start in zip(parts, np.cumsum([0, *counts]), strict=False)]),
        uvs=_stacked([part.uvs for part in parts], [len(part.corners) for part in parts], 0.0),
        colours=_stacked([part.colours for part in parts], counts, None),
        textures=tuple(
            Texture(shown.pixels, np.pad(shown.polygons, (end - len(shown.polygons), polygon_ends[-1] - end)))
            for part, end in zip(parts, polygon_ends, strict=True)
            for shown in part.textures
        ),
        groups={name: weights for name, weights in groups.items() if weights is not None},
        keys={name: offsets.astype(np.float32) for name, offsets in keys.items() if offsets is not None},
    )


def _stacked(arrays: Sequence[Floats | None], counts: Sequence[int], gap: float | None) -> Floats | None:
    """The arrays end to end, with `gap` or else the mean row for those missing; None if all are."""
    present = [array for array in arrays if array is not None]
    if not present:
        return None
    filling = np.concatenate(present).mean(axis=0) if gap is None else gap
    row = present[0].shape[1:]
    pairs = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *row), filling) if array is None else array for array, n in pairs])
