"""The smooth part of a warp by optical flow between cylindrical charts, as Blanz and Vetter find it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..errors import InputError
from ..features.colour import BLACK, LUMA
from ..geometry.cloud import Cloud
from ..geometry.smoothing import filled
from ..geometry.surface import Surface
from ..model.template import Template

# Lengths are in diameters.
STEP, COLUMNS = 0.006, 384  # between rows, and the number of angles
MARGIN = 0.1  # above and below the reference
LAYER = 0.04  # below the outermost surface, within which a point still belongs to it
FACING = 0.2  # cosine between a normal and the ray, below which the surface is seen edge on
EDGES = ("constant", "wrap")  # the angle goes round
LEVELS, ITERATIONS = 4, 4
WINDOW = 4.0  # cells over which the flow is taken to be constant
SMOOTHNESS = 0.6  # of the usual squared gradient: how much a place goes with its surroundings
TONE = 0.5  # the weight of colour beside radius
DESCRIBED = 0.8  # share of the reference that the cylinder must show


@dataclass(frozen=True, eq=False)
class Chart:
    """A surface as a rotating laser scanner records it, over height and angle."""

    values: Floats  # (channels, rows, columns): radius and, if there is colour, log brightness
    known: Floats  # (rows, columns) 0 to 1


@dataclass(frozen=True, eq=False)
class Cylinder:
    """The axis around which charts are taken."""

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

    def positions(self, points: Floats) -> tuple[Floats, Floats]:
        """(2, n) rows and columns, and (n,) radii."""
        x, y, z = self.axes @ (points - self.centre).T
        columns = np.arctan2(y, x) / (2 * np.pi) % 1 * COLUMNS
        return np.array([(z - self.lowest) / STEP, columns]), np.hypot(x, y)

    def points(self, positions: Floats, radii: Floats) -> Floats:
        angles = positions[1] * (2 * np.pi / COLUMNS)
        own = np.c_[radii * np.cos(angles), radii * np.sin(angles), self.lowest + STEP * positions[0]]
        return own @ self.axes + self.centre

    def shows(self, cloud: Cloud) -> Bools:
        """(n,) the points that face the scanner, with nothing before them."""
        positions, radii = self.positions(cloud.points)
        rays = unit(self.points(positions, radii + 1) - cloud.points)
        row, column = self._cells(positions)
        outermost = np.zeros((self.rows, COLUMNS))
        np.maximum.at(outermost, (row, column), radii)
        outer = radii > maximum_filter(outermost, 5, mode=EDGES)[row, column] - LAYER
        return (
            outer & (dot(rays, cloud.normals) > FACING) & (positions[0] >= 0) & (positions[0] < self.rows - 1)
        )

    def chart(self, cloud: Cloud) -> Chart:
        cloud = cloud[self.shows(cloud)]
        positions, radii = self.positions(cloud.points)
        tone = [np.log(np.maximum(cloud.values @ LUMA, 0) + BLACK)] if cloud.values.shape[1] else []
        row, column = self._cells(positions)
        cells = COLUMNS * row + column
        channels = (radii, *tone, 1 / radii, 1)
        sums: Floats = np.array([np.bincount(cells, cloud.areas * c, self.rows * COLUMNS) for c in channels])
        *values, density, mass = blurred(sums.reshape(-1, self.rows, COLUMNS), 1.0)
        full = STEP * 2 * np.pi / COLUMNS  # a cell's area at radius 1
        return Chart(np.array(values) / (mass + 1e-30), np.clip(3 * density / full - 0.5, 0, 1))

    def _cells(self, positions: Floats) -> tuple[Ints, Ints]:
        row, column = np.rint(positions).astype(np.intp)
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


def read(images: Floats, positions: Floats) -> Floats:
    """(c, ...) values of (c, rows, columns) images at (2, ...) positions."""
    positions = np.array([positions[0].clip(0, images.shape[1] - 1), positions[1]])
    return np.array([map_coordinates(image, positions, order=1, mode="grid-wrap") for image in images])


def optical_flow(start: Chart, goal: Chart) -> Floats:
    """(2, rows, columns): where in `goal` each cell of `start` is found, as an offset in cells."""
    channels = min(len(start.values), len(goal.values))
    flow = np.zeros((2, 1, 1))
    for level in reversed(range(LEVELS)):
        (ours, here), (theirs, there) = (_band(chart, channels, 2**level) for chart in (start, goal))
        grid = np.indices(here.shape).astype(float)
        flow = 2 * read(flow, grid / 2)
        for _ in range(ITERATIONS):
            *moved, known = read(np.r_[theirs, there[None]], grid + flow)
            flow = _improved(flow, ours, np.array(moved), here * known)
    return flow


def _band(chart: Chart, channels: int, stride: int) -> tuple[Floats, Floats]:
    """One level of a Laplacian pyramid, at a usual contrast, so that size and skin tone drop out."""
    masked = np.r_[chart.values[:channels] * chart.known, chart.known[None]]
    fine = blurred(masked, stride / 2)[:, ::stride, ::stride]
    broad = blurred(fine, 2.5)
    band = fine[:-1] / (fine[-1] + 1e-9) - broad[:-1] / (broad[-1] + 1e-9)
    known = np.clip(5 * np.minimum(fine[-1], broad[-1]) - 3.5, 0, 1)  # by a boundary the band is one-sided
    usual = np.sum(np.abs(band) * known, axis=(1, 2), keepdims=True) / (known.sum() + 1e-9)
    band /= np.maximum(usual, 1e-5)
    return np.arcsinh(band / 2) * np.array([1, TONE])[:channels, None, None], known


def _improved(flow: Floats, ours: Floats, theirs: Floats, weights: Floats) -> Floats:
    """Lucas and Kanade's solution in each window, drawn toward the surroundings where it is uncertain."""
    mean = (ours + theirs) / 2
    slopes = np.array([(np.roll(mean, -1, axis) - np.roll(mean, 1, axis)) / 2 for axis in (1, 2)])
    weighted = slopes * weights / (1 + (ours - theirs) ** 2)
    wanted = ours - theirs + np.einsum("acij,aij->cij", slopes, flow)
    tensor = blurred(np.einsum("acij,bcij->abij", weighted, slopes), WINDOW)
    pull = blurred(np.einsum("acij,cij->aij", weighted, wanted), WINDOW)
    certainty = tensor[0, 0] + tensor[1, 1] + 1e-9
    tie = SMOOTHNESS * np.average(certainty, weights=weights + 1e-9)
    *around, total = blurred(np.r_[flow * certainty, certainty[None]], 2 * WINDOW)
    system = tensor.transpose(2, 3, 0, 1) + tie * np.eye(2)
    goal = (pull + tie * np.array(around) / total).transpose(1, 2, 0)
    return np.linalg.solve(system, goal[..., None])[..., 0].transpose(2, 0, 1)


class Flow:
    """Optical flow from one reference."""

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
        positions, radii = self._cylinder.positions(self._surface.vertices)
        *steps, rises, trust = read(np.r_[flow, [rise / (weights + 1e-9), weights]], positions)
        if not (found := self._shown & (trust > 0.8)).any():
            raise InputError(
                "Seen from the reference's axis, the target shows nothing for the flow to follow"
            )
        offsets = self._cylinder.points(positions + steps, radii + rises) - self._surface.vertices
        return replace(self._surface, vertices=self._surface.vertices + filled(self._surface, offsets, found))
