"""What a start supplies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ...geometry.similarity import Similarity
from ..matching import Pairs
from ..scan import Scan
from ..setup import Setup


@dataclass(frozen=True, eq=False)
class Proposal:
    """A guess from which a fit is tried."""

    scan: Scan  # the target, perhaps seen otherwise, as inside out
    frame: Similarity  # from the reference, in diameters, to the target's coordinates
    values: Mapping[type, Any] = field(default_factory=dict)  # of deformations that do not start at rest
    certain: bool = False  # the user has said so, and no other guess is wanted


Start: TypeAlias = Callable[[Setup, Scan, Pairs | None], Iterable[Proposal]]
