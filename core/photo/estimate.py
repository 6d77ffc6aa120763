"""The unknowns of a fit, what its camera sees, and the derivatives that every term shares."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints, dot, unit
from ..morphable.face import Face
from .basis import Basis
from .scene import Camera, Light
from .visibility import visible

# A step of one photo's own unknowns. Those that must stay positive step in their logarithm.
TURN, SLIDE, DISTANCE, FOCAL = slice(0, 3), slice(3, 5), 5, 6
AMBIENT, DIRECTED, DIRECTION, GLOSS, SHININESS = slice(7, 10), slice(10, 13), slice(13, 16), 16, 17
GAIN, OFFSET = slice(18, 21), slice(21, 24)
OWN = 24
DEPTH_MAP = 256


@dataclass(frozen=True, eq=False)
class Estimate:
    """All that explains one photo. Its unknowns are the face's weights, and then the photo's own."""

    basis: Basis
    face: Face
    camera: Camera
    light: Light

    @property
    def scale(self) -> float:
        """Pixels to the diameter."""
        return float(self.camera.focal * self.basis.diameter / self.camera.seen(self.basis.centre)[2])

    def stepped(self, step: Floats) -> "Estimate":
        basis, camera, light, own = self.basis, self.camera, self.light, step[-OWN:]
        # The camera backs away as it zooms in, so that the focal length changes only the perspective.
        centre = camera.seen(basis.centre) * [1, 1, np.exp(own[DISTANCE] + own[FOCAL])]
        centre[:2] += basis.diameter * own[SLIDE]
        rotation = Rotation.from_rotvec(own[TURN]).as_matrix() @ camera.rotation
        focal = float(camera.focal * np.exp(own[FOCAL]))
        return replace(
            self,
            face=self.face.plus(step[:-OWN]),
            camera=Camera(rotation, centre - rotation @ basis.centre, focal, camera.size),
            light=Light(
                light.ambient * np.exp(own[AMBIENT]),
                light.directed * np.exp(own[DIRECTED]),
                unit(light.direction + own[DIRECTION]),
                float(light.gloss * np.exp(own[GLOSS])),
                float(light.shininess * np.exp(own[SHININESS])),
                light.gain * np.exp(own[GAIN]),
                light.offset + own[OFFSET],
            ),
        )

    def jacobian(
        self,
        chosen: Ints,
        points: Floats,
        by_pixel: Floats,
        by_seen: Floats | float = 0.0,
        by_turn: Floats | float = 0.0,
    ) -> Floats:
        """(n, r, unknowns) of r values at each of the points, which move with the chosen vertices.

        Given are the values' derivatives by pixel position, (n, r, 2), and any that they have besides: by
        position in the camera's frame, and by its turning.
        """
        basis, camera = self.basis, self.camera
        seen, centre = camera.seen(points), camera.seen(basis.centre)
        by_focal = (by_pixel @ (seen[:, :2] / seen[:, 2:])[:, :, None]) * camera.focal
        by_seen = by_seen + np.concatenate([camera.focal * by_pixel, -by_focal], axis=2) / seen[:, None, 2:]
        result = np.zeros((*by_pixel.shape[:2], len(self.face.weights) + OWN), np.float32)
        result[..., : len(self.face.shape)] = (by_seen @ camera.rotation).astype(np.float32) @ basis.shapes[
            chosen
        ]
        own = result[..., -OWN:]
        own[..., TURN] = np.cross((seen - centre)[:, None], by_seen) + by_turn
        own[..., SLIDE] = basis.diameter * by_seen[..., :2]
        own[..., DISTANCE] = centre[2] * by_seen[..., 2]
        own[..., FOCAL] = own[..., DISTANCE] + by_focal[..., 0]
        return result


class Term(Protocol):
    """A part of the cost, whose pairing of the model with the photo is fixed."""

    def linearised(self, estimate: Estimate) -> tuple[Floats, Floats]:
        """(n, r) residuals and their (n, r, unknowns) derivatives."""

    def weights(self, residuals: Floats) -> Floats:
        """(n, r) of the squared residuals: one over their variance, and less for strays."""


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
