"""Starts that only place the reference: as the user said, as the meshes lie, or as the search finds."""

from collections.abc import Iterator

from ...arrays import length
from ..matching import Pairs
from ..scan import Scan
from ..setup import Setup
from .base import Proposal
from .search import SIZES, Search

PROMISING = 0.1  # score of a rigid pose that makes the given one worth a try
RIVALS, NEAR_BEST = 3, 0.55  # how many found poses are tried, and the share of the best score that each needs


def kept_placement(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    if setup.settings.keep_placement:
        yield Proposal(scan, setup.template.to_unit.inverse(), certain=True)


def marker_pose(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    if markers and markers.pose:
        yield Proposal(scan, markers.pose, certain=True)


def given_pose(setup: Setup, scan: Scan, markers: Pairs | None) -> Iterator[Proposal]:
    """Where the two lie, after ICP, if they overlap and are of like size."""
    search, given = setup.once(Search.of), scan.to_unit.after(setup.template.to_unit.inverse())
    if SIZES.min() < given.scale < SIZES.max() and length(given.shift) < 1 + given.scale:
        pose, score = scan.remembered((search, "given"), lambda: search.refined(given, scan.unit_cloud))
        if score > PROMISING:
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
