"""A row of figures for each shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..formats.report import write_table
from ..geometry.superimposition import centroid_size, procrustes_distance
from .distribution import PointDistributionModel

BATCH = 1_500_000  # points that are projected together


@dataclass(frozen=True, eq=False)
class Scores:
    names: tuple[str, ...]
    sizes: Floats  # centroid sizes, as the shapes were given
    distances: Floats  # Procrustes distances from the mean
    weights: Floats  # (shapes, active)

    @classmethod
    def of(
        cls, model: PointDistributionModel, shapes: Iterable[tuple[str, Floats]], normalised: bool = False
    ) -> "Scores":
        """The named shapes are read once, a few at a time."""
        names, rows, unread = [], [], iter(shapes)
        while batch := list(islice(unread, 1 + BATCH // len(model.mean))):
            weights = model.project(np.array([shape for _, shape in batch]), normalised=normalised)
            for (name, shape), own in zip(batch, weights, strict=True):
                names.append(name)
                rows.append([centroid_size(shape), procrustes_distance(shape, model.mean), *own])
        table = np.reshape(rows, (len(rows), 2 + model.active))
        return cls(tuple(names), table[:, 0], table[:, 1], table[:, 2:])

    def write(self, path: Path) -> None:
        components = (f"PC{index + 1}" for index in range(self.weights.shape[1]))
        columns = ["name", "centroid_size", "procrustes_distance", *components]
        figures = np.c_[self.sizes, self.distances, self.weights].tolist()
        rows = ([name, *row] for name, row in zip(self.names, figures, strict=True))
        write_table(path, columns, (dict(zip(columns, row, strict=True)) for row in rows), digits=10)
