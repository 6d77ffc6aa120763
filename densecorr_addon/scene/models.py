"""Models kept inside the .blend file, as packed images are, so that they are saved and moved with it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from ...core import InputError, Model, load_model, save_model
from ..controls import HEAD
from ..inputs import named_model
from ..ui.settings import MODEL_BYTES, SceneSettings


def keep_model(settings: SceneSettings, model: Model, name: str) -> bpy.types.Text:
    """Adds the model to the file, beside any earlier ones, and chooses it in the panel."""
    with TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "model.densecorr"))
        content = path.read_bytes()
    text = bpy.data.texts.new(name)
    text.write(f"This data-block holds a DenseCorr model of {model.members} members.\n")
    text[MODEL_BYTES] = content
    settings.model, settings.model_source = text, "OWN"
    return text


def panel_model(settings: SceneSettings) -> Model:
    """The bundled model or the file's own, whichever the panel shows."""
    if settings.model_source == "HEAD":
        return named_model(HEAD)
    if settings.model is None:
        raise InputError("Train or load a model first, or set Model to None")
    return _unpacked(settings.model)


def chosen_model(settings: SceneSettings, name: str) -> Model | None:
    """`name` is "none", "head", a model kept in this file or a model file; left empty, the panel decides."""
    if not name:
        return None if settings.model_source == "NONE" else panel_model(settings)
    if name == "none":
        return None
    if name != HEAD and name in bpy.data.texts:
        return _unpacked(bpy.data.texts[name])
    return named_model(bpy.path.abspath(name))


def _unpacked(text: bpy.types.Text) -> Model:
    if text.get(MODEL_BYTES) is None:
        raise InputError(f"The text '{text.name}' holds no model")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{bpy.path.clean_name(text.name)}.densecorr")
        path.write_bytes(text[MODEL_BYTES])
        return load_model(path)
