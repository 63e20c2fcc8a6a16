"""Trailing-window arithmetic.

A value is computed from its own window alone, never from a running total, so it has the same bits wherever the
series starts. Positions without a full window are NaN.
"""

import numpy as np

from strategies.bars import Series


def lagged(values: Series, bars: int = 1) -> Series:
    result = np.empty(len(values))
    result[:bars] = np.nan
    result[bars:] = values[: max(len(values) - bars, 0)]
    return result


def rolling(combine: np.ufunc, values: Series, period: int) -> Series:
    """Joins windows of 1, 2, 4, ... values, following the binary digits of the period."""
    result, length = values, 1
    for digit in bin(period)[3:]:
        result, length = combine(result, lagged(result, length)), 2 * length
        if digit == "1":
            result, length = combine(result, lagged(values, length)), length + 1
    return result


def rolling_mean(values: Series, period: int) -> Series:
    return rolling(np.add, values, period) / period
