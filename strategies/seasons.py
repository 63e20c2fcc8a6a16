"""What usually follows a bar at this time of day or week, judged from earlier days alone."""

import numpy as np
from numpy.typing import NDArray

from strategies.bars import Series

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY


def weekday(times: NDArray[np.int64]) -> NDArray[np.int64]:
    """Monday is 0."""
    return (times // DAY + 3) % 7


class Seasons:
    """Links each bar to the earlier bars at the same point of a cycle, at most `reach` bars back.

    Going by bars that exist, not by the clock, steps over weekends, holidays and daily breaks.
    """

    def __init__(self, times: NDArray[np.int64], cycle: int, cycles: int, reach: int) -> None:
        count = len(times)
        phase = (times % cycle // 60).astype(np.int16)
        order = np.argsort(phase, kind="stable")
        same_phase = phase[order[1:]] == phase[order[:-1]]
        # Index `count` stands for "none", and leads to itself.
        previous = np.full(count + 1, count)
        previous[order[1:][same_phase]] = order[:-1][same_phase]
        oldest = np.arange(count) - reach
        self._earlier = np.empty((cycles, count), np.intp)
        found = previous[:count]
        for back in range(cycles):
            self._earlier[back] = np.where(found >= oldest, found, count)
            found = previous[found]

    def usual(self, values: Series, otherwise: Series | float, ahead: int = 0) -> Series:
        """The mean of `values`, `ahead` bars after each of those earlier bars. It never reads past the bar itself."""
        count = len(values)
        known = self._earlier <= np.arange(count) - ahead
        padded = np.concatenate([values[ahead:], np.zeros(ahead + 1)])
        total = sum(padded[earlier] * usable for earlier, usable in zip(self._earlier, known, strict=True))
        seen = known.sum(axis=0)
        return np.where(seen > 0, total / np.maximum(seen, 1), otherwise)
