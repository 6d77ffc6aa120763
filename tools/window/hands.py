"""A user's hands and eyes. Each action is a generator that yields the seconds to wait before going on."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from .screen import save_screenshot

Pixel = tuple[int, int]
Action = Iterator[float]
PATIENCE = 300  # seconds
ROW = 16  # pixels, a little less than a button's height


@dataclass
class Hands:
    frame_buffer: Path
    output: Path
    at: Pixel = (300, 300)

    @property
    def window(self) -> Any:  # noqa: ANN401
        manager: Any = bpy.context.window_manager
        return manager.windows[0]

    @property
    def area(self) -> Any:  # noqa: ANN401
        return next(area for area in self.window.screen.areas if area.type == "VIEW_3D")

    def region(self, kind: str = "WINDOW") -> Any:  # noqa: ANN401
        return next(region for region in self.area.regions if region.type == kind)

    def inside(self, kind: str = "WINDOW") -> Any:  # noqa: ANN401
        """The context of one of the viewport's regions."""
        return bpy.context.temp_override(window=self.window, area=self.area, region=self.region(kind))

    def pixel(self, point: Vector) -> Pixel:
        """Where a point of the world shows in the window."""
        region = self.region()
        at = location_3d_to_region_2d(region, region.data, point)
        assert at, f"{point} is behind the view"
        return round(region.x + at.x), round(region.y + at.y)

    def send(self, kind: str, value: str, **modifiers: bool) -> Action:
        self.window.event_simulate(kind, value, x=self.at[0], y=self.at[1], **modifiers)
        yield 0.01
        yield 0.01  # timers run before events, so one turn of Blender's loop is not enough

    def move(self, to: Pixel) -> Action:
        self.at = to
        yield from self.send("MOUSEMOVE", "NOTHING")

    def press(self, key: str, **modifiers: bool) -> Action:
        yield from self.send(key, "PRESS", **modifiers)
        yield from self.send(key, "RELEASE", **modifiers)

    def write(self, text: str) -> Action:
        for letter in text:
            self.window.event_simulate("A", "PRESS", unicode=letter, x=self.at[0], y=self.at[1])
        yield from self.send("A", "RELEASE")

    def click(self, at: Pixel) -> Action:
        yield from self.move(at)
        yield from self.press("LEFTMOUSE")

    def drag(self, start: Pixel, end: Pixel, button: str = "LEFTMOUSE") -> Action:
        yield from self.move(start)
        yield from self.send(button, "PRESS")
        yield from self.move(((start[0] + end[0]) // 2, (start[1] + end[1]) // 2))
        yield from self.move(end)
        yield from self.send(button, "RELEASE")

    def open_sidebar(self) -> Action:
        yield from self.press("ESC")  # the splash screen
        self.area.spaces[0].show_region_ui = True
        yield from self.until(lambda: self.region("UI").active_panel_category != "UNSUPPORTED", "the sidebar")
        self.region("UI").active_panel_category = "DenseCorr"
        self.area.tag_redraw()
        yield 0.5

    def scroll(self, to: int) -> Action:
        """Turns the wheel over the sidebar: up to its top, then down by `to` notches."""
        sidebar = self.region("UI")
        # In the margin, where no list can take the wheel for itself.
        yield from self.move((sidebar.x + 6, sidebar.y + sidebar.height - ROW))
        for wheel in ["WHEELUPMOUSE"] * 40 + ["WHEELDOWNMOUSE"] * to:
            self.window.event_simulate(wheel, "PRESS", x=self.at[0], y=self.at[1])
        yield from self.move(self.at)

    def find(self, command: str) -> Generator[float, None, Pixel]:
        """Hovers over the sidebar until it meets the button whose Python command holds `command`."""
        sidebar = self.region("UI")
        for notches in (None, 0, 12, 40):
            if notches is not None:
                yield from self.scroll(notches)
            for across in (0.25, 0.7):
                for y in range(sidebar.y + sidebar.height - ROW, sidebar.y, -ROW):
                    yield from self.move((sidebar.x + int(across * sidebar.width), y))
                    if command in self._hovered_command():
                        return self.at
        raise AssertionError(f"the sidebar shows no button for {command}")

    def push(self, command: str) -> Action:
        yield from self.click((yield from self.find(command)))

    def _hovered_command(self) -> str:
        with self.inside("UI"):
            copy: Any = bpy.ops.ui.copy_python_command_button
            if not copy.poll():
                return ""
            copy()
            manager: Any = bpy.context.window_manager
            return manager.clipboard

    def until(self, condition: Callable[[], object], what: str) -> Action:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain for {what}"
            yield 0.02

    def shot(self, name: str, wait: float = 0.3) -> Action:
        """Without the headers."""
        yield wait
        sidebar = self.region("UI")
        save_screenshot(
            self.frame_buffer, self.output / f"{name}.png", self.window.height - sidebar.y - sidebar.height
        )


def drive(action: Action) -> None:
    """Performs the action from a timer, and ends Blender with the status 0 or 1."""

    def turn() -> float | None:
        try:
            return next(action)
        except StopIteration:
            bpy.ops.wm.quit_blender()
            return None
        except Exception:
            traceback.print_exc()
            sys.stdout.flush()
            os._exit(1)

    bpy.app.timers.register(turn, first_interval=1, persistent=True)
