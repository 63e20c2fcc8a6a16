"""One file's bars as they stand, oldest first."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.errors import UserError
from agent.feeds.checks import Finding, in_order, within_range
from agent.feeds.files.dates import parse_times
from agent.feeds.files.layout import TEXT_COLUMNS
from agent.feeds.files.naming import symbol_in
from agent.feeds.files.numbers import count_digits, parse_numbers
from agent.feeds.files.table import read_table
from agent.times import format_time
from strategies.bars import PRICES, Bars, Series, make_bars


class FileBars(NamedTuple):
    name: str
    bars: Bars
    digits: int
    symbol: str | None  # from a column or the title
    findings: list[Finding]


def read_bars(path: Path, date_order: str = "auto") -> FileBars:
    cells, decimal, title = read_table(path)
    if len(cells.columns.intersection(list(PRICES))) < len(PRICES):
        raise UserError(f"{path.name} has fewer values in a line than names in its header. Export it again.")
    numbers = {str(name): parse_numbers(cells[name], decimal) for name in cells if name not in TEXT_COLUMNS}
    times = parse_times(cells["date"], cells.get("time_of_day"), date_order, path.name)

    # A line without any price is a gap, a note or a repeated header. One with only some is damaged.
    unread = np.array([np.isnan(numbers[price]) for price in PRICES])
    is_bar = ~unread.all(axis=0)
    if (damaged := is_bar & (unread.any(axis=0) | ~(times >= 0))).any():
        line = cells.iloc[int(damaged.argmax())]
        shown = " ".join(line.dropna().astype(str))[:200]
        raise UserError(
            f"{path.name}, line {line.name}: the date or a price cannot be read in: {shown}. Mend or delete it."
        )
    symbols = cells["symbol"].iloc[np.flatnonzero(is_bar)].dropna().unique().tolist() if "symbol" in cells else []
    if len(symbols) > 1:
        raise UserError(f"{path.name} holds several symbols ({', '.join(map(str, symbols[:5]))}). Save one to a file.")

    rows = slice(None) if is_bar.all() else is_bar
    columns = {name: values[rows] for name, values in numbers.items()}
    for name in columns.keys() - set(PRICES):
        if (blank := np.isnan(columns[name])).any():
            columns[name] = np.where(blank, 0, columns[name])
    digits = count_digits(columns["close"])
    if (volume := columns.pop("volume", None)) is not None:
        columns["real_volume" if "tick_volume" in columns else "tick_volume"] = volume
    columns["spread"] = _spread_points(columns.get("spread"), columns.pop("ask_close", None), columns["close"], digits)
    bars = make_bars(time=times[rows], **columns)
    if not len(bars) or within_range(bars[:: len(bars) // 10_000 + 1]).mean() < 0.5:
        raise UserError(
            f"In {path.name}, most opens and closes do not lie between low and high. Check the columns' names."
        )

    kept, findings = in_order(bars)
    if len(kept) < len(bars):
        _refuse_conflicts(bars, kept, cells.index.to_numpy()[is_bar], path.name)
    findings += Finding.at(times[~is_bar & (times >= 0)].astype(np.int64), "dates without prices", "left out")
    symbol = str(symbols[0]).strip() if symbols else symbol_in(title)
    return FileBars(path.name, bars.take(kept) if findings or kept[0] else bars, digits, symbol, findings)


def _spread_points(spread: Series | None, ask: Series | None, close: Series, digits: int) -> Series:
    if spread is None:
        spread = np.zeros(len(close)) if ask is None else np.nan_to_num(ask - close) * 10.0**digits
    elif 0 < spread.max(initial=0) < 1:  # a price, not points
        spread = spread * 10.0**digits
    return np.asarray(np.clip(np.round(spread), 0, 2**31))


def _refuse_conflicts(bars: Bars, kept: NDArray[np.intp], lines: NDArray[np.int64], name: str) -> None:
    twins = kept[np.searchsorted(bars["time"][kept], bars["time"])]
    if (conflicts := bars != bars[twins]).any():
        row = int(conflicts.argmax())
        raise UserError(
            f"{name}, lines {lines[row]} and {lines[twins[row]]}: two bars differ at {format_time(bars['time'][row])}. "
            "Delete one; a file holds bars (not ticks) of one symbol and timeframe, each with its time of day."
        )
