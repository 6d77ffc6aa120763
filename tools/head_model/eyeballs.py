"""Round eyeballs in place of MakeHuman's coarse stand-ins, and lids that rest on them."""

from dataclasses import dataclass

import numpy as np

from densecorr.core.arrays import Floats, Ints, length, unit

# Degrees from the line of sight. Rings come in close pairs where the colour changes sharply.
RINGS = np.array([3.5, 6.5, 8.5, 12, 16, 20, 22.5, 25, 31, 39, 48, 58, 70, 85, 105, 130, 155])
SEGMENTS = 32
CLEARANCE = 0.0006  # metres between an eyeball and the skin over it
_EASING = 0.002  # skin this near the clearance is moved too, so that its layers keep their order
_SEATING = 0.35  # share of the way; all of it would sink the eyes into shadow


@dataclass(frozen=True)
class Eyeball:
    centre: Floats
    radius: float

    @classmethod
    def standing_for(cls, stand_in: Floats) -> "Eyeball":
        centre = stand_in.mean(axis=0)
        return cls(centre, float(length(stand_in - centre).mean()))

    @classmethod
    def through(cls, vertices: Floats) -> "Eyeball":
        """The one whose `vertices` these are."""
        return cls(vertices[-2:].mean(axis=0), float(length(vertices[-1] - vertices[-2])) / 2)

    def seated(self, skin: Floats) -> "Eyeball":
        """Moved towards where it would just touch the lids, which lifting alone would squash flat."""
        offsets = skin - self.centre
        across = np.hypot(offsets[:, 0], offsets[:, 2])
        lids = (across < 0.8 * self.radius) & (offsets[:, 1] < 0)
        fronts = -np.sqrt((self.radius + CLEARANCE) ** 2 - across[lids] ** 2)
        back = _SEATING * (offsets[lids, 1] - fronts).max()
        return Eyeball(self.centre + np.array([0, back, 0]), self.radius)

    def vertices(self) -> Floats:
        polar, around = angles()
        across = np.sin(polar)
        directions = np.c_[across * np.cos(around), -np.cos(polar), across * np.sin(around)]
        return self.centre + self.radius * directions

    def cleared(self, skin: Floats) -> Floats:
        """The skin, with whatever came too near the eyeball lifted off it."""
        offsets = skin - self.centre
        gap = length(offsets) - self.radius - CLEARANCE
        eased = _EASING * np.exp(np.minimum(gap / _EASING - 1, 0))
        lift = np.where(gap < _EASING, eased - gap, 0)
        return skin + lift[:, None] * unit(offsets)


def angles() -> tuple[Floats, Floats]:
    """Each vertex's angle from the line of sight and around it; the two poles come last."""
    polar = np.r_[np.repeat(np.radians(RINGS), SEGMENTS), 0, np.pi]
    return polar, np.r_[np.tile(np.arange(SEGMENTS) * 2 * np.pi / SEGMENTS, len(RINGS)), 0, 0]


def quads() -> Ints:
    """Quads only, so each one at a pole spans two segments."""
    grid = np.arange(len(RINGS) * SEGMENTS).reshape(-1, SEGMENTS)
    turned = np.roll(grid, -1, axis=1)
    bands = np.stack([grid[:-1], grid[1:], turned[1:], turned[:-1]], axis=2).reshape(-1, 4)

    def cap(pole: int, ring: Ints) -> Ints:
        return np.stack([np.full(SEGMENTS // 2, pole), ring[::2], ring[1::2], np.roll(ring, -2)[::2]], axis=1)

    return np.concatenate([cap(grid.size, grid[0]), bands, cap(grid.size + 1, grid[-1])[:, ::-1]])


def uvs() -> Floats:
    """(f, 4, 2): a disc with the pupil in the middle. The hidden back pole is spread around its edge."""
    polar, around = angles()
    reach = np.sin(polar / 2)
    corners: Floats = np.c_[reach * np.cos(around), reach * np.sin(around)][quads()]
    back = corners[-SEGMENTS // 2 :]
    back[:, 3] = unit(back[:, 1]) * 1.05
    return corners
