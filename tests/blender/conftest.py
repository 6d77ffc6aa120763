import bpy
import pytest

import densecorr


@pytest.fixture(scope="session", autouse=True)
def addon():
    densecorr.register()
    yield
    densecorr.unregister()


@pytest.fixture(autouse=True)
def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
