import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from densecorr.core.warp.verdict import RULES

DOCS = Path(__file__).parents[2] / "docs"


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert names["fit"].verdict.grade == "good"
    assert np.linalg.norm(names["fit"].vertices - names["scan"].vertices, axis=1).mean() < 3


def test_the_verdict_page_states_every_rule():
    page = (DOCS / "verdict.md").read_text("utf-8")
    for rule in RULES:
        assert re.search(rf"\| `{rule.measure}` \|.*\| [<>] {rule.check} \|", page)


def test_the_core_loads_nothing_but_numpy_scipy_and_the_standard_library():
    script = (
        "import sys, scipy.ndimage, scipy.spatial, scipy.sparse.csgraph;"
        "before = set(sys.modules); import densecorr.core;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) - {"numpy", "scipy"} == {"densecorr"}
    sources = (DOCS.parent / "core").rglob("*.py")
    assert not [
        path
        for path in sources
        if re.search(r"^\s*(import|from) (bpy|bmesh|mathutils)", path.read_text("utf-8"), re.M)
    ]
