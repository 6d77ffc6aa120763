"""A model made ready for matching to images."""

from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Floats, Ints, length, unit
from ..errors import InputError
from ..geometry.cloud import kd_tree, sphere_directions
from ..geometry.sampling import vertex_colours
from ..geometry.surface import Surface, weld
from ..model.model import Model
from .visibility import reached

FEWEST = 5  # landmarks
# Lengths are in diameters, of which a head's is about 25 cm.
NEAR, FAR = 0.085, 0.205  # from the nearest landmark: the surface counts fully, and not at all
PATCH = 0.05  # over which the normal at a landmark is averaged
SIDEWAYS = 0.55  # cosine with the front, below which a landmark is on the outline
ONE_SIDED = 0.45  # length of the mean normal, above which landmarks have a front
CLAY = 0.6
EVEN_TINTS = (0.12 * np.eye(3) + 0.04).astype(np.float32)
SKY_DIRECTIONS = 24
BOUNCE = 0.3  # share of the blocked ambient light that the blocking surface gives back


class Basis:
    """A model as arrays over its welded surface's m vertices, in the model's frame and unit."""

    def __init__(self, model: Model) -> None:
        marks = model.landmarks
        if marks is None or (known := np.isfinite(marks.points).all(axis=1)).sum() < FEWEST:
            raise InputError(
                f"{model.mesh.name}: the model needs {FEWEST} or more landmarks to be matched to a photo; "
                "put markers on its reference and train it again"
            )
        self.surface = surface = weld(model.mesh)
        self.diameter = surface.diameter
        self.shapes = _by_vertex(model.shape.offsets, surface.source)  # (m, 3, k)
        self.tints = _by_vertex(model.colour.offsets, surface.source)  # (m, 3, c)
        if not len(model.colour):  # an even colour is fitted, or the light would take on the subject's
            self.tints = np.tile(EVEN_TINTS, (len(surface.vertices), 1, 1))
        colours = vertex_colours(model.mesh)
        self.coloured = colours is not None
        self.colours = np.full(surface.vertices.shape, CLAY) if colours is None else colours[surface.source]

        self.known = known  # which of the model's landmarks the following are of
        self.marks = marks.points[known]
        names = marks.names or [str(number + 1) for number in range(len(known))]
        self.names = [name for name, kept in zip(names, known, strict=True) if kept]
        self.centre = self.marks.mean(axis=0)
        tree = kd_tree(surface.vertices)
        self.anchors: Ints = tree.query(self.marks)[1]
        self.lifts = self.marks - surface.vertices[self.anchors]
        patches = tree.query_ball_point(self.marks, PATCH * self.diameter + length(self.lifts))
        outward = surface.normals * (surface.vertex_areas * self.sky**2 + 1e-30)[:, None]
        self.mark_normals = unit(np.array([outward[patch].sum(axis=0) for patch in patches]))
        front = unit(front_of(self.mark_normals))
        self.on_outline = (self.mark_normals @ front < SIDEWAYS) & front.any()
        # Each of a few landmarks stands for more surface than each of many.
        gap = np.median(kd_tree(self.marks).query(self.marks, 2)[0][:, 1])
        away = (kd_tree(self.marks).query(surface.vertices)[0] - gap / 2) / self.diameter
        self.region = np.clip((FAR - away) / (FAR - NEAR), 0, 1)

    @cached_property
    def sky(self) -> Floats:
        """(m,) the share of the ambient light that reaches the mean shape."""
        mean, ways = self.surface, sphere_directions(SKY_DIRECTIONS)
        cosines = np.maximum(ways @ mean.normals.T, 0)
        clear = np.array([reached(way, mean.vertices, mean.triangles, mean.normals, 128) for way in ways])
        return BOUNCE + (1 - BOUNCE) * (cosines * clear).sum(axis=0) / np.maximum(cosines.sum(axis=0), 1e-9)

    def shaped(self, weights: Floats) -> Surface:
        moved = self.shapes.reshape(self.surface.vertices.size, -1) @ weights.astype(np.float32)
        return self.surface.moved_to(self.surface.vertices + moved.reshape(-1, 3))

    def points(self, weights: Floats, chosen: Ints) -> Floats:
        return self.surface.vertices[chosen] + self.shapes[chosen] @ weights

    def landmarks(self, weights: Floats) -> Floats:
        return self.points(weights, self.anchors) + self.lifts


@lru_cache(maxsize=1)
def basis_of(model: Model) -> Basis:
    """Kept, since one model usually meets many photos."""
    return Basis(model)


def front_of(normals: Floats) -> Floats:
    """The mean of the landmarks' normals, or zero if they lie all around the subject."""
    mean: Floats = normals.mean(axis=0)
    return mean if length(mean) > ONE_SIDED else 0 * mean


def _by_vertex(offsets: Floats, source: Ints) -> Floats:
    return np.ascontiguousarray(offsets.transpose(1, 2, 0)[source], np.float32)
