import re
import shlex
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from manual import PAGES, ROOT, examples

from densecorr import core
from densecorr.core.warp.measures import RULES
from densecorr.densecorr_addon.cli.arguments import parse

DOCS = ROOT / "docs"


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(text))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(text):
    """Those on lines of their own, and those in running text that do more than name a command."""
    joined = text.replace("\\\n", " ")
    yield from re.findall(r"(?m)^(?: {4,}|.*uv run )?densecorr ([a-z][^`\n]*)$", joined)
    yield from re.findall(r"`densecorr (\w+ [^-`][^`]*|[^`]* -o [^`]*)`", joined)


@pytest.mark.parametrize("code", examples(in_blender=False))
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    if "fit" in names and "scan" in names:
        fit, true = names["fit"], names["scan"].vertices
        assert fit.verdict.grade == "good"
        assert np.linalg.norm(fit.vertices - true, axis=1).mean() < 0.012 * np.ptp(true, axis=0).max()
    if "on_scan" in names:
        gaps = names["new_head"].keys["wide"] - names["on_scan"].keys["wide"]
        assert np.median(np.linalg.norm(gaps, axis=1)) < 5e-4
    if "rebuilt" in names:
        assert np.allclose(names["rebuilt"], names["shapes"][0], atol=0.05)


def test_every_command_is_well_formed():
    shown = [command for text in PAGES.values() for command in commands(text)]
    assert len(shown) > 30
    for command in shown:
        # A synopsis has its optional parts in brackets.
        parse(shlex.split(re.sub(r"[][]|\.\.\.", "", command), comments=True))


def test_every_link_leads_somewhere_and_every_page_is_listed():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(text)):
            path = (page.parent / file).resolve() if file else page.resolve()
            if not path.exists() or (anchor and anchor not in anchors(path.read_text("utf-8"))):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    assert not [page for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]]


def test_the_python_page_has_the_names_where_they_are():
    page = PAGES[DOCS / "python.md"]
    assert all(re.search(rf"`{name}\b", page) for name in core.__all__)
    rows = re.findall(r"(?m)^\| `(densecorr\.\S+)` \| (.*?) \|", page)
    assert rows
    for module, names in rows:
        assert set(re.findall(r"\w+", names)) <= set(dir(import_module(module)))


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
