"""Analyses of the panel's model, and of a collection's objects in world space."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import bpy

from ...core import InputError, Landmarks, Mesh, Subject
from ...core.formats.page import write_page
from ...core.statistics import analysis
from ...core.statistics.analysis import Analysis, AnalysisOptions
from ..files.outputs import Output
from ..markers.objects import subject
from ..models.library import panel_model
from ..runtime.steps import Status, Steps, part, remote
from ..scene.read import members_of

_Kept = TypeVar("_Kept")
Analyser: TypeAlias = Callable[[Any, AnalysisOptions], Steps[Analysis]]  # given the scene's settings


def analyse(scene: Any, analyser: Analyser, title: str, output: Output | None) -> Steps[tuple[str, ...]]:  # noqa: ANN401
    """Shows the facts in the panel, and writes a page or the scores, as the suffix says. Returns remarks."""
    own, paged = scene.densecorr.research, output is not None and output.path.suffix.lower() == ".html"
    page_title = title if paged else ""
    options = AnalysisOptions(own.components, own.normalised, not own.keep_size, own.common, page_title)
    found = yield from analyser(scene.densecorr, options)
    if found.facts:
        scene.densecorr.research.summary = "\n".join([title, *map("\t".join, found.facts.items())])
    if output:
        with output.writing() as path:
            if paged:
                write_page(path, found.page)
            elif found.scores:
                found.scores.write(path)
    return found.notes


def of_model(settings: Any, options: AnalysisOptions) -> Steps[Analysis]:  # noqa: ANN401
    return (yield from remote(analysis.describe, panel_model(settings), options))


def of_projection(settings: Any, options: AnalysisOptions) -> Steps[Analysis]:  # noqa: ANN401
    model = panel_model(settings)
    meshes = yield from part(_specimens(settings.research.collection, _geometry), "", 0, 0.5)
    return (yield from part(remote(analysis.project, model, meshes, len(meshes), options), "", 0.5, 1))


def of_specimens(settings: Any, options: AnalysisOptions) -> Steps[Analysis]:  # noqa: ANN401
    collection = settings.research.collection
    if settings.research.points == "MARKERS":
        sets = yield from part(_specimens(collection, _markers), "", 0, 0.9)
        return (yield from part(remote(analysis.analyse_landmarks, sets, options), "", 0.9, 1))
    meshes = yield from part(_specimens(collection, _geometry), "", 0, 0.3)
    return (yield from part(remote(analysis.analyse_meshes, meshes, len(meshes), options), "", 0.3, 1))


def _specimens(collection: bpy.types.Collection, keep: Callable[[str, Subject], _Kept]) -> Steps[list[_Kept]]:
    """What `keep` takes from each mesh as it is displayed, since all are held at once."""
    objects, kept = members_of(collection), list[_Kept]()
    if not objects:
        raise InputError(f"The collection '{collection.name}' holds no meshes")
    for obj in objects:
        yield Status(f"Reading {obj.name}", len(kept) / len(objects))
        kept.append(keep(obj.name, (yield from subject(obj))))
    return kept


def _geometry(name: str, specimen: Subject) -> Mesh:
    return replace(specimen.mesh, uvs=None, colours=None, textures=(), name=name)


def _markers(name: str, specimen: Subject) -> tuple[str, Landmarks]:
    if specimen.landmarks is None:
        raise InputError(f"'{name}' has no markers")
    return name, specimen.landmarks
