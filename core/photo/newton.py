"""Gauss-Newton steps towards the most probable face, cameras and lights."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from .estimate import AMBIENT, DIRECTED, DIRECTION, FOCAL, GAIN, GLOSS, OFFSET, OWN, SHININESS, Estimate, Term
from .pose import USUAL_FOCAL
from .scene import Light, Photo

USUAL_LIGHT = Light(
    np.full(3, 0.5), np.full(3, 0.5), np.array([0, -0.28, -0.96]), 0.05, 10.0, np.ones(3), np.zeros(3)
)
# The priors' deviations; of logarithms, but for the direction and the offset.
STATED_FOCAL, UNKNOWN_FOCAL = 0.05, 0.5
BRIGHTNESS, HUE = 0.7, 0.07
DEVIATIONS = ((DIRECTION, 1.0), (GLOSS, 0.7), (SHININESS, 0.4), (GAIN, 0.05), (OFFSET, 0.003))
LONGEST = 0.5  # step in any of a photo's own unknowns


def improved(
    estimates: Sequence[Estimate], photos: Sequence[Photo], terms: Sequence[Sequence[Term]]
) -> list[Estimate]:
    """One step for all photos, which share their face. `terms` holds each photo's."""
    weights = estimates[0].face.weights
    shared, count = len(weights), len(weights) + OWN * len(photos)
    curvature, slope = np.zeros((count, count)), np.zeros(count)
    curvature[:shared, :shared], slope[:shared] = np.eye(shared), weights
    places = [np.r_[:shared, shared + OWN * index + np.arange(OWN)] for index in range(len(photos))]
    for estimate, photo, own_terms, place in zip(estimates, photos, terms, places, strict=True):
        precision, away = _prior(estimate, photo)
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


def _prior(estimate: Estimate, photo: Photo) -> tuple[Floats, Floats]:
    """The precision of a photo's own unknowns, and how far they are from the prior's mean."""
    light, usual = estimate.light, USUAL_LIGHT
    away, diagonal = np.zeros(OWN), np.zeros(OWN)
    away[FOCAL] = np.log(estimate.camera.focal / (photo.focal or USUAL_FOCAL * max(estimate.camera.size)))
    away[AMBIENT], away[DIRECTED] = np.log([light.ambient / usual.ambient, light.directed / usual.directed])
    away[DIRECTION], away[OFFSET] = light.direction - usual.direction, light.offset
    away[GLOSS], away[SHININESS] = np.log([light.gloss / usual.gloss, light.shininess / usual.shininess])
    away[GAIN] = np.log(light.gain)
    for place, deviation in ((FOCAL, STATED_FOCAL if photo.focal else UNKNOWN_FOCAL), *DEVIATIONS):
        diagonal[place] = deviation**-2
    precision = np.diag(diagonal)
    precision[AMBIENT, AMBIENT] = precision[DIRECTED, DIRECTED] = np.linalg.inv(
        BRIGHTNESS**2 + HUE**2 * np.eye(3)
    )
    return precision, away
