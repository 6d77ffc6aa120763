"""Named points on one mesh, and pairs of them across two meshes."""

from dataclasses import dataclass

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points in their mesh's coordinates. A missing point is a row of NaN."""

    points: Floats  # (k, 3), or (k, 2) on an image
    names: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Markers:
    """Pairs of points that the warp should join, each in its own mesh's coordinates."""

    reference: Floats  # (k, 3)
    target: Floats  # (k, 3)
    names: tuple[str, ...]
