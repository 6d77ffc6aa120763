"""A surface as a net of springs along its edges, for smoothing that follows its connectivity."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags

from ..arrays import length
from .surface import Surface


class Springs:
    def __init__(self, surface: Surface) -> None:
        self.areas = areas = surface.vertex_areas + 1e-3 * surface.vertex_areas.mean()
        one, other = surface.edges.T
        self.lengths = length(surface.vertices[one] - surface.vertices[other])
        # As in a membrane, short edges are stiff; the limits keep slivers from spoiling a solve.
        rates = np.clip((areas[one] + areas[other]) / (3 * self.lengths**2 + 1e-30), 0.1, 10)
        links = coo_matrix((np.r_[rates, rates], (np.r_[one, other], np.r_[other, one])), (len(areas),) * 2)
        degrees = np.asarray(links.sum(axis=1)).ravel()
        self.averaging = csr_matrix(diags(1 / degrees) @ links, dtype=np.float32)
        self.laplacian = csr_matrix(diags(degrees) - links, dtype=np.float32)
