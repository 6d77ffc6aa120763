"""What all operators share. They import the core when first run, so that Blender starts without scipy."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import bpy
from bpy.props import StringProperty

from .. import running
from ..steps import Steps, finish
from ..ui.layout import redraw
from ..ui.settings import settings_of

if TYPE_CHECKING:
    from ..scene.result import Outcome

_Block = TypeVar("_Block", bound=bpy.types.ID)


class Job(bpy.types.Operator):
    """An operator that reports refused input as an error, and is then cancelled."""

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        return self._reported(lambda: self.run(context)) or {"FINISHED"}

    def _reported(self, work: Callable[[], set[Any] | None]) -> set[Any] | None:
        try:
            return work()
        except ReferenceError:
            fault = f"Something that {self.bl_label} was working on has been deleted"
        except Exception as error:
            from ...core import InputError

            if not isinstance(error, InputError):
                raise
            fault = str(error)
        self.report({"ERROR"}, fault)
        return {"CANCELLED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    @classmethod
    def needs(cls, condition: object, advice: str) -> bool:
        """For `poll`: the disabled button shows the advice."""
        if not condition:
            cls.poll_message_set(advice)
        return bool(condition)


class LongJob(Job):
    """Runs beside the interface when it is invoked from a window, and blocks when a script calls it."""

    replaceable: ClassVar[bool] = False  # whether the next long job may simply take its place

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        run = running.now.run
        return not run or cls.needs(
            run.replaceable and cls.replaceable, f"Wait for {run.title}, or press Esc"
        )

    def run(self, context: bpy.types.Context) -> None:
        running.cancel()
        finish(self.steps(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        running.cancel()
        self._run = running.now.run = running.Run(self.bl_label, self.steps(bpy.context), self.replaceable)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        end: set[Any] | None = {"CANCELLED"}
        shown = self._run.status
        try:
            if running.now.run is not self._run:
                return {"CANCELLED", "PASS_THROUGH"}
            if event.type == "ESC" and event.value == "PRESS":
                self.report({"INFO"}, f"{self.bl_label} was cancelled")
            elif event.type == "TIMER":
                end = self._reported(lambda: {"FINISHED"} if self._run.advance() else None)
            else:
                end = None
            return end or {"PASS_THROUGH"}
        finally:
            if end:
                self.cancel(context)
            if end or shown != self._run.status:
                redraw(sidebar_only=not end)
                context.workspace.status_text_set_internal(None if end else "Esc: cancel")  # redraws the bar

    def cancel(self, context: bpy.types.Context) -> None:
        if timer := self.__dict__.pop("_timer", None):  # a file browser's Cancel comes here too
            context.window_manager.event_timer_remove(timer)
            if running.now.run is self._run:
                running.cancel()


class ResultJob(LongJob):
    """Works on the result of a warp."""

    target: StringProperty(
        name="Target",
        description="The target whose result to use, if not the one chosen in the panel",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).results, "Warp first") and super().poll(context)

    def outcome(self, context: bpy.types.Context) -> "Outcome":
        from ...core import InputError
        from ..scene.result import outcome

        settings = settings_of(context)
        stored = settings.results.get(self.target) if self.target else settings.result
        if stored is None:
            raise InputError(f"There is no result for '{self.target}'; warp onto it first")
        return outcome(stored)


class Cancel(Job):
    """Stop the running work, and leave nothing of it behind (Esc)"""

    bl_idname = "densecorr.cancel"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(running.now.run, "Nothing is running")

    def run(self, context: bpy.types.Context) -> None:
        running.cancel()


def chosen(name: str, among: Any, in_panel: _Block | None, role: str) -> _Block:  # noqa: ANN401
    """The data-block that an operator's argument names, or else the one chosen in the panel."""
    from ...core import InputError

    found: _Block | None = among.get(name) if name else in_panel
    if found is None:
        raise InputError(f"The {role} '{name}' does not exist" if name else f"Choose a {role} first")
    return found


CLASSES = (Cancel,)
