"""Which texels or pixels triangles cover, values interpolated over them, and the z-buffer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

BATCH = 60_000  # texels, few enough to stay in the processor's cache
ROWS = 200_000  # rows of triangles that are laid out at once


@dataclass(frozen=True, eq=False)
class Spans:
    """Runs of texels, each within one row and one triangle."""

    triangle: Ints  # (s,)
    first: Ints  # (s,) index into the flattened image
    count: Ints  # (s,)
    weights: Floats  # (s, 3) barycentric, at the first texel
    slopes: Floats  # (s, 3) their change from one texel to the next

    def texels(self) -> Ints:
        """(q,) indices into the flattened image."""
        return np.repeat(self.first, self.count) + _ranks(self.count)

    def interpolate(self, values: Floats) -> Floats:
        """(c, q) at the texels, from (t, 3, c) values at the corners of all triangles."""
        lines = np.stack([self.weights, self.slopes], axis=1) @ values.take(self.triangle, axis=0)
        start, slope = lines.astype(np.float32).transpose(1, 2, 0)
        result: Floats = np.repeat(slope, self.count, axis=1)
        result *= _ranks(self.count).astype(np.float32)
        result += np.repeat(start, self.count, axis=1)
        return result


def rasterise(uvs: Floats, size: int) -> Iterator[Spans]:
    """The texels of a square image whose centres lie in (t, 3, 2) triangles, a batch at a time.

    Row 0 is at v = 0. A texel on the edge between two triangles belongs to one of them.
    """
    corners = uvs.astype(np.float64) * size - 0.5
    lowest, beyond = (np.ceil(y).clip(0, size).astype(np.intp) for y in _extremes(corners[:, :, 1]))
    heights = np.where(signed_areas(corners) != 0, beyond - lowest, 0)
    for some in _groups(heights, ROWS):
        triangle = np.repeat(some, heights[some])
        row = lowest[triangle] + _ranks(heights[some])
        left, right = (np.ceil(x).clip(0, size).astype(np.intp) for x in _crossings(corners[triangle], row))
        used = np.flatnonzero(right > left)
        for batch in (used[group] for group in _groups((right - left)[used], BATCH)):
            weights, slopes = _barycentric(corners[triangle[batch]], left[batch], row[batch])
            first = row[batch] * size + left[batch]
            yield Spans(triangle[batch], first, right[batch] - left[batch], weights, slopes)


def z_buffer(points: Floats, triangles: Ints, values: Floats, size: int) -> Floats:
    """(size, size, c) of (n, c) values on the nearest surface, or NaN.

    `points` are across and up the picture from 0 to 1, and nearness.
    """
    corners = np.c_[points[:, 2], values].astype(np.float32)[triangles]
    nearness = np.full(size * size, -np.inf, np.float32)
    picture = np.full((size * size, values.shape[1]), np.nan, np.float32)
    for spans in rasterise(points[triangles, :2], size):
        pixels, found = spans.texels(), spans.interpolate(corners)
        left = np.arange(len(pixels))
        while len(left := left[found[0, left] > nearness[pixels[left]]]):  # of several on a pixel, one stays
            nearness[pixels[left]] = found[0, left]
        shown = np.flatnonzero(found[0] == nearness[pixels])
        picture[pixels[shown]] = found[1:, shown].T
    return picture.reshape(size, size, -1)


def signed_areas(corners: Floats) -> Floats:
    """Of (t, 3, 2) triangles; positive if they run anticlockwise."""
    one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]) / 2


def _extremes(values: Floats) -> tuple[Floats, Floats]:
    a, b, c = values.T
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


def _crossings(corners: Floats, row: Ints) -> tuple[Floats, Floats]:
    """Where each row enters and leaves its triangle."""
    left, right = np.full(len(row), np.inf), np.full(len(row), -np.inf)
    for one, other in ((0, 1), (1, 2), (2, 0)):
        (x0, y0), (x1, y1) = corners[:, one].T, corners[:, other].T
        crosses = (y0 <= row) != (y1 <= row)
        # Symmetric in the edge's ends, so that both of its triangles round alike.
        x = (x0 * (y1 - row) - x1 * (y0 - row)) / np.where(crosses, y1 - y0, np.nan)
        left, right = np.fmin(left, x), np.fmax(right, x)
    return left, right


def _barycentric(corners: Floats, column: Ints, row: Ints) -> tuple[Floats, Floats]:
    x, y = corners[:, :, 0] - column[:, None], corners[:, :, 1] - row[:, None]
    after, before, twice = [1, 2, 0], [2, 0, 1], 2 * signed_areas(corners)[:, None]
    weights = (x[:, after] * y[:, before] - x[:, before] * y[:, after]) / twice
    return weights, (y[:, after] - y[:, before]) / twice


def _ranks(counts: Ints) -> Ints:
    """0 to count - 1 for each count, end to end."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _groups(sizes: Ints, most: int) -> list[Ints]:
    """The items' indices, in runs whose sizes add up to about `most`."""
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // most)) + 1
    return np.split(np.arange(len(sizes)), ends) if len(sizes) else []
