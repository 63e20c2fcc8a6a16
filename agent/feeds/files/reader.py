"""A bars file as checked bars of a known market."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.errors import UserError
from agent.feeds.batch import History
from agent.feeds.checks import clean, is_sound
from agent.feeds.files.dates import parse_times
from agent.feeds.files.numbers import count_digits, parse_numbers
from agent.feeds.files.table import read_table
from agent.market import TIMEFRAMES, Market
from agent.paper.instrument import CURRENCIES, instrument_for_file
from agent.settings import Settings
from agent.times import DAY, format_time
from strategies.bars import PRICES, Bars, make_bars

log = logging.getLogger(__name__)


class FileBars(NamedTuple):
    bars: Bars
    digits: int


def read_history(path: Path, settings: Settings, symbol: str | None = None, timeframe: str | None = None) -> History:
    """`symbol` and `timeframe` are those that the user named for this file, if any."""
    bars, digits = read_bars(path, settings.files.date_order)
    market = Market(symbol or _symbol_in(path.name, settings.market.symbol), _timeframe_of(bars, path.name))
    if timeframe and timeframe != market.timeframe:
        raise UserError(f"{path.name} holds {market.timeframe} bars, not {timeframe}. Leave the timeframe out.")
    bars = clean(bars, market.seconds, path.name)
    if len(bars) < 2:
        raise UserError(f"{path.name} has no closed bar with possible prices. Export the bars again.")
    return History(market, bars, instrument_for_file(market.symbol, digits, settings), path.name)


def read_bars(path: Path, date_order: str = "auto") -> FileBars:
    """The file's bars as they stand, oldest first."""
    cells, decimal = read_table(path)
    if len(cells.columns.intersection(list(PRICES))) < len(PRICES):
        raise UserError(f"{path.name} has fewer values in a line than names in its header. Export it again.")
    numbers = {str(name): parse_numbers(cells[name], decimal) for name in cells if name not in ("date", "time_of_day")}
    times = parse_times(cells["date"], cells.get("time_of_day"), date_order, path.name)

    # A line without any price is a gap, a note or a repeated header. One with only some is damaged.
    unread = np.isnan([numbers[price] for price in PRICES])
    is_bar = ~unread.all(axis=0)
    if (damaged := is_bar & (unread.any(axis=0) | ~(times >= 0))).any():
        line = cells.iloc[int(damaged.argmax())]
        shown = " ".join(line.dropna().astype(str))[:200]
        raise UserError(
            f"{path.name}, line {line.name}: the date or a price cannot be read in: {shown}. Mend or delete it."
        )

    columns = {name: np.nan_to_num(values[is_bar], posinf=np.inf, neginf=-np.inf) for name, values in numbers.items()}
    closes = columns["close"][np.isfinite(columns["close"]) & (columns["close"] > 0)]
    digits = count_digits(closes) if len(closes) else 0
    if (ask := columns.pop("ask_close", None)) is not None:
        columns.setdefault("spread", (ask - columns["close"]) * 10.0**digits)
    if (volume := columns.pop("volume", None)) is not None:
        columns["real_volume" if "tick_volume" in columns else "tick_volume"] = volume
    columns["spread"] = np.clip(np.round(columns.get("spread", 0)), 0, 2**31)
    bars = _in_order(make_bars(time=times[is_bar], **columns), cells.index.to_numpy()[is_bar], path.name)
    _check_price_columns(bars, path.name)
    return FileBars(bars, digits)


def _in_order(bars: Bars, lines: np.ndarray, name: str) -> Bars:
    if (np.diff(bars["time"]) > 0).all():
        return bars
    order = np.argsort(bars["time"], kind="stable")
    bars, lines = bars[order], lines[order]
    repeated = np.diff(bars["time"]) == 0
    if (conflicts := repeated & (bars[1:] != bars[:-1])).any():
        at = int(conflicts.argmax())
        raise UserError(
            f"{name}, lines {lines[at]} and {lines[at + 1]}: two bars differ at {format_time(bars['time'][at])}. "
            "Delete one; a file holds one symbol and one timeframe, with the time of day of each bar."
        )
    return np.delete(bars, np.flatnonzero(repeated))


def _check_price_columns(bars: Bars, name: str) -> None:
    """Some sources' closes stray a little outside the range; columns in another order put most there."""
    ends = np.stack([bars["open"], bars["close"]])
    fitting = is_sound(bars) & (ends.max(axis=0) <= bars["high"]) & (ends.min(axis=0) >= bars["low"])
    if not len(bars) or fitting.mean() < 0.5:
        raise UserError(f"In {name}, most opens and closes do not lie between low and high. Check the columns' names.")


def _timeframe_of(bars: Bars, name: str) -> str:
    if len(bars) < 2:
        raise UserError(f"Too little history: {name} holds a single bar. Export a longer span.")
    steps, counts = np.unique(np.diff(bars["time"]), return_counts=True)
    step = int(steps[counts.argmax()])
    for timeframe, (seconds, _) in TIMEFRAMES.items():
        if step == seconds or (timeframe == "MN1" and 28 * DAY <= step <= seconds):
            return timeframe
    raise UserError(
        f"The lines of {name} are mostly {step} seconds apart, which is no timeframe. Export bars, not ticks."
    )


def _symbol_in(file_name: str, configured: str) -> str:
    if configured.lower() in file_name.lower():
        return configured
    codes = "|".join(sorted(CURRENCIES))
    if pair := re.search(rf"({codes}|XAU|XAG|BTC|ETH)[-_ ]?({codes})", file_name.upper()):
        return pair[1] + pair[2]
    before_timeframe = re.match(
        rf"([^_ ,]+)[-_ ,]+({'|'.join(TIMEFRAMES)}|Daily|Weekly|Monthly)(?![A-Za-z0-9])", file_name
    )
    if before_timeframe:
        return before_timeframe[1]
    log.warning(
        "%s does not name its symbol, so it is taken for %s. Give --symbol if it is not.", file_name, configured
    )
    return configured
