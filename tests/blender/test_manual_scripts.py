"""The manual's scripts, on small objects that have the example scene's names."""

import bpy
import pytest
from manual import examples
from portraits import save_portrait
from scenes import OWN, add, lump

from densecorr.densecorr_addon.scene.write import add_object


@pytest.mark.filterwarnings("error:.*blend relative")
@pytest.mark.parametrize("code", examples(in_blender=True))
def test_a_script_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add(OWN, "Head").vertex_groups.new().add([0], 1, "REPLACE")
    add(lump(3), "Scan")
    people = bpy.data.collections.new("People")
    bpy.context.scene.collection.children.link(people)
    for seed in range(4):
        add_object(lump(seed), f"Person {seed}", people)
    if "ann.png" in code:
        save_portrait(tmp_path, "ann")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    exec(code, {})
