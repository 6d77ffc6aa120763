"""Importing HDF5 models."""

import sys
from functools import cache

import h5py
import numpy as np
import pytest
from shapes import any_pose, error, member, plain_solver, scan, truth
from specimens import write_statismo

from densecorr.core import InputError, Solver
from densecorr.core.formats.packed import PackedModel
from densecorr.core.formats.statismo import import_model
from densecorr.core.model.components import principal_components
from densecorr.core.statistics.analysis import AnalysisOptions, describe
from densecorr.core.statistics.distribution import PointDistributionModel

MEAN = member(0, painted=True)


@cache
def offsets():
    """With pose and size left in them, as other programs leave them."""
    return principal_components(np.array([truth(seed) - truth(0) for seed in range(100, 130)]), 15).offsets


@pytest.fixture
def path(tmp_path):
    write_statismo(path := tmp_path / "lumps.h5", MEAN, offsets())
    return path


@pytest.mark.parametrize("minor", [8, 9, None])
@pytest.mark.parametrize("basel", [False, True])
def test_every_layout_gives_the_same_model(path, minor, basel):
    write_statismo(path, MEAN, offsets(), minor, offsets()[:2] if basel else None)
    model = import_model(path)
    assert np.allclose(model.mesh.vertices, MEAN.vertices) and (model.mesh.corners == MEAN.corners).all()
    assert np.allclose(model.shape.offsets, offsets(), atol=1e-6)
    assert np.allclose(model.colour.offsets, offsets()[: 2 * basel], atol=1e-6)
    assert np.allclose(model.mesh.colours, MEAN.colours) if basel else model.mesh.colours is None


def test_an_imported_model_warps_projects_and_has_a_page(path):
    packed = PackedModel.from_file(path)
    errors = [
        error(solver.fit(scan(1)).vertices, truth(1)) for solver in (Solver(packed.model), plain_solver())
    ]
    assert errors[0] < errors[1]
    model, weights = PointDistributionModel.from_model(packed.model), np.cos(np.arange(15))
    posed = any_pose(1, 30)(model.instance(weights, normalised=True))
    assert np.allclose(model.project(posed, normalised=True), weights, atol=0.01)
    assert error(model.reconstruct(posed), posed) < 0.01
    found = describe(packed, AnalysisOptions(1, title="lumps"))
    assert found.facts["Members"] == "unknown" and found.page.count("<img") == 5


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("model", None, "not a Statismo model"),
        ("model/pcaBasis", None, "/model/pcaBasis is missing"),
        ("representer", None, "/representer/cells is missing"),
        ("model/pcaVariance", [1.0], "do not fit together"),
        ("model/pcaVariance", [-1.0] * 15, "negative"),
        ("model/mean", [np.nan] * 7500, "finite numbers"),
        ("model/mean", [1e200] * 7500, "sensible size"),
        ("model/mean", "text", "finite numbers"),
        ("representer/cells", [[0], [1], [9999]], "does not exist"),
        ("version/majorVersion", 1, "version 1.9"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(path, key, value, cause):
    with h5py.File(path, "r+") as file:
        del file[key]
        if value is not None:
            file[key] = value
    with pytest.raises(InputError, match=f"lumps.h5: .*{cause}"):
        import_model(path)


def test_foreign_files_and_a_missing_library_are_explained(path, monkeypatch):
    with h5py.File(path, "r+") as file:
        file["representer"].attrs["datasetType"] = "IMAGE"
    with pytest.raises(InputError, match="type IMAGE"):
        import_model(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged, or not an HDF5 file"):
        import_model(path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"needs h5py.*densecorr import"):
        import_model(path)


def test_a_volume_an_embedded_mesh_and_json_are_refused_with_their_own_cause(path):
    with h5py.File(path, "r+") as file:
        del file["representer/cells"]
        file["representer/cells"] = np.array([[0, 1, 2, 3], [1, 2, 3, 4]]).T
    with pytest.raises(InputError, match="volume of tetrahedra"):
        import_model(path)
    with h5py.File(path, "r+") as file:
        file.move("representer/cells", "representer/reference")
    with pytest.raises(InputError, match="old layout"):
        import_model(path)
    with pytest.raises(InputError, match="jsontoh5"):
        PackedModel.from_file(path.rename(path.with_suffix(".h5.json")))


def test_basel_s_expressions_become_a_key_for_either_way(path):
    write_statismo(path, MEAN, offsets(), 9, offsets()[:2])
    with h5py.File(path, "a") as file:
        file.copy("shape", "expression")
    keys = import_model(path).mesh.keys
    assert np.allclose([keys["Expression 2+"], -keys["Expression 2-"]], 3 * offsets()[1], atol=1e-5)
