"""Defects in bars. `is_sound` needs only the bar itself; `clean` runs once on a file or on downloaded history."""

import logging

import numpy as np
from numpy.typing import NDArray

from agent.times import DAY, format_time
from strategies.bars import PRICES, Bars

log = logging.getLogger(__name__)
Mask = NDArray[np.bool_]

_FEWEST_SPARSE_DAYS = 5
_FEWEST_WHOLE_DAY_BARS = 3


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
    """A 00:00 bar that spans all the later bars of its day, and has at least about their summed volume."""
    starts = _day_starts(bars)
    later = np.diff(starts, append=len(bars)) - 1

    def rest_of_day(combine: np.ufunc, name: str, neutral: float) -> NDArray[np.float64]:
        values = bars[name].copy()
        values[starts] = neutral
        return np.asarray(combine.reduceat(values, starts))

    first, volume = bars[starts], rest_of_day(np.add, "tick_volume", 0)
    spans = (first["high"] >= rest_of_day(np.maximum, "high", 0)) & (
        first["low"] <= rest_of_day(np.minimum, "low", np.inf)
    )
    ends_the_day = first["close"] == bars["close"][starts + later]
    as_busy = np.where(volume > 0, first["tick_volume"] >= 0.9 * volume, ends_the_day)
    found = (first["time"] % DAY == 0) & (later >= 2) & spans & as_busy
    mask = np.zeros(len(bars), bool)
    # One such bar can be a real crash at midnight; the defect comes in numbers.
    mask[starts[found]] = found.sum() >= _FEWEST_WHOLE_DAY_BARS
    return mask
