"""The dictionary, and all its features for one surface."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.cloud import Cloud
from ..geometry.mls import MLSSurface
from .colour import COLOUR
from .pyramid import SPACINGS, Pyramid
from .signed_balls import ball_feature

# Signed distance and its three derivatives come with every surface; a new feature is one more entry here.
FEATURES = (ball_feature(0.03, level=2), ball_feature(0.08, level=1), COLOUR)

NAMES = ("distance", "normal x", "normal y", "normal z", *(feature.name for feature in FEATURES))
DISTANCE, NORMAL = 0, slice(1, 4)
FINE_BALL, TONE = NAMES.index("ball 3%"), NAMES.index("colour")
IS_COLOUR = np.arange(len(NAMES)) == TONE
OF_SHAPE = np.array([index not in (DISTANCE, TONE) for index in range(len(NAMES))])
SQUASH = 0.03  # signed balls are levelled off here, or a few sharp places such as ears would decide alone


def relief(values: Floats) -> Floats:
    """(q,) the fine relief, as it is compared between surfaces, from (q, F) values of the features."""
    return SQUASH * np.tanh(values[:, FINE_BALL] / SQUASH)


@dataclass(frozen=True, eq=False)
class Features:
    """The features at q points."""

    values: Floats  # (q, F) in the order of NAMES
    gradients: Floats  # (q, 3, F)
    support: Floats  # (q,) 0 where the surface gives the features no meaning, as beyond a boundary


class Fields:
    """The features of a surface whose lengths are in diameters of the reference."""

    def __init__(self, cloud: Cloud) -> None:
        self.pyramid = Pyramid(cloud)
        measured = [feature.measure(self.pyramid) for feature in FEATURES]
        self.present = np.array([True] * 4 + [bands is not None for bands in measured])
        self._bands = [(f, bands) for f, bands in zip(FEATURES, measured, strict=True) if bands is not None]
        self._fading = np.array([reach**-2 for f, _ in self._bands for reach in f.reach], np.float32)
        columns = [NAMES.index(f.name) for f, _ in self._bands for _ in f.reach]
        self._adding = np.eye(len(NAMES), dtype=np.float32)[columns]
        self._surfaces: dict[int, MLSSurface] = {}

    def at(self, points: Floats, level: int, facing: Floats | None = None) -> Features:
        """The features at any points, at the resolution of one pyramid level."""
        seen = self._surface(level).read(points, facing)
        fade = 1 / (1 + self._fading * seen.distance[:, None] ** 2)
        bands = seen.values[:, 3:] * fade
        slope = -2 * self._fading * seen.distance[:, None] * fade * bands
        band_gradients = seen.gradients[:, :, 3:] * fade[:, None] + seen.normal[:, :, None] * slope[:, None]
        values = bands @ self._adding
        gradients = (band_gradients.reshape(-1, len(self._fading)) @ self._adding).reshape(len(points), 3, -1)
        values[:, DISTANCE], gradients[:, :, DISTANCE] = seen.distance, seen.normal
        values[:, NORMAL], gradients[:, :, NORMAL] = seen.normal, seen.gradients[:, :, :3]
        return Features(values, gradients, seen.support)

    def _surface(self, level: int) -> MLSSurface:
        if level not in self._surfaces:
            values = np.hstack([self.pyramid.resample(bands, f.level, level) for f, bands in self._bands])
            cloud = replace(self.pyramid.clouds[level], values=values)
            self._surfaces[level] = MLSSurface(cloud, SPACINGS[level])
        return self._surfaces[level]
