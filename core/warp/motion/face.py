"""The mouth and eyes of a reference, found from its mesh alone, whatever its groups and keys are called."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...arrays import Floats, Ints, length, unit
from ...geometry.openings import holes
from ...geometry.surface import Surface, label_components
from ...model.template import Template
from ..setup import Setup

CAVITY, MOST = 0.0005, 6  # the least share of the area that hidden skin must have; how many openings count
NARROWEST = 0.06  # diameters
ALIKE = 0.15  # by which the two sides of a face may differ, as a share
EYES_APART = 0.6, 1.4  # in distances from an eye to the mouth


@dataclass(frozen=True, eq=False)
class Opening:
    """Where the skin turns inward, or ends at a hole."""

    name: str
    edge: Ints  # vertices
    upper: Ints  # those in the middle of its upper side
    lower: Ints

    def sides(self, vertices: Floats) -> tuple[Floats, Floats]:
        return vertices[self.upper].mean(axis=0), vertices[self.lower].mean(axis=0)

    def gap(self, vertices: Floats) -> float:
        return float(length(np.subtract(*self.sides(vertices))))


@dataclass(frozen=True, eq=False)
class Face:
    """On a template's surface."""

    mouth: Opening
    eyes: tuple[Opening, Opening]
    up: Floats
    across: Floats  # towards its own left

    @staticmethod
    def of(setup: Setup) -> "Face | None":
        """None if no three openings lie as those of a face do."""
        return _face(setup.template)


def _face(template: Template) -> Face | None:
    surface, points = template.surface, template.surface.vertices
    edges = _cavities(template)
    for hole in (surface.triangles.ravel()[each] for each in holes(surface)):
        # One at the end of a cavity is the same opening.
        if not any(
            length(points[each] - points[hole].mean(axis=0)).min() < _width(points[each]) / 2
            for each in edges
        ):
            edges.append(hole)
    edges = sorted(
        (each for each in edges if _width(points[each]) > NARROWEST), key=lambda e: -_width(points[e])
    )
    for index, mouth in enumerate(edges[:MOST]):
        for one, other in combinations(edges[index + 1 : MOST], 2):
            middle, first, second = (points[each].mean(axis=0) for each in (mouth, one, other))
            sides, widths = (
                length(np.array([first, second]) - middle),
                [_width(points[e]) for e in (one, other)],
            )
            apart = length(first - second) / sides.mean()
            if (
                np.ptp(sides) < ALIKE * sides.max()
                and np.ptp(widths) < 2 * ALIKE * max(widths)
                and EYES_APART[0] < apart < EYES_APART[1]
            ):
                up = unit((first + second) / 2 - middle)
                leftward = np.cross(up, first + second + middle) @ (first - second) > 0
                left, right = (one, other) if leftward else (other, one)
                across = unit(first - second) * (1 if leftward else -1)
                named = {"mouth": mouth, "left eye": left, "right eye": right}
                lips, *eyes = (_opening(surface, *each, up, across) for each in named.items())
                return Face(lips, (eyes[0], eyes[1]), up, across)
    return None


def _width(points: Floats) -> float:
    return float(length(np.ptp(points, axis=0))) if len(points) else 0.0


def _cavities(template: Template) -> list[Ints]:
    """The vertices in view that border on each large patch of hidden skin."""
    surface = template.surface
    hidden = (template.matched == 0) & ~template.loose & (template.unwanted < 0.5)
    labels = label_components(surface.edges[hidden[surface.edges].all(axis=1)], len(hidden))
    areas = np.bincount(labels, surface.vertex_areas * hidden)
    ends = np.r_[surface.edges, surface.edges[:, ::-1]]
    inner, outer = ends[hidden[ends[:, 0]] & (template.matched[ends[:, 1]] > 0)].T
    large = (each for each in np.argsort(-areas)[:MOST] if areas[each] > CAVITY * surface.vertex_areas.sum())
    return [np.unique(outer[labels[inner] == each]) for each in large]


def _opening(surface: Surface, name: str, edge: Ints, up: Floats, across: Floats) -> Opening:
    points = surface.vertices[edge] - surface.vertices[edge].mean(axis=0)
    aside = np.abs(points @ across)
    middle = aside <= np.quantile(aside, 0.4)
    # Lips that touch are told apart by the way in which they face.
    height = (points - points[middle].mean(axis=0) - 0.01 * surface.normals[edge])[middle] @ up
    return Opening(
        name, edge, edge[middle][height >= np.median(height)], edge[middle][height <= np.median(height)]
    )
