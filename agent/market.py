"""A market: one symbol on one of MetaTrader's 21 timeframes."""

from typing import NamedTuple

from agent.times import DAY, HOUR, WEEK


class Timeframe(NamedTuple):
    seconds: int  # a month counts as its longest
    code: int  # the value of the package's TIMEFRAME_ constant


TIMEFRAMES = {
    **{f"M{minutes}": Timeframe(60 * minutes, minutes) for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)},
    **{f"H{hours}": Timeframe(HOUR * hours, 0x4000 + hours) for hours in (1, 2, 3, 4, 6, 8, 12)},
    "D1": Timeframe(DAY, 0x4000 + 24),
    "W1": Timeframe(WEEK, 0x8001),
    "MN1": Timeframe(31 * DAY, 0xC001),
}


def timeframe_name(text: object) -> str:
    """Accepts h1, PERIOD_H1 and TIMEFRAME_H1 for H1."""
    name = str(text).strip().upper().removeprefix("PERIOD_").removeprefix("TIMEFRAME_")
    if name not in TIMEFRAMES:
        raise ValueError(f'"{text}" is not a timeframe; choose one of {", ".join(TIMEFRAMES)}')
    return name


class Market(NamedTuple):
    symbol: str
    timeframe: str

    @property
    def seconds(self) -> int:
        return TIMEFRAMES[self.timeframe].seconds

    def __str__(self) -> str:
        return f"{self.symbol} {self.timeframe}"
