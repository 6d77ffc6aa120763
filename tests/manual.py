"""The pages of the manual, and the examples on them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(*, in_blender):
    """Each block of Python with the name of its page, as a test's parameters."""
    return [
        pytest.param(path.stem.replace("-", "_"), code, id=path.stem)
        for path, text in PAGES.items()
        for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)
        if ("bpy" in code) == in_blender
    ]
