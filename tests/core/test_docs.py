import re
import shlex

import numpy as np
import pytest
from manual import PAGES, ROOT, examples
from scipy.spatial.distance import cdist
from shapes import error

from densecorr import core
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.warp.judging.measures import RULES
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


def python(fit, scan, nose_tip, stranger, heads, model, **_):
    size, nose = np.ptp(scan.vertices, axis=0).max(), cdist(heads.landmarks.points[[30]], heads.mesh.vertices)
    assert model.members == 3 and fit.verdict.grade == "good"
    assert error(fit.vertices, scan.vertices) < 0.012 * size
    assert error(nose_tip, 1000 * stranger.vertices[nose.argmin()]) < 0.012 * size


def head_model(head, model, **_):
    assert head.colours.shape == head.vertices.shape and head.uvs is not None and head.groups
    assert 0.001 < error(head.vertices, model.mesh.vertices) < 0.02


def landmarks(markers, notes, **_):
    assert markers.names == ("nose", "chin") and not notes
    assert np.allclose(markers.target - markers.reference, [[0, 0, 0.002], [0.002, 0, 0]])


def morphs(fit, scan, baked, **_):
    assert error(fit.vertices, scan.vertices) < 0.003 and baked.pixels.shape == (512, 512, 4)
    columns, rows = (512 * scan.uvs.T).astype(int).clip(0, 511)
    assert np.median(np.abs(baked.pixels[rows, columns, :3] / 255 - scan.colours[scan.corners])) < 0.01


def photo_method(view, points, spots, model, **_):
    at_landmarks = cdist(model.landmarks.points, model.mesh.vertices).argmin(axis=1)
    assert view.verdict.grade == "failed" and error(spots[at_landmarks], points) < 3


def rig(new_head, on_scan, keys, **_):
    assert error(new_head.keys["wide"], keys["wide"]) < 0.2 * error(keys["wide"], 0)
    assert np.median(np.linalg.norm(new_head.keys["wide"] - on_scan.keys["wide"], axis=1)) < 5e-4


def sliders(heads, face, mesh, fit, same, **_):
    assert face.labels(heads.model.attributes)["age"] == pytest.approx(60, abs=0.5)
    assert error(fit.mesh.vertices, mesh.vertices) < 0.003
    projected, mean = heads.mesh(same).vertices, heads.model.mesh.vertices
    assert shape_gap(projected, mesh.vertices) < 0.3 * shape_gap(mean, mesh.vertices)


def statistics(model, shapes, rebuilt, weights, extreme, placed, **_):
    assert np.allclose(rebuilt, shapes[0], atol=0.05)
    assert np.allclose(model.project(placed), weights, atol=0.01)
    assert model.parameters(placed)[:4] == pytest.approx([0, 0.1, 5, 0], abs=1e-6)
    assert model.project(extreme)[:2] / np.sqrt(model.variances[:2]) == pytest.approx([3, -2], abs=0.05)


def shape_gap(found, expected):
    return error(procrustes(found, expected)(found), expected)


@pytest.mark.parametrize(("page", "code"), examples(in_blender=False))
def test_an_example_gives_what_its_page_says(page, code, tmp_path, monkeypatch):
    """Each page needs a function above, which is given the example's variables."""
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    globals()[page](**names)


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


def test_the_python_page_has_every_name_and_the_manual_imports_only_those():
    assert not [name for name in core.__all__ if not re.search(rf"`{name}\b", PAGES[DOCS / "python.md"])]
    assert not [page.name for page, text in PAGES.items() if "densecorr.core." in text]


def test_the_verdict_page_states_every_rule():
    page = (DOCS / "verdict.md").read_text("utf-8")
    for rule in RULES:
        assert re.search(rf"\| `{rule.measure}` \|.*\| [<>] {rule.check} \|", page)
