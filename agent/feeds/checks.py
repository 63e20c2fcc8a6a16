"""Defects in bars, from a file or from the terminal.

`is_sound` needs only the bar itself, and is the live check. `clean` also looks at later bars, so it runs once on a file
or on downloaded history, before the loop.
"""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.times import DAY, format_time
from strategies.bars import PRICES, Bars, is_long_hole

log = logging.getLogger(__name__)
Mask = NDArray[np.bool_]

_LARGEST_STRAY = 0.01  # of the price; an open or close farther outside its range is a wrong number
_FEWEST_SPARSE_DAYS = 5
_NEARBY_DAYS = 5
_FILLER_BLOCK, _FILLER_FACTOR = 100, 3
_BLOCK = 8192  # bars that fit the cache
_LEFT_OUT = "left out"


class Finding(NamedTuple):
    defect: str
    bars: int
    first: str
    last: str
    action: str

    @classmethod
    def at(cls, times: NDArray[np.int64], defect: str, action: str) -> list["Finding"]:
        """One finding for the bars at these times, or none."""
        return (
            [cls(defect, len(times), format_time(times.min()), format_time(times.max()), action)] if len(times) else []
        )


def report(findings: list[Finding], origin: str) -> None:
    for each in findings:
        log.warning(
            "%s: %s (%d, from %s to %s): %s.", origin, each.defect, each.bars, each.first, each.last, each.action
        )


def is_sound(bars: Bars) -> Mask:
    sound = np.isfinite(bars["high"] + bars["tick_volume"] + bars["real_volume"]) & (bars["tick_volume"] >= 0)
    return np.asarray(sound & (bars["low"] > 0) & within_range(bars))


def within_range(bars: Bars) -> Mask:
    ends = bars["open"], bars["close"]
    return np.asarray((np.maximum(*ends) <= bars["high"]) & (np.minimum(*ends) >= bars["low"]))


def in_order(bars: Bars) -> tuple[NDArray[np.intp], list[Finding]]:
    """Which rows give the bars oldest first, taking the last row of each time. Newest first is no defect."""
    times = np.ascontiguousarray(bars["time"])
    steps = np.diff(times)
    if (steps > 0).all():
        return np.arange(len(bars)), []
    misplaced = min(steps < 0, steps > 0, key=np.count_nonzero)
    order = np.argsort(times, kind="stable")
    repeated = np.append(np.diff(times[order]) == 0, False)
    findings = Finding.at(times[1:][misplaced], "bars out of order", "sorted")
    return order[~repeated], findings + Finding.at(times[order][repeated], "repeated bars", "taken once")


def clean(bars: Bars, bar_seconds: int) -> tuple[Bars, list[Finding]]:
    """Leaves out or mends what would poison a model or a fill."""
    findings: list[Finding] = []
    checks: dict[str, Callable[[Bars], Mask]] = {}
    if not all(is_sound(bars[start : start + _BLOCK]).all() for start in range(0, len(bars), _BLOCK)):
        bars, findings = _widen_ranges(bars)
        checks["bars with impossible prices"] = lambda bars: ~is_sound(bars)
    checks["flat filler bars without volume"] = _fillers
    if bar_seconds <= DAY // 2:
        checks["daily bars at the head of an intraday history"] = _sparse_head
        checks["midnight bars that hold the whole day, and so leak the future"] = _whole_day_bars
    for defect, check in checks.items():
        if len(bars) and (defective := check(bars)).any():
            findings += Finding.at(bars["time"][defective], defect, _LEFT_OUT)
            bars = bars[~defective]

    if len(bars) and (filler := _filler_spreads(bars)).any():
        bars, usual = bars.copy(), int(np.median(bars["spread"][~filler & (bars["spread"] > 0)]))
        bars["spread"][filler] = usual
        findings += Finding.at(bars["time"][filler], "bars with a filler spread", f"given the usual {usual} points")
    for before in np.flatnonzero(is_long_hole(np.diff(bars["time"]), bar_seconds)):
        findings += Finding.at(
            bars["time"][before : before + 2], "bars beside a long hole", "no label or entry spans it"
        )
    return bars, findings


def _widen_ranges(bars: Bars) -> tuple[Bars, list[Finding]]:
    """Some sources take the open or close from another feed than the high and low."""
    rows = np.flatnonzero(~within_range(bars) & (bars["high"] >= bars["low"]))
    prices = np.stack([bars[name][rows] for name in PRICES])
    high, low = prices.max(axis=0), prices.min(axis=0)
    with np.errstate(invalid="ignore"):
        slight = np.maximum(high - bars["high"][rows], bars["low"][rows] - low) <= _LARGEST_STRAY * low
    if slight.any():
        bars = bars.copy()
        bars["high"][rows[slight]], bars["low"][rows[slight]] = high[slight], low[slight]
    return bars, Finding.at(bars["time"][rows[slight]], "bars that open or close just outside their range", "widened")


def _filler_spreads(bars: Bars) -> Mask:
    """One value on most bars of a long stretch, far above nearly all others. A fixed or low spread is no defect."""
    spreads = np.ascontiguousarray(bars["spread"])
    blocks = np.sort(spreads[: len(bars) // _FILLER_BLOCK * _FILLER_BLOCK].reshape(-1, _FILLER_BLOCK), axis=1)
    middle = blocks[:, _FILLER_BLOCK // 2]
    steady = (blocks == middle[:, None]).mean(axis=1) > 0.5
    filler = np.zeros(len(bars), bool)
    for value in np.unique(middle[steady])[::-1]:
        same = spreads == value
        others = spreads[~same & ~filler & (spreads > 0)]
        if len(others) < len(bars) / 4 or np.mean(_FILLER_FACTOR * others <= value) < 0.9:
            break
        # A stretch begins and ends within the blocks beside its steady ones.
        stretch = np.convolve(np.append(steady & (middle == value), False), np.ones(3))[1:-1] > 0
        filler |= same & np.repeat(stretch, _FILLER_BLOCK)[: len(bars)]
    return filler


def _fillers(bars: Bars) -> Mask:
    """A real flat bar has had a tick; in a file without volumes the two cannot be told apart."""
    without_volume = bars["tick_volume"] == 0
    if not without_volume.any():
        return np.asarray(without_volume)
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
