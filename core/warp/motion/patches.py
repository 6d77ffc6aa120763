"""Patches of the reference's skin, looked for on the target where they have slid too far to be drawn back."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints, batches, unit
from ...geometry.cloud import kd_tree
from ...geometry.surface import Surface
from ...threads import in_threads
from .texels import SPACING, Target, View

BATCH = 100  # patches, few enough to stay in the processor's cache
HALF, RANGE = 5, 7  # in texels: half the side of a patch, and how far it may have slid
BLUR, STEEP = 0.8, 0.02  # texels over which a slope of brightness is taken, and where it is levelled off


def searched(view: View, surface: Surface, middles: Ints) -> tuple[Floats, Floats]:
    """(p, 3) how far the patch around each of these texels has slid, and (p,) its correlation there."""
    places = (view.interpolation @ surface.vertices).astype(np.float32)
    texels = kd_tree(places), np.append(view.values, np.float32("nan"))
    normals = unit(view.interpolation[middles] @ surface.normals)
    parts = ((places[middles[some]], normals[some]) for some in batches(len(middles), BATCH))
    slides, peaks = zip(*in_threads(lambda part: _searched(*texels, view.target, *part), parts), strict=True)
    return np.concatenate(slides), np.concatenate(peaks)


def _searched(
    tree: cKDTree, values: Floats, target: Target, middles: Floats, normals: Floats
) -> tuple[Floats, Floats]:
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    axes = (SPACING * np.stack([first, np.cross(normals, first)], axis=1)).astype(np.float32)

    def grids(half: int) -> Floats:
        steps = np.moveaxis(np.mgrid[-half : half + 1, -half : half + 1], 0, 2).astype(np.float32)
        return middles[:, None, None] + steps @ axes[:, None]

    near = tree.query(grids(HALF), eps=0.5, distance_upper_bound=3 * SPACING)[1]
    ours, theirs = _slopes(values[near]), _slopes(target.at(grids(HALF + RANGE)))
    # Across an edge, such as a brow's, every shift along it would fit. So slopes are compared along it.
    quiet = np.linalg.eigh(np.einsum("apxy,bpxy->pab", ours, ours))[1][:, :, 0]
    ours, theirs = (
        np.tanh(np.einsum("pa,apxy->pxy", quiet, each) / np.float32(STEEP)) for each in (ours, theirs)
    )
    ours -= ours.mean(axis=(1, 2), keepdims=True)
    side = 2 * HALF + 1
    windows = sliding_window_view(theirs, (1, side, side))[:, :, :, 0]
    products = np.einsum("pijxy,pxy->pij", windows, ours)
    box = np.abs(np.arange(theirs.shape[1]) - np.arange(HALF, HALF + 2 * RANGE + 1)[:, None]) <= HALF
    energies = box.astype(np.float32) @ theirs**2 @ box.T.astype(np.float32)
    scores = products / np.sqrt(np.abs(energies) * (ours**2).sum(axis=(1, 2), keepdims=True) + 1e-3)
    scores = scores.reshape(len(middles), -1)
    best = np.array(np.divmod(scores.argmax(axis=1), 2 * RANGE + 1)).T - RANGE
    return np.einsum("pa,pad->pd", best, axes), scores.max(axis=1)


def _slopes(pictures: Floats) -> Floats:
    """(2, p, side, side) down and across, from pictures that are NaN where they show nothing."""
    known, values = np.isfinite(pictures).astype(np.float32), np.nan_to_num(pictures).astype(np.float32)
    steps = np.arange(pictures.shape[1])
    blur = np.exp(-((steps[:, None] - steps) ** 2) / (2 * BLUR**2)).astype(np.float32)
    total, amount = (blur @ each @ blur for each in (values, known))
    return np.nan_to_num(np.gradient(total / np.where(amount > 0.3, amount, np.nan), axis=(1, 2)))
