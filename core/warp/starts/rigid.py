"""Starts that only place the reference: as the user said, as the meshes lie, or as the search finds."""

from collections.abc import Iterator

import numpy as np

from ...arrays import length
from ...geometry.similarity import Similarity
from ..matching import Pairs
from ..scan import Scan
from ..setup import Setup
from .base import Proposal
from .search import SIZES, Search

PROMISING = 0.1  # score of a rigid pose that makes the given one worth a try
WHOLE = 0.25  # the same for the upright one
RIVALS, NEAR_BEST = 3, 0.55  # how many found poses are tried, and the share of the best score that each needs


def kept_placement(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    if setup.settings.keep_placement:
        yield Proposal(scan, setup.template.to_unit.inverse(), certain=True)


def marker_pose(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    if markers and markers.pose:
        yield Proposal(scan, markers.pose, certain=True)


def upright_pose(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    """Turned as the two lie, but centre on centre and of one size, so that unit and place do not count."""
    return _refined(setup, scan, Similarity(), "upright", WHOLE)


def given_pose(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    """Where the two lie, if they overlap once their units are taken to differ by a power of ten."""
    given = scan.to_unit.after(setup.template.to_unit.inverse())
    unit = Similarity(scale=10.0 ** -np.round(np.log10(given.scale / np.sqrt(SIZES.min() * SIZES.max()))))
    given = scan.to_unit.after(unit).after(setup.template.to_unit.inverse())
    if length(given.shift) < 1 + given.scale:
        yield from _refined(setup, scan, given, "given", PROMISING)


def _refined(setup: Setup, scan: Scan, start: Similarity, name: str, least: float) -> Iterator[Proposal]:
    """After ICP, if it reaches this score."""
    search = setup.once(Search.of)
    pose, score = scan.remembered((search, name), lambda: search.refined(start, scan.unit_cloud))
    if score > least:
        yield Proposal(scan, scan.to_unit.inverse().after(pose))


def searched_poses(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    search = setup.once(Search.of)
    found = scan.remembered(search, lambda: search.candidates(scan.unit_cloud, RIVALS))
    for pose, score in found:
        if score >= min(NEAR_BEST * found[0][1], found[0][1]):
            yield Proposal(scan, scan.to_unit.inverse().after(pose))


def inside_out_poses(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    """A sheet that hardly bulges gives no sign of which side is its outside."""
    if not scan.encloses:
        yield from searched_poses(setup, scan.inside_out(), markers)
