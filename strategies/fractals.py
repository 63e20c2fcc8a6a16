"""What is predicted. Arrays here are (bars, 2): the buy side (a low apex), then the sell side (a high one)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from strategies.bars import Bars, Series, is_long_hole
from strategies.options import Fractal
from strategies.rolling import lagged

SIDES = ("buy", "sell")


@dataclass(frozen=True)
class Label:
    """With bar t just closed: is bar t + lead the apex of a fractal?"""

    lead: int = 0
    fractal: Fractal = "three-bar"
    bar_seconds: int | None = None  # when given, a fractal whose bars span a long hole is unknown

    @property
    def horizon(self) -> int:
        """The answer for bar t is known once bar t + horizon has closed."""
        return self.lead + (2 if self.fractal == "williams" else 1)

    def outcomes(self, bars: Bars) -> Series:
        """1 or 0, and NaN where the answer needs bars that are not there."""
        peaks = _peaks(bars)
        apexes = np.stack([self._tops_earlier(side) & self._tops_later(side) for side in peaks], axis=1)
        result = np.full(apexes.shape, np.nan)
        wing = self.horizon - self.lead
        known = apexes[wing : max(len(bars) - wing, 0)]
        result[wing - self.lead : wing - self.lead + len(known)] = known
        if self.bar_seconds:
            for before in np.flatnonzero(is_long_hole(np.diff(bars["time"]), self.bar_seconds)):
                result[max(before + 1 - self.horizon, 0) : before + 1 + wing - self.lead] = np.nan
        return result

    def possible(self, bars: Bars) -> NDArray[np.bool_]:
        """False where the bars up to t already rule the apex out."""
        if self.lead:
            return np.ones((len(bars), 2), bool)
        return np.stack([self._tops_earlier(side) for side in _peaks(bars)], axis=1)

    def _tops_earlier(self, peak: Series) -> NDArray[np.bool_]:
        if self.fractal == "williams":
            return (peak >= lagged(peak, 1)) & (peak >= lagged(peak, 2))
        return peak > lagged(peak)

    def _tops_later(self, peak: Series) -> NDArray[np.bool_]:
        following, after_that = (lagged(peak[::-1], bars)[::-1] for bars in (1, 2))
        return (peak > following) & (peak > after_that) if self.fractal == "williams" else peak >= following


def _peaks(bars: Bars) -> tuple[Series, Series]:
    return -bars["low"], bars["high"]
