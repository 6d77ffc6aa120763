"""MeshLab's picked points, .pp."""

from xml.etree import ElementTree

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from .coordinates import Row, gather, missing


def parse_picked_points(text: str) -> Landmarks:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"is not valid XML ({error})") from error
    if root.tag.lower() != "pickedpoints":
        raise InputError(f"holds <{root.tag}>, not MeshLab's <PickedPoints>")
    rows, names = [], []
    for number, point in enumerate((child for child in root if child.tag.lower() == "point"), 1):
        values = {key.lower(): value.strip() for key, value in point.items()}
        place = f"point {number}"
        active = values.get("active", "1").lower() not in ("0", "false")
        rows.append(Row(place, [values[key] for key in "xyz" if key in values]) if active else missing(place))
        names.append(values.get("name", ""))
    return gather(rows, names)
