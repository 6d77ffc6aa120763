"""The page that shows a batch of fits, the worst first."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..formats import page
from ..formats.page import Html, element
from .fit_pictures import DISTANCE, SIZE

_INKS = {"failed": "#b3261e", "check": "#8a5a00", "good": "#1b6e35"}  # from worst to best
_CAPTIONS = ("The scan", "The fit, coloured by its distance to the scan")
# The browser lays out only the entries that are in view.
_ENTRY = f"border-top: 1px solid #ddd; padding: .4em 0; min-height: {SIZE}px; content-visibility: auto"


class Entry(NamedTuple):
    target: str
    verdict: str
    reason: str
    notes: str
    file: str
    result: str
    severity: float | None  # None if there was no fit
    pictures: Sequence[str]  # a Photographer's


def report_page(title: str, facts: Mapping[str, str], entries: Sequence[Entry]) -> str:
    counts = Counter(entry.verdict for entry in entries)
    summary = f"{counts['good']} good, {counts['check']} to check, {counts['failed']} failed"
    parts = [
        page.table([("Verdicts", summary), *facts.items()]),
        page.heading("Fits, worst first"),
        _legend(),
    ]
    return page.document(title, [*parts, *map(_entry, sorted(entries, key=_rank))])


def _rank(entry: Entry) -> tuple[int, float]:
    return list(_INKS).index(entry.verdict), -(math.inf if entry.severity is None else entry.severity)


def _legend() -> Html:
    pixels = np.rint(255 * DISTANCE.of(np.linspace(0, 1, 64))).astype(np.uint8)[None].repeat(6, axis=0)
    bar = element("span", page.image(pixels, "The colour scale"), style="display: inline-block; width: 9em")
    words = f"Left: the scan, turned as the fit found it. Right: the fit. {DISTANCE.title}: {DISTANCE.low} "
    return element("p", words, bar, f" {DISTANCE.high}.")


def _entry(entry: Entry) -> Html:
    square = f"width: {SIZE}px; height: {SIZE}px"
    pictures = (
        element("img", src=f"data:image/png;base64,{png}", alt=caption, title=caption, style=square)
        for png, caption in zip(entry.pictures, _CAPTIONS, strict=False)
    )
    verdict = element("strong", entry.verdict, style=f"color: {_INKS[entry.verdict]}")
    words = element(
        "div",
        element("h3", entry.target, style="margin: 0"),
        element("div", verdict, f". {entry.reason}"),
        element("div", entry.notes),
        element("small", " → ".join(filter(None, (entry.file, entry.result)))),
        style="flex: 1 1 20em",
    )
    left = element("div", *pictures, style=f"flex: 0 0 {2 * SIZE}px")
    return element("article", left, words, class_="row", style=_ENTRY)
