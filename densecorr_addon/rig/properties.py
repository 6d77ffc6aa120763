"""What the Rig panel holds."""

import bpy
from bpy.props import BoolProperty

from ..controls import FAMILY, LAYERS


def _layer(kind: str) -> object:
    label, purpose = LAYERS[kind]
    return BoolProperty(name=label, description=purpose, default=True, options={"SKIP_SAVE"})


class RefitOptions:
    """Properties that the panel and the Refit operator both have."""

    family: BoolProperty(
        name="Armature and Children", description=FAMILY, default=True, options={"SKIP_SAVE"}
    )


class TransferOptions:
    """Properties that the panel and the Transfer operator both have."""

    shape_keys: _layer("shape_keys")
    uvs: _layer("uvs")
    groups: _layer("groups")
    colours: _layer("colours")
    markers: _layer("markers")


class RigSettings(RefitOptions, TransferOptions, bpy.types.PropertyGroup):
    pass
