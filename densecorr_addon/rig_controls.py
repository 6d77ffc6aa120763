"""The choices in carrying a rig, as both the panel and the command line show them."""

FAMILY = "Also copy the armature, the other meshes that it deforms, and the children of all these"

# What a transfer can carry: the name in scripts and on the command line, the label, and the purpose.
LAYERS = {
    "shape_keys": ("Shape Keys", "Carry the shape keys, with their ranges, relative keys, masks and drivers"),
    "uvs": ("UV Maps", "Carry the UV maps, cut along the target's edges where they have seams"),
    "groups": ("Vertex Groups", "Carry the vertex groups, such as the weights of bones"),
    "colours": ("Colours", "Carry the colour attributes"),
    "markers": ("Markers", "Give the target the reference's markers that it lacks"),
}


def summary(counts: dict[str, int]) -> str:
    """As in '57 shape keys, 1 UV map'."""
    labels = {kind: label.lower().replace("uv", "UV") for kind, (label, _) in LAYERS.items()}
    said = [f"{n} {labels[kind].removesuffix('s' * (n == 1))}" for kind, n in counts.items() if n]
    return ", ".join(said) or "nothing new"
