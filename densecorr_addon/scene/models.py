"""Models kept inside the .blend file, as packed images are, so that they are saved and moved with it."""

from pathlib import Path

import bpy

from ...core import InputError
from ...core.formats import model_file
from ...core.formats.packed import PackedModel
from ..controls import HEAD
from ..ui.settings import MODEL_BYTES, SceneSettings


def keep_model(settings: SceneSettings, model: PackedModel) -> bpy.types.Text:
    """Adds the model to the file, beside any earlier ones, and chooses it in the panel."""
    text = bpy.data.texts.new(model.name.removesuffix(".densecorr"))
    text.write("This data-block holds a DenseCorr model.\n")
    text[MODEL_BYTES] = model.content
    settings.model, settings.model_source = text, "OWN"
    return text


def panel_model(settings: SceneSettings) -> PackedModel:
    """The bundled model or the file's own, whichever the panel shows."""
    if settings.model_source == "HEAD":
        return PackedModel.from_file(model_file.HEAD)
    if settings.model is None:
        raise InputError("Train or load a model first, or set Model to None")
    return _kept(settings.model)


def chosen_model(settings: SceneSettings, name: str) -> PackedModel | None:
    """`name` is "none", "head", a model kept in this file or a model file; left empty, the panel decides."""
    if not name:
        return None if settings.model_source == "NONE" else panel_model(settings)
    if name == "none":
        return None
    if name != HEAD and name in bpy.data.texts:
        return _kept(bpy.data.texts[name])
    return PackedModel.from_file(model_file.HEAD if name == HEAD else Path(bpy.path.abspath(name)))


def _kept(text: bpy.types.Text) -> PackedModel:
    if (content := text.get(MODEL_BYTES)) is None:
        raise InputError(f"The text '{text.name}' holds no model")
    return PackedModel(content, text.name)
