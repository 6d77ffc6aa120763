"""Two sets of landmarks joined into marker pairs, with a word on every point that looks wrong."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import InputError, listed
from ..formats.landmarks.placement import FAR, Placement
from ..geometry.landmarks import Landmarks, Markers
from ..geometry.mesh import Mesh
from ..geometry.similarity import procrustes_distance

_NUMBERED = re.compile(r"(.*?)0*([0-9]{1,9})")
_SLICER_LABEL = re.compile(r".+-[0-9]+")
# So many points can overrule their labels, by a Procrustes distance so many times smaller, and by so much.
TELLING, CLEARLY, ALIKE = 4, 3, 0.03


def pair_markers(
    on_reference: Landmarks, on_target: Landmarks, reference: Mesh, target: Mesh
) -> tuple[Markers, tuple[str, ...]]:
    """Pairs by name where both sides have names, else by order, and notes for the user.

    Unpaired and missing points are left out. A point far off its mesh is kept and noted, since it may
    mark a part that the scan lacks.
    """
    for landmarks, mesh in ((on_reference, reference), (on_target, target)):
        if landmarks.points.shape[1:] != (3,):
            raise InputError(f"the landmarks of {mesh.name} are not 3D; markers need x, y and z")
    if on_reference.names and on_target.names:
        left, right, notes = match_names(on_reference, on_target, reference, target)
    else:
        left = right = _by_order(len(on_reference.points), len(on_target.points), reference, target)
        notes = []
    given = on_reference.names or on_target.names
    names = np.array([(given and given[index]) or str(index + 1) for index in left], dtype=object)
    sides = ((on_reference.points[left], reference), (on_target.points[right], target))

    usable = np.ones(len(names), bool)
    for points, mesh in sides:
        placed = np.isfinite(points).all(axis=1)
        usable &= placed
        if not placed.all():
            which = listed(list(names[~placed]))
            notes.append(f"Markers left out, as they are missing on {mesh.name}: {which}.")
    if not usable.any():
        raise InputError(f"no landmark is placed on both {reference.name} and {target.name}")
    kept = tuple(names[usable])
    for points, mesh in sides:
        notes += _placement_notes(points[usable], kept, mesh)
    return Markers(sides[0][0][usable], sides[1][0][usable], kept), tuple(notes)


def have_pairs(left: Sequence[str], right: Sequence[str]) -> bool:
    """Whether `pair_markers` would pair any of these names."""
    left_keys, right_keys = _keys(left, right)
    numbered = _numbers(left).keys()
    return bool(left_keys.keys() & right_keys.keys() or (numbered and numbered == _numbers(right).keys()))


def are_renumbered(ours: Landmarks, theirs: Landmarks) -> bool:
    """Whether labels only count the points, and have run apart, as when one was deleted and placed again.

    Slicer's then pair in order, and others by number, unless the points' shape clearly says the opposite.
    """
    left, right = _numbers(ours.names or ()), _numbers(theirs.names or ())
    if (
        not left
        or ours.points.shape != theirs.points.shape
        or len(left) != len(right)
        or list(left) == list(right)
    ):
        return False
    slicers = all(map(_SLICER_LABEL.fullmatch, (*(ours.names or ()), *(theirs.names or ()))))
    presumed = slicers and left.keys() != right.keys()
    shared = [number for number in left if number in right]
    by_number = _unlikeness(ours.points[[left[n] for n in shared]], theirs.points[[right[n] for n in shared]])
    by_order = _unlikeness(ours.points, theirs.points)
    usual, other = (by_order, by_number) if presumed else (by_number, by_order)
    return presumed != (CLEARLY * other + ALIKE < usual)


def _unlikeness(ours: Floats, theirs: Floats) -> float:
    """The Procrustes distance, or NaN for points that are too few to tell."""
    placed = np.isfinite(ours + theirs).all(axis=1)
    if placed.sum() < TELLING or not all(np.ptp(each[placed], axis=0).any() for each in (ours, theirs)):
        return np.nan
    return procrustes_distance(ours[placed], theirs[placed])


def _by_order(left: int, right: int, reference: Mesh, target: Mesh) -> list[int]:
    if left != right:
        raise InputError(
            f"{reference.name} has {left} landmarks and {target.name} has {right}; "
            "give both the same number in the same order, or name the points on both"
        )
    return list(range(left))


def match_names(
    ours: Landmarks, theirs: Landmarks, reference: Mesh, target: Mesh
) -> tuple[list[int], list[int], list[str]]:
    """The rows on each side that pair, and notes."""
    left, right = ours.names or (), theirs.names or ()
    if are_renumbered(ours, theirs):
        rows = list(range(len(left)))
        note = f"The landmarks have automatic labels, such as {left[0]}, and are paired in order."
        return rows, rows, [note]
    for names, mesh in ((left, reference), (right, target)):
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"several landmarks of {mesh.name} have the same name: {listed(repeated)}")
    notes = []
    left_keys, right_keys = _keys(left, right)
    if not left_keys.keys() & right_keys.keys():
        left_keys, right_keys = _numbers(left), _numbers(right)
        if not left_keys or left_keys.keys() != right_keys.keys():
            raise InputError(
                f"the landmarks of {reference.name} ({listed(left)}) and of {target.name} "
                f"({listed(right)}) share no name; rename them, or remove the names to pair them in order"
            )
        notes.append(f"The markers share no name and are paired by their numbers ({left[0]} and so on).")
    shared = [key for key in left_keys if key in right_keys]
    on_left, on_right = [left_keys[key] for key in shared], [right_keys[key] for key in shared]
    for names, paired, mesh in ((left, on_left, reference), (right, on_right, target)):
        if alone := sorted(set(range(len(names))) - set(paired)):
            which = listed([names[index] or f"point {index + 1} (no name)" for index in alone])
            notes.append(f"Markers left out, as only {mesh.name} has them: {which}.")
    return on_left, on_right, notes


def _keys(left: Sequence[str], right: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Each side's index by name, ignoring letter case unless it alone tells two points apart."""
    case_matters = any(len(set(map(str.casefold, names))) < len(set(names)) for names in (left, right))

    def indexed(names: Sequence[str]) -> dict[str, int]:
        return {name if case_matters else name.casefold(): index for index, name in enumerate(names) if name}

    return indexed(left), indexed(right)


def _numbers(names: Sequence[str]) -> dict[str, int]:
    """Index by number, for names that a program made from one stem, as Slicer's skull-1, skull-2."""
    parts = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    numbers = {match[2]: index for index, match in enumerate(parts)}
    return numbers if len(numbers) == len(names) and len({match[1] for match in parts}) == 1 else {}


def _placement_notes(points: Floats, names: Sequence[str], mesh: Mesh) -> list[str]:
    placement = Placement(mesh)
    gaps = placement.gaps(points)
    far = np.flatnonzero(gaps > FAR)
    remedy = placement.remedy(points)
    if len(far) == len(points) or (remedy and 2 * len(far) > len(points)):
        advice = f"{remedy} would put them on it" if remedy else "were they placed on another mesh?"
        raise InputError(f"the landmarks of {mesh.name} lie far off it; {advice}")
    notes = []
    if len(far):
        which = listed([f"{names[index]} (by {gaps[index]:.0%} of its size)" for index in far])
        notes.append(f"Markers that lie far off {mesh.name}: {which}.")
    if remedy:
        notes.append(f"The markers do not quite lie on {mesh.name}; {remedy} would put them on it.")
    return notes
