"""Operators that turn the results of a warp into morphs."""

from typing import Any

import bpy
from bpy.props import StringProperty

from ..scene.morph_list import morph_keys
from ..steps import Steps
from ..ui.morph_settings import AnimateOptions, BakeOptions
from ..ui.settings import StoredResult, settings_of
from ..viewport import views
from .job import Job, ResultJob, chosen


def _options(operator: bpy.types.Operator, kind: type, context: bpy.types.Context) -> dict[str, Any]:
    """The operator's arguments, and the panel's settings for those that were not given."""
    given, panel = operator.properties.is_property_set, settings_of(context).morph
    return {
        name: getattr(operator if given(name, ghost=False) else panel, name) for name in kind.__annotations__
    }


def baked_key(result: StoredResult | None) -> bpy.types.ShapeKey | None:
    keys = result and result.reference and result.reference.data.shape_keys
    return keys.key_blocks.get(result.key) if keys and result else None


def morphing(context: bpy.types.Context) -> bpy.types.Object | None:
    """The object whose morphs the panel shows."""
    settings = settings_of(context)
    warped = settings.result.reference if settings.result else None
    return warped if morph_keys(warped) else settings.reference


class Bake(BakeOptions, ResultJob):
    """Turn each fit into a shape key named after its target, or into an object, with the target's colour"""

    bl_idname = "densecorr.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}

    key_name: StringProperty(
        name="Name", description="Another name for the key or object", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return "Bake the selected result alone, whatever its verdict" if properties.target else ""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.morph import bake
        from ..scene.result import outcome

        options = _options(self, BakeOptions, context)
        as_keys, scene = options["mode"] == "KEY", context.scene
        left_out: list[str] = []
        if self.target or len(scene.densecorr.results) == 1:
            outcomes = [self.outcome(context)]
        else:
            names, left_out = self._batch(context, as_keys)
            outcomes = []
            for name in names:
                outcomes.append(outcome(scene.densecorr.results[name]))
                yield None
        baked = yield from bake(outcomes, options, self.key_name)
        if as_keys:
            for each, key in zip(outcomes, baked.names, strict=True):
                scene.densecorr.results[each.name].key = key
        self._show(baked.names, outcomes[0].reference, as_keys)
        kind = "shape key" if as_keys else "object"
        made = f"the {kind} '{baked.names[0]}'" if len(outcomes) == 1 else f"{len(outcomes)} {kind}s"
        notes = [*baked.notes, *(["The fit had failed"] if outcomes[0].verdict == "failed" else [])]
        notes += [f"Left out as failed: {', '.join(left_out)}"] if left_out else []
        self.report({"WARNING" if notes else "INFO"}, ". ".join([f"Added {made}", *notes]))

    def _batch(self, context: bpy.types.Context, as_keys: bool) -> tuple[list[str], list[str]]:
        """The targets that are still to be baked, by name, and those that failed."""
        from ...core import InputError

        waiting = [each for each in settings_of(context).results if not (as_keys and baked_key(each))]
        failed = sorted(each.target_name for each in waiting if each.verdict == "failed")
        if not (names := sorted(each.target_name for each in waiting if each.verdict != "failed")):
            raise InputError(
                "Every result has failed or is baked already; Bake Selected bakes one all the same"
            )
        return names, failed

    def _show(self, names: list[str], reference: bpy.types.Object, as_keys: bool) -> None:
        views.restore()  # a view of the result would cover the morph
        if as_keys:
            if not reference.show_only_shape_key:  # or the mesh would change its shape
                reference.active_shape_key_index = reference.data.shape_keys.key_blocks.find(names[-1])
        elif bpy.context.mode == "OBJECT":
            layer = bpy.context.view_layer
            layer.update()
            for obj in layer.objects:
                obj.select_set(obj.name in names)
            layer.objects.active = layer.objects.get(names[-1])


class Animate(AnimateOptions, Job):
    """Keyframe the morph over a range of frames: from the basis through each baked key in turn"""

    bl_idname = "densecorr.animate"
    bl_label = "Animate Morph"
    bl_options = {"UNDO"}

    reference: StringProperty(name="Reference", description="Object name", options={"SKIP_SAVE"})
    key_names: StringProperty(
        name="Keys", description="The shape keys to go through, one name a line", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        baked = morph_keys(morphing(context)) or any(morph_keys(obj) for obj in context.scene.objects)
        return cls.needs(baked, "Bake a shape key first")

    def run(self, context: bpy.types.Context) -> None:
        from ...core import InputError
        from ..scene.morph_animation import animate

        options = _options(self, AnimateOptions, context)
        obj = chosen(self.reference, bpy.data.objects, morphing(context), "reference")
        keys = morph_keys(obj)
        if keys and self.key_names:
            names = dict.fromkeys(self.key_names.splitlines())
            keys = [chosen(name, obj.data.shape_keys.key_blocks, None, "shape key") for name in names]
        elif not options["every"]:
            selected = baked_key(settings_of(context).result)
            keys = [key for key in keys if key == selected] or keys[-1:]
        if not keys:
            raise InputError(f"'{obj.name}' has no baked shape key")
        start, end = options["frame_start"], options["frame_end"]
        animate(keys, start, end, options["back"])
        count = f"'{keys[0].name}'" if len(keys) == 1 else f"{len(keys)} shape keys"
        self.report({"INFO"}, f"Animated {count} from frame {start} to {end}")


class StoreMeasures(ResultJob):
    """Store each vertex's distance, stretch, confidence and whether it is unseen as attributes"""

    bl_idname = "densecorr.store_measures"
    bl_label = "Store Measures"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.write import set_attributes

        yield None
        outcome = self.outcome(bpy.context)
        measures = {f"densecorr_{name}": values for name, values in outcome.measures.items()}
        set_attributes(outcome.reference, measures)
        self.report({"INFO"}, f"Stored {', '.join(measures)}")


CLASSES = (Bake, Animate, StoreMeasures)
