"""A surface as radius and colour over height and angle, as a rotating laser scanner records it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..features.colour import BLACK, LUMA
from ..geometry.cloud import Cloud

# Lengths are in diameters.
STEP, COLUMNS = 0.006, 384  # between rows, and the number of angles
MARGIN = 0.1  # above and below the reference
LAYER = 0.04  # below the outermost surface, within which a point still belongs to it
FACING = 0.2  # cosine between a normal and the ray, below which the surface is seen edge on
EDGES = ("constant", "wrap")  # the angle goes round


@dataclass(frozen=True, eq=False)
class Chart:
    values: Floats  # (channels, rows, columns): radius and, if there is colour, log brightness
    known: Floats  # (rows, columns) 0 to 1


@dataclass(frozen=True, eq=False)
class Cylinder:
    axes: Floats  # (3, 3) as rows; the last is its own
    centre: Floats
    lowest: float
    rows: int

    @classmethod
    def around(cls, cloud: Cloud, axis: Floats) -> "Cylinder":
        across = unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
        centre = np.average(cloud.points, axis=0, weights=cloud.areas)
        heights = (cloud.points - centre) @ axis
        rows = int((np.ptp(heights) + 2 * MARGIN) / STEP)
        return cls(np.array([across, np.cross(axis, across), axis]), centre, heights.min() - MARGIN, rows)

    def places(self, points: Floats) -> tuple[Floats, Floats]:
        """(2, n) rows and columns, and (n,) radii."""
        x, y, z = self.axes @ (points - self.centre).T
        columns = np.arctan2(y, x) / (2 * np.pi) % 1 * COLUMNS
        return np.array([(z - self.lowest) / STEP, columns]), np.hypot(x, y)

    def points(self, places: Floats, radii: Floats) -> Floats:
        angles = places[1] * (2 * np.pi / COLUMNS)
        own = np.c_[radii * np.cos(angles), radii * np.sin(angles), self.lowest + STEP * places[0]]
        return own @ self.axes + self.centre

    def shows(self, cloud: Cloud) -> Bools:
        """(n,) the points that face the scanner, with nothing before them."""
        places, radii = self.places(cloud.points)
        rays = unit(self.points(places, radii + 1) - cloud.points)
        row, column = self._cells(places)
        outermost = np.zeros((self.rows, COLUMNS))
        np.maximum.at(outermost, (row, column), radii)
        outer = radii > maximum_filter(outermost, 5, mode=EDGES)[row, column] - LAYER
        return outer & (dot(rays, cloud.normals) > FACING) & (places[0] >= 0) & (places[0] < self.rows - 1)

    def chart(self, cloud: Cloud) -> Chart:
        cloud = cloud[self.shows(cloud)]
        places, radii = self.places(cloud.points)
        tone = [np.log(np.maximum(cloud.values @ LUMA, 0) + BLACK)] if cloud.values.shape[1] else []
        row, column = self._cells(places)
        cells = COLUMNS * row + column
        sums: Floats = np.array(
            [
                np.bincount(cells, cloud.areas * each, self.rows * COLUMNS)
                for each in (radii, *tone, 1 / radii, 1)
            ]
        )
        *values, density, mass = blurred(sums.reshape(-1, self.rows, COLUMNS), 1.0)
        full = STEP * 2 * np.pi / COLUMNS  # a cell's area at radius 1
        return Chart(np.array(values) / (mass + 1e-30), np.clip(3 * density / full - 0.5, 0, 1))

    def _cells(self, places: Floats) -> tuple[Ints, Ints]:
        row, column = np.rint(places).astype(np.intp)
        return row.clip(0, self.rows - 1), column % COLUMNS


def best_cylinder(cloud: Cloud) -> tuple[Cylinder, float]:
    """Of those along the coordinate and principal axes, the one that shows the most relief; and its share."""
    coarse = cloud.thinned(0.08)
    relief = cloud.areas * length(cloud.normals - coarse.normals[coarse.tree.query(cloud.points)[1]])
    principal = np.linalg.eigh(np.cov(cloud.points.T, aweights=cloud.areas))[1].T
    cylinders = [Cylinder.around(cloud, axis) for axis in (*np.eye(3), *principal)]
    best = max(cylinders, key=lambda cylinder: relief @ cylinder.shows(cloud))
    return best, float(np.average(best.shows(cloud), weights=cloud.areas))


def blurred(images: Floats, sigma: float) -> Floats:
    """Of (..., rows, columns)."""
    return gaussian_filter(images, sigma, mode=EDGES, axes=(-2, -1), truncate=3)


def read(images: Floats, places: Floats) -> Floats:
    """(c, ...) values of (c, rows, columns) images at (2, ...) places."""
    places = np.array([places[0].clip(0, images.shape[1] - 1), places[1]])
    return np.array([map_coordinates(image, places, order=1, mode="grid-wrap") for image in images])
