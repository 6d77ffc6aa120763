"""The one adapter between Blender data and the arrays of the core."""
