"""Generated colour for every vertex. Places are in millimetres on the base mesh, folded onto its left."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from densecorr.core.arrays import Floats, sum_by

from . import eyeballs, ibug
from .fields import blob, noise, ramp
from .makehuman import MakeHuman
from .population import Person
from .skin import Skin

# sRGB, from pale to dark
_TONES = np.array([[226, 188, 168], [210, 166, 138], [184, 136, 104], [140, 96, 70], [88, 59, 46]]) / 255
_USUAL_TONE = {"caucasian": 0.17, "asian": 0.32, "african": 0.76}
_DARK_HAIR, _FAIR_HAIR, _GREY_HAIR = np.array([[38, 29, 25], [122, 90, 60], [150, 144, 138]]) / 255
_BROWN_IRISES = np.array([[52, 33, 24], [104, 68, 38]]) / 255
_LIGHT_IRISES = np.array([[96, 122, 146], [102, 112, 80]]) / 255
_BLOOD = np.array([1.0, 0.8, 0.82])  # a factor, as are the other tints
_LIP_TINT = np.array([0.98, 0.82, 0.9])
_SCLERA = np.array([0.86, 0.83, 0.8])


class Painter:
    def __init__(self, source: MakeHuman, skin: Skin) -> None:
        self._points = skin.rest * 1000
        self._folded = np.c_[np.abs(self._points[:, 0]), self._points[:, 1:]]
        self._landmarks = ibug.places() * 1000

        def mask(name: str) -> Floats:
            at_corners = source.mask(name, skin.source_uvs.reshape(-1, 2))
            sums = sum_by(skin.quads.ravel(), np.c_[at_corners, np.ones(len(at_corners))], len(skin.rest))
            return sums[:, 0] / sums[:, 1]

        self.ears, self._lids = mask("ears"), mask("eyelids")
        self._lips = ramp(mask("lips"), 0.1, 0.7) * self._below_lip_line()
        self._mouth, self._sockets = skin.within("mouth"), skin.within("left socket", "right socket")
        self._from_lid_edge = cKDTree(self._points[self._sockets]).query(self._points)[0]
        self._beard, self._scalp = self._beard_area(), self._scalp_area()

    def colours(self, person: Person, rng: np.random.Generator) -> Floats:
        """(n, 3) sRGB for the skin and then both eyeballs."""
        usual = sum(_USUAL_TONE[name] * share for name, share in person.ancestry.items())
        darkness = float(np.clip(rng.normal(usual, 0.09), 0, 1))
        fair = person.ancestry["caucasian"] ** 2 * rng.random()
        hair = _mixed(_mixed(_DARK_HAIR, _FAIR_HAIR, fair), _GREY_HAIR, person.age**2 * rng.random())
        eyeball = _eyeball(fair, darkness, rng)
        skin = self._haired(self._complexion(darkness, rng), hair, person, rng)
        return np.clip(np.concatenate([skin, eyeball, eyeball]), 0, 1)

    def _complexion(self, darkness: float, rng: np.random.Generator) -> Floats:
        stops = np.linspace(0, 1, len(_TONES))
        tone = np.array([np.interp(darkness, stops, channel) for channel in _TONES.T])
        tone = tone * (1 + rng.normal(0, 0.015, 3))
        at = self._folded
        flush = (
            rng.uniform(0.05, 0.45) * blob(at, (42, -128, 698), (22, 30, 19))
            + rng.uniform(0.05, 0.4) * blob(at, (0, -162, 692), (19, 18, 16))
            + rng.uniform(0.0, 0.2) * blob(at, (0, -146, 632), (20, 20, 14))
            + rng.uniform(0.15, 0.5) * self.ears
            + rng.uniform(0.05, 0.3) * self._lids
            + 0.05 * noise(self._points, 18, 1, rng)[:, 0]
            + 0.9 * ramp(self._from_lid_edge, 1.0, 0)
            + 0.8 * blob(at, (18.5, -138, 727), (2.2, 4, 1.5))  # the caruncle
        )
        shade = (
            rng.uniform(0.03, 0.14) * blob(at, (25, -138, 720), (14, 14, 6))
            + rng.uniform(0.03, 0.16) * blob(at, (28, -140, 735), (16, 14, 5))
            + 0.5 * blob(at, (9, -155, 688.5), (4, 5, 2.5)) * ramp(at[:, 1], -160, -157)  # nostrils
            + 0.012 * noise(self._points, 30, 1, rng)[:, 0]
        )
        skin = tone * _BLOOD ** flush[:, None] * (1 - shade[:, None])
        lips = tone * _LIP_TINT ** rng.uniform(0.6, 1.3) * rng.uniform(0.8, 0.93)
        return _mixed(_mixed(skin, lips, self._lips), (0.42, 0.19, 0.19), self._mouth)

    def _haired(self, skin: Floats, hair: Floats, person: Person, rng: np.random.Generator) -> Floats:
        shadow = np.minimum(hair + 0.06, skin * 0.7)  # stubble never lightens dark skin
        skin = _mixed(skin, shadow, person.male**2 * rng.uniform(0.05, 0.45) * self._beard)
        skin = _mixed(skin, shadow, rng.uniform(0.1, 0.6) * self._scalp)
        brows = self._brows(rng.uniform(0.85, 1.1) + 0.2 * person.male, rng.normal(0, 0.7))
        skin = _mixed(skin, np.minimum(hair, skin * 0.65), rng.uniform(0.55, 0.85) * brows)
        x, _, z = self._folded.T
        upper = ramp(z - 0.07 * (x - 17), 726, 728)
        lashes = ramp(self._from_lid_edge, 2.4, 1.2) * ramp(x, 19, 25) * (0.3 + 0.7 * upper)
        return _mixed(skin, _DARK_HAIR, (rng.uniform(0.55, 0.75) + 0.15 * (1 - person.male)) * lashes)

    def _brows(self, thickness: float, lift: float) -> Floats:
        x, y, z = self._folded.T
        along, _, height = self._landmarks[22:27].T
        middle = np.polyval(np.polyfit(along, height, 3), x) + lift - 1
        half_width = thickness * np.interp(x, along, (3.3, 3.4, 3.1, 2.6, 1.7))
        ends = ramp(x, along[0] - 5, along[0] + 4) * ramp(x, along[-1] + 5, along[-1] - 6)
        return ramp(np.abs(z - middle) / half_width, 1.5, 0.4) * ends * (y < -110)

    def _below_lip_line(self) -> Floats:
        """MakeHuman's mask spills over the upper lip and has no Cupid's bow."""
        along, _, height = self._landmarks[51:55].T
        return ramp(self._folded[:, 2] - np.interp(self._folded[:, 0], along, height), 1.8, -0.4)

    def _beard_area(self) -> Floats:
        x, y, z = self._folded.T
        top = np.interp(x, (0, 18, 30, 50, 64, 72), (680, 680, 674, 678, 692, 715))
        bottom = np.interp(y, (-90, -50), (600, 660))
        area = ramp(z - top, 3, -6) * ramp(z - bottom, -10, 10) * ramp(y, -52, -68)
        return np.where(self._mouth, 0, area * (1 - self._lips))

    def _scalp_area(self) -> Floats:
        _, y, z = self._folded.T
        depths = (-150, -125, -108, -92, -78, -68, -58, -38, -20, 5, 40)
        hairline = np.interp(y, depths, (798, 797, 780, 754, 732, 720, 742, 738, 700, 668, 664))
        return ramp(z - hairline, -6, 10) * (1 - self.ears)


def _eyeball(fair: float, darkness: float, rng: np.random.Generator) -> Floats:
    polar, around = eyeballs.angles()
    degrees = np.degrees(polar)
    palette = _LIGHT_IRISES if fair > 0.3 else _BROWN_IRISES
    iris = _mixed(palette[0], palette[1], rng.random())
    fibres = 1 + 0.07 * np.sin(11 * around) * np.sin(4 * around + 1)
    iris = iris * (fibres * np.interp(degrees, (8.5, 14, 20, 22.5), (0.85, 1.1, 0.95, 0.55)))[:, None]
    sclera = _SCLERA * (1 - 0.12 * darkness) * _BLOOD ** (0.7 * ramp(degrees, 32, 70))[:, None]
    return _mixed(_mixed(sclera, iris, ramp(degrees, 25, 22.5)), (0.03,) * 3, ramp(degrees, 8.5, 6.5))


def _mixed(base: Floats, paint: ArrayLike, share: ArrayLike) -> Floats:
    return base + np.asarray(share)[..., None] * (np.asarray(paint) - base)
