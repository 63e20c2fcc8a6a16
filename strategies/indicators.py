"""RSI, CCI, ATR and MACD as MetaTrader 5 computes them, in float64. NaN marks a value that is not yet defined."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from strategies.bars import Bars, Series
from strategies.options import Indicators
from strategies.rolling import lagged, rolling, rolling_mean

_PRICE_PARTS = {
    "median": ("high", "low"),
    "typical": ("high", "low", "close"),
    "weighted": ("high", "low", "close", "close"),
}


class IndicatorValues(NamedTuple):
    rsi: Series
    cci: Series
    atr: Series
    macd: Series
    macd_signal: Series


def compute_indicators(bars: Bars, options: Indicators) -> IndicatorValues:
    return IndicatorValues(
        rsi(applied_price(bars, options.rsi_price), options.rsi_period),
        cci(applied_price(bars, options.cci_price), options.cci_period),
        atr(bars, options.atr_period),
        *macd(applied_price(bars, options.macd_price), options.macd_fast, options.macd_slow, options.macd_signal),
    )


def bars_to_forget(options: Indicators, share: float) -> int:
    """After this many bars all five are defined, and the first bar weighs less than `share` in the averages."""
    slowest_rate = min(1 / options.rsi_period, 2 / (max(options.macd_fast, options.macd_slow) + 1))
    fading = math.ceil(math.log(share) / math.log(1 - slowest_rate))
    return max(fading + max(options.rsi_period, options.macd_signal), options.cci_period, options.atr_period + 1)


def applied_price(bars: Bars, name: str) -> Series:
    parts = _PRICE_PARTS.get(name, (name,))
    return np.asarray(sum(bars[part] for part in parts) / len(parts))


def rsi(price: Series, period: int) -> Series:
    """Wilder's smoothing, seeded with the plain mean of the first changes."""
    result = np.full(len(price), np.nan)
    if len(price) > period:
        changes = np.diff(price)
        gain, loss = (
            _smoothed(np.concatenate([[moves[:period].mean()], moves[period:]]), 1 / period)
            for moves in (np.maximum(changes, 0), np.maximum(-changes, 0))
        )
        result[period:] = np.divide(100 * gain, gain + loss, out=np.full(len(gain), 50.0), where=gain + loss > 0)
    return result


def cci(price: Series, period: int) -> Series:
    mean = rolling_mean(price, period)
    deviation = sum(np.abs(lagged(price, back) - mean) for back in range(period)) / period
    # The mean of equal prices can miss them by a rounding error, which the division would blow up.
    flat = rolling(np.maximum, price, period) == rolling(np.minimum, price, period)
    return np.asarray(np.divide(price - mean, 0.015 * deviation, out=np.zeros(len(price)), where=~flat))


def atr(bars: Bars, period: int) -> Series:
    """A simple average of the true range, not Wilder's."""
    previous_close = lagged(bars["close"])
    return rolling_mean(np.maximum(bars["high"], previous_close) - np.minimum(bars["low"], previous_close), period)


def macd(price: Series, fast: int, slow: int, signal: int) -> tuple[Series, Series]:
    """Both averages start at the first price, and the signal line is a simple average."""
    line = _smoothed(price, 2 / (fast + 1)) - _smoothed(price, 2 / (slow + 1))
    return line, rolling_mean(line, signal)


def _smoothed(values: Series, rate: float) -> Series:
    return np.asarray(pd.Series(values, copy=False).ewm(alpha=rate, adjust=False).mean())
