"""A view of a result: layers over its objects, and a legend, on the graphics card."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...core import Mesh
from ...core.arrays import Floats
from ...core.formats.packed import PackedModel
from ...core.geometry.mesh import moved, transformed
from ...core.views.painting import Legend, paint
from ...core.views.picture import outward
from ..controls import FEATURES
from ..runtime.steps import Steps, remote
from ..scene import bulk
from ..scene.read import bare_mesh, reading, world_matrix
from .results import Outcome

_PAINT, _CHECKER, _VEIL, _WIRE = range(4)
_VERTEX = """
void main() {
  vec4 seen = to_view * vec4(position, 1.0);
  place = seen.xyz;
  shade = paint;
  gl_Position = to_screen * seen;
  gl_PointSize = 3.0;
}"""
# Paint is an sRGB colour or a place in the checker, and its fourth value says how far it applies.
_FRAGMENT = """
void main() {
  vec3 colour = shade.rgb;
  if (STYLE == 1) {
    vec3 cell = floor(shade.xyz);
    colour = mix(0.5 + 0.5 * sin(0.45 * cell + vec3(0.0, 2.0, 4.0)), vec3(1.0), 0.3);
    colour *= 1.0 - 0.55 * mod(cell.x + cell.y + cell.z, 2.0);
  }
  vec3 normal = cross(dFdx(place), dFdy(place));
  float light = length(normal) > 0.0 ? 0.55 + 0.45 * abs(normalize(normal).z) : 1.0;
  result = vec4(pow(light * mix(vec3(0.45), colour, shade.a), vec3(2.2)), 1.0);
  if (STYLE == 2) result = vec4(light * light * vec3(0.1, 0.45, 0.9), 0.05);
  if (STYLE == 3) result = vec4(0.05, 0.3, 0.7, 0.16);
}"""


class Layer:
    """A mesh drawn over the scene: as a wireframe without `paint`, and in world space without an `owner`."""

    def __init__(
        self,
        mesh: Mesh,
        owner: bpy.types.Object | None = None,
        paint: Floats | None = None,
        checker: bool = False,
    ) -> None:
        self.mesh, self.paint, self.checker = mesh, paint, checker
        self._owner = owner and owner.session_uid  # unlike the object itself, safe across undo
        self.move(mesh.vertices)

    def move(self, vertices: Floats) -> None:
        self.vertices = np.ascontiguousarray(vertices, np.float32)
        self.batches: Any = None  # made when first drawn

    def matrix(self) -> Floats | None:
        """Where to draw it; None while its owner is hidden or deleted."""
        if self._owner is None:
            return np.eye(4)
        owner = next((obj for obj in bpy.context.visible_objects if obj.session_uid == self._owner), None)
        return np.array(owner.matrix_world) if owner else None

    def follow(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Paint stays on an owner that shape keys or a rig deform."""
        for update in depsgraph.updates if self.paint is not None else ():
            if update.is_updated_geometry and update.id.original.session_uid == self._owner:
                self.deform_as(update.id)  # type: ignore[arg-type]

    def deform_as(self, evaluated: bpy.types.Object) -> None:
        position = evaluated.data.attributes.get("position")
        if position and len(position.data) == len(self.vertices):
            self.move(bulk.get(position.data, "vector", 3))


def painted(
    outcome: Outcome, view: str, feature: str, model: PackedModel | None
) -> Steps[tuple[list[Layer], Legend | None]]:
    reference, target = outcome.reference, outcome.target
    own = yield from reading(reference, at_rest=True)
    if view == "FIT":
        to_target = np.linalg.inv(outcome.matrix) if target else np.eye(4)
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


def view_of(outcome: Outcome, vertex: int) -> tuple[Floats, float]:
    """From where to look at a vertex of the fit, and from how far."""
    size = float(np.ptp(outcome.on_target, axis=0).mean())
    return outward(outcome.on_target, bare_mesh(outcome.reference).triangles, vertex, size / 5), 0.7 * size


@cache
def _shader(style: int) -> Any:  # noqa: ANN401
    between: Any = gpu.types.GPUStageInterfaceInfo("densecorr_layer")  # type: ignore[call-arg]
    between.smooth("VEC3", "place")
    between.smooth("VEC4", "shade")
    info: Any = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "to_view")
    info.push_constant("MAT4", "to_screen")  # the two fill the 128 bytes that Vulkan promises
    info.define("STYLE", str(style))
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC4", "paint")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


def _batches(layer: Layer) -> list[tuple[int, Any]]:
    mesh, shader = layer.mesh, _shader(_PAINT)
    paint = np.zeros((len(layer.vertices), 4)) if layer.paint is None else layer.paint
    content: Any = {"position": layer.vertices, "paint": np.ascontiguousarray(paint, np.float32)}
    if not len(mesh.triangles):
        faces = batch_for_shader(shader, "POINTS", content)
    else:
        faces = batch_for_shader(shader, "TRIS", content, indices=mesh.triangles)
    if layer.paint is not None:
        return [(_CHECKER if layer.checker else _PAINT, faces)]
    ends = np.cumsum(mesh.face_sizes)
    following = np.arange(1, len(mesh.corners) + 1)
    following[ends - 1] -= mesh.face_sizes
    edges: Any = np.stack([mesh.corners, mesh.corners[following]], axis=1)
    return [(_VEIL, faces), (_WIRE, batch_for_shader(shader, "LINES", content, indices=edges))]


def draw_layers(layers: Sequence[Layer]) -> None:
    """In front of the scene, since a layer and the object beneath it lie in the same place."""
    view: Any = bpy.context.region_data
    gpu.state.active_framebuffer_get().clear(depth=1.0)  # type: ignore[call-arg, attr-defined]
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    gpu.state.blend_set("ALPHA")
    gpu.state.program_point_size_set(True)  # Vulkan and Metal know no other size
    for layer in layers:
        if (matrix := layer.matrix()) is None:
            continue
        layer.batches = layer.batches or _batches(layer)
        to_view = view.view_matrix @ Matrix(matrix.tolist())
        for style, batch in layer.batches:
            shader = _shader(style)
            shader.bind()
            shader.uniform_float("to_view", to_view)
            shader.uniform_float("to_screen", _lifted(view) if style == _WIRE else view.window_matrix)
            if style == _VEIL:  # its depth comes first, so that only the nearest faces tint the scan
                gpu.state.color_mask_set(False, False, False, False)
                batch.draw(shader)
                gpu.state.color_mask_set(True, True, True, True)
            batch.draw(shader)
    gpu.state.program_point_size_set(False)
    gpu.state.blend_set("NONE")
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


def _lifted(view: bpy.types.RegionView3D) -> Matrix:
    """A projection that puts everything slightly nearer without moving it on the screen."""
    if view.is_perspective:
        return view.window_matrix @ Matrix.Scale(0.998, 4)
    return view.window_matrix @ Matrix.Translation((0, 0, 0.002 * view.view_distance))


def draw_legend(legend: Legend) -> None:
    scale = bpy.context.preferences.system.ui_scale
    left, bottom, width, height = (scale * size for size in (70, 40, 220, 14))
    if count := len(legend.colours):
        corners = [(x, y) for x in np.linspace(left, left + width, count) for y in (bottom, bottom + height)]
        colours = [(*colour, 1) for colour in legend.colours for _ in range(2)]
        shader = gpu.shader.from_builtin("SMOOTH_COLOR")
        batch_for_shader(shader, "TRI_STRIP", {"pos": corners, "color": colours}).draw(shader)
    blf.size(0, 12 * scale)
    blf.color(0, 1, 1, 1, 1)
    for text, x, y in (
        (legend.title, left, bottom + 1.5 * height),
        (legend.low, left, bottom - height),
        (legend.high, left + width - blf.dimensions(0, legend.high)[0], bottom - height),
    ):
        blf.position(0, x, y, 0)
        blf.draw(0, text)
