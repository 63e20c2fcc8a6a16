"""data convert."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import HomeOption, SetOption, Workspace

app = typer.Typer(help="Work with bars files.", no_args_is_help=True)


@app.command(epilog="Example: fractor data convert export.csv --indicators > bars.csv")
def convert(
    context: typer.Context,
    file: Path,
    indicators: Annotated[bool, typer.Option("--indicators", help="Add rsi, cci, atr, macd and macd_signal.")] = False,
    home: HomeOption = None,
    overrides: SetOption = None,
) -> None:
    """Print every bar of a file as canonical CSV, oldest first."""
    from agent.feeds.files.canonical import write_canonical
    from agent.feeds.files.reader import read_bars
    from strategies.indicators import compute_indicators

    settings = Workspace.of(context, home, overrides).settings
    bars = read_bars(file, settings.files.date_order).bars
    write_canonical(sys.stdout, bars, compute_indicators(bars, settings.indicators)._asdict() if indicators else {})
