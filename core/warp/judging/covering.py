"""What lies over the object in a scan, such as a hat. A fit can look sound beneath it, or on top of it."""

import numpy as np

from ...arrays import Floats, dot, unit
from ...features.pyramid import FINEST, SPACINGS
from ...geometry.cloud import kd_tree
from ...geometry.surface import Surface
from ..deformations.base import pose_of
from ..deformations.kernels import Smooth
from ..detail import Contact
from ..matching import Attempt
from ..optimiser import Optimiser
from ..setup import Setup

# Lengths are in diameters.
CLEAR, REACH = 0.012, 0.3  # between which a part of the target stands off the fit
INLAND = 0.05  # from the reference's boundary, within which the target may simply go on
BARE, HAIRY = 0.1, 0.3  # clutter: up to which the fit is on the target, and from which it is beneath it
SWOLLEN, SLACKS = 0.02, 3  # above the class's best shape: at least so far, and so many times what is usual
WELL_KNOWN = 20  # members, from which a model can tell a bulge from an unusual shape


class Covering:
    """Of one reference."""

    def __init__(self, setup: Setup) -> None:
        template = self._template = setup.template
        self._spread = template.spread(SPACINGS[FINEST])
        inland = template.to_boundary(self._spread @ template.surface.vertices) > INLAND
        self._counted = inland & (self._spread @ template.matched > 0.5)

    def measures(
        self,
        optimiser: Optimiser,
        attempt: Attempt,
        surface: Surface,
        contact: Contact,
        clutter: Floats | float,
    ) -> dict[str, float]:
        """As shares of the reference's area. `surface` is the finished fit, before its pose."""
        template, spread, state = self._template, self._spread, attempt.state
        clutter = clutter + np.zeros(len(contact.gap))
        target = attempt.fields.pyramid.clouds[FINEST - 1].moved(pose_of(state).inverse())
        gaps, near = kd_tree(points := spread @ surface.vertices).query(target.points, eps=0.1)
        normals = unit(spread @ surface.normals)[near]
        above = (dot(target.points - points[near], normals) > CLEAR) & (gaps < REACH) & self._counted[near]
        doubled = ((spread @ contact.inliers)[near] > 0.5) & (dot(target.normals, normals) > 0.5)
        overhang = target.areas @ (above & (doubled | ((spread @ clutter)[near] < HAIRY)))
        found = {"overhang": float(overhang / template.skin.areas.sum())}
        if optimiser.setup.model.members >= WELL_KNOWN:
            plain = optimiser.surface(state.with_values({Smooth: optimiser.at_rest().values[Smooth]}))
            height = dot(surface.vertices - plain.vertices, plain.normals)
            areas = template.surface.vertex_areas * template.matched
            swollen = height > max(SWOLLEN, SLACKS * float(np.linalg.norm(state.tuning.amplitudes)))
            found["swollen"] = float(areas @ (swollen * (clutter < BARE) * contact.inliers) / areas.sum())
        return found
