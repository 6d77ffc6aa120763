"""The page that shows a batch of fits, the worst first, with two small pictures of each."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, unit
from ..formats import page
from ..formats.images import encode_png
from ..formats.page import Html, element
from ..geometry.cloud import Cloud
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity
from ..warp.fit import Fit
from ..warp.judging.measures import WRONG
from ..warp.scan import Scan
from ..warp.verdict import Verdict, tally
from .painting import FAR, HEAT, Legend
from .picture import AMBIENT, CLAY, LIGHT, Camera, front_view, outward, render

SIZE = 128
CLOSE = 0.45  # diameters across the picture of a place to check
TURN = 25  # degrees from the front
MARGIN = 1.15  # leaves room for a fit that is larger than the reference
LEGEND = Legend("Distance to the scan (grey: unseen)", "0", f"{FAR:.1%} of the diameter or more", HEAT)
_SHADES = np.array([248, 248, 248, 255], np.uint8)  # fewer of them make a smaller page
_UNSEEN = (0.6, 0.6, 0.6)
_INKS = {"failed": "#b3261e", "check": "#8a5a00", "good": "#1b6e35"}  # from worst to best
_CAPTIONS = (
    "The scan",
    "The fit, coloured by its distance to the scan",
    "The place to check, on the scan",
    "That place on the fit, coloured by the error to expect",
)
# The browser lays out only the entries that are in view.
_ENTRY = f"border-top: 1px solid #ddd; padding: .4em 0; min-height: {SIZE}px; content-visibility: auto"


class Photographer:
    """Draws scans and fits in the reference's pose, so that a wrong pose shows as a scan lying askew."""

    def __init__(self, reference: Mesh) -> None:
        self._triangles = reference.triangles
        self._front = front_view(reference.vertices, reference.triangles)

    def pictures(self, scan: Scan, fit: Fit) -> list[str]:
        """PNG files in base 64."""
        back = fit.warp.pose.inverse()
        vertices = np.nan_to_num(back(fit.vertices))
        tight = Camera.framing(fit.warp.rbf.surface.vertices, self._front, TURN)
        camera = Camera(tight.axes, tight.centre, MARGIN * tight.span)
        heat = np.where(fit.unseen[:, None], _UNSEEN, LEGEND.of(fit.distance * back.scale / FAR))
        dotted = _dotted(scan.unit_cloud.moved(back.after(scan.to_unit.inverse())), camera)
        shaded = render(vertices, self._triangles, camera, np.nan_to_num(heat), SIZE)
        pictures = [dotted, shaded]
        if place := fit.verdict.place:
            camera = _facing(vertices, self._triangles, place.vertex, self._front[1])
            near = Similarity(shift=-vertices[place.vertex])
            cloud = scan.cloud(near.after(back), CLOSE, CLOSE / SIZE).moved(near.inverse())
            doubt = LEGEND.of(fit.error * back.scale / WRONG)
            pictures += [_dotted(cloud, camera), render(vertices, self._triangles, camera, doubt, SIZE)]
        return [base64.b64encode(encode_png(pixels & _SHADES)).decode() for pixels in pictures]


def _facing(vertices: Floats, triangles: Ints, vertex: int, up: Floats) -> Camera:
    towards = outward(vertices, triangles, vertex, CLOSE / 2)
    right = unit(np.cross(up, towards) + 1e-6)
    axes = np.array([right, np.cross(towards, right), towards])
    return Camera(axes, axes @ vertices[vertex], CLOSE)


def _dotted(cloud: Cloud, camera: Camera) -> NDArray[np.uint8]:
    """The nearest point on each pixel, which serves point clouds too and is quick at any density."""
    projected = camera(cloud.points)
    spots = np.floor(SIZE * projected[:, :2] - 0.5)
    inside = np.flatnonzero(((spots >= 0) & (spots < SIZE - 1)).all(axis=1))
    order = inside[np.argsort(projected[inside, 2].astype(np.float32))]
    pixel = (spots[order] @ [1, SIZE]).astype(np.intp)
    nearest = np.full(SIZE * SIZE, -1)
    nearest[pixel] = np.arange(len(order))  # of several on one pixel, the last stays
    own = nearest.reshape(SIZE, SIZE)
    # A point covers four pixels, or the far side would show between the points.
    shown = np.max([np.roll(own, shift, (0, 1)) for shift in ((0, 0), (0, 1), (1, 0), (1, 1))], axis=0)
    points = order[shown[shown >= 0]]
    normals = cloud.normals[points] @ camera.axes.T
    light = AMBIENT + (1.05 - AMBIENT) * np.maximum(normals @ LIGHT * np.sign(normals[:, 2]), 0)
    pixels = np.zeros((SIZE, SIZE, 4), np.uint8)
    pixels[shown >= 0] = 255 * np.c_[light[:, None] * CLAY, np.ones(len(light))]
    return pixels


@dataclass(frozen=True)
class Entry:
    """What a report says of one input."""

    verdict: str
    reason: str
    notes: str = ""
    result: str = ""  # the name of the file that was written, if any
    measures: Mapping[str, str | float] = field(default_factory=dict)
    severity: float | None = None  # None if there was no fit
    pictures: Sequence[str] = ()  # a Photographer's
    target: str = ""
    file: str = ""

    @classmethod
    def of(cls, verdict: Verdict, notes: Iterable[str], result: str) -> "Entry":
        return cls(verdict.grade, verdict.reason, " ".join(notes), result, verdict.measures, verdict.severity)

    def noting(self, notes: Iterable[str]) -> "Entry":
        return replace(self, notes=" ".join([self.notes, *notes]).strip())


def report_page(title: str, facts: Mapping[str, str], entries: Sequence[Entry]) -> str:
    summary = page.table([("Verdicts", tally(entry.verdict for entry in entries)), *facts.items()])
    ranked = map(_entry, sorted(entries, key=_rank))
    return page.document(title, [summary, page.heading("Fits, worst first"), _legend(), *ranked])


def _rank(entry: Entry) -> tuple[int, float]:
    return list(_INKS).index(entry.verdict), -(math.inf if entry.severity is None else entry.severity)


def _legend() -> Html:
    pixels = np.rint(255 * LEGEND.of(np.linspace(0, 1, 64))).astype(np.uint8)[None].repeat(6, axis=0)
    bar = element("span", page.image(pixels, "The colour scale"), style="display: inline-block; width: 9em")
    words = f"Left: the scan, turned as the fit found it. Right: the fit. {LEGEND.title}: {LEGEND.low} "
    return element(
        "p", words, bar, f" {LEGEND.high}. A place to check follows from close by, coloured by its error."
    )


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
    left = element("div", *pictures, style=f"flex: 0 0 {max(len(entry.pictures), 2) * SIZE}px")
    return element("article", left, words, class_="row", style=_ENTRY)
