"""What all operators share. They import the core when first run, so that Blender starts without scipy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bpy

_Block = TypeVar("_Block", bound=bpy.types.ID)


class Job(bpy.types.Operator):
    """An operator that reports refused input as an error, and is then cancelled."""

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        from ...core import InputError

        try:
            self.run(context)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    @classmethod
    def needs(cls, condition: object, advice: str) -> bool:
        """For `poll`: the disabled button shows the advice."""
        if not condition:
            cls.poll_message_set(advice)
        return bool(condition)


def chosen(name: str, among: Any, in_panel: _Block | None, role: str) -> _Block:  # noqa: ANN401
    """The data-block that an operator's argument names, or else the one chosen in the panel."""
    from ...core import InputError

    found: _Block | None = among.get(name) if name else in_panel
    if found is None:
        raise InputError(f"The {role} '{name}' does not exist" if name else f"Choose a {role} first")
    return found


@contextmanager
def progress_cursor(context: bpy.types.Context) -> Iterator[Callable[[str, float], None]]:
    manager = context.window_manager
    manager.progress_begin(0, 1)
    try:
        yield lambda step, done: manager.progress_update(done)
    finally:
        manager.progress_end()
