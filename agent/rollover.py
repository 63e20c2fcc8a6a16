"""The nightly rollover, when spreads widen far beyond what bars record and Bid prices fake a dip.

It comes at 17:00 in New York, which is also when the trading week ends and begins. So the latest ordinary weekend
shows where it lies on this source's clock, whatever the clock's zone and summer time.
"""

import numpy as np
from numpy.typing import NDArray

from agent.times import DAY, HOUR, DailyWindow

MEMORY_SECONDS = 22 * DAY
_BEFORE, _AFTER = HOUR, 2 * HOUR
_AROUND_MIDNIGHT = DailyWindow(DAY - _BEFORE, _BEFORE + _AFTER)


def rollover_windows(times: NDArray[np.int64], count: int, bar_seconds: int, setting: str) -> list[DailyWindow]:
    """The window as known at each of the newest `count` bars, from that bar and earlier ones."""
    if setting != "auto":
        return [DailyWindow(0, 0) if setting == "off" else DailyWindow.parse(setting)] * count
    breaks = np.flatnonzero(np.diff(times) > DAY)
    close = -(-(times[breaks] + bar_seconds) // HOUR) * HOUR
    reopen = times[breaks + 1] // HOUR * HOUR - 2 * DAY
    ordinary = np.abs(reopen - close) <= 2 * HOUR
    early, late = np.minimum(close, reopen)[ordinary], np.maximum(close, reopen)[ordinary]
    starts, lengths = (early - _BEFORE) % DAY, late - early + _BEFORE + _AFTER
    windows = [*map(DailyWindow, starts.tolist(), lengths.tolist()), _AROUND_MIDNIGHT]

    wanted = times[len(times) - count :]
    latest = np.searchsorted(times[breaks + 1][ordinary], wanted, side="right") - 1
    if len(early):
        latest[wanted - times[breaks][ordinary][latest] > MEMORY_SECONDS] = -1
    return [windows[index] for index in latest.tolist()]
