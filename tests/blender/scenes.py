"""Small scenes and files with known contents."""

import bmesh
import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, Solver
from densecorr.densecorr_addon.scene.write import add_object

# A pyramid with no symmetry, so that a swapped or mirrored axis shows.
POINTS = np.array([[0.0, 0, 0], [2, 0, 0], [2, 3, 0], [0, 4, 0], [1, 1, 5]])
POLYGONS = [[3, 2, 1, 0], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]


def pyramid(points=POINTS, **more):
    return Mesh(points, [len(polygon) for polygon in POLYGONS], np.concatenate(POLYGONS), **more)


def add(mesh, name, **properties):
    obj = add_object(mesh, name, bpy.context.scene.collection)
    for key, value in properties.items():
        setattr(obj, key, value)
    bpy.context.view_layer.update()
    return obj


def coordinates(points):
    return np.array([point.co for point in points])


def in_world(obj, points):
    matrix = np.array(obj.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def enter_edit_mode(obj):
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")


def write_ply(path, points, polygons=(), colours=None, encoding="binary_little_endian", number="float"):
    order = ">" if "big" in encoding else "<"
    columns = [(axis, order + {"float": "f4", "double": "f8"}[number]) for axis in "xyz"]
    header = ["ply", f"format {encoding} 1.0", f"element vertex {len(points)}"]
    header += [f"property {number} {axis}" for axis in "xyz"]
    table = points
    if colours is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        columns += [(channel, "u1") for channel in "rgb"]
        table = np.c_[points, colours]
    header += [f"element face {len(polygons)}", "property list uchar int vertex_indices", "end_header", ""]
    rows = np.array([tuple(row) for row in table], columns)
    if encoding == "ascii":
        lines = [*rows.tolist(), *((len(polygon), *polygon) for polygon in polygons)]
        body = "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()
    else:
        faces = (bytes([len(polygon)]) + np.array(polygon, order + "i4").tobytes() for polygon in polygons)
        body = rows.tobytes() + b"".join(faces)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(header).encode() + body)
    return path


def textured_material(colour, size=(4, 2)):
    """A material whose base colour is an image of one sRGB colour, and that image."""
    image = bpy.data.images.new("Skin", *size)
    image.generated_color = (*colour, 1)
    material = bpy.data.materials.new("Skin")
    if material.node_tree is None:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return material, image


def lump(seed, subdivisions=4):
    """A member of a class of lumpy shapes about 2 units across. Equal directions correspond."""
    sphere = bmesh.new()
    bmesh.ops.create_icosphere(sphere, subdivisions=subdivisions, radius=1)
    directions = coordinates(sphere.verts)
    faces = [[vertex.index for vertex in face.verts] for face in sphere.faces]
    centres = np.array([[1, 0, 0], [0, 0.8, 0.6], [-0.6, -0.8, 0], [0.36, -0.48, 0.8], [0, 0.28, -0.96]])
    rng = np.random.default_rng(seed)
    axes = np.array([1, 0.8, 0.65]) * (1 + 0.06 * rng.normal(size=3))
    heights = np.array([0.5, 0.3, 0.35, -0.2, 0.2]) + 0.06 * rng.normal(size=5)
    radii = 1 + np.exp(12 * (directions @ centres.T - 1)) @ heights
    return Mesh.from_faces(directions * radii[:, None] * axes, faces)


def error(found, expected):
    """The mean distance between corresponding points."""
    return np.linalg.norm(found - expected, axis=1).mean()


def shape_error(found, expected):
    """The same, once rigid motion and scale are taken out. A mirror image does not count as the shape."""
    found, expected = found - found.mean(axis=0), expected - expected.mean(axis=0)
    turned = Rotation.align_vectors(expected, found)[0].apply(found)
    return error(turned * np.linalg.norm(expected) / np.linalg.norm(found), expected)


OWN, TRUTH, SCAN = lump(0), lump(3).vertices, lump(3, subdivisions=5)
# How well the core fits is for its own tests. Through Blender and files, the answer must be the core's.
FITTED = Solver(reference=OWN).fit(SCAN).vertices
CLOSE = 0.3 * shape_error(OWN.vertices, FITTED)
