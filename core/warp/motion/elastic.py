"""Displacements that follow the mesh's edges, and are as smooth as the pulls on its vertices allow."""

import numpy as np
from scipy.sparse import csr_matrix, diags, identity

from ...arrays import Floats
from ...geometry.cloud import grid_cells
from ...geometry.linear import Operator, conjugate_gradients, factorised, product, times
from ...geometry.smoothing import Springs
from ...geometry.surface import Surface, label_components

MOST_NODES, CELL = 20_000, 0.008  # a finer mesh moves by its pieces within cells of so many diameters
ROUNDINGS = 2  # passes that take the steps out of those pieces' motion
ITERATIONS, TOLERANCE = 8, 0.1


class Elastic:
    """A surface that resists stretching, bending over the length `bending`, and motion beyond `fade`."""

    def __init__(self, surface: Surface, bending: float, fade: float) -> None:
        springs, count = Springs(surface), len(surface.vertices)
        self._nodes = csr_matrix(identity(count, np.float32))
        if count > MOST_NODES:
            cells = grid_cells(surface.vertices, CELL)
            pieces = label_components(surface.edges[~np.diff(cells[surface.edges]).any(axis=1)], count)
            self._nodes = csr_matrix((np.ones(count, np.float32), pieces, np.arange(count + 1)))
            for _ in range(ROUNDINGS):
                self._nodes = springs.averaging @ self._nodes
        self._gather = self._nodes.T.tocsr()
        membrane, areas = self._gather @ springs.laplacian @ self._nodes, self._gather @ springs.areas
        membrane = membrane.astype(float) - diags(membrane.astype(float) @ np.ones(len(areas)))
        bent = bending**2 * membrane @ diags(1 / areas) @ membrane
        self._stiffness = csr_matrix(membrane + bent + diags(areas / fade**2))

    def motion(self, offsets: Floats) -> Floats:
        """That of its nodes, which comes close to these (m, 3) offsets."""
        return self._gather @ offsets / (self._gather @ np.ones((len(offsets), 1)))

    def offsets(self, motion: Floats) -> Floats:
        """(m, 3)"""
        return product(self._nodes, motion)

    def preconditioner(self, hessians: Floats) -> Operator:
        """It serves for as long as the pulls are about as firm."""
        solve = factorised(
            (self._stiffness + diags(self._gather @ np.einsum("mii->m", hessians) / 3)).astype("f4")
        )
        return lambda x: solve(x.astype(np.float32)).astype(float)

    def stepped(self, motion: Floats, hessians: Floats, gradients: Floats, precondition: Operator) -> Floats:
        """The motion that minimises its energy and a quadratic one in each vertex's further move."""
        lumped = (self._gather @ hessians.reshape(-1, 9)).reshape(-1, 3, 3)

        def multiply(x: Floats) -> Floats:
            return product(self._stiffness, x) + times(lumped, x)

        slope = product(self._stiffness, motion) + self._gather @ gradients
        return motion - conjugate_gradients(multiply, precondition, slope, ITERATIONS, TOLERANCE)
