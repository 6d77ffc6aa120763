"""The smooth part of a warp, found by optical flow in place of the solver."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..geometry.cloud import Cloud
from ..geometry.surface import Surface
from ..geometry.surface_fill import filled
from ..model.template import Template
from .cylinder import best_cylinder, blurred, read
from .optical_flow import optical_flow

DESCRIBED = 0.8  # share of the reference that the cylinder must show


class Flow:
    def __init__(self, template: Template) -> None:
        self._surface = surface = template.surface
        self._cylinder, share = best_cylinder(template.skin)
        if share < DESCRIBED:
            raise InputError(
                f"{template.mesh.name}: a cylinder describes only {share:.0%} of it, and optical flow needs "
                f"{DESCRIBED:.0%}; use the default method"
            )
        self._chart = self._cylinder.chart(template.skin)
        own = Cloud(surface.vertices, surface.normals, surface.vertex_areas, surface.vertices[:, :0])
        self._shown = self._cylinder.shows(own) & (template.matched > 0)

    def onto(self, target: Cloud) -> Surface:
        """The reference on an aligned target. What either chart lacks follows its surroundings."""
        ours, theirs = self._chart, self._cylinder.chart(target)
        flow = optical_flow(ours, theirs)
        radius, known = read(np.r_[theirs.values[:1], theirs.known[None]], np.indices(flow.shape[1:]) + flow)
        weights = ours.known * known
        rise, weights = blurred(np.array([(radius - ours.values[0]) * weights, weights]), 1.5)
        places, radii = self._cylinder.places(self._surface.vertices)
        *steps, rises, trust = read(np.r_[flow, [rise / (weights + 1e-9), weights]], places)
        if not (found := self._shown & (trust > 0.8)).any():
            raise InputError(
                "Seen from the reference's axis, the target shows nothing for the flow to follow"
            )
        offsets = self._cylinder.points(places + steps, radii + rises) - self._surface.vertices
        return replace(self._surface, vertices=self._surface.vertices + filled(self._surface, offsets, found))
