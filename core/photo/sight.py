"""What a camera sees of a shape: the visible vertices and the silhouette."""

import numpy as np

from ..arrays import Ints, dot, unit
from .estimate import Estimate
from .visibility import visible

DEPTH_MAP = 256


class Sight:
    def __init__(self, estimate: Estimate) -> None:
        camera = estimate.camera
        self.surface = surface = estimate.basis.shaped(estimate.face.shape)
        self.seen = camera.seen(surface.vertices)
        self.pixels = camera.project(surface.vertices)
        normals = surface.normals @ camera.rotation.T
        self.outward = unit(normals[:, :2])  # in the image; at the silhouette, across it
        self.facing = -dot(normals, unit(self.seen))
        self.visible = visible(camera, surface.vertices, surface.triangles, surface.vertices, DEPTH_MAP)
        # Of each edge along which the surface turns away, the end that is seen more nearly edge on.
        turning = surface.edges[np.diff(self.facing[surface.edges] > 0).ravel()]
        ends = np.unique(turning[np.arange(len(turning)), np.abs(self.facing[turning]).argmin(axis=1)])
        self.silhouette: Ints = ends[self.visible[ends]]
