"""Two small pictures of a fit, from one viewpoint: the scan, and the result with its distance as heat."""

import base64

import numpy as np
from numpy.typing import NDArray

from ..formats.png import encode_png
from ..geometry.cloud import Cloud
from ..geometry.mesh import Mesh
from ..warp.fit import Fit
from ..warp.scan import Scan
from .legend import HEAT, Legend
from .painting import FAR
from .picture import AMBIENT, CLAY, LIGHT, Camera, front_view, render

SIZE = 128
TURN = 25  # degrees from the front
MARGIN = 1.15  # leaves room for a fit that is larger than the reference
DISTANCE = Legend("Distance to the scan (grey: unseen)", "0", f"{FAR:.1%} of the diameter or more", HEAT)
_SHADES = np.array([248, 248, 248, 255], np.uint8)  # fewer of them make a smaller page
_UNSEEN = (0.6, 0.6, 0.6)


class Photographer:
    """Every fit is shown in the reference's pose, so that a wrong pose shows as a scan that lies askew."""

    def __init__(self, reference: Mesh) -> None:
        self._triangles = reference.triangles
        self._front = front_view(reference.vertices, reference.triangles)

    def pictures(self, scan: Scan, fit: Fit) -> list[str]:
        """PNG files in base 64."""
        back = fit.warp.pose.inverse()
        vertices = np.nan_to_num(back(fit.vertices))
        tight = Camera.framing(fit.warp.scaffold.surface.vertices, self._front, TURN)
        camera = Camera(tight.axes, tight.centre, MARGIN * tight.span)
        heat = np.where(fit.unseen[:, None], _UNSEEN, DISTANCE.of(fit.distance * back.scale / FAR))
        pictures = (
            _dotted(scan.unit_cloud.moved(back.after(scan.to_unit.inverse())), camera),
            render(vertices, self._triangles, camera, np.nan_to_num(heat), SIZE),
        )
        return [base64.b64encode(encode_png(pixels & _SHADES)).decode() for pixels in pictures]


def _dotted(cloud: Cloud, camera: Camera) -> NDArray[np.uint8]:
    """The nearest point on each pixel, which serves point clouds too and is quick at any density."""
    places = camera(cloud.points)
    spots = np.floor(SIZE * places[:, :2] - 0.5)
    inside = np.flatnonzero(((spots >= 0) & (spots < SIZE - 1)).all(axis=1))
    order = inside[np.argsort(places[inside, 2].astype(np.float32))]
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
