"""`densecorr demo`: the whole job on generated heads, whose true correspondence is known."""

from dataclasses import replace
from typing import Any

import bpy
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats, length
from ...core.example import example
from ...core.formats.atomic import atomic
from ...core.geometry.mesh import Mesh
from ...core.training.train import train
from ...core.warp.solver import Solver
from ..files.outputs import Outputs
from ..files.session import quiet, save_scene, scratch_data, start_afresh
from ..scene.keys import add_shape_key
from ..scene.read import local_mesh
from ..scene.write import add_object
from . import render
from .arguments import DemoCommand
from .console import Console

_MEMBERS = 30
_MM = 1000  # in a metre, the bundled model's unit
_TURN = Rotation.from_euler("xyz", (70, -25, 140), degrees=True)


def run(command: DemoCommand, console: Console) -> int:
    blend, picture = command.output / "demo.blend", command.output / "demo.png"
    Outputs().derived([blend, picture])
    start_afresh()
    heads = example(_MEMBERS)
    scan, truth = _remeshed(heads.stranger)

    console.say(f"Training on {_MEMBERS} generated heads")
    model = train(heads.members, console.progress, count=_MEMBERS)

    console.say(f"Warping onto an unseen head: remeshed to {len(scan.vertices):,} vertices, turned, in mm")
    posed = replace(scan, vertices=_MM * _TURN.apply(scan.vertices))
    fit = Solver(model).fit(posed, progress=console.progress)
    errors = length(fit.vertices - _MM * _TURN.apply(truth))
    console.say(f"Verdict: {fit.verdict.grade}. {fit.verdict.reason}")
    console.say(f"Mean error from the true correspondence: {errors.mean():.2f} mm")

    console.say("Rendering the morph")
    head = add_object(model.mesh, "Head", bpy.context.scene.collection)
    key = add_shape_key(head, "Scan", fit.shape - model.mesh.vertices)
    target = add_object(scan, "Scan", bpy.context.scene.collection)
    with quiet():
        render.light([head, target])
        with atomic(picture) as scratch:
            render.render_strip(head, key.name, target, scratch)
        render.animate(head, key, target)
    save_scene(blend)
    console.say(f"Wrote {picture} and {blend}")
    return 0


def _remeshed(head: Mesh) -> tuple[Mesh, Floats]:
    """The head with new vertices and triangles, and where its own vertices lie on that surface."""
    with scratch_data():
        obj = add_object(head, "Scan", bpy.context.scene.collection)
        obj.modifiers.new("Smooth", "SUBSURF")
        truth = local_mesh(obj).vertices[: len(head.vertices)]  # subdivision puts the old vertices first
        decimate: Any = obj.modifiers.new("Remesh", "DECIMATE")
        decimate.ratio, decimate.use_collapse_triangulate = 0.4, True
        return local_mesh(obj), truth
