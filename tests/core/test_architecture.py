"""The layout that docs/architecture.md describes, held against the source."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from manual import PAGES, ROOT

from densecorr import core

# Each may import only from those before it.
LAYERS = """
core.errors core.arrays core.progress core.lazy core.threads
core.geometry core.features core.model core.formats core.warp core.training core.transfer core.morphable
core.jobs core.views core.statistics core.bootstrapping core.photo core.example
addon.controls addon.runtime addon.scene addon.files
addon.markers addon.models addon.warp addon.morph addon.rig addon.sliders addon.photo addon.statistics
addon.registration addon.cli
""".replace("addon.", "densecorr_addon.").split()

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("core", "densecorr_addon")
    for path in sorted((ROOT / folder).rglob("*.py"))
}
TREES = {name: ast.parse(path.read_bytes()) for name, path in FILES.items()}
IMPORT = ast.Import | ast.ImportFrom


def imported(module, statement):
    """Our own modules by their names in FILES, and others' by their top package."""
    if isinstance(statement, ast.Import):
        return {each.name.partition(".")[0] for each in statement.names}
    if not statement.level:
        return {statement.module.partition(".")[0]}
    folder = FILES[module].relative_to(ROOT).parts[: -statement.level]
    source = [*folder, *filter(None, [statement.module])]
    names = (".".join([*source, each.name]) for each in statement.names)
    return {name if name in FILES else ".".join(source) for name in names}


def imports(module, statements):
    return {name for each in statements if isinstance(each, IMPORT) for name in imported(module, each)}


ALL = {module: imports(module, ast.walk(tree)) for module, tree in TREES.items()}
ON_LOADING = {module: imports(module, tree.body) for module, tree in TREES.items()}


def layer(module):
    return LAYERS.index(".".join(module.split(".")[:2]))


def test_imports_point_down():
    upward = [
        f"{module} imports {other}"
        for module in ALL
        for other in ALL[module] & FILES.keys()
        if "." in module and "." in other and layer(other) > layer(module)
    ]
    assert not upward


def test_no_module_waits_for_itself():
    assert set(TopologicalSorter(ON_LOADING).static_order()) >= FILES.keys()


def test_the_core_imports_only_itself_its_declared_libraries_and_the_standard_library():
    found = {other for module in ALL if module.startswith("core") for other in ALL[module]}
    outside = {name for name in found - sys.stdlib_module_names if not name.startswith("core")}
    assert outside == {"numpy", "scipy", "charset_normalizer", "h5py"}
    assert not [module for module in FILES if "h5py" in ON_LOADING[module]]  # it is optional


@pytest.mark.parametrize("entry", ["densecorr_addon.registration", "densecorr_addon.cli.main"])
def test_starting_blender_or_asking_for_help_loads_no_numpy(entry):
    interfaces = {
        name for name in FILES if re.search(r"\.(interface|properties|operators|tool|panel)$", name)
    }
    reached = {entry} | (interfaces if entry.endswith("registration") else set())
    while more := {other for module in reached & FILES.keys() for other in ON_LOADING[module]} - reached:
        reached |= more
    assert not [module for module in reached & FILES.keys() if {"numpy", "scipy"} & ON_LOADING[module]]


def test_folders_stay_small_and_imports_stay_at_the_top():
    assert max(Counter(path.parent for path in FILES.values()).values()) <= 20
    functions = [n for tree in TREES.values() for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)]
    assert len({node for each in functions for node in ast.walk(each) if isinstance(node, IMPORT)}) <= 30


def test_the_map_names_every_layer_and_only_files_that_exist():
    page = PAGES[ROOT / "docs" / "architecture.md"]
    assert not [name for name in LAYERS if not re.search(rf"[`/]{name.split('.')[1]}(/|\.py)", page)]
    paths = [path.as_posix() for path in ROOT.glob("[a-z]*/**/*.py")]
    assert not [
        name
        for name in re.findall(r"`([\w/]+\.py)`", page)
        if not any(path.endswith(f"/{name}") for path in paths)
    ]


def test_importing_the_core_loads_nothing_until_a_name_is_used():
    script = (
        "import sys; from densecorr import core; print('numpy' in sys.modules, 'Solver' in dir(core));"
        "core.Mesh; print('numpy' in sys.modules, 'densecorr.core.warp' in sys.modules, 'bpy' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert said.split() == ["False", "True", "True", "False", "False"]


RELEASED_HOMES = {
    "geometry.mesh": "Texture",
    "geometry.landmarks": "Landmarks Markers",
    "formats.landmarks": "read_landmarks read_specimens write_landmarks",
    "warp.pairing": "pair_markers",
    "bootstrapping.bootstrap": "bootstrap",
    "jobs": "Subject",
    "transfer.colour_bake": "bake_colour",
    "transfer.assembly": "Rigged",
    "transfer.refit": "refit",
    "transfer.retarget": "Layers transfer_layers",
    "morphable.morphable": "Morphable",
    "morphable.attributes": "with_attributes",
    "formats.labels": "read_labels",
    "photo.fitting": "fit_photos",
    "photo.scene": "Photo Camera Light",
    "photo.lighting": "shading",
    "photo.visibility": "visible",
    "statistics.distribution": "PointDistributionModel",
    "formats.statismo": "import_model",
}


@pytest.mark.parametrize("home", RELEASED_HOMES)
def test_a_released_module_is_still_the_home_of_its_names(home):
    module = import_module(f"densecorr.core.{home}")
    for name in RELEASED_HOMES[home].split():
        assert getattr(core, name) is getattr(module, name)
        assert getattr(core, name).__module__.startswith(module.__name__)
