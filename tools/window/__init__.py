"""A scripted run in a real Blender window. `python tools/window_run.py --help` says how to start it."""
