"""Timing, and the real bars that the benchmarks run on."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from agent.feeds.batch import History
from agent.feeds.files.history import read_history
from agent.settings import Settings

Rows = list[dict[str, Any]]
Result = TypeVar("Result")


def timed(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The median seconds, and the last result."""
    seconds: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        if len(seconds) == repeats:
            return statistics.median(seconds), result
        del result  # or the next run would need fresh memory beside it


def eurusd(data: Path) -> History:
    return read_history([data / "EURUSD_H1.csv"], Settings())
