"""One person's vertices: the skin, then the left and the right eyeball."""

import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core.arrays import Floats

from .eyeballs import Eyeball
from .fields import noise
from .lips import Lips
from .makehuman import MakeHuman
from .population import Person
from .skin import Skin

_NECK_DEGREES = (6.0, 2.0, 3.0)  # deviations of nod, tilt and turn
# How much of the posture each bone's skin takes; the head itself stays where it is.
_NECK_BONES = {"neck03": 0.35, "neck02": 0.7, "neck01": 0.95} | dict.fromkeys(
    ("spine01", "clavicle.L", "clavicle.R", "shoulder01.L", "shoulder01.R"), 1.0
)
# (length, deviation) in metres of the symmetric bends that fill the gaps between MakeHuman's sliders.
_BENDS = ((0.06, 0.0013), (0.025, 0.0004))
_PARTED = 0.00015  # mean gap between the lips, in metres
_ADULT_SIZE = 1.06  # MakeHuman's average face is small, with 57 mm between the pupils
_MIRROR = np.array([-1, 1, 1])


class Shaper:
    def __init__(self, source: MakeHuman, skin: Skin) -> None:
        self._source, self._skin = source, skin
        self._lips = Lips(skin)
        self._neck = source.bone_weights(_NECK_BONES)
        self._pivot = source.part_vertices("joint-head")
        self._eyes = [source.part_vertices(f"helper-{side}-eye") for side in "lr"]

    def vertices(self, person: Person, rng: np.random.Generator) -> Floats:
        """With the joint between head and neck at the origin."""
        body = self._source.morphed(person.targets)
        body = _ADULT_SIZE * (body - body[self._pivot].mean(axis=0))
        for scale, deviation in _BENDS:
            here, opposite = np.split(noise(np.r_[body, body * _MIRROR], scale, 3, rng), 2)
            body += deviation * (here + opposite * _MIRROR) / np.sqrt(2)
        posture = np.radians(rng.normal(0, _NECK_DEGREES))
        body = Rotation.from_rotvec(self._neck[:, None] * posture).apply(body)

        skin = self._lips.met(self._skin.cut(body), rng.exponential(_PARTED))
        eyeballs = [Eyeball.standing_for(body[stand_in]).seated(skin) for stand_in in self._eyes]
        for eyeball in eyeballs:
            skin = eyeball.cleared(skin)
        return np.concatenate([skin, *(eyeball.vertices() for eyeball in eyeballs)])
