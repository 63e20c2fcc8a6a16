"""run and train."""

import logging
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import (
    FilesArgument,
    FromOption,
    HomeOption,
    SetOption,
    StrategyOption,
    SymbolOption,
    TimeframeOption,
    ToOption,
    Workspace,
    date_or_none,
)
from agent.cli.output import ProgressBar, logging_to, print_table
from agent.cli.resources import choose_device, load_history
from agent.errors import UserError
from agent.home import Home
from agent.journal.database import Journal

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command(epilog="Example: fractor run --symbol EURUSD --timeframe H1")
def run(
    context: typer.Context,
    symbol: SymbolOption = None,
    timeframe: TimeframeOption = None,
    strategy: StrategyOption = None,
    replay: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Take the bars from a file. Repeatable.")
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    pace: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Replay one bar at a time, with this pause.")
    ] = None,
    home: HomeOption = None,
    overrides: SetOption = None,
) -> None:
    """Run the agent until Ctrl-C: forecast each closed bar, paper-trade, and retrain on schedule."""
    workspace = Workspace.of(context, home, overrides, symbol, timeframe, strategy)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if replay:
        _run_replay(workspace, replay, date_or_none(start), date_or_none(end), pace)
    elif start or end or pace is not None:
        raise UserError("--from, --to and --pace belong to a replay. Add --replay FILE, or leave them out.")
    elif not workspace.home.settings.exists() and not workspace.named("symbol"):
        raise UserError(f"There is no {workspace.home.settings}. Run `fractor init`, or give --home or --symbol.")
    else:
        _run_live(workspace)


@contextmanager
def _as_agent(home: Home) -> Iterator[Journal]:
    """Holds the home as its one agent, with log lines going to its file and the console."""
    with (
        home.only_agent(),
        logging_to(home.logs / "fractor.log"),
        logging_to(console_level=logging.INFO),
        Journal(home.journal) as journal,
    ):
        yield journal


def _run_live(workspace: Workspace) -> None:
    from agent.feeds.terminal.feed import TerminalFeed
    from agent.live import LiveAgent
    from agent.recipe import Recipe

    home, settings = workspace.home, workspace.settings
    recipe, feed = Recipe(settings, workspace.market, home.folder), TerminalFeed(workspace.market, settings.terminal)
    device = choose_device(settings.compute.device)
    with _as_agent(home) as journal, closing(ProgressBar("Training")) as progress:
        log.info("%s: starting %s on %s", recipe.market, settings.strategy.name, device.name)
        with suppress(KeyboardInterrupt):
            LiveAgent(home, recipe, journal, feed, progress.show_epoch).run()
        log.info("%s: stopped", recipe.market)


def _run_replay(
    workspace: Workspace, files: list[Path], start: int | None, end: int | None, pace: float | None
) -> None:
    from agent.recipe import Recipe
    from agent.replay import choose_span, replay_into_home

    home, history = workspace.home, load_history(workspace, files)
    recipe = Recipe(workspace.settings, history.market, home.folder)
    span = choose_span(history, recipe, start, end, needs_training=not home.journal.exists())
    choose_device(workspace.settings.compute.device)
    with _as_agent(home) as journal, closing(ProgressBar("Replaying")) as progress:
        replay_into_home(home, journal, recipe, history, span, progress.update, pace)
        log.info("%s: the replay has ended. Next: fractor report", history.market)


@app.command(epilog="Example: fractor train EURUSD_H1.csv --to 2024-01-01")
def train(
    context: typer.Context, files: FilesArgument = None, end: ToOption = None,
    symbol: SymbolOption = None, timeframe: TimeframeOption = None, strategy: StrategyOption = None,
    home: HomeOption = None, overrides: SetOption = None,
) -> None:  # fmt: skip
    """Train once, now. If the model is promoted, a running agent takes it up at the next bar."""
    from agent.journal.book import Book
    from agent.models import ModelStore
    from agent.recipe import Recipe
    from agent.report import wording
    from agent.training import Trainer, log_training

    workspace = Workspace.of(context, home, overrides, symbol, timeframe, strategy)
    settings, until = workspace.settings, date_or_none(end)
    history = load_history(workspace, files, settings.training.history_bars)
    recipe, store = Recipe(settings, history.market, workspace.home.folder), ModelStore(workspace.home.models)
    bars = history.bars[:-1] if until is None else history.bars[:-1][history.bars["time"][:-1] < until]
    recipe.require_history(len(bars), history.origin, "Give a longer history.")
    choose_device(settings.compute.device)
    with (
        workspace.home.only_training(wait_seconds=1),
        logging_to(workspace.home.logs / "train.log"),
        Journal(workspace.home.journal) as journal,
        closing(ProgressBar("Training")) as progress,
    ):
        record = Trainer(recipe, Book(journal, history.market), store).train(bars, progress.show_epoch)
        if record.model is None:
            raise UserError(f"The training failed: {record.verdict}")
        log_training(history.market, record)
    print(f"{history.market}: training {record.describe()}\n")
    print_table(
        wording.SCORE_HEADINGS, wording.score_rows(store.load(record.model).card.scores, settings.strategy.name)
    )
