"""A small head with lips that touch, lids, an eyeball, a lash and teeth. +Z is up and +X is forward."""

from functools import cache

import numpy as np
from shapes import ball

from densecorr.core import Mesh
from densecorr.core.geometry.mesh import joined

EYE_CENTRE, EYE_RADIUS = np.array([0.70, 0, 0.335]), 0.2
LIP_LINE, LID_LINE = -0.4, 0.45  # latitudes


class Skin:
    """A globe with a UV seam at the back, and two slits whose sides have their own vertices."""

    def __init__(self, columns=60, step=0.05, lip_gap=0.004):
        turn = np.linspace(-np.pi, np.pi, columns + 1)[:-1]
        rows = np.arange(-1.4, 1.401, step)
        longitude, latitude = (each.ravel() for each in np.meshgrid(turn, rows))
        row, column = (each.ravel() for each in np.mgrid[: len(rows) - 1, :columns])
        across, up = column[:, None] + [0, 1, 1, 0], row[:, None] + [0, 0, 1, 1]
        faces = up * columns + across % columns
        self.uvs = np.stack([across / columns, up / (len(rows) - 1)], axis=-1).reshape(-1, 2)
        self.slits = []
        for line, width, gap in ((LIP_LINE, 0.5, lip_gap), (LID_LINE, 0.25, 0.03)):
            middle = np.abs(rows - line).argmin()
            lower = middle * columns + np.flatnonzero(np.abs(turn) < width)
            upper = len(longitude) + np.arange(len(lower))
            renamed = np.arange(len(longitude))
            renamed[lower] = upper
            faces[row == middle] = renamed[faces[row == middle]]
            longitude, latitude = (
                np.r_[longitude, longitude[lower]],
                np.r_[latitude, latitude[lower] + gap / 2],
            )
            latitude[lower] -= gap / 2
            self.slits.append((lower, upper))
        self.longitude, self.latitude = longitude, latitude
        self.mesh = Mesh.from_faces(self.at(latitude), faces, uvs=self.uvs)

    def at(self, latitude):
        ring = np.cos(latitude)
        return np.c_[ring * np.cos(self.longitude), 0.9 * ring * np.sin(self.longitude), np.sin(latitude)]

    def jaw(self):
        """Drops what lies below the lips, and nothing above them."""
        share = np.clip(1 - (self.longitude / 0.55) ** 2, 0, 1) * (self.latitude < LIP_LINE - 1e-6)
        share[np.abs(self.latitude - LIP_LINE) < 1e-3] = 0
        share[self.slits[0][0]] = 1 - (self.longitude[self.slits[0][0]] / 0.55) ** 2
        return share[:, None] * [0, 0, -0.1]

    def blink(self):
        """Brings the upper lid down onto the lower."""
        lower, upper = self.slits[1]
        offsets = np.zeros_like(self.mesh.vertices)
        offsets[upper] = self.mesh.vertices[lower] - self.mesh.vertices[upper]
        return offsets


@cache
def skin():
    return Skin()


def eyeball():
    return ball(EYE_CENTRE, EYE_RADIUS, 300)


def tooth(side):
    round_one = ball((0, 0, 0), 1, 80)
    points = round_one.vertices * [0.04, 0.04, 0.09] + [0.83, 0.042 * side, -0.33]
    return Mesh.from_faces(points, round_one.triangles)


def lash():
    """A strip whose first row stands just off the upper lid."""
    roots = skin().mesh.vertices[skin().slits[1][1]]
    count, first = len(roots), np.arange(len(roots) - 1)
    return Mesh.from_faces(np.r_[1.002 * roots, 1.08 * roots], first[:, None] + [0, 1, count + 1, count])


def head():
    """The mesh, and the vertices of its eyeball, teeth and lash."""
    parts = [skin().mesh, eyeball(), tooth(1), tooth(-1), lash()]
    ends = np.cumsum([len(part.vertices) for part in parts])
    return joined(parts), slice(ends[0], ends[1]), slice(ends[1], ends[3]), slice(ends[3], None)


def other_face(points):
    """A smooth change that is no similarity, anywhere."""
    return points * [1.1, 0.85, 1.2] + 0.04 * np.sin(3 * points[:, [2, 0, 1]])
