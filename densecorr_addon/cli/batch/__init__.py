"""Many mesh files through one job: finding them, naming and remembering the results, and the report."""

import tomllib
from functools import cache
from pathlib import Path
from typing import TypeAlias

from ....core import InputError

Row: TypeAlias = dict[str, str | float]


def failure_reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"unexpected {type(error).__name__}: {error}"


@cache
def version() -> str:
    manifest = Path(__file__).parents[3] / "blender_manifest.toml"
    if manifest.exists():
        return str(tomllib.loads(manifest.read_text("utf-8"))["version"])
    from importlib import metadata  # a wheel has no manifest

    return metadata.version("densecorr")
