"""The evidence for the verdict on a fit to a photo, and its limits."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, correlation, length
from ..warp.verdict import Rule, Verdict, judge
from .canvas import Canvas
from .estimate import Estimate, Sight
from .pixel_term import pixel_term
from .point_term import PointTerm, edge_term

BLUR, REACH, ASIDE = 0.004, 0.015, 0.05  # diameters
COMPASS = np.c_[np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)]
SHIFTS = np.concatenate([np.zeros((1, 2)), *(size * COMPASS for size in (0.005, 0.01, 0.02, 0.03))])
NEIGHBOURS = 60  # samples whose mean is taken away, to leave the detail
ADVICE = ". The landmarks may be misplaced, mirrored or of another image"
RULES = (
    Rule("likeness", 0.45, 0.25, "the photo is unlike the fitted model (correlation {:.2f})"),
    Rule("offset", 0.007, np.inf, "the photo lies {:.0%} of the diameter beside the model"),
    Rule("shading", 0.22, 0.0, "the photo's shading is unlike the model's (correlation {:.2f})"),
    Rule("silhouette", 2.0, 1.2, "the silhouette meets edges only {:.1f} times as well as by chance"),
    Rule("landmark_miss", 0.018, 0.04, "the landmarks are missed by {:.1%} of the diameter"),
    Rule("worst_miss", 0.04, np.inf, "landmark {name} lies far from its place on the model"),
    Rule("strangeness", 2.5, 5, "the shape's squared weights are {:.1f} times as large as is usual"),
)


def judged(estimate: Estimate, sight: Sight, marks: PointTerm, canvas: Canvas) -> Verdict:
    basis, blurred = estimate.basis, canvas.blurred(BLUR * estimate.scale)
    # Misses count as they do in the fit, so less along the outline.
    firmest = length(marks.axes[:, 0])
    misses = length(marks.linearised(estimate)[0]) / np.where(firmest > 0, firmest, np.nan) / estimate.scale
    measures = {
        "landmark_miss": float(np.nanmedian(misses)),
        "worst_miss": float(np.nanmax(misses)),
        "strangeness": float(np.mean(estimate.face.shape**2)),
    }
    likeness, offset = _likeness(estimate, sight, blurred)
    if basis.coloured:
        measures |= {"likeness": likeness, "offset": offset}
    else:
        measures |= {"shading": likeness, "silhouette": _silhouette(estimate, sight, blurred)}
    name = basis.names[int(np.nanargmax(misses))].replace("{", "{{").replace("}", "}}")
    rules = [replace(rule, words=rule.words.replace("{name}", name)) for rule in RULES]
    verdict = judge(measures, rules, f"The model matches the photo and its {(firmest > 0).sum()} landmarks")
    return verdict if verdict.grade == "good" else replace(verdict, reason=verdict.reason + ADVICE)


def _likeness(estimate: Estimate, sight: Sight, canvas: Canvas) -> tuple[float, float]:
    """The correlation of fine detail, which light alone cannot bring about, and the shift of its peak."""
    if (term := pixel_term(estimate, sight, canvas, BLUR, moves=False)) is None:
        return 0.0, 0.0
    spots = sight.pixels[term.vertices]
    made = canvas.at(spots)[0][:, 0] + term.linearised(estimate)[0][:, 0]
    near = term.nearest(sight, spots, NEIGHBOURS)
    made -= made[near].mean(axis=1)
    weights = term.counts * (estimate.basis.region[term.vertices] == 1)
    shown = (canvas.at(spots + estimate.scale * shift)[0][:, 0] for shift in SHIFTS)
    scores = np.array([correlation(made, each - each[near].mean(axis=1), weights) for each in shown])
    return float(scores[0]), float(length(SHIFTS[scores.argmax()]))


def _silhouette(estimate: Estimate, sight: Sight, canvas: Canvas) -> float:
    """How many times better it meets edges than it would a little way off."""

    def support(shift: Floats) -> float:
        beside = replace(canvas, origin=canvas.origin + estimate.scale * shift)
        term = edge_term(estimate, sight, beside, REACH, estimate.basis.region)
        return float(term.weights(term.linearised(estimate)[0]).sum())

    chance = np.mean([support(ASIDE * way) for way in COMPASS])
    return support(np.zeros(2)) / float(chance + 1e-3)
