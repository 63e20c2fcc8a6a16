"""One market's bars from the terminal: its history, then each closed bar once.

Bars are asked for by position, never by date, since the terminal's dates are on the broker's clock.
"""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np

from agent.feeds.batch import Batch, History, Tick
from agent.feeds.checks import clean, in_order, report
from agent.feeds.terminal.clock import BrokerClock
from agent.feeds.terminal.connection import INVALID_PARAMETERS, Connection
from agent.feeds.terminal.link import ChildLink, Link, TerminalDown
from agent.market import TIMEFRAMES, Market
from agent.paper.instrument import Instrument, instrument_from_terminal
from agent.settings import TerminalSettings
from agent.times import format_time
from strategies.bars import COLUMNS, Bars, make_bars

log = logging.getLogger(__name__)

_POLL_BARS = 8
_SETTLE_ATTEMPTS = 40
_SETTLED_REPLIES = 3  # equal replies in a row, when they are shorter than asked


class TerminalFeed:
    def __init__(
        self, market: Market, settings: TerminalSettings, link: Link | None = None, clock: BrokerClock | None = None
    ) -> None:
        self.market, self._settings = market, settings
        self._connection = Connection(link or ChildLink(settings.timeout_seconds), settings)
        self.clock = clock or BrokerClock()
        self.source = self.symbol = ""
        self._most_bars = 0
        self._watched_at: float | None = None  # PC time of the last poll that showed the market as it then was

    def connect(self) -> None:
        self._connection.open()
        self._most_bars = max(self._connection.require_broker()["maxbars"] - 1, 2)
        self.source = f"server {self._connection.need('account_info')['server']}"
        self.symbol = self._connection.select(self.market.symbol)

    def close(self) -> None:
        self._connection.close()
        self._watched_at = None
        self.clock.forget_ticks()

    def history(self, closed_bars: int) -> History:
        rates = self._settled_rates(closed_bars + 1)
        if len(rates) <= closed_bars and len(rates) == self._most_bars:
            log.warning(
                '%s: raise "Max bars in chart" (Tools, Options, Charts) and restart the terminal for more.', self.market
            )
        closed, findings = clean(rates[:-1], self.market.seconds)
        report(findings, str(self.market))
        bars = np.concatenate([closed, rates[-1:]])
        if len(bars) < 2:
            raise TerminalDown(f"The terminal has no closed bar of {self.symbol} yet. Open its chart there.")
        first, last = map(format_time, bars["time"][[0, -2]])
        log.info(
            "%s: got %s closed bars of %s, from %s to %s", self.market, f"{len(bars) - 1:,}", self.symbol, first, last
        )
        return History(self.market, bars, self.instrument(), f"the terminal's {self.market}")

    def instrument(self) -> Instrument:
        account = self._connection.need("account_info")
        if f"server {account['server']}" != self.source:
            raise TerminalDown(f"The terminal has changed to the server {account['server']}.")
        return instrument_from_terminal(self._connection.need("symbol_info", self.symbol), account["currency"])

    def poll(self, after: int) -> Batch | None:
        """The bars later than `after` that have closed: those for which a later one exists."""
        self._connection.require_broker()
        polled_at, watched_at = self.clock.pc_time(), self._watched_at
        rates = self._rates(_POLL_BARS)
        if not len(rates):
            raise TerminalDown(f"The terminal gives no bars of {self.symbol} just now.")
        unwatched = watched_at is None or abs(polled_at - watched_at) > self._settings.late_seconds
        if rates["time"][0] > after or (unwatched and rates["time"][-2:][0] > after):
            rates = self._missed_rates(after, int(rates["time"][-1]))
        tick, forming = self._tick(), rates[-1]
        current = tick is not None and forming["time"] <= tick["time"] < forming["time"] + self.market.seconds
        if current:
            self._watched_at = polled_at
        new = rates[rates["time"] > after]
        if len(new) < 2:
            return None

        batch = Batch.closing(new, self.instrument())
        late = np.ones(len(batch.bars), bool)
        if tick is None or not current:
            return replace(batch, late=late)
        # The forming bar began trading after its open time, and after the last poll that did not show it.
        since_open = math.inf if self.clock.offset is None else max(self.clock.now(), tick["time"]) - forming["time"]
        since_watched = math.inf if watched_at is None else abs(self.clock.pc_time() - watched_at)
        late[-1] = min(since_open, since_watched) > self._settings.late_seconds
        low, high = min(float(forming["low"]), tick["bid"]), max(float(forming["high"]), tick["bid"])
        return replace(
            batch, late=late, tick=None if late[-1] else Tick(tick["time"], tick["bid"], tick["ask"], low, high)
        )

    def _tick(self) -> dict[str, Any] | None:
        tick: dict[str, Any] | None = self._connection.attempt("symbol_info_tick", self.symbol).value
        # The first one after selecting a symbol can be all zeros.
        if not tick or not (tick["bid"] > 0 and tick["ask"] > 0):
            return None
        self.clock.observe(tick["time_msc"], self._settings.poll_seconds + 10)
        return tick

    def _missed_rates(self, after: int, newest: int) -> Bars:
        rates = self._settled_rates((newest - after) // self.market.seconds + _POLL_BARS, reaching=after)
        if rates["time"][0] > after:
            span = format_time(after), format_time(rates["time"][0])
            log.warning("%s: the terminal does not have the bars between %s and %s.", self.market, *span)
        return rates

    def _settled_rates(self, count: int, reaching: int | None = None) -> Bars:
        """A request starts a download and returns what is ready, so it is repeated until the reply stands still."""
        rates, repeats = self._rates(count), 1
        for _ in range(_SETTLE_ATTEMPTS):
            self.clock.sleep(min(self._settings.poll_seconds, 1))
            before, rates = rates, self._rates(count)
            repeats = (
                repeats + 1
                if np.array_equal(before["time"][:1], rates["time"][:1]) and len(before) == len(rates)
                else 1
            )
            if not len(rates):
                continue
            tick = self._tick()
            covers_tick = tick is None or tick["time"] < rates["time"][-1] + self.market.seconds
            whole = len(rates) >= min(count, self._most_bars) or (reaching is not None and rates["time"][0] <= reaching)
            # Some ticks make no bar, so a reply that does not cover the last one is waited on only so long.
            if covers_tick and (whole or (reaching is None and repeats >= _SETTLED_REPLIES)):
                return rates
        if not len(rates):
            raise TerminalDown(f"The terminal gives no bars of {self.symbol}. Open its chart there, and let it load.")
        return rates

    def _rates(self, count: int) -> Bars:
        """The newest bars, the forming one last. Empty when the terminal has none ready."""
        while True:
            count = int(min(count, self._most_bars))
            reply = self._connection.attempt(
                "copy_rates_from_pos", self.symbol, TIMEFRAMES[self.market.timeframe].code, 0, count
            )
            if reply.value is not None and len(reply.value):
                bars = make_bars(**{name: reply.value[name] for name in COLUMNS})
                return bars[in_order(bars)[0]]
            if reply.value is not None or reply.code != INVALID_PARAMETERS or count <= _POLL_BARS:
                return make_bars(time=[])
            self._most_bars = count // 2  # terminals refuse counts near their cap
