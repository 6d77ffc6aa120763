"""A view of a result, as layers over its objects."""

from dataclasses import replace

import bpy
import numpy as np

from ...core import Mesh
from ...core.formats.packed import PackedModel
from ...core.views.legend import Legend
from ...core.views.painting import paint
from ..controls import FEATURES
from ..steps import Steps, remote
from ..viewport.layers import Layer
from .combine import moved, transformed
from .read import reading, world_matrix
from .result import Outcome


def painted(
    outcome: Outcome, view: str, feature: str, model: PackedModel | None
) -> Steps[tuple[list[Layer], Legend | None]]:
    reference, target = outcome.reference, outcome.target
    own = yield from reading(reference, at_rest=True)
    if view == "FIT":
        to_target = np.linalg.inv(world_matrix(target)) if target else np.eye(4)
        return [Layer(replace(own, vertices=moved(outcome.on_target, to_target)), target)], None
    shown: list[tuple[bpy.types.Object, Mesh]] = [(reference, own)]
    if target:
        shown.append((target, (yield from reading(target))))
    in_world = [transformed(mesh, world_matrix(obj)) for obj, mesh in shown]
    painting = yield from remote(
        paint, view, feature, outcome.on_target, outcome.measures, *in_world, model=model
    )
    pairs = zip(shown, painting.paints, strict=True)
    layers = [Layer(mesh, obj, colours, view == "CHECKER") for (obj, mesh), colours in pairs]
    layers[0].deform_as(reference.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    return layers, replace(painting.legend, title=painting.legend.title.replace(feature, FEATURES[feature]))
