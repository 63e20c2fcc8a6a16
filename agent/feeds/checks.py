"""Defects in bars. `is_sound` needs only the bar itself; `clean` runs once on a file or on downloaded history."""

import logging

import numpy as np
from numpy.typing import NDArray

from agent.times import DAY, format_time
from strategies.bars import PRICES, Bars

log = logging.getLogger(__name__)
Mask = NDArray[np.bool_]

_FEWEST_SPARSE_DAYS = 5
_NEARBY_DAYS = 5


def is_sound(bars: Bars) -> Mask:
    sound = (bars["high"] >= bars["low"]) & np.isfinite(bars["tick_volume"] + bars["real_volume"])
    for name in PRICES:
        sound &= np.isfinite(bars[name]) & (bars[name] > 0)
    return np.asarray(sound & (bars["tick_volume"] >= 0))


def clean(bars: Bars, bar_seconds: int, origin: str) -> Bars:
    """Leaves out what would poison a model, and says so."""
    checks = {
        "have impossible prices": lambda bars: ~is_sound(bars),
        "are flat fillers without volume": _fillers,
    }
    if bar_seconds <= DAY // 4:
        checks["are daily bars at the head of an intraday history"] = _sparse_head
        checks["are midnight bars that hold the whole day, and so leak the future"] = _whole_day_bars
    for cause, check in checks.items():
        if len(bars) and (defective := check(bars)).any():
            first, last = map(format_time, bars["time"][defective][[0, -1]])
            log.warning("%s: left out %d bars that %s (%s to %s).", origin, defective.sum(), cause, first, last)
            bars = bars[~defective]
    return bars


def _fillers(bars: Bars) -> Mask:
    """A real flat bar has had a tick; in a file without volumes the two cannot be told apart."""
    without_volume = bars["tick_volume"] == 0
    flat = bars["high"] == bars["low"]
    return np.asarray(flat & without_volume & (not without_volume[~flat].all()))


def _day_starts(bars: Bars) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(bars["time"] // DAY, prepend=-1))


def _sparse_head(bars: Bars) -> Mask:
    crowded = np.diff(_day_starts(bars), append=len(bars)) > 1
    single_days = int(crowded.argmax())
    return np.arange(len(bars)) < (single_days if single_days >= _FEWEST_SPARSE_DAYS else 0)


def _whole_day_bars(bars: Bars) -> Mask:
    """00:00 bars that are really the daily bar, often from another feed and so only roughly equal to the day.

    A real first bar now and then spans its day as well. The defect is told from that by coming day after day.
    """
    starts = _day_starts(bars)
    midnight = (bars["time"][starts] % DAY == 0) & (np.diff(starts, append=len(bars)) > 2)

    def rest_of_day(combine: np.ufunc, name: str, neutral: float) -> NDArray[np.float64]:
        values = bars[name].copy()
        values[starts] = neutral
        return np.asarray(combine.reduceat(values, starts)[midnight])

    mask, first = np.zeros(len(bars), bool), bars[starts[midnight]]
    if len(first):
        high, low = rest_of_day(np.maximum, "high", 0), rest_of_day(np.minimum, "low", np.inf)
        spans = np.minimum(first["high"], high) - np.maximum(first["low"], low) > 0.8 * (high - low)
        volume = rest_of_day(np.add, "tick_volume", 0)
        suspect = spans & (first["tick_volume"] >= 0.3 * volume)
        nearby = np.convolve(suspect, np.ones(2 * _NEARBY_DAYS + 1))[_NEARBY_DAYS:-_NEARBY_DAYS]
        mask[starts[midnight]] = (nearby >= _NEARBY_DAYS) & (suspect | (first["tick_volume"] > 0.5 * volume))
    return mask
