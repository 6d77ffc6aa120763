"""Generated landmark sets, and models in Statismo's layout."""

import h5py
import numpy as np


def landmark_sets(axes, members=9, points=6):
    """In various poses and sizes. Made by formula, so that no random generator's version matters."""
    member, point, axis = np.ogrid[1 : members + 1, 1 : points + 1, 1 : axes + 1]
    shapes = 4 * np.sin(point * axis * 1.7 + axis) + 0.4 * np.sin((member * 1.3 + point * 0.7 + axis) ** 2)
    for index, shape in enumerate(shapes):
        for plane in range(axes - 1):
            cos, sin = np.cos(angle := 0.6 * np.sin(3 * index + plane)), np.sin(angle)
            shape[:, plane : plane + 2] = shape[:, plane : plane + 2] @ [[cos, sin], [-sin, cos]]
        shape[:] = shape * (1 + 0.2 * index) + 3 * index
    return shapes


def write_statismo(path, mesh, offsets, minor=9, tints=None):
    """With `tints`, in the Basel Face Model's layout. A `minor` of None states no version."""
    trees = {"": (mesh.vertices, offsets)}
    if tints is not None:
        trees = {"shape/": trees[""], "color/": (mesh.colours, tints)}
    with h5py.File(path, "w") as file:
        if minor:
            file["version/majorVersion"], file["version/minorVersion"] = 0, minor
        for root, (mean, modes) in trees.items():
            basis = modes.reshape(len(modes), -1).T
            deviations = np.linalg.norm(basis, axis=0)
            file[f"{root}model/mean"] = mean.ravel()
            file[f"{root}model/pcaBasis"] = basis / deviations if minor == 9 else basis
            file[f"{root}model/pcaVariance"], file[f"{root}model/noiseVariance"] = deviations**2, 0.0
            file[f"{root}representer/points"] = mesh.vertices.T
            file[f"{root}representer/cells"] = mesh.triangles.T.astype(np.uint32)
            file[f"{root}representer"].attrs["datasetType"] = np.bytes_("POLYGON_MESH")
