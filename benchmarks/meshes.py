"""Meshes of any size, and their files."""

# mypy: disable-error-code="attr-defined, union-attr"

from dataclasses import replace
from pathlib import Path

import numpy as np

from densecorr.core import Mesh
from densecorr.core.formats.obj import ObjWriter
from densecorr.core.geometry.cloud import kd_tree
from densecorr.core.geometry.surface import find_edges


def refined(mesh: Mesh, least: int) -> Mesh:
    """With triangles split in four, and then some in three, until it has `least` vertices."""
    vertices, triangles = mesh.vertices, mesh.triangles.astype(np.int64)
    while 4 * len(vertices) < least:
        ends = find_edges(triangles).ends.astype(np.int64)
        sides = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2))
        middles = len(vertices) + np.searchsorted(ends @ [2**32, 1], sides @ [2**32, 1])
        vertices = np.r_[vertices, vertices[ends].mean(axis=1)]
        triangles = np.c_[triangles, middles][:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)
    while (lacking := least - len(vertices)) > 0:
        some, rest = triangles[:lacking], triangles[lacking:]
        fans = np.c_[some, len(vertices) + np.arange(len(some))][:, [0, 1, 3, 1, 2, 3, 2, 0, 3]]
        vertices, triangles = np.r_[vertices, vertices[some].mean(axis=1)], np.r_[rest, fans.reshape(-1, 3)]
    return Mesh.from_faces(vertices, triangles)


def reduced(mesh: Mesh, count: int) -> Mesh:
    """With about `count` vertices, by Blender's Decimate modifier."""
    import bpy

    from densecorr.densecorr_addon.scene.read import local_mesh
    from densecorr.densecorr_addon.scene.write import add_object

    obj = add_object(Mesh.from_faces(mesh.vertices, mesh.triangles), "mesh", bpy.context.scene.collection)
    obj.modifiers.new("fewer", "DECIMATE").ratio = count / len(mesh.vertices)
    fewer = local_mesh(obj)
    bpy.data.objects.remove(obj)
    return Mesh.from_faces(fewer.vertices, fewer.triangles)


def resized(mesh: Mesh, count: int) -> Mesh:
    """Finer or coarser, with the colours of the nearest old vertices."""
    new = (refined if count >= len(mesh.vertices) else reduced)(mesh, count)
    nearest = kd_tree(mesh.vertices).query(new.vertices)[1]
    return replace(new, colours=None if mesh.colours is None else mesh.colours[nearest])


def elsewhere(mesh: Mesh) -> Mesh:
    """In millimetres and another pose, so that the search runs too."""
    return replace(mesh, vertices=1000 * mesh.vertices[:, [1, 2, 0]])


def write(mesh: Mesh, path: Path) -> Path:
    if path.suffix == ".obj":
        ObjWriter(mesh).write(mesh.vertices, path)
        return path
    channels = () if mesh.colours is None else ("red", "green", "blue")
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.vertices)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), *(f"property uchar {c}" for c in channels)]
    header += [
        f"element face {len(mesh.triangles)}",
        "property list uchar int vertex_indices",
        "end_header",
        "",
    ]
    points = np.empty(len(mesh.vertices), [("place", "<f4", 3), ("colour", "u1", (len(channels),))])
    points["place"], points["colour"] = mesh.vertices, 0 if mesh.colours is None else 255 * mesh.colours + 0.5
    faces = np.empty(len(mesh.triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, mesh.triangles
    path.write_bytes("\n".join(header).encode() + points.tobytes() + faces.tobytes())
    return path
