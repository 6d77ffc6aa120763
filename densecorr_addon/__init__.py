"""Everything that touches Blender or the command line. docs/architecture.md has the map."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def version() -> str:
    manifest = Path(__file__).parents[1] / "blender_manifest.toml"
    if manifest.exists():
        return str(tomllib.loads(manifest.read_text("utf-8"))["version"])
    from importlib import metadata  # a wheel has no manifest, and this is slow to load

    return metadata.version("densecorr")
