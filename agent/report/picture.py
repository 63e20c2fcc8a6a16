"""A PNG of the newest candles with their arrows, above the paper balance."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agent.report.record import Record
from agent.times import as_datetime
from strategies.fractals import SIDES

_CANDLES = 140
_RISING, _FALLING, _BUY, _SELL = "#26a69a", "#ef5350", "#1565c0", "#e65100"


def draw(record: Record) -> bytes:
    figure = Figure(figsize=(13, 7.5), dpi=100)
    prices, balance = figure.subplots(2, 1, height_ratios=(3, 1))
    figure.subplots_adjust(left=0.06, right=0.985, top=0.95, bottom=0.05, hspace=0.25)
    _draw_candles(prices, record)
    _draw_balance(balance, record)
    for axes in (prices, balance):
        axes.grid(color="#eeeeee")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def _draw_candles(axes: Axes, record: Record) -> None:
    forecasts, outcomes = record.forecasts[-_CANDLES:], record.outcomes()[-_CANDLES:]
    bars = record.bars[record.positions()[-_CANDLES:]]
    places = np.arange(len(bars))
    colours = np.where(bars["close"] >= bars["open"], _RISING, _FALLING).tolist()
    axes.vlines(places, bars["low"], bars["high"], colours, linewidth=0.8)
    axes.vlines(places, bars["open"], bars["close"], colours, linewidth=4)

    gap = 0.025 * float(bars["high"].max() - bars["low"].min())
    styles = (("^", _BUY, bars["low"] - gap), ("v", _SELL, bars["high"] + gap))
    for column, (side, (marker, colour, heights)) in enumerate(zip(SIDES, styles, strict=True)):
        signalled = np.array([row.signal == side for row in forecasts])
        for rows, face, label in (
            (signalled & (outcomes[:, column] == 1), colour, f"{side}: a fractal"),
            (signalled & (outcomes[:, column] == 0), "white", f"{side}: missed"),
            (signalled & np.isnan(outcomes[:, column]), "#bbbbbb", f"{side}: not yet known"),
        ):
            if rows.any():
                axes.scatter(places[rows], heights[rows], 55, face, marker=marker, edgecolors=colour, label=label)
    if any(row.signal for row in forecasts):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, frameon=False, fontsize=9, borderaxespad=0)
    ticks = places[:: max(1, len(places) // 7)]
    form = "%Y-%m-%d" if record.market.seconds >= 86400 else "%d %b %H:%M"
    axes.set_xticks(ticks, [f"{as_datetime(time):{form}}" for time in bars["time"][ticks]])
    axes.margins(x=0.01)
    axes.set_title(f"{record.market}: the newest {len(bars)} bars", loc="left", parse_math=False)


def _draw_balance(axes: Axes, record: Record) -> None:
    trades, start = record.closed_trades, record.account.starting_balance
    times = [record.forecasts[0].time, *(trade.exit_time for trade in trades)]
    balances = start + np.cumsum([0.0, *(trade.profit or 0 for trade in trades)])
    times.append(max(record.forecasts[-1].time + record.market.seconds, times[-1] or 0))
    axes.step(np.array(times, "datetime64[s]"), [*balances, balances[-1]], where="post", color="#37474f", linewidth=1.2)
    axes.axhline(start, color="#999999", linewidth=0.8, linestyle="--")
    axes.margins(x=0.01)
    axes.set_title(f"Paper balance after costs, {record.account.currency}, whole run", loc="left", parse_math=False)
