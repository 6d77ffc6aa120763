"""Run by test_extension.py in an empty profile: installs the zip, warps and bakes."""

import sys

import bpy
import numpy as np

bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
assert "scipy" not in sys.modules, "enabling the add-on loads scipy"
assert not sys.modules["addon_utils"]._extensions_warnings_get()

settings = bpy.context.scene.densecorr
settings.model_source = "HEAD"
bpy.ops.densecorr.add_model_mesh()
head = settings.reference
scan = bpy.data.objects.new("Scan", head.data.copy())
bpy.context.scene.collection.objects.link(scan)
scan.location.x, scan.scale.x = 1, 1.08

bpy.ops.densecorr.warp(reference="Head", target="Scan")
bpy.ops.densecorr.bake()

keys = head.data.shape_keys.key_blocks
basis, morph = (np.ptp([point.co for point in key.data], axis=0) for key in (keys[0], keys[-1]))
widening = morph / basis
print("verdict", settings.result.verdict)
print("key", keys[-1].name)
print("widening", widening[0] / widening[2])
print("scipy", sys.modules["scipy"].__file__)
