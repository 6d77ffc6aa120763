"""Coarse-to-fine gradient-based flow from one chart to another."""

import numpy as np

from ..arrays import Floats
from .cylinder import Chart, blurred, read

LEVELS, ITERATIONS = 4, 4
WINDOW = 4.0  # cells over which the flow is taken to be constant
SMOOTHNESS = 0.6  # of the usual squared gradient: how much a place goes with its surroundings
TONE = 0.5  # the weight of colour beside radius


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
    fine = blurred(np.r_[chart.values[:channels] * chart.known, chart.known[None]], stride / 2)[
        :, ::stride, ::stride
    ]
    broad = blurred(fine, 2.5)
    band = fine[:-1] / (fine[-1] + 1e-9) - broad[:-1] / (broad[-1] + 1e-9)
    known = np.clip(5 * np.minimum(fine[-1], broad[-1]) - 3.5, 0, 1)  # by a rim the band is one-sided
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
