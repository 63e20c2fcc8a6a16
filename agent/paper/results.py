"""What a list of trades amounts to, and whether it is more than luck."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from agent.journal.records import Side, Trade
from agent.paper.account import PaperAccount
from agent.paper.moments import Moment

FEWEST_TRADES = 30
_CONFIDENCE = 0.95
_BAND_WIDTH = 10  # percent
_RANDOM_RUNS = 20
_RANDOM_BARS = 400_000  # over all runs; a long history needs fewer of them


def in_risks(trades: Sequence[Trade]) -> list[float]:
    """Each profit as a multiple of what its stop risked, so that neither size nor balance weighs in."""
    return [(trade.profit or 0) / trade.risk for trade in trades]


def mean_interval(values: Sequence[float]) -> dict[str, float | None]:
    """The mean and its 95% Student interval."""
    count, mean = len(values), float(np.mean(values)) if values else None
    if mean is None or count < 5:
        return {"mean": mean, "low": None, "high": None}
    z, freedom = NormalDist().inv_cdf(0.5 + _CONFIDENCE / 2), count - 1
    # Fisher's expansion of the quantile: within 0.3% from five values on.
    student = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    student += (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    margin = student * float(np.std(values, ddof=1)) / math.sqrt(count)
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def edge_verdict(trades: Sequence[Trade]) -> tuple[bool, str]:
    """Without an edge, this says yes about one time in forty."""
    if len(trades) < FEWEST_TRADES:
        return False, f"No evidence of an edge after costs: {len(trades)} trades are too few to tell."
    risks = mean_interval(in_risks(trades))
    low, high = risks["low"] or 0, risks["high"] or 0
    figure = f"the average trade made {risks['mean']:+.3f} of its risk (95% interval {low:+.3f} to {high:+.3f})"
    if low > 0:
        return True, f"There is evidence of an edge after costs: {figure}, which luck alone gives in 1 test of 40."
    return False, f"No evidence of an edge after costs{', and clear evidence of a loss' if high < 0 else ''}: {figure}."


def summarise_trades(trades: Sequence[Trade], starting_balance: float) -> dict[str, Any]:
    profits = np.array([trade.profit or 0 for trade in trades], np.float64)
    balances = starting_balance + np.concatenate([[0], profits.cumsum()])
    peaks = np.maximum.accumulate(balances)
    lost = -float(profits[profits < 0].sum())
    bands: dict[int, list[Trade]] = {}
    for trade in trades:
        bands.setdefault(min(int(trade.probability * 100), 99) // _BAND_WIDTH * _BAND_WIDTH, []).append(trade)
    return {
        "trades": len(trades),
        "starting_balance": starting_balance,
        "net_profit": _total(trade.profit for trade in trades),
        "win_rate": float(np.mean(profits > 0)) if trades else None,
        "profit_factor": float(profits[profits > 0].sum()) / lost if lost else None,
        "max_drawdown": round(float((peaks - balances).max()), 2),
        "max_drawdown_percent": float(((peaks - balances) / peaks).max() * 100),
        "expectancy": mean_interval(profits.tolist()),
        "expectancy_in_risks": mean_interval(in_risks(trades)),
        "costs": {
            "spread": _total(trade.spread_cost for trade in trades),
            "commission": _total(trade.commission for trade in trades),
            "slippage": _total(trade.slippage_cost for trade in trades),
            "swap": _total(-trade.swap for trade in trades),
        },
        "by_probability": [
            {"from": low / 100, "trades": len(band), "net_profit": _total(trade.profit for trade in band)}
            for low, band in sorted(bands.items())
        ],
    }


def random_entries(
    new_account: Callable[[], PaperAccount], moments: list[Moment], signals: list[Side | None], own: Sequence[Trade]
) -> dict[str, Any] | None:
    """Deals the same signals out to the bars at random, and trades them with the same stops, exits and costs."""
    random, means = np.random.default_rng(0), []
    for _ in range(max(3, min(_RANDOM_RUNS, _RANDOM_BARS // max(len(moments), 1))) if own else 0):
        account = new_account()
        for moment, index in zip(moments, random.permutation(len(signals)).tolist(), strict=True):
            if account.position or signals[index]:
                account.step(moment, signals[index])
        if account.closed:
            means.append(float(np.mean(in_risks(account.closed))))
    if not means:
        return None
    return {
        "runs": len(means),
        "expectancy_in_risks": float(np.mean(means)),
        "runs_beaten": int(np.sum(np.array(means) < np.mean(in_risks(own)))),
    }


def _total(amounts: Any) -> float:
    return round(math.fsum(amounts), 2) + 0.0
