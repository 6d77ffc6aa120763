"""Whether a fit to a photo can be trusted."""

import numpy as np

from ..arrays import correlation, length
from ..geometry.cloud import kd_tree
from ..warp.verdict import Grade, Rule, Verdict
from .canvas import Canvas
from .edge_term import edge_term
from .estimate import Estimate
from .pixel_term import pixel_term
from .point_term import PointTerm
from .sight import Sight

BLUR, REACH = 0.004, 0.02  # diameters
NEIGHBOURS = 60  # samples whose mean is taken away, to leave the detail
MISPLACED = "the landmarks may be misplaced"
RULES = (
    Rule(
        "likeness", 0.45, 0.25, f"the photo is unlike the fitted model (correlation {{:.2f}}), so {MISPLACED}"
    ),
    Rule("silhouette", 0.3, 0.15, f"only {{:.0%}} of the silhouette lies on an edge, so {MISPLACED}"),
    Rule(
        "landmark_miss",
        0.018,
        0.04,
        "the landmarks are missed by {:.1%} of the diameter, so may be misplaced",
    ),
    Rule(
        "worst_miss", 0.04, np.inf, "landmark {name} seems misplaced: it is missed by {:.0%} of the diameter"
    ),
    Rule("strangeness", 2.5, 5, "the shape is {:.1f} times as far from the model's mean as is usual"),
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
        "likeness": _likeness(estimate, sight, blurred),
        "silhouette": _on_edges(estimate, sight, blurred),
    }
    name = basis.names[int(np.nanargmax(misses))]
    ignored = "silhouette" if basis.coloured else "likeness"
    faults = [
        r
        for r in RULES
        if r.measure != ignored and (measures[r.measure] - r.check) * (r.failed - r.check) > 0
    ]
    if not faults:
        return Verdict(
            "good", f"The model matches the photo and its {(firmest > 0).sum()} landmarks", measures
        )
    words = "; ".join(rule.words.format(measures[rule.measure], name=name) for rule in faults)
    grade: Grade = "failed" if any(rule.severity(measures[rule.measure]) > 1 for rule in faults) else "check"
    return Verdict(grade, words[0].upper() + words[1:], measures)


def _likeness(estimate: Estimate, sight: Sight, canvas: Canvas) -> float:
    """The correlation of the detail in brightness, near the landmarks. Light alone cannot bring it about."""
    if (term := pixel_term(estimate, sight, canvas, BLUR, moves=False)) is None or len(term.counts) < 3:
        return 0.0
    spots = sight.pixels[term.vertices]
    shown = canvas.at(spots)[0][:, 0]
    made = shown + term.linearised(estimate)[0][:, 0]
    near = kd_tree(spots).query(spots, min(NEIGHBOURS, len(spots)))[1]
    weights = term.counts * (estimate.basis.region[term.vertices] == 1)
    return correlation(made - made[near].mean(axis=1), shown - shown[near].mean(axis=1), weights)


def _on_edges(estimate: Estimate, sight: Sight, canvas: Canvas) -> float:
    term = edge_term(estimate, sight, canvas, REACH, estimate.basis.region)
    residuals = term.linearised(estimate)[0]
    return float(term.weights(residuals).sum() / (0.2 * estimate.basis.region[term.vertices].sum() + 1e-9))
