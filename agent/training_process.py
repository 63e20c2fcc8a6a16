"""Trainings of a live agent, in a child process so that signals never wait. It reports through the journal."""

import logging
import sys
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

import psutil

from agent.children import end_child, start_child
from agent.home import Home
from agent.journal.book import Book
from agent.journal.database import Journal
from agent.journal.records import EpochRecord
from agent.market import Market
from agent.models import ModelStore
from agent.recipe import Recipe
from agent.settings import Settings
from agent.training import Trainer, log_training
from compute.selection import select_device

log = logging.getLogger(__name__)


class TrainingProcess:
    def __init__(self, home: Home, recipe: Recipe, book: Book, on_epoch: Callable[[EpochRecord | None], None]) -> None:
        """`on_epoch` is told the newest epoch at each look, and None when the training has ended."""
        self._home, self._recipe, self._book, self._on_epoch = home, recipe, book, on_epoch
        self._child: BaseProcess | None = None

    def start(self, until: int) -> None:
        newest = self._book.trainings.newest()
        self._earlier, self._until, self._started = newest.id if newest else 0, until, time.monotonic()
        log.info("%s: training started", self._book.market)
        self._child = start_child(
            "fractor-training", _train, self._home, self._recipe.settings, self._book.market, until
        )

    def is_running(self) -> bool:
        """Also reports progress, ends a training that hangs, and journals one that died."""
        if self._child is None:
            return False
        alive, trainings = self._child.is_alive(), self._book.trainings
        mine = (each for each in trainings.after(self._earlier) if each.until == self._until)
        record = next(mine, None)
        minutes = self._recipe.settings.retrain.timeout_minutes
        if alive and time.monotonic() - self._started < 60 * minutes:
            for epoch in trainings.epochs(record.id)[-1:] if record else []:
                self._on_epoch(epoch)
            return True

        cause = f"its process ended with status {self._child.exitcode}"
        if alive:
            cause = f"it was stopped after {minutes:g} minutes (retrain.timeout_minutes)"
        self.stop()
        if record is None or record.status in ("running", "interrupted"):
            number = record.id if record else trainings.begin(self._recipe.key, self._until)
            record = trainings.finish(number, "failed", None, cause)
        log_training(self._book.market, record)
        return False

    def stop(self) -> None:
        if self._child:
            end_child(self._child)
            self._child = None
            self._on_epoch(None)


def _train(home: Home, settings: Settings, market: Market, until: int) -> None:
    # The terminal and the loop come first.
    psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 19)  # type: ignore[attr-defined, unused-ignore]
    select_device(settings.compute.device)
    with home.only_training(wait_seconds=-1), Journal(home.journal) as journal:
        book = Book(journal, market)
        trainer = Trainer(Recipe(settings, market, home.folder), book, ModelStore(home.models))
        trainer.train(book.bars(until, settings.training.history_bars))
