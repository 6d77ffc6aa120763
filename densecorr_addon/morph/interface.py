"""The Morph panel: its settings, the baked keys that it lists, and its operators."""

from functools import partial
from typing import Any

import bpy

from ...core import InputError
from .. import models, morph, scene as adapter, warp
from ..controls import NEUTRAL
from ..runtime import background, interface as ui
from ..runtime.interface import BaseOperator, chosen, settings_of
from ..runtime.steps import Steps
from ..scene.keys import MORPHS, find_keys, mark, morph_keys
from ..warp import overlay
from ..warp.operators import ResultOperator, ResultsOperator
from ..warp.properties import StoredResult, results_with

_MOST_SLIDERS = 6


class BakeOptions:
    """Properties that the panel and the Bake operator both have."""

    mode: ui.choice(
        "Bake As",
        "What the fit becomes",
        ("KEY", "Shape Key", "A shape key on the reference, which morphs into the target's shape"),
        ("OBJECT", "Object", "A new object with the reference's topology, lying on the target"),
    )
    colour: ui.switch(
        "Colour",
        "Bake the target's texture or colours too. The material blends them in with the key",
        default=True,
    )
    neutral: ui.switch("Without Expression", NEUTRAL)
    size: ui.choice(
        "Size",
        "The width and height of the baked image",
        ("AUTO", "Automatic", "As sharp as the target, up to 4096 pixels"),
        *((str(side), str(side), f"{side} by {side} pixels") for side in (512, 1024, 2048, 4096, 8192)),
    )


class AnimateOptions:
    """Properties that the panel and the Animate Morph operator both have."""

    frame_start: ui.integer("Start", "The frame at which the morph leaves the basis", default=1)
    frame_end: ui.integer("End", "The frame at which it ends", default=48)
    back: ui.switch("And Back", "End on the basis again, so that it loops")
    every: ui.switch(
        "All Morphs",
        "Go through every baked key in turn, rather than to the selected result's alone",
        default=True,
    )


class TakeOptions:
    """Properties that the panel and the Bake Take operator both have."""

    take_as: ui.choice(
        "Take As",
        "How the frames are written",
        ("WEIGHTS", "Weights", "Keyframes on the expression keys, which are added if they are the model's"),
        ("FRAMES", "Frames", "A shape key for each frame, which follows the scans exactly"),
    )


class MorphSettings(BakeOptions, AnimateOptions, TakeOptions, bpy.types.PropertyGroup):
    """The Morph panel's settings."""


def list_morph(obj: bpy.types.Object, key: bpy.types.ShapeKey) -> None:
    keys: Any = key.id_data
    listed = keys.get(MORPHS, "").split("\n")
    known = [*find_keys(keys, listed, but=key).values(), key]
    for each in known:
        if each == key or each.name not in listed:
            mark(each)
    keys[MORPHS] = "\n".join(each.name for each in known)


def _baked_key(result: StoredResult | None) -> bpy.types.ShapeKey | None:
    keys = result and result.reference and result.reference.data.shape_keys
    return find_keys(keys, [result.key]).get(result.key) if keys and result else None


def _morphing(context: bpy.types.Context) -> bpy.types.Object | None:
    """The object whose morphs the panel shows."""
    settings = settings_of(context)
    warped = settings.result.reference if settings.result else None
    return warped if morph_keys(warped) else settings.reference


class Bake(BakeOptions, ResultsOperator, label="Bake", options={"UNDO"}):
    """Turn each fit into a shape key named after its target, or into an object, with the target's colour"""

    key_name: ui.name_argument("Name", "Another name for the key or object")

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return "Bake the selected result alone, whatever its verdict" if properties.target else ""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        option = partial(self.option, settings_of(context).morph)
        scene, as_keys, colour = context.scene, option("mode") == "KEY", option("colour")
        size = None if option("size") == "AUTO" else int(option("size"))
        if len(results := self.several(context)) == 1:
            outcomes, left_out = [warp.results.outcome(results[0])], list[str]()
        else:
            outcomes, left_out = yield from self._waiting(results, as_keys)
        baked = yield from morph.baking.bake(
            outcomes, as_keys, colour, size, self.key_name, option("neutral")
        )
        for each, name in zip(outcomes, baked.names, strict=True):
            setattr(scene.densecorr.results[each.name], "key" if as_keys else "object", name)
        self._show(baked.names, outcomes[0].reference, as_keys)
        kind = "shape key" if as_keys else "object"
        made = f"the {kind} '{baked.names[0]}'" if len(outcomes) == 1 else f"{len(outcomes)} {kind}s"
        notes = [*baked.notes, *(["The fit had failed"] if outcomes[0].verdict == "failed" else [])]
        notes += left_out
        self.report({"WARNING" if notes else "INFO"}, ". ".join([f"Added {made}", *notes]))

    def _waiting(
        self, results: list[StoredResult], as_keys: bool
    ) -> Steps[tuple[list["warp.results.Outcome"], list[str]]]:
        """Those that are still to be baked, by name, and notes on those that cannot be."""

        def is_baked(result: StoredResult) -> bool:
            return bool(_baked_key(result)) if as_keys else result.object in result.id_data.objects

        scene: Any = results[0].id_data
        verdicts = {each.name: each.verdict for each in results if not is_baked(each)}
        failed, outcomes, notes = sorted(name for name in verdicts if verdicts[name] == "failed"), [], []
        for name in sorted(verdicts.keys() - failed):
            try:
                outcomes.append(warp.results.outcome(scene.densecorr.results[name]))
            except InputError as error:  # an old result must not hold up the new ones
                notes.append(str(error))
            yield None
        if not outcomes:
            nothing = "Every result has failed or is baked already; Bake Selected bakes one all the same"
            raise InputError(notes[0] if notes else nothing)
        return outcomes, [*notes, *([f"Left out as failed: {', '.join(failed)}"] if failed else [])]

    def _show(self, names: list[str], reference: bpy.types.Object, as_keys: bool) -> None:
        overlay.restore()  # a view of the result would cover the morph
        if as_keys:
            if not reference.show_only_shape_key:  # or the mesh would change its shape
                reference.active_shape_key_index = reference.data.shape_keys.key_blocks.find(names[-1])
        elif bpy.context.mode == "OBJECT":
            layer = bpy.context.view_layer
            layer.update()
            for obj in layer.objects:
                obj.select_set(obj.name in names)
            layer.objects.active = layer.objects.get(names[-1])


class Animate(AnimateOptions, BaseOperator, label="Animate Morph", options={"UNDO"}):
    """Keyframe the morph over a range of frames: from the basis through each baked key in turn"""

    reference: ui.name_argument("Reference")
    key_names: ui.name_argument("Keys", "The shape keys to go through, one name a line")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        baked = morph_keys(_morphing(context)) or any(morph_keys(obj) for obj in context.scene.objects)
        return cls.needs(baked, "Bake a shape key first")

    def run(self, context: bpy.types.Context) -> None:
        option = partial(self.option, settings_of(context).morph)
        obj = chosen(self.reference, bpy.data.objects, _morphing(context), "reference")
        keys = morph_keys(obj)
        if keys and self.key_names:
            names = dict.fromkeys(self.key_names.splitlines())
            keys = [chosen(name, obj.data.shape_keys.key_blocks, None, "shape key") for name in names]
        elif not option("every"):
            selected = _baked_key(settings_of(context).result)
            keys = [key for key in keys if key == selected] or keys[-1:]
        if not keys:
            raise InputError(f"'{obj.name}' has no baked shape key")
        start, end = option("frame_start"), option("frame_end")
        morph.animation.animate(keys, start, end, option("back"))
        count = f"'{keys[0].name}'" if len(keys) == 1 else f"{len(keys)} shape keys"
        self.report({"INFO"}, f"Animated {count} from frame {start} to {end}")


class BakeTake(TakeOptions, ResultOperator, label="Bake Take", options={"UNDO"}):
    """Animate the reference through the results of one warp, a frame each, in the order of their names"""

    frame_start: ui.integer("Start", "The frame of the first result", default=1)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        settings, stored = settings_of(context), self.stored(context)
        option, model = partial(self.option, settings.morph), None
        if stored.model_digest and option("take_as") == "WEIGHTS":
            model = models.library.model_of_fit(settings, stored.model_digest, stored.model)
        frames = [
            each
            for each in settings.results
            if (each.reference, each.batch) == (stored.reference, stored.batch)
        ]
        said = yield from morph.take.bake_take(
            frames, option("frame_start"), option("take_as") == "WEIGHTS", model
        )
        overlay.restore()
        self.report({"INFO"}, said)


class StoreMeasures(ResultOperator, label="Store Measures", options={"UNDO"}):
    """Store each vertex's distance, stretch, confidence, error and whether it is unseen as attributes"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        yield None
        outcome = self.outcome(bpy.context)
        measures = {f"densecorr_{name}": values for name, values in outcome.measures.items()}
        adapter.write.set_attributes(outcome.reference, measures)
        self.report({"INFO"}, f"Stored {', '.join(measures)}")


class MorphPanel(ui.Sidebar, label="Morph"):
    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context)
        layout, morph, many = self.layout, settings.morph, len(results_with(settings, every=True)) > 1
        layout.row().prop(morph, "mode", expand=True)
        row = layout.row()
        row.prop(morph, "colour")
        size = row.row()
        size.active = morph.colour
        size.prop(morph, "size", text="")
        layout.prop(morph, "neutral")
        icon = "SHAPEKEY_DATA" if morph.mode == "KEY" else "OUTLINER_OB_MESH"
        ui.job_button(ui.big(layout), "bake", {"all": True}, text="Bake All" if many else "Bake", icon=icon)
        if many and settings.result and not background.now.run:
            layout.operator("densecorr.bake", text="Bake Selected").target = settings.result.name

        keys = morph_keys(_morphing(context))
        selected = _baked_key(settings.result)
        shown = keys if len(keys) <= _MOST_SLIDERS else [selected or keys[-1]]
        column = layout.column(align=True)
        for key in shown:
            column.prop(key, "value", text=key.name, slider=True, translate=False)

        if keys and morph.colour and context.space_data.shading.type == "SOLID":
            ui.paragraph(layout, "Colour shows in Material Preview.", context)

        layout.separator()
        column = layout.column()
        column.active = bool(keys)
        row = column.row(align=True)
        row.prop(morph, "frame_start")
        row.prop(morph, "frame_end")
        row = column.row()
        row.prop(morph, "back")
        if len(keys) > 1:
            row.prop(morph, "every")
        layout.operator("densecorr.animate", icon="ANIM")
        if settings.sequence and many:
            layout.row().prop(morph, "take_as", expand=True)
            ui.job_button(layout, "bake_take", icon="RENDER_ANIMATION")


class MeasuresPanel(ui.Sidebar, label="Measures", parent=MorphPanel, closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("densecorr.store_measures")
