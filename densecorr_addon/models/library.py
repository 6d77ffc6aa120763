"""The file's models: kept in it as packed images are, and learned from its objects in world space."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import bpy

from ...core import InputError, Mesh, Settings, read_labels
from ...core.bootstrapping.bootstrap import bootstrap_packed
from ...core.formats import model_file
from ...core.formats.packed import PackedModel
from ...core.geometry.mesh import transformed
from ...core.geometry.sampling import vertex_colours
from ...core.geometry.similarity import procrustes
from ...core.jobs import train_packed
from ...core.morphable.attributes import Labels, checked_table, label_table
from ..controls import HEAD, Groups
from ..files.read import model_path
from ..markers.objects import subject
from ..markers.properties import markers_of
from ..runtime.steps import Status, Steps, part, remote
from ..scene.keys import expression_keys
from ..scene.read import GEOMETRY_TYPES, check_reference, members_of, reading, world_matrix
from .interface import MODEL_BYTES, ModelSettings


def keep_model(settings: ModelSettings, model: PackedModel) -> bpy.types.Text:
    """Adds the model to the file, beside any earlier ones, and chooses it in the panel."""
    text = bpy.data.texts.new(model.name.removesuffix(".densecorr"))
    text.write("This data-block holds a DenseCorr model.\n")
    text[MODEL_BYTES] = model.content
    settings.model, settings.model_source = text, "OWN"
    return text


def panel_model(settings: ModelSettings) -> PackedModel:
    """The bundled model or the file's own, whichever the panel shows."""
    if settings.model_source == "HEAD":
        return PackedModel.from_file(model_file.HEAD)
    if settings.model is None:
        raise InputError("Train or load a model first, or set Model to None")
    return _kept(settings.model)


def chosen_model(settings: ModelSettings, name: str) -> PackedModel | None:
    """`name` is "none", "head", a model kept in this file or a model file; left empty, the panel decides."""
    if not name:
        return None if settings.model_source == "NONE" else panel_model(settings)
    if name == "none":
        return None
    if name != HEAD and name in bpy.data.texts:
        return _kept(bpy.data.texts[name])
    return PackedModel.from_file(model_path(name if name == HEAD else bpy.path.abspath(name)))


def model_of_fit(settings: ModelSettings, digest: str, name: str) -> PackedModel:
    """The one with this digest, whatever it is called now. `name` is how the warp was given it."""
    if not digest:
        raise InputError("No model is known for this fit; choose one, and warp again")
    kept = [text.name for text in bpy.data.texts if text.get(MODEL_BYTES) is not None]
    for candidate in (name, *kept, HEAD):
        with suppress(InputError):
            if (model := chosen_model(settings, candidate)) and model.digest == digest:
                return model
    raise InputError("The model that made this fit has been deleted or changed; warp again")


def _kept(text: bpy.types.Text) -> PackedModel:
    if (content := text.get(MODEL_BYTES)) is None:
        raise InputError(f"The text '{text.name}' holds no model")
    return PackedModel(content, text.name)


def train_on(
    collection: bpy.types.Collection, labels: str, reference: bpy.types.Object | None
) -> Steps[tuple[PackedModel, int, list[str]]]:
    """A model of a collection's meshes, their number, and remarks. The first by name lends its vertex groups.

    Its landmarks are the markers of the reference, if that has the same polygons, or else of a member.
    Its expressions are the shape keys of that reference, or else of the first member.
    """
    name, objects, members = collection.name, members_of(collection), list[Mesh]()
    table, notes = _labels_for(objects, labels)
    for obj in objects:
        yield Status(f"Reading {obj.name}", 0.05 * len(members) / len(objects))
        mesh = transformed((yield from reading(obj, groups=not members)), world_matrix(obj))
        members.append(_lightened(mesh) if members else mesh)
    marked = None
    for obj in [each for each in (reference, *objects[:1]) if each and members and expression_keys(each)]:
        own = yield from subject(obj, at_rest=True, keys=True)
        if own.mesh.has_polygons_of(members[0]):
            onto = procrustes(own.mesh.vertices, members[0].vertices).matrix
            members[0] = replace(members[0], keys=transformed(own.mesh, onto).keys)
            break
    for obj in [each for each in (reference, *objects) if each and markers_of(each) and members]:
        own = yield from subject(obj, at_rest=obj == reference)
        if own.mesh.has_polygons_of(members[0]):
            marked = own
            break
    model = yield from part(remote(train_packed, members, table, marked, name), "", 0.05, 1)
    return model, len(members), notes


def _labels_for(objects: Sequence[bpy.types.Object], file: str) -> tuple[Labels, list[str]]:
    """The objects' custom properties and a file's columns, or nothing if none is usable, and remarks.

    A file that is of no use is refused. Properties never are, since they may serve some other end.
    """
    names = [obj.name for obj in objects]
    labels: dict[str, dict[str, float | str]] = {}
    for obj in objects:
        for name, value in obj.items():
            if isinstance(value, float | int | str) and value != "" and not _is_private(obj, name):
                labels.setdefault(name, {})[obj.name] = value
    if file:
        listed = read_labels(bpy.path.abspath(file))
        checked_table(listed, names)
        labels = listed | {name: values for name, values in labels.items() if name not in listed}
    columns, notes = label_table(labels, names)
    return (labels if columns else {}), notes


def _is_private(obj: bpy.types.Object, name: str) -> bool:
    """Before Blender 5, add-ons' settings lie among the custom properties."""
    declared = obj.bl_rna.properties
    return name.startswith(("_", "densecorr")) or (name in declared and declared[name].is_runtime)


def _lightened(member: Mesh) -> Mesh:
    """Without the images and UVs that training has no use for, since all members are held at once."""
    return replace(member, colours=vertex_colours(member), uvs=None, textures=(), groups={})


def bootstrap_on(
    collection: bpy.types.Collection,
    labels: str,
    reference: bpy.types.Object | None,
    settings: Settings,
    groups: Groups,
) -> Steps[tuple[PackedModel, str, list[str]]]:
    """The model, a line on how it went, and remarks, as on each scan that was left out."""
    name, objects = collection.name, members_of(collection, GEOMETRY_TYPES)
    (table, notes), own, scans = _labels_for(objects, labels), None, []
    if reference:
        check_reference(reference)
        own = yield from subject(reference, groups.exclude, at_rest=True, keep_groups=True, keys=True)
    for index, obj in enumerate(objects):
        yield Status(f"Reading {obj.name}", 0.02 * index / len(objects))
        ignored = [each for each in groups.target_exclude if each in obj.vertex_groups]
        scans.append((yield from subject(obj, ignored)))
    job = remote(bootstrap_packed, scans, own, settings, table, name)
    model, members, remarks = yield from part(job, "", 0.02, 1)
    return model, f"Learned from {members} of {len(scans)} scans", [*remarks, *notes]
