"""Makes the input of one row of speed.py from the bundled model."""

# mypy: disable-error-code="attr-defined, union-attr"

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from colour import scan
from meshes import elsewhere, resized, write
from photo_renders import SIZE, photographs
from speed_features import KEYS, SCANS, as_asked

from densecorr.core import Mesh, head_model
from densecorr.core.arrays import length
from densecorr.core.formats import messages
from densecorr.core.formats.images import encode_png
from densecorr.core.formats.landmarks.writing import write_landmarks
from densecorr.core.formats.obj import ObjWriter
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.photo.scene import Photo
from densecorr.core.transfer.assembly import Rigged
from densecorr.densecorr_addon.files.session import save_scene
from densecorr.densecorr_addon.scene import bulk
from densecorr.densecorr_addon.scene.write import add_object

USUAL_SCAN = 50_000
MODEL = head_model()


def head(seed: int) -> Mesh:
    return MODEL.draw(np.random.default_rng(seed))


def keep(value: object, folder: Path) -> None:
    """What Python is given, where only Blender could read it from the other files."""
    with (folder / "input").open("wb") as file:
        messages.write(file, value)


def train(folder: Path, count: int) -> None:
    (folder / "heads").mkdir(exist_ok=True)
    for seed in range(count):
        write(head(seed), folder / "heads" / f"{seed:03}.ply")


def warp(folder: Path, count: int) -> None:
    write(elsewhere(resized(head(0), count)), folder / "scan.ply")


def bake(folder: Path, count: int) -> None:
    warp(folder, USUAL_SCAN)
    write(resized(MODEL.mesh, count), folder / "reference.ply")


def refit(folder: Path, count: int) -> None:
    """Each key pulls down the skin around one landmark."""
    warp(folder, USUAL_SCAN)
    mesh, keys = resized(MODEL.mesh, count), {}
    bpy.ops.wm.read_homefile(use_empty=True)
    obj: Any = add_object(mesh, "reference", bpy.context.scene.collection)
    obj.shape_key_add(name="Basis")
    for number, mark in enumerate(MODEL.landmarks.points[::3][:KEYS]):
        falloff = np.maximum(1 - (length(mesh.vertices - mark) / 0.03) ** 2, 0) ** 2
        key = obj.shape_key_add(name=f"key{number}", from_mix=False)
        key.value, keys[key.name] = 0, np.outer(falloff, [0, 0, -0.005])
        bulk.put(key.points, "co", mesh.vertices + keys[key.name])
    save_scene(folder / "rig.blend")
    keep(Rigged(mesh, keys), folder)


def texture(folder: Path, count: int) -> None:
    assert MODEL.mesh.uvs is not None
    mesh = elsewhere(scan(head(0), MODEL.mesh.uvs, subdivisions=1, charts=1, size=min(count, 4096)))
    ObjWriter(mesh).write(mesh.vertices, folder / "scan.obj", png=encode_png(mesh.textures[0].pixels))
    keep(mesh, folder)


def bootstrap(folder: Path, count: int) -> None:
    (folder / "scans").mkdir(exist_ok=True)
    write(MODEL.mesh, folder / "reference.ply")
    for seed in range(SCANS):
        write(elsewhere(resized(head(seed), count)), folder / "scans" / f"{seed}.ply")


def sliders(folder: Path, count: int) -> None:
    """The bundled model is all that they need."""


def photo(folder: Path, count: int) -> None:
    """A small render, enlarged."""
    shot = photographs(MODEL, 0, folder.parent)[1][0]
    (folder / "small.png").write_bytes(encode_png(shot["pixels"][::-1]))
    image = bpy.data.images.load(str(folder / "small.png"))
    image.scale(count, count)
    image.file_format = "JPEG"
    image.save(filepath=str(folder / "photo.jpg"))
    values = np.empty(4 * count**2, np.float32)
    image.pixels.foreach_get(values)
    pixels = np.rint(255 * values.reshape(count, count, 4)[::-1, :, :3]).astype(np.uint8)
    marks = Landmarks((shot["placed"] + 0.5) * count / SIZE - 0.5, MODEL.landmarks.names)
    write_landmarks(folder / "photo.csv", marks)
    keep(Photo(pixels, marks), folder)


if __name__ == "__main__":
    as_asked(globals())
