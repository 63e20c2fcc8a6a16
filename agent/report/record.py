"""The part of a market's journal that one report covers."""

from dataclasses import dataclass

import numpy as np

from agent.errors import UserError
from agent.journal.book import Book
from agent.journal.records import Account, Forecast, Trade, TrainingRecord
from agent.market import Market
from agent.paper.instrument import Instrument
from agent.paper.ledger import stored_instrument, valued_at_last_close
from agent.rollover import MEMORY_SECONDS
from agent.settings import Settings
from strategies.bars import Bars, Series
from strategies.fractals import Label


@dataclass(frozen=True)
class Record:
    market: Market
    source: str
    revision: int
    settings: Settings
    instrument: Instrument
    account: Account
    forecasts: list[Forecast]
    trades: list[Trade]
    trainings: list[TrainingRecord]
    bars: Bars  # from well before the first forecast
    open_profit: float | None  # of an open position, at the last close

    @classmethod
    def read(cls, book: Book, revision: int | None = None) -> "Record":
        """One settings revision, by default the newest, and the present paper account."""
        with book.journal.transaction("DEFERRED"):
            state, account = book.state(), book.account()
            revision = revision or state.revision
            forecasts = [row for row in book.forecasts() if row.revision == revision and row.reason != "bad_bar"]
            if not (forecasts and revision and account and state.instrument):
                raise UserError(f"{book.market} has no forecast under these settings yet. Wait for a bar to close.")
            settings = Settings().changed(book.journal.revision(revision))
            margin = max(MEMORY_SECONDS, 2 * (settings.indicators.atr_period + 2) * book.market.seconds)
            trades = [trade for trade in book.trades() if (trade.revision, trade.account) == (revision, account.id)]
            is_open = trades and trades[-1].exit_time is None
            return cls(
                book.market, book.journal.source or "", revision, settings, stored_instrument(book),
                account, forecasts, trades, book.trainings.all(), book.bars(since=forecasts[0].time - margin),
                valued_at_last_close(book, trades[-1], "open").profit if is_open else None,
            )  # fmt: skip

    @property
    def closed_trades(self) -> list[Trade]:
        return [trade for trade in self.trades if trade.exit_time is not None]

    def positions(self) -> np.ndarray:
        """Where each forecast's bar lies in `bars`."""
        return np.asarray(np.searchsorted(self.bars["time"], [row.time for row in self.forecasts]))

    def outcomes(self) -> Series:
        return np.asarray(
            Label(self.settings.signal.lead, self.settings.signal.fractal, self.market.seconds).outcomes(self.bars)[
                self.positions()
            ]
        )
