"""Finer bars joined into those of a coarser timeframe, as MetaTrader builds them."""

import numpy as np

from agent.errors import UserError
from agent.market import TIMEFRAMES
from agent.times import DAY, WEEK
from strategies.bars import Bars, make_bars

_NO_SPREAD = 2**40


def resample(bars: Bars, source: str, target: str, origin: str) -> Bars:
    fine, coarse = TIMEFRAMES[source].seconds, TIMEFRAMES[target].seconds
    if coarse < fine or min(coarse, DAY) % fine:
        raise UserError(f"{origin} holds {source} bars, which do not make {target} bars. Export a finer timeframe.")
    times = bars["time"]
    if target == "MN1":
        opens = times.astype("datetime64[s]").astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
    else:
        opens = times - (times + (4 * DAY if coarse == WEEK else 0)) % coarse  # a week opens on Sunday
    starts = np.flatnonzero(np.diff(opens, prepend=opens[0] - 1))
    spreads = np.minimum.reduceat(np.where(bars["spread"] > 0, bars["spread"], _NO_SPREAD), starts)
    joined = make_bars(
        time=opens[starts],
        open=bars["open"][starts],
        high=np.maximum.reduceat(bars["high"], starts),
        low=np.minimum.reduceat(bars["low"], starts),
        close=bars["close"][np.append(starts[1:], len(bars)) - 1],
        tick_volume=np.add.reduceat(bars["tick_volume"], starts),
        spread=spreads % _NO_SPREAD,
        real_volume=np.add.reduceat(bars["real_volume"], starts),
    )
    # The first bar is kept only if the file starts no later in it than is usual.
    delays = times[starts] - opens[starts]
    return joined[int(delays[0] > (np.median(delays[1:]) if len(delays) > 1 else 0)) :]
