"""Numbers as colours."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

# Both change steadily in lightness from their calm colour, and hold for the common colour deficiencies.
HEAT = ((0.2, 0.25, 0.6), (0.15, 0.6, 0.65), (0.55, 0.8, 0.4), (1.0, 0.92, 0.25))
SIGNED = ((0.1, 0.35, 0.85), (0.95, 0.95, 0.95), (0.9, 0.3, 0.1))


@dataclass(frozen=True)
class Legend:
    title: str
    low: str = ""
    high: str = ""
    colours: tuple[tuple[float, ...], ...] = ()  # sRGB, evenly spaced from low to high

    def of(self, shares: Floats) -> Floats:
        """(n, 3) colours of values that run from 0 at the low end to 1 at the high one."""
        stops = np.linspace(0, 1, len(self.colours))
        return np.stack([np.interp(shares, stops, channel) for channel in np.array(self.colours).T], axis=1)
