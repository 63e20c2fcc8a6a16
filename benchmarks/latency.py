"""One new bar, from closed bar to durably committed forecast, through the live loop."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent.feeds.batch import Batch
from agent.journal.book import Book
from agent.journal.database import Journal
from agent.loop import Loop
from agent.models import ModelStore
from agent.recipe import Recipe
from agent.settings_file import load_settings
from agent.training import Trainer
from benchmarks.common import Rows, eurusd

_HISTORY, _BARS = 12_000, 1000


def run(data: Path) -> Rows:
    history, rows = eurusd(data), []
    bars = history.bars[-_HISTORY - _BARS - 1 :]
    for name in ("blend", "benchmarks.lightgbm_strategy:LightGbm"):
        with tempfile.TemporaryDirectory() as folder, Journal(Path(folder, "journal.sqlite")) as journal:
            recipe = Recipe(load_settings(None, [f"strategy.name={name}"]), history.market, Path(folder))
            book, store = Book(journal, history.market), ModelStore(Path(folder))
            loop = Loop(recipe, book, store, history.instrument)
            loop.take_history(replace(history, bars=bars[: _HISTORY + 1]))
            Trainer(recipe, book, store).train(bars[:_HISTORY])
            moments = [time.perf_counter()]
            for bar in range(_HISTORY, _HISTORY + _BARS):
                loop.process(Batch.closing(bars[bar : bar + 2], history.instrument))
                moments.append(time.perf_counter())
        median, slowest = np.percentile(np.diff(moments) * 1000, [50, 99]).tolist()
        rows.append({"strategy": name.rpartition(":")[2], "median, ms": median, "99th percentile, ms": slowest})
    return rows
