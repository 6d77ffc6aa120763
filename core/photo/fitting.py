"""The most probable face, cameras and lights behind photographs, by Gauss-Newton steps; and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, correlation, length
from ..errors import InputError
from ..geometry.mesh import Mesh
from ..model.model import Model
from ..morphable.face import Face
from ..morphable.morphable import Morphable
from ..progress import Progress, silent
from ..warp.verdict import Rule, Verdict, judge
from .basis import basis_of
from .estimate import OWN, USUAL_LIGHT, Canvas, Estimate, Sight
from .pose import first_camera, paired
from .scene import Camera, Light, Photo
from .terms import PointTerm, Term, edge_term, landmark_term, pixel_term

MOST_PHOTOS = 24
LONGEST = 0.5  # step in any of a photo's own unknowns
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


@dataclass(frozen=True)
class _Stage:
    """Steps that share their visibility, shadows and edges. Lengths are in diameters."""

    blur: float
    reach: float  # of the search for edges
    steps: int = 2
    moves: bool = True  # whether the image changes the shape and the camera


SLACKS = (8, 3, 1.5, 1, 1, 1)  # factors on the landmarks' deviations, step by step
STAGES = (
    _Stage(0.008, 0, 4, moves=False),
    _Stage(0.008, 0, moves=False),
    _Stage(0.012, 0.07),
    _Stage(0.01, 0.055),
    _Stage(0.008, 0.04),
    _Stage(0.006, 0.03),
    _Stage(0.004, 0.02),
    _Stage(0.003, 0.015),
    _Stage(0.002, 0.012),
    _Stage(0.0015, 0.01),
    _Stage(0.0015, 0.01),
)


@dataclass(frozen=True, eq=False)
class View:
    """How one photo shows the fitted face, and how well."""

    camera: Camera
    light: Light
    verdict: Verdict
    landmarks: Floats  # (k, 2) where the fit has each of the model's landmarks
    given: Floats  # (k, 2) the photo's own, in that order; NaN where it has none


@dataclass(frozen=True, eq=False)
class PhotoFit:
    """The face that best explains all photos of one subject."""

    face: Face
    mesh: Mesh  # in the model's frame
    views: tuple[View, ...]  # one for each photo


def fit_photos(
    model: Model, photos: Sequence[Photo], *, pixels: bool = True, progress: Progress = silent
) -> PhotoFit:
    """The photos are of one subject. Without `pixels`, shape and cameras come from the landmarks alone."""
    if not 0 < (count := len(photos)) <= MOST_PHOTOS:
        raise InputError(f"From 1 to {MOST_PHOTOS} photos of one subject can be fitted together, not {count}")
    progress("Matching the landmarks", 0)
    morphable, basis = Morphable(model), basis_of(model)
    mean = replace(morphable.mean, colour=np.zeros(basis.tints.shape[2]))
    goals = [paired(basis, photo) for photo in photos]
    cameras = [first_camera(basis, photo, own) for photo, own in zip(photos, goals, strict=True)]
    estimates = [Estimate(basis, mean, camera, USUAL_LIGHT) for camera in cameras]
    for slack in SLACKS:
        marks = [[landmark_term(e, own, Sight(e), slack)] for e, own in zip(estimates, goals, strict=True)]
        estimates = _improved(estimates, photos, marks)
    canvases = [Canvas.around(each, photo) for each, photo in zip(estimates, photos, strict=True)]
    for number, stage in enumerate(STAGES):
        progress("Matching the pixels", (number + 1) / (len(STAGES) + 1))
        stage = stage if pixels else replace(stage, moves=False)
        terms = [_terms(stage, *each) for each in zip(estimates, goals, canvases, strict=True)]
        for _ in range(stage.steps):
            estimates = _improved(estimates, photos, terms)
    views = tuple(_view(*each) for each in zip(estimates, goals, canvases, strict=True))
    face = replace(estimates[0].face, colour=estimates[0].face.colour[: len(model.colour)])
    return PhotoFit(face, morphable.mesh(face), views)


def _terms(stage: _Stage, estimate: Estimate, goals: Floats, canvas: Canvas) -> list[Term]:
    sight, blurred = Sight(estimate), canvas.blurred(stage.blur * estimate.scale)
    basis, region = estimate.basis, estimate.basis.region
    terms: list[Term] = [landmark_term(estimate, goals, sight)]
    if pixels := pixel_term(estimate, sight, blurred, stage.blur, stage.moves and basis.coloured):
        terms.append(pixels)
        if pixels.moves:
            region = region * pixels.bare(estimate, sight)
    return [*terms, edge_term(estimate, sight, blurred, stage.reach, region)] if stage.moves else terms


def _view(estimate: Estimate, goals: Floats, canvas: Canvas) -> View:
    sight, known = Sight(estimate), estimate.basis.known
    marks = landmark_term(estimate, goals, sight)
    found, given = np.full((2, len(known), 2), np.nan)
    found[known], given[known] = estimate.camera.project(marks.points(estimate)), goals
    return View(estimate.camera, estimate.light, _judged(estimate, sight, marks, canvas), found, given)


def _improved(
    estimates: list[Estimate], photos: Sequence[Photo], terms: Sequence[Sequence[Term]]
) -> list[Estimate]:
    """One step for all photos, which share their face. `terms` holds each photo's."""
    weights = estimates[0].face.weights
    shared, count = len(weights), len(weights) + OWN * len(photos)
    curvature, slope = np.zeros((count, count)), np.zeros(count)
    curvature[:shared, :shared], slope[:shared] = np.eye(shared), weights
    places = [np.r_[:shared, shared + OWN * index + np.arange(OWN)] for index in range(len(photos))]
    for estimate, photo, own_terms, place in zip(estimates, photos, terms, places, strict=True):
        precision, away = estimate.prior(photo)
        curvature[np.ix_(place[shared:], place[shared:])] += precision + 1e-3 * np.eye(OWN)
        slope[place[shared:]] += precision @ away
        for term in own_terms:
            residuals, jacobian = term.linearised(estimate)
            roots = np.sqrt(term.weights(residuals)).ravel()
            rows = jacobian.reshape(len(roots), len(place)) * roots[:, None]
            curvature[np.ix_(place, place)] += rows.T @ rows
            slope[place] += (roots * residuals.ravel()) @ rows
    step = -np.linalg.solve(curvature, slope)
    step /= max(1, np.abs(step[shared:]).max() / LONGEST)
    return [estimate.stepped(step[place]) for estimate, place in zip(estimates, places, strict=True)]


def _judged(estimate: Estimate, sight: Sight, marks: PointTerm, canvas: Canvas) -> Verdict:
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
