"""One cell of speed.py's operator column. Each function builds the scene, and returns the work to time."""

# mypy: disable-error-code="attr-defined, union-attr"

from pathlib import Path

import bpy
from measuring import timed
from speed_features import Work, as_asked

import densecorr
from densecorr.core import Mesh, head_model
from densecorr.densecorr_addon.files.inputs import find_files
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.scene.write import add_object

ops = bpy.ops.densecorr


def add(mesh: Mesh, name: str) -> None:
    add_object(mesh, name, bpy.context.scene.collection)


def collect(folder: Path) -> str:
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(folder.name))
    for path in find_files([folder], "mesh"):
        add_object(read_mesh(path), path.stem, collection)
    return collection.name


def warp_onto_scan(model: str) -> None:
    ops.warp(reference="reference", target="scan", model=model)


def train(folder: Path, count: int) -> Work:
    name = collect(folder / "heads")
    return lambda: ops.train(collection=name)


def warp(folder: Path, count: int) -> Work:
    add(head_model().mesh, "reference")
    add(read_mesh(folder / "scan.ply"), "scan")
    return lambda: warp_onto_scan("head")


def bake(folder: Path, count: int) -> Work:
    for name in ("reference", "scan"):
        add(read_mesh(folder / f"{name}.ply"), name)
    warp_onto_scan("none")
    return lambda: ops.bake(colour=False)


def refit(folder: Path, count: int) -> Work:
    bpy.ops.wm.open_mainfile(filepath=str(folder / "rig.blend"))
    add(read_mesh(folder / "scan.ply"), "scan")
    warp_onto_scan("none")
    return lambda: ops.refit()


def texture(folder: Path, count: int) -> Work:
    add(head_model().mesh, "reference")
    bpy.ops.wm.obj_import(filepath=str(folder / "scan.obj"))
    warp_onto_scan("head")
    return lambda: ops.bake(size=str(count))


def bootstrap(folder: Path, count: int) -> Work:
    name = collect(folder / "scans")
    add(read_mesh(folder / "reference.ply"), "reference")
    return lambda: ops.bootstrap(collection=name, reference="reference")


def sliders(folder: Path, count: int) -> Work:
    def work() -> None:
        bpy.context.scene.densecorr.model_source = "HEAD"
        ops.add_sliders()
        for _ in range(count):
            ops.randomise()
            bpy.context.view_layer.update()  # or no face would be made

    return work


def photo(folder: Path, count: int) -> Work:
    return lambda: ops.fit_photo(image=str(folder / "photo.jpg"), landmarks=str(folder / "photo.csv"))


if __name__ == "__main__":
    densecorr.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    work = as_asked(globals())
    bpy.context.view_layer.update()
    timed(work)
