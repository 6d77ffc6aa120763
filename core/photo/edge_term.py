"""The model's silhouette, drawn to the edges of the photo."""

import numpy as np

from ..arrays import Floats, length
from .canvas import Canvas
from .estimate import Estimate
from .point_term import PointTerm
from .sight import Sight

STEPS = 21  # along each line of search
STRETCH = 0.04  # diameters of silhouette that count as one point
FAINT = 0.5  # the change across an edge that counts half, in deviations of the image's brightness
SHARPNESS = 0.15  # an edge's deviation, as a share of the reach
SPACING = 0.008  # diameters between the points


def edge_term(estimate: Estimate, sight: Sight, canvas: Canvas, reach: float, region: Floats) -> PointTerm:
    """Each point of the silhouette takes the clearest edge within `reach` diameters, if that runs its way.

    `region` is (m,), how much each vertex counts.
    """
    rim = sight.silhouette
    rim = rim[(region[rim] > 0) & canvas.frames(sight.pixels[rim])]
    rim = rim[np.unique((sight.pixels[rim] // (SPACING * estimate.scale)) @ [1, 1j], return_index=True)[1]]
    across, pixels = sight.outward[rim], max(reach * estimate.scale, 2)
    offsets = np.linspace(-pixels, pixels, STEPS)
    spots = sight.pixels[rim, None] + offsets[:, None] * across[:, None]
    values, slopes = canvas.at(spots.reshape(-1, 2))
    values = values.reshape(len(rim), STEPS, len(canvas.channels))
    changes = length(values[:, 2:] - values[:, :-2])
    best = (changes * np.exp(-0.5 * (offsets[1:-1] / pixels) ** 2)).argmax(axis=1)
    rows, inner = np.arange(len(rim)), best.clip(1, STEPS - 4)
    before, peak, after = (changes[rows, inner + side] for side in (-1, 0, 1))
    between = (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-0.5, 0.5)
    goals = spots[rows, inner + 1] + (between * (offsets[1] - offsets[0]))[:, None] * across
    slopes = slopes.reshape(*values.shape, 2)[rows, inner + 1]
    aligned = ((slopes @ across[:, :, None]) ** 2).sum(axis=(1, 2)) / ((slopes**2).sum(axis=(1, 2)) + 1e-12)
    contrast = peak * STEPS / 4 / (canvas.values[..., 0].std() + 1e-3)
    trust = (best == inner) * aligned**4 * contrast**2 / (contrast**2 + FAINT**2)
    trust *= region[rim] * SPACING / STRETCH
    axes = across[:, None] / (SHARPNESS * pixels)
    return PointTerm(rim, np.zeros((len(rim), 3)), goals, axes, trust[:, None])
