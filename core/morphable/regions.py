"""Changes confined to a region without a seam.

Fading a change out across a border would leave a step there as high as the change. So its slopes are faded
instead, and the step is spread over the surface on both sides, as in Burt and Adelson's blending of images.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import diags

from ..arrays import Floats
from ..errors import InputError
from ..geometry.mesh import Mesh
from ..geometry.springs import Springs
from ..geometry.surface import weld
from ..geometry.surface_fill import filled
from ..sparse import factorised

SPREAD = 0.035  # diameters over which a step falls to a third


def named_regions(mesh: Mesh, names: Sequence[str]) -> dict[str, Floats]:
    """The mesh's vertex groups, which share a vertex where they overlap."""
    for name in names:
        if name not in mesh.groups:
            known = ", ".join(map(repr, mesh.groups)) or "none"
            raise InputError(f"The model has no vertex group named {name!r}; it has {known}")
    total = np.maximum(sum(mesh.groups[name] for name in set(names)), 1)
    return {name: mesh.groups[name] / total for name in names}


class Regions:
    def __init__(self, mesh: Mesh, groups: Mapping[str, Floats]) -> None:
        for name, weights in groups.items():
            if np.shape(weights) != (len(mesh.vertices),) or not np.max(weights) > 0:
                raise InputError(f"The region {name!r} is empty, or lacks a weight for each of the vertices")
        self.groups, self._surface = groups, weld(mesh)
        springs = Springs(self._surface)
        self._laplacian = springs.laplacian.astype(np.float64)
        anchoring = diags(springs.areas / (SPREAD * self._surface.diameter) ** 2)
        self._solve = factorised(self._laplacian + anchoring)

    def confined(self, name: str, change: Floats, *, carrying: bool = True) -> Floats:
        """The (n, 3) change, within one region. If `carrying`, loose parts move with what is next to them."""
        surface, laplacian = self._surface, self._laplacian
        weights, values = self.groups[name][surface.source, None].astype(float), change[surface.source]
        # For each vertex, the sum over its edges of the step in weight times the edge's mean value.
        steps = laplacian @ (weights * values) - weights * (laplacian @ values)
        easing = self._solve(-(steps + values * (laplacian @ weights)) / 2)
        if carrying:
            one, other = surface.edges.T
            bordered = np.isin(surface.parts, surface.parts[one[weights[one, 0] != weights[other, 0]]])
            easing = filled(surface, easing, bordered) if bordered.any() else easing
        return self.groups[name][:, None] * change + np.r_[easing, np.zeros((1, 3))][surface.of_vertex]
