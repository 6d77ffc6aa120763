"""One HTML page, with its charts, that needs no other file and runs no script. Strings always stay text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from .atomic import atomic
from .images import encode_png

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; }
body { max-width: 70em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ddd; }
td, th { padding: .15em 1.5em .15em 0; text-align: left; vertical-align: top; }
.row { display: flex; flex-wrap: wrap; gap: 1em; break-inside: avoid; }
figure { flex: 1 1 11em; max-width: 33em; margin: 0; }
figure:has(svg) { flex-basis: 20em; }
figcaption { color: #555; font-size: .9em; text-align: center; }
img, svg { width: 100%; height: auto; }
"""
WIDTH, HEIGHT = 440, 320
CORNER, EXTENT = np.array([66, 274]), np.array([354, -262])  # of the plotting area, from its lower left
INK, ACCENT, GRID = "#2563a8", "#d9541e", "#e4e4e4"


class Html(str):
    """Markup. Only `element` should make it."""


def element(tag: str, /, *content: str, **attributes: str | float) -> Html:
    """In an attribute's name, _ stands for a hyphen, or for nothing at the end."""
    written = ""
    for name, value in attributes.items():
        text = escape(value) if isinstance(value, str) else f"{value:.5g}"
        written += f' {name.rstrip("_").replace("_", "-")}="{text}"'
    inner = "".join(part if isinstance(part, Html) else escape(part) for part in content)
    return Html(f"<{tag}{written}>" + ("" if tag in ("img", "meta") else f"{inner}</{tag}>"))


def heading(text: str, level: int = 2) -> Html:
    return element(f"h{level}", text)


def paragraph(text: str) -> Html:
    return element("p", text)


def table(rows: Iterable[Sequence[str]]) -> Html:
    """Each row is headed by its first cell."""
    lines = (element("tr", element("th", head), *(element("td", c) for c in cells)) for head, *cells in rows)
    return element("table", *lines)


def image(pixels: NDArray[np.uint8], description: str) -> Html:
    """`pixels` is (height, width, 3 or 4), bottom row first."""
    source = "data:image/png;base64," + base64.b64encode(encode_png(pixels)).decode()
    return element("img", src=source, alt=description)


def figure(picture: Html, caption: str) -> Html:
    return element("figure", picture, element("figcaption", caption))


def row(*figures: Html) -> Html:
    return element("div", *figures, class_="row")


def document(title: str, parts: Iterable[Html]) -> str:
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", title),
        element("style", Html(_STYLE)),
    )
    body = element("body", heading(title, 1), *parts)
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


def write_page(path: Path, page: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(page, "utf-8", errors="backslashreplace")


class _Axes:
    """Axes that hold (k, 2) points. They are `equal` in scale, or else x counts whole things."""

    def __init__(self, points: Floats, labels: tuple[str, str], *, equal: bool) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        span = np.where(high > low, high - low, 1) * 1.08
        self._span = np.abs(EXTENT) * (span / np.abs(EXTENT)).max() if equal else span
        self._low, self._labels, self._equal = (low + high - self._span) / 2, labels, equal

    def place(self, points: Floats) -> Floats:
        return CORNER + (points - self._low) / self._span * EXTENT

    def chart(self, marks: Iterable[Html]) -> Html:
        (left, bottom), (right, top), (across, up) = CORNER, CORNER + EXTENT, self._labels
        parts = []
        for tick in self._ticks(0):
            x = self.place(np.full(2, tick))[0]
            parts += [_stroke([(x, bottom), (x, top)], GRID), _text(f"{tick:g}", x, bottom + 17)]
        for tick in self._ticks(1):
            y = self.place(np.full(2, tick))[1]
            parts += [_stroke([(left, y), (right, y)], GRID), _text(f"{tick:g}", left - 5, y + 4, "end")]
        parts.append(_text(across, (left + right) / 2, HEIGHT - 8))
        parts.append(element("g", _text(up, -(top + bottom) / 2, 12), transform="rotate(-90)"))
        box, purpose = f"0 0 {WIDTH} {HEIGHT}", f"{up} against {across}"
        return element("svg", *parts, *marks, viewBox=box, font_size=13, role="img", aria_label=purpose)

    def _ticks(self, axis: int) -> Floats:
        low, span = self._low[axis], self._span[axis]
        steps = 10 ** np.floor(np.log10(span / 7)) * np.array([1, 2, 5, 10])
        step = max(steps[steps >= span / 7][0], axis == 0 and not self._equal)
        return step * np.arange(int(np.ceil(low / step)), int(np.floor((low + span) / step)) + 1)


def line(x: Floats | Ints, y: Floats, across: str, up: str) -> Html:
    """Values that start from zero, over counts."""
    axes = _Axes(np.c_[np.r_[x, 0], np.r_[y, 0]], (across, up), equal=False)
    points = axes.place(np.c_[x, y])
    return axes.chart([_stroke(points, INK, 2), *(map(_dot, points) if len(points) <= 40 else ())])


def bars(heights: Floats, across: str, up: str) -> Html:
    """Numbered from 1."""
    axes = _Axes(np.array([[0.5, 0], [len(heights) + 0.5, heights.max()]]), (across, up), equal=False)
    marks = []
    for number, height in enumerate(heights, 1):
        (x, y), (right, bottom) = axes.place(np.array([[number - 0.4, height], [number + 0.4, 0]]))
        hint = element("title", f"{number}: {height:.3g}")
        marks.append(element("rect", hint, x=x, y=y, width=right - x, height=bottom - y, fill=INK))
    return axes.chart(marks)


def scatter(x: Floats, y: Floats, across: str, up: str, names: Sequence[str] = ()) -> Html:
    """Both axes have one scale. A dot shows its name under the pointer."""
    axes = _Axes(np.c_[x, y], (across, up), equal=True)
    return axes.chart(_dot(point, name) for point, name in zip_longest(axes.place(np.c_[x, y]), names))


def arrows(start: Floats, end: Floats, across: str, up: str) -> Html:
    """Lines from dots, both (k, 2)."""
    axes = _Axes(np.r_[start, end], (across, up), equal=True)
    pairs = axes.place(np.stack([start, end], axis=1))
    return axes.chart([*(_stroke(pair, ACCENT, 1.5) for pair in pairs), *map(_dot, pairs[:, 0])])


def _stroke(points: Floats | Sequence[tuple[float, float]], colour: str, width: float = 1) -> Html:
    listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return element("polyline", points=listed, stroke=colour, stroke_width=width, fill="none")


def _dot(point: Floats, name: str | None = None) -> Html:
    hint = [element("title", name)] if name else []
    return element("circle", *hint, cx=point[0], cy=point[1], r=3, fill=INK, fill_opacity=0.75)


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Html:
    return element("text", text, x=x, y=y, text_anchor=anchor, fill="#444")
