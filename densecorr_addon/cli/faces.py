"""What `sample` and `fit` share."""

from ...core import Model
from ...core.morphable.face import Face


def face_columns(model: Model, face: Face) -> dict[str, str | float]:
    """Labels are in their own units, and weights in standard deviations."""
    row: dict[str, str | float] = {"plausibility": face.plausibility, "distance": face.distance}
    row |= {f"label {name}": value for name, value in face.labels(model.attributes).items()}
    for prefix, own in (("", face), *((f"region {name} ", own) for name, own in face.regions.items())):
        for kind, weights in (("shape", own.shape), ("colour", own.colour)):
            row |= {f"{prefix}{kind} {number}": weight for number, weight in enumerate(weights.tolist(), 1)}
    return row
