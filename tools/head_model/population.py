"""The distribution of adults, as weights of MakeHuman's targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from .makehuman import MakeHuman

ANCESTRIES = ("african", "asian", "caucasian")
_FOLDERS = ("head", "forehead", "eyebrows", "eyes", "nose", "cheek", "mouth", "chin", "ears", "neck", "asym")
# Right sides follow the left, and posture is drawn separately.
_SKIPPED = ("/r-", "head-trans", "head-angle", "neck-trans", "head-square", "asymm-")
_OPPOSITES = (
    ("decr", "incr"),
    ("down", "up"),
    ("in", "out"),
    ("backward", "forward"),
    ("concave", "convex"),
    ("compress", "uncompress"),
    ("square", "round"),
    ("triangle", "pointed"),
    ("l", "r"),
)
_HEAD_SHAPES = ("diamond", "invertedtriangular", "oval", "rectangular", "round", "square", "triangular")

# How far, in mm, one standard deviation of a slider moves the vertex that it moves most. MakeHuman's
# own ranges reach from subtle to caricature. The first key found in a target's name applies.
_DEVIATIONS = {
    "asym/": 0.35,
    "nose-trans-in": 0.3,
    "mouth-trans-in": 0.3,
    "forehead/": 2.0,
    "head/": 2.8,
    "eyebrows/": 1.2,
    "eye-trans": 1.1,
    "eye-height": 0.3,
    "eyes/": 0.65,
    "nose-scale": 1.2,
    "nose/": 0.85,
    "cheek/": 1.3,
    "mouth-trans": 1.1,
    "mouth-scale-horiz": 1.7,
    "lip-middle": 0.3,
    "lip-ext": 0.3,
    "mouth/": 0.6,
    "chin/": 2.0,
    "ear-shape": 0.9,
    "ear-wing": 2.4,
    "ears/": 1.7,
    "neck/": 3.2,
}
# Added for everyone, since MakeHuman's average has a narrow mouth and a long skull.
_CORRECTIONS = {
    "mouth/mouth-scale-horiz-incr": 0.3,
    "head/head-back-scale-depth-decr": 0.25,
    "head/head-scale-depth-decr": 0.15,
}
_LARGEST_WEIGHT = 0.4  # for one deviation, so that no slider passes its end
_CLIP = 2.5  # deviations
# Nobody blinks, or a fit would take shut lids for a part of the person.
_ALERTNESS = 0.1, 0.12  # mean and deviation of the weight that raises the lids, or below 0 lowers them
# Mean weights of the slight expressions that a face at rest has.
_EXPRESSIONS = {"mouth-corner-puller": 0.06, "mouth-compression": 0.04}


@dataclass(frozen=True)
class Person:
    male: float  # 0 to 1
    age: float  # MakeHuman's "young" (25 years) at 0 and "old" (90) at 1
    weight: float  # -1 to 1
    ancestry: dict[str, float]
    targets: dict[str, float]

    @property
    def labels(self) -> dict[str, float]:
        return {"sex (female to male)": self.male, "age": 25 + 65 * self.age, "weight": self.weight}


class Population:
    def __init__(self, source: MakeHuman) -> None:
        self._sliders = list(_sliders(source))

    def draw(self, rng: np.random.Generator) -> Person:
        male, age = rng.beta(0.3, 0.3), 0.8 * rng.beta(1, 2)
        ancestry = dict(zip(ANCESTRIES, rng.dirichlet([0.35, 0.35, 0.6]), strict=True))
        muscle, build = np.clip([rng.normal(0, 0.4), rng.normal(0.15, 0.5)], -1, 1).tolist()
        targets = _macro(male, age, ancestry, muscle, build) | _expression(ancestry, rng)
        for low, high in self._sliders:
            value = float(np.clip(rng.normal(), -_CLIP, _CLIP))
            targets |= {name: abs(value) * weight for name, weight in (high if value > 0 else low).items()}
        for shape, share in zip(_HEAD_SHAPES, rng.dirichlet(np.full(len(_HEAD_SHAPES), 0.3)), strict=True):
            targets[f"head/head-{shape}"] = 0.35 * share
        for name, weight in _CORRECTIONS.items():
            targets[name] = targets.get(name, 0) + weight
        return Person(male, age, build, ancestry, targets)


def _sliders(source: MakeHuman) -> Iterator[tuple[dict[str, float], dict[str, float]]]:
    """For each slider, the weights at one deviation down and up. Paired features move together."""

    def end(name: str, millimetres: float) -> dict[str, float]:
        weight = min(_LARGEST_WEIGHT, millimetres / 1000 / source.reach(name))
        return {name: weight, name.replace("/l-", "/r-"): weight}

    names = [name for folder in _FOLDERS for name in source.target_names(folder)]
    for name, (low, high) in product(names, _OPPOSITES):
        opposite = name.removesuffix(low) + high
        if name.endswith(f"-{low}") and opposite in names and not any(key in name for key in _SKIPPED):
            millimetres = next(value for key, value in _DEVIATIONS.items() if key in name)
            yield end(name, millimetres), end(opposite, millimetres)


def _macro(
    male: float, age: float, ancestry: dict[str, float], tone: float, build: float
) -> dict[str, float]:
    def levels(value: float) -> dict[str, float]:
        return {"min": max(-value, 0), "average": 1 - abs(value), "max": max(value, 0)}

    muscles, weights = levels(tone), levels(build)
    targets = {}
    for (sex, of_sex), (stage, of_stage) in product(
        {"female": 1 - male, "male": male}.items(), {"young": 1 - age, "old": age}.items()
    ):
        for name, share in ancestry.items():
            targets[f"macrodetails/{name}-{sex}-{stage}"] = of_sex * of_stage * share
        for muscle, weight in product(muscles, weights):
            name = f"macrodetails/universal-{sex}-{stage}-{muscle}muscle-{weight}weight"
            targets[name] = of_sex * of_stage * muscles[muscle] * weights[weight]
    return targets


def _expression(ancestry: dict[str, float], rng: np.random.Generator) -> dict[str, float]:
    raised = rng.normal(*_ALERTNESS)
    lids = {"closure": max(-raised, 0) / 2, "opened-up": max(raised, 0)}
    units = {f"eye-{side}-{unit}": weight for side in ("left", "right") for unit, weight in lids.items()}
    units |= {name: rng.exponential(mean) for name, mean in _EXPRESSIONS.items()}
    return {
        f"expression/units/{name}/{unit}": share * weight
        for (name, share), (unit, weight) in product(ancestry.items(), units.items())
    }
