"""Forecasts and trades as rows of named values, and as CSV."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO

from agent.journal.records import Forecast, Trade
from agent.market import Market
from agent.times import format_time

FORECAST_COLUMNS = (*Market._fields, *Forecast._fields)
TRADE_COLUMNS = (*Market._fields, *(name for name in Trade._fields if name != "bars_left"))
_TIMES = ("time", "entry_time", "exit_time", "signal_time")

Row = dict[str, Any]


def as_row(market: Market, record: Forecast | Trade) -> Row:
    row = market._asdict() | record._asdict()
    row.pop("bars_left", None)
    return row | {name: format_time(row[name]) for name in _TIMES if row.get(name) is not None}


def write_csv(file: TextIO, columns: tuple[str, ...], rows: Iterable[Row]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_as_text, row.values()) for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet would run a symbol such as @ES or =X as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value
