"""One HTML page that needs no other file and runs no script. Plain strings always stay text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .atomic import atomic
from .png import encode_png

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
    return (
        f"<!DOCTYPE html>\n{element('html', head, element('body', heading(title, 1), *parts), lang='en')}\n"
    )


def write_page(path: Path, page: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(page, "utf-8", errors="backslashreplace")
