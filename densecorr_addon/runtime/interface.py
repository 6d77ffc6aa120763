"""What all operators, panels and overlays share.

They reach heavy modules through their package, which loads each on demand, so Blender starts without scipy.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...core import InputError
from ..controls import REPLACE
from . import background
from .steps import Steps, finish

_Block = TypeVar("_Block", bound=bpy.types.ID)
# From Blender 4.5, a property must say that it takes paths that begin with "//".
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def _declaration(kind: Callable[..., object], **usual: object) -> Callable[..., object]:
    """One of `bpy.props`, taking a label and a purpose first, and with other defaults."""

    def declare(label: str, purpose: str, **more: object) -> object:
        return kind(name=label, description=purpose, **(usual | more))

    return declare


# Without options, a property cannot be animated.
switch = _declaration(BoolProperty, options=set())
integer = _declaration(IntProperty, options=set())
number = _declaration(FloatProperty, options=set())
string = _declaration(StringProperty)
file_path = _declaration(StringProperty, subtype="FILE_PATH", options=RELATIVE)
pointer = _declaration(PointerProperty)


def choice(label: str, purpose: str, *items: tuple[str | int, ...], **more: object) -> object:
    return _declaration(EnumProperty, items=items, options=set())(label, purpose, **more)


def name_argument(label: str, purpose: str = "Object name", *options: str) -> object:
    """An operator's argument that names something, and is not remembered."""
    return string(label, purpose, options={"SKIP_SAVE", *options})


def overwrite_argument(*options: str) -> object:
    return switch("Overwrite", REPLACE, options={"SKIP_SAVE", *options})


def file_filter(*suffixes: str) -> object:
    """A `filter_glob`, which says what a file browser lists."""
    return StringProperty(default=";".join(f"*{suffix}" for suffix in suffixes), options={"HIDDEN"})


def chosen(name: str, among: Any, in_panel: _Block | None, role: str) -> _Block:  # noqa: ANN401
    """The data-block that an operator's argument names, or else the one chosen in the panel."""
    found: _Block | None = among.get(name) if name else in_panel
    if found is None:
        raise InputError(f"The {role} '{name}' does not exist" if name else f"Choose a {role} first")
    return found


def settings_of(context: bpy.types.Context) -> Any:  # noqa: ANN401
    """The scene's settings, to which each feature adds its own."""
    return context.scene.densecorr


def full_path(path: str) -> Path:
    return Path(bpy.path.abspath(path))


def _snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


class Sidebar(bpy.types.Panel):
    """A panel of the DenseCorr tab. `RigOptionsPanel` gets the idname DENSECORR_PT_rig_options."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "DenseCorr"
    bl_order = 3  # after the meshes, the model and the markers
    if TYPE_CHECKING:
        layout: bpy.types.UILayout  # never None while a panel draws

    def __init_subclass__(
        cls, label: str, parent: "type[Sidebar] | None" = None, closed: bool = False
    ) -> None:
        super().__init_subclass__()
        cls.bl_idname = f"DENSECORR_PT_{_snake_case(cls.__name__.removesuffix('Panel'))}"
        cls.bl_label = label
        if parent:
            cls.bl_parent_id = parent.bl_idname
        if closed:
            cls.bl_options = {"DEFAULT_CLOSED"}

    def form(self) -> bpy.types.UILayout:
        column = self.layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        return column


class RowList(bpy.types.UIList):
    """A list whose rows need only their item. Blender checks how many arguments `draw_item` takes."""

    def draw_row(self, layout: bpy.types.UILayout, item: Any) -> None:  # noqa: ANN401
        raise NotImplementedError

    def draw_item(  # type: ignore[override]
        self,
        context: object,
        layout: bpy.types.UILayout,
        data: object,
        item: object,
        icon: int,
        active_data: object,
        active_property: str,
    ) -> None:
        self.draw_row(layout, item)


def big(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """A tall row, for a panel's main button."""
    row = layout.row(align=True)
    row.scale_y = 1.4
    return row


def job_button(
    layout: bpy.types.UILayout, operator: str, given: Mapping[str, object] = {}, **look: object
) -> None:
    """A long job's button, which turns into its progress bar while it runs."""
    run = background.now.run
    if run and run.title == getattr(bpy.ops.densecorr, operator).get_rna_type().name:  # type: ignore[attr-defined]
        _progress_bar(layout, run)
    else:
        button = layout.operator(f"densecorr.{operator}", **look)  # type: ignore[arg-type]
        for name, value in given.items():
            setattr(button, name, value)


def _progress_bar(layout: bpy.types.UILayout, run: background.Run) -> None:
    row = layout.row(align=True)
    row.progress(text=run.status.step, factor=run.status.done, translate=False)
    row.operator("densecorr.cancel", text="", icon="X")


def paragraph(layout: bpy.types.UILayout, text: str, context: bpy.types.Context) -> None:
    """Labels do not wrap by themselves."""
    letters = int((context.region.width / context.preferences.system.ui_scale - 60) / 6)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(letters, 16)):
        column.label(text=line, translate=False)


def redraw(*, sidebar_only: bool = False) -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI" or not sidebar_only:
                    region.tag_redraw()


def draw_progress(header: bpy.types.Header, context: bpy.types.Context) -> None:
    """In the status bar, where it shows whichever panels are open."""
    if run := background.now.run:
        row = header.layout.row()
        row.ui_units_x = 12
        _progress_bar(row, run)


def listen(undo: ExitStack, handler: Callable[..., None], *events: str) -> None:
    """Until `undo` is closed, as for the two below."""
    for handlers in (getattr(bpy.app.handlers, event) for event in events):
        handlers.append(bpy.app.handlers.persistent(handler))
        undo.callback(handlers.remove, handler)


def draw_in_status_bar(undo: ExitStack, draw: Callable[[bpy.types.Header, bpy.types.Context], None]) -> None:
    bpy.types.STATUSBAR_HT_header.prepend(draw)
    undo.callback(bpy.types.STATUSBAR_HT_header.remove, draw)


def draw_in_viewport(undo: ExitStack, draw: Callable[[], None], stage: str) -> None:
    space = bpy.types.SpaceView3D
    undo.callback(space.draw_handler_remove, space.draw_handler_add(draw, (), "WINDOW", stage), "WINDOW")


class BaseOperator(bpy.types.Operator):
    """An operator that reports refused input as an error, and is then cancelled.

    A subclass with a `label` is registered under its own name: `AddMarker` as densecorr.add_marker.
    """

    def __init_subclass__(cls, label: str = "", options: set[Any] | None = None) -> None:
        super().__init_subclass__()
        if label:
            cls.bl_idname, cls.bl_label = f"densecorr.{_snake_case(cls.__name__)}", label
        if options:
            cls.bl_options = options

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        return self._reported(lambda: self.run(context)) or {"FINISHED"}

    def _reported(self, work: Callable[[], set[Any] | None]) -> set[Any] | None:
        try:
            return work()
        except ReferenceError:
            self.report({"ERROR"}, f"Something that {self.bl_label} was working on has been deleted")
        except InputError as error:
            self.report({"ERROR"}, str(error))
        return {"CANCELLED"}

    def option(self, panel: object, name: str) -> Any:  # noqa: ANN401
        """This call's argument, or else the panel's value; never one remembered from an earlier call."""
        return getattr(self if self.properties.is_property_set(name, ghost=False) else panel, name)

    def warn(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.report({"WARNING"}, note)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    @classmethod
    def needs(cls, condition: object, advice: str) -> bool:
        """For `poll`: the disabled button shows the advice."""
        if not condition:
            cls.poll_message_set(advice)
        return bool(condition)


class LongOperator(BaseOperator):
    """Runs beside the interface when it is invoked from a window, and blocks when a script calls it."""

    replaceable: ClassVar[bool] = False  # whether the next long job may simply take its place

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        run = background.now.run
        if run is None:
            return True
        return cls.needs(run.replaceable and cls.replaceable, f"Wait for {run.title}, or press Esc")

    def run(self, context: bpy.types.Context) -> None:
        background.cancel()
        finish(self.steps(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        background.cancel()
        self._run = background.Run(self.bl_label, self.steps(bpy.context), self.replaceable)
        background.now.run, self._scene = self._run, context.scene
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        end: set[Any] | None = {"CANCELLED"}
        shown = self._run.status
        try:
            if background.now.run is not self._run:
                return {"CANCELLED", "PASS_THROUGH"}
            if event.type == "ESC" and event.value == "PRESS":
                self.report({"INFO"}, f"{self.bl_label} was cancelled")
            elif event.type == "TIMER":
                end = self._reported(lambda: {"FINISHED"} if self._advance(context) else None)
            else:
                end = None
            return end or {"PASS_THROUGH"}
        finally:
            if end:
                self.cancel(context)
            if end or shown != self._run.status:
                redraw(sidebar_only=not end)
                context.workspace.status_text_set_internal(None if end else "Esc: cancel")  # redraws the bar

    def _advance(self, context: bpy.types.Context) -> bool:
        """In the scene where the work began, though the user may have gone to another."""
        if context.scene == self._scene:
            return self._run.advance()
        with context.temp_override(scene=self._scene, view_layer=self._scene.view_layers[0]):
            return self._run.advance()

    def cancel(self, context: bpy.types.Context) -> None:
        if timer := self.__dict__.pop("_timer", None):  # a file browser's Cancel comes here too
            context.window_manager.event_timer_remove(timer)
            if background.now.run is self._run:
                background.cancel()


class Cancel(BaseOperator, label="Cancel", options={"INTERNAL"}):
    """Stop the running work, and leave nothing of it behind (Esc)"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(background.now.run, "Nothing is running")

    def run(self, context: bpy.types.Context) -> None:
        background.cancel()
