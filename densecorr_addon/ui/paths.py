"""An option for properties that name a file or a folder, and are read through `bpy.path.abspath`."""

import bpy

# From Blender 4.5, a property must say that it takes paths that begin with "//".
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
