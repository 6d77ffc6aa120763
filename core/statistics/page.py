"""What is shown of a point distribution model: a row of scores for each shape, and a page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from ..arrays import Floats, length
from ..formats import page
from ..formats.page import Html
from ..formats.table import write_table
from ..geometry.mesh import Mesh
from ..geometry.similarity import centroid_size, procrustes_distance
from ..progress import Progress
from ..views.painting import HEAT, Legend
from ..views.picture import Camera, front_view, render
from .distribution import PointDistributionModel

BATCH = 1_500_000  # points that are projected together
MODES_SHOWN, BARS_SHOWN, PLANES_OF = 5, 30, 3
REACH = 3  # standard deviations
MOST_ARROWS = 500


@dataclass(frozen=True, eq=False)
class Scores:
    """Where each of some named shapes lies in a model."""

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


def statistics_page(
    title: str,
    facts: dict[str, str],
    model: PointDistributionModel,
    mesh: Mesh | None,
    scores: Scores | None,
    progress: Progress,
) -> str:
    """`mesh` lends its polygons and colours. Without `scores`, the model's own are shown, with no names."""
    shares = 100 * (model.summary.variances if model.summary else model.variances) / model.modes.variance
    numbers = np.arange(1, len(shares) + 1)
    scree = page.bars(shares[:BARS_SHOWN], "Component", "Variance (%)")
    compactness = page.line(numbers, np.cumsum(shares), "Components", "Variance held (%)")
    parts = [
        page.table(facts.items()),
        page.heading("Variance"),
        page.row(
            page.figure(scree, "Scree plot: the share of each component."),
            page.figure(compactness, "Compactness: the share of the first components together."),
        ),
        page.heading("Generalisation and specificity"),
        _quality(model),
        page.heading("Scores"),
        _scatter(model, scores, shares),
        page.heading("Modes"),
    ]
    count = min(MODES_SHOWN, model.active)
    modes = _surfaces(model, mesh) if mesh and len(mesh.corners) else _arrows(model)
    for index, pictures in zip(range(count), modes, strict=False):
        progress("Drawing the modes", index / count)
        parts += [page.heading(_label(index, 100 * model.variances / model.modes.variance), 3), pictures]
    return page.document(title, parts)


def _label(index: int, shares: Floats) -> str:
    return f"PC{index + 1} ({shares[index]:.1f}%)"


def _quality(model: PointDistributionModel) -> Html:
    if not (summary := model.summary):
        return page.paragraph("These need the model's collection, of which it holds no record.")
    curves = (
        (summary.generalisation, "Generalisation: how near a model of the others comes to a member."),
        (summary.specificity, "Specificity: how near a random shape is to the closest member."),
    )
    figures = []
    for values, caption in curves:
        chart = page.line(np.arange(len(values)), values, "Components", "RMS distance")
        figures.append(page.figure(chart, f"{caption} Lower is better."))
    return page.row(*figures)


def _scatter(model: PointDistributionModel, scores: Scores | None, shares: Floats) -> Html:
    if scores:
        weights, names = scores.weights[:, :PLANES_OF], scores.names
    elif model.summary:
        weights, names = model.summary.scores, ()
    else:
        return page.paragraph("The model holds no scores of its members.")
    if weights.shape[1] < 2:
        private = "The model holds too few scores to plot: with more, its members could be rebuilt from it."
        return page.paragraph("A scatter needs two active components." if scores else private)
    charts = (
        page.scatter(weights[:, one], weights[:, other], _label(one, shares), _label(other, shares), names)
        for one, other in combinations(range(weights.shape[1]), 2)
    )
    return page.row(*(page.figure(chart, "A dot for each member.") for chart in charts))


def _surfaces(model: PointDistributionModel, mesh: Mesh) -> Iterator[Html]:
    offsets, triangles = REACH * model.modes.offsets[:MODES_SHOWN], mesh.triangles
    front = front_view(model.mean, triangles)
    extremes = np.concatenate([*(model.mean - offsets), *(model.mean + offsets)])
    facing, side = (Camera.framing(extremes, front, turn) for turn in (20, 90))
    for offset in offsets:
        moved = length(offset)
        heat = Legend("", colours=HEAT).of(moved / moved.max())
        views = [
            (render(model.mean + sign * offset, triangles, camera, mesh.colours), f"{sign * REACH:+} SD")
            for camera in (facing, side)
            for sign in (-1, 1)
        ]
        views.append((render(model.mean, triangles, facing, heat), f"Moves up to {moved.max():.3g}"))
        yield page.row(*(page.figure(page.image(pixels, caption), caption) for pixels, caption in views))


def _arrows(model: PointDistributionModel) -> Iterator[Html]:
    some = slice(None, None, 1 + len(model.mean) // MOST_ARROWS)
    for offset in model.modes.offsets:
        start, end = model.mean[some], (model.mean + REACH * offset)[some]
        charts = (
            page.arrows(start[:, [x, y]], end[:, [x, y]], "xyz"[x], "xyz"[y])
            for x, y in combinations(range(start.shape[1]), 2)
        )
        yield page.row(*(page.figure(chart, f"From the mean (dots) to +{REACH} SD.") for chart in charts))
