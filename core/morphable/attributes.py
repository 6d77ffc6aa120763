"""Attributes from labelled examples, by regressing the examples' weights on all usable labels at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..arrays import Floats, dot
from ..errors import InputError, listed
from ..geometry.mesh import Mesh
from ..model.components import Components
from ..model.model import Attribute, Model
from .face import change_of, vertex_variances, weights_of
from .morphable import Morphable

# For each attribute, the value of each member that has one, by the member's name.
Labels: TypeAlias = Mapping[str, Mapping[str, float | str]]

SURE = 2.5  # standard errors at which half of a vertex's change is kept
SMALL = 0.05  # of the components' mean variance
FEWEST, MOST = 3, 200  # labelled members, and attributes
ALIKE = 1e-4  # share of a label's variance that the other labels must leave open
_FILE = re.compile(r"^.*[/\\]|\.(obj|ply|stl|glb|gltf|fbx|usd[acz]?|blend)$")
_CATEGORIES = re.compile(r"(.*) \((.*) to (.*)\)", re.DOTALL)


def with_attributes(model: Model, members: Iterable[Mesh], labels: Labels) -> Model:
    """The model with an attribute for each usable label, in place of any that it had.

    `members` are in correspondence with it, in any pose, and are found in `labels` by their names.
    """
    morphable = Morphable(model)
    names, rows = [], []
    for member in members:
        names.append(member.name)
        rows.append(morphable.project(member).weights)
    columns, _ = checked_table(labels, names)
    weights, scores = np.array(rows), _completed(columns)
    attributes = []
    for index, (name, column) in enumerate(columns.items()):
        has = np.isfinite(column)
        given, seen = (table[has] - table[has].mean(axis=0) for table in (scores, weights))
        inverse = np.linalg.pinv(given, 1e-6)
        effects = inverse @ seen
        degrees = max(len(given) - given.shape[1] - 1, 1)
        chance = (seen - given @ effects) * np.sqrt((inverse[index] ** 2).sum() / degrees)
        shapes = len(model.shape)
        shape = _beyond_chance(model.shape, effects[index, :shapes], chance[:, :shapes])
        colour = _beyond_chance(model.colour, effects[index, shapes:], chance[:, shapes:])
        mean, deviation = float(column[has].mean()), float(column[has].std())
        attributes.append(Attribute(name, shape, colour, mean, deviation, effects[index]))
    return replace(model, attributes=tuple(attributes))


def _beyond_chance(components: Components, effect: Floats, chance: Floats) -> Floats:
    """The effect, faded out at vertices where chance explains it. `chance.T @ chance` is its covariance.

    By chance a label goes a little with every component, and the largest would drown a small feature.
    """
    if not effect.any():
        return effect
    change = change_of(components, effect)
    doubt = vertex_variances(components.offsets, chance.T @ chance)
    sureness = (dot(change, change) / (doubt + 1e-6 * dot(change, change).max())) ** 3
    kept = sureness / (sureness + SURE**6)
    # Relative to the surest place, so that a few examples still make a slider that moves.
    faded = weights_of(components, change * (kept / kept.max())[:, None])
    # Small components move next to nothing, and changing them costs plausibility, so they stay.
    sizes = np.einsum("knd,knd->k", components.offsets, components.offsets)
    return effect + (faded - effect) * sizes / (sizes + SMALL * sizes.mean())


def label_table(labels: Labels, members: Sequence[str]) -> tuple[dict[str, Floats], list[str]]:
    """A column for each usable label, NaN where a member lacks it, and remarks on all that is left out."""
    if len(labels) > MOST:
        raise InputError(f"There are {len(labels):,} labels, more than the limit of {MOST}")
    columns: dict[str, Floats] = {}
    notes = []
    for name, given in labels.items():
        try:
            title, column = _numbers(name, _matched(given, members))
            _check(column, columns)
        except InputError as error:
            notes.append(f"The label '{name}' makes no slider: {error}")
            continue
        columns[title] = column
        if lacking := [member for member, value in zip(members, column, strict=True) if np.isnan(value)]:
            notes.append(f"The label '{name}' is missing for {_quoted(lacking)}")
    known = set(map(_key, members))
    strangers = {row: None for given in labels.values() for row in given if _key(row) not in known}
    if strangers:
        notes.append(f"No mesh is named {_quoted(list(strangers))}; the meshes are {_quoted(members)}")
    return columns, notes


def checked_table(labels: Labels, members: Sequence[str]) -> tuple[dict[str, Floats], list[str]]:
    """The same, but labels of which none is usable are refused."""
    columns, notes = label_table(labels, members)
    if not columns:
        raise InputError(". ".join(notes) or "There are no labels")
    return columns, notes


def categories(attribute: str) -> tuple[str, dict[str, float]]:
    """An attribute's name without its two categories, and the values that those stand for."""
    found = _CATEGORIES.fullmatch(attribute)
    return (found[1], {found[2]: 0.0, found[3]: 1.0}) if found else (attribute, {})


def _completed(columns: Mapping[str, Floats]) -> Floats:
    """Standard scores of (members, labels), with each gap filled from the member's other labels."""
    table = np.transpose(list(columns.values()))
    scores = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    known, scores = np.isfinite(scores), np.nan_to_num(scores)
    together = (scores**2).T @ known
    correlation = scores.T @ scores / np.sqrt(together * together.T + 1e-30)
    for row, has in zip(scores, known, strict=True):
        if has.any() and not has.all():
            fitted = np.linalg.lstsq(correlation[has][:, has], row[has], rcond=1e-2)[0]
            row[~has] = correlation[~has][:, has] @ fitted
    return scores


def _key(name: str) -> str:
    """Without folder, suffix or case. Spreadsheets also drop the zeros before a number."""
    stem = _FILE.sub("", name.strip().casefold())
    return stem.lstrip("0") if stem.isdecimal() else stem


def _matched(given: Mapping[str, float | str], members: Sequence[str]) -> list[float | str | None]:
    exact = set(members)
    loose: dict[str, float | str] = {}
    for row, value in given.items():
        if row not in exact and loose.setdefault(_key(row), value) != value:
            raise InputError(f"'{row}' has two different values")
    return [given.get(member, loose.get(_key(member))) for member in members]


def _numbers(name: str, values: Sequence[float | str | None]) -> tuple[str, Floats]:
    words = sorted({value.casefold() for value in values if isinstance(value, str)})
    if not words:
        column = np.array(values, float)
        return name, np.where(np.isfinite(column), column, np.nan)
    if any(isinstance(value, float | int) for value in values):
        raise InputError(f"it mixes numbers with words, such as '{words[0][:40]}'")
    if len(words) > 2:
        raise InputError(f"it needs numbers or two categories, and has {_quoted(words)}")
    numbers = [None if value is None else words.index(str(value).casefold()) for value in values]
    return f"{name} ({words[0]} to {words[-1]})", np.array(numbers, float)


def _check(column: Floats, earlier: Mapping[str, Floats]) -> None:
    has = np.isfinite(column)
    if has.sum() < (needed := FEWEST + len(earlier)):
        raise InputError(f"only {has.sum()} of the meshes have it, and {needed} must")
    if np.ptp(column[has]) == 0:
        raise InputError("it is the same for every mesh")
    if earlier:
        others = np.c_[_completed(earlier)[has], np.ones(has.sum())]
        left = column[has] - others @ np.linalg.lstsq(others, column[has], rcond=None)[0]
        if left.var() < ALIKE * column[has].var():
            raise InputError(f"it says nothing beyond {_quoted(list(earlier))}")


def _quoted(names: Sequence[str]) -> str:
    return listed([f"'{name}'" for name in names])
