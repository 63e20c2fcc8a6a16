"""A record's figures: what summary.json holds."""

from collections import Counter
from typing import Any

import numpy as np

from agent.feeds.batch import Batch
from agent.paper.account import PaperAccount, Terms
from agent.paper.moments import Moment, moments_of, spread_paid
from agent.paper.results import edge_verdict, random_entries, summarise_trades
from agent.report.record import Record
from agent.rollover import rollover_windows
from agent.times import DAY, format_time
from strategies.fractals import SIDES
from strategies.indicators import atr
from strategies.scoring import score

SUMMARY_VERSION = 1


def summarise(record: Record) -> dict[str, Any]:
    forecasts, closed = record.forecasts, record.closed_trades
    edge, verdict = edge_verdict(closed)
    outcomes = record.outcomes()
    return {
        "version": SUMMARY_VERSION,
        "symbol": record.market.symbol,
        "timeframe": record.market.timeframe,
        "strategy": record.settings.strategy.name,
        "from": format_time(forecasts[0].time),
        "to": format_time(forecasts[-1].time),
        "edge": edge,
        "verdict": verdict,
        "bars": len(forecasts),
        "reasons": dict(Counter(row.reason for row in forecasts).most_common()),
        **_scores(record, outcomes),
        "signals": _signals(record, outcomes),
        "paper": {
            "currency": record.account.currency,
            **summarise_trades(closed, record.account.starting_balance),
            "open_profit": record.open_profit,
            "random_entries": _random_entries(record),
        },
        "assumptions": _assumptions(record),
        "trainings": dict(Counter(training.status for training in record.trainings)),
        "revision": record.revision,
        "settings": record.settings.revision(),
    }


def _scores(record: Record, outcomes: np.ndarray) -> dict[str, Any]:
    """Every probability was journaled before its outcome existed, so these are all out of sample."""
    table = np.array(
        [(r.p_buy, r.p_sell, r.geometry_buy, r.geometry_sell, r.base_buy, r.base_sell) for r in record.forecasts], float
    )
    scored = ~np.isnan(np.hstack([table, outcomes])).any(axis=1)
    names = ("model", "geometry", "base_rate") if scored.any() else ()
    scores = {name: score(table[scored, 2 * at : 2 * at + 2], outcomes[scored]) for at, name in enumerate(names)}
    return {"scored_bars": int(scored.sum()), "scores": scores}


def _signals(record: Record, outcomes: np.ndarray) -> dict[str, Any]:
    signalled = [
        (row, outcomes[index, SIDES.index(row.signal)]) for index, row in enumerate(record.forecasts) if row.signal
    ]
    settled = [outcome for _, outcome in signalled if not np.isnan(outcome)]
    days = max(len({row.time // DAY for row in record.forecasts}), len(record.forecasts) * record.market.seconds // DAY)
    return {
        "count": len(signalled),
        "per_day": len(signalled) / days,
        "were_fractals": float(np.mean(settled)) if settled else None,
        "trades": dict(Counter(row.trade for row, _ in signalled).most_common()),
    }


def _new_account(record: Record) -> PaperAccount:
    terms = Terms(record.settings.paper, record.settings.signal.lead)
    return PaperAccount(0, record.account.starting_balance, record.instrument, terms, record.market.seconds)


def _random_entries(record: Record) -> dict[str, Any] | None:
    settings, seconds, batch = record.settings, record.market.seconds, Batch.closing(record.bars, record.instrument)
    windows = rollover_windows(batch.bars["time"], len(batch.bars), seconds, settings.market.rollover)
    everything = moments_of(batch, atr(batch.bars, settings.indicators.atr_period), windows, seconds, settings.paper)
    signal_at = {row.time: row.signal for row in record.forecasts if row.time > record.account.opened_after}
    first, last = min(signal_at, default=0), max(signal_at, default=0)
    moments: list[Moment] = [moment for moment in everything if first <= moment.time <= last]
    signals = [signal_at.get(moment.time) for moment in moments]
    return random_entries(lambda: _new_account(record), moments, signals, record.closed_trades)


def _assumptions(record: Record) -> list[str]:
    paper, instrument = record.settings.paper, record.instrument
    bars = record.bars[record.positions()]
    missing = float(np.mean(bars["spread"] == 0))
    floor = spread_paid(0, float(np.median(bars["close"])), instrument, paper) / instrument.point
    if paper.spread_floor_points != "auto":
        spread = f"At least {floor:g} points of spread are paid"
    elif missing:
        spread = f"{missing:.0%} of the bars have no spread, and pay 0.01% of the price (about {floor:.0f} points)"
    else:
        spread = f"The bars' own spread is paid (typically {np.median(bars['spread']):g} points)"
    if record.source.startswith("server"):
        spread = f"Entries pay the live spread. {spread} at stops and targets"
    swaps = f"{instrument.swap_long:g} long and {instrument.swap_short:g} short ({instrument.swap_unit})"
    size = f"{paper.lots:g} lots" if paper.lots else f"{paper.risk_percent:g}% of the balance at risk"
    return [
        f"{spread}, and {paper.rollover_spread_factor:g} times that at rollover.",
        f"Commission {paper.commission_per_lot:g} {instrument.currency} a lot; "
        f"slippage {paper.slippage_points:g} points; swap {swaps}.",
        f"A lot is {instrument.contract_size:,g} units. Each trade: {size}, a target of {paper.target_ratio:g} times "
        f"the stop, at most {paper.hold_bars} bars.",
    ]
