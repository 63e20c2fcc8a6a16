"""One or several files of a market as its checked history."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.feeds.batch import History
from agent.feeds.checks import clean
from agent.feeds.files.naming import symbol_in
from agent.feeds.files.reader import FileBars, read_bars
from agent.feeds.resample import resample
from agent.market import TIMEFRAMES, Market
from agent.paper.instrument import instrument_for_file
from agent.settings import Settings
from agent.times import DAY, format_time
from strategies.bars import PRICES, Bars

log = logging.getLogger(__name__)


def read_history(
    paths: Sequence[Path], settings: Settings, symbol: str | None = None, timeframe: str | None = None
) -> History:
    """`symbol` and `timeframe` are those that the user named for these files. A coarser timeframe resamples them."""
    joined = read_joined(paths, settings.files.date_order)
    own_timeframe = _timeframe_of(joined)
    bars, findings = clean(joined.bars, TIMEFRAMES[own_timeframe].seconds)
    if timeframe and timeframe != own_timeframe and len(bars):
        bars = resample(bars, own_timeframe, timeframe, joined.name)
    if len(bars) < 2:
        raise UserError(f"Too little history: {joined.name} has no closed bar with possible prices. Export more.")
    market = Market(symbol or _symbol_of(joined, settings.market.symbol), timeframe or own_timeframe)
    instrument = instrument_for_file(market.symbol, joined.digits, settings)
    return History(market, bars, instrument, joined.name, joined.findings + findings)


def read_joined(paths: Sequence[Path], date_order: str) -> FileBars:
    """The files' bars as one series, unchecked."""
    files = sorted((read_bars(path, date_order) for path in paths), key=lambda file: int(file.bars["time"][-1]))
    symbols = {file.symbol or symbol_in(file.name) for file in files} - {None}
    timeframes = {_timeframe_of(file) for file in files if len(files) > 1 and len(file.bars) > 1}
    for values in (symbols, timeframes):
        if len(values) > 1:
            raise UserError(f"The files are of different markets ({', '.join(sorted(map(str, values)))}). Give one's.")
    bars = files[0].bars
    for file in files[1:]:
        bars = _join(bars, file)
    name = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    findings = [finding for file in files for finding in file.findings]
    return FileBars(name, bars, max(file.digits for file in files), next(iter(symbols), None), findings)


def _join(older: Bars, file: FileBars) -> Bars:
    """Where they overlap the prices must agree, but for the older export's last bar, which was still forming."""
    _, in_older, in_newer = np.intersect1d(older["time"], file.bars["time"], assume_unique=True, return_indices=True)
    prices = list(PRICES)
    differing = in_older[(older[prices][in_older] != file.bars[prices][in_newer]) & (in_older < len(older) - 1)]
    if len(differing):
        raise UserError(
            f"{file.name} and another file differ at {format_time(older['time'][differing[0]])}, so they are of "
            "different brokers, clocks or symbols. Give files of one source, or cut the overlap out."
        )
    bars = np.concatenate([np.delete(older, in_older), file.bars])
    return bars[np.argsort(bars["time"], kind="stable")]


def _timeframe_of(file: FileBars) -> str:
    if len(file.bars) < 2:
        raise UserError(f"Too little history: {file.name} holds a single bar. Export a longer span.")
    # Going by the newest bars, since a long daily head may outnumber the intraday ones.
    steps, counts = np.unique(np.diff(file.bars["time"][-500:]), return_counts=True)
    step = int(steps[counts.argmax()])
    for timeframe, (seconds, _) in TIMEFRAMES.items():
        if step == seconds or (timeframe == "MN1" and 28 * DAY <= step <= seconds):
            return timeframe
    raise UserError(
        f"The lines of {file.name} are mostly {step} s apart, which is no timeframe. Export bars, not ticks."
    )


def _symbol_of(file: FileBars, configured: str) -> str:
    """The settings' spelling wins where it means the same, so that a model trained on a file serves the live agent."""
    if configured.lower() in file.name.lower() or (file.symbol and file.symbol == symbol_in(configured)):
        return configured
    if file.symbol is None:
        log.warning(
            "%s does not name its symbol, so it is taken for %s. Give --symbol if it is not.", file.name, configured
        )
    return file.symbol or configured
