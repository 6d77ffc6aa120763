"""The warp that follows a change of markers."""

from typing import Any

import bpy

from ..scene.marker_names import sides, tool_settings
from ..ui.settings import settings_of


def warp_again(context: bpy.types.Context) -> None:
    """After a pair has changed, if the user wants that and these two objects have been warped before."""
    warp: Any = bpy.ops.densecorr.warp  # type: ignore[attr-defined]
    both = sides()
    warped = any([result.reference, result.target] == both for result in settings_of(context).results)
    if tool_settings().auto_warp and warped and warp.poll():
        warp("INVOKE_DEFAULT", True, target=both[1].name)
