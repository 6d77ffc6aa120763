"""Load Example."""

from math import pi

import bpy
from mathutils import Quaternion, Vector

from ..steps import Steps
from .job import LongJob


class LoadExample(LongJob):
    """Add a scene with a head, a scan and a collection to train on. Your own scenes stay as they are"""

    bl_idname = "densecorr.load_example"
    bl_label = "Load Example"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.example import example_scene

        scene = yield from example_scene()
        window = bpy.context.window
        window.scene = scene
        head = bpy.context.view_layer.objects.active = scene.densecorr.reference  # type: ignore[attr-defined]
        middle = sum(map(Vector, head.bound_box), Vector()) / 8
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                space = area.spaces.active
                space.shading.color_type = "VERTEX"
                view = space.region_3d
                view.view_rotation, view.view_distance = Quaternion((1, 0, 0), pi / 2), 0.75
                view.view_location = middle + Vector((0.07, 0, 0))  # the sidebar covers the right


CLASSES = (LoadExample,)
