"""init and doctor."""

from collections.abc import Callable
from contextlib import closing
from typing import Annotated

import typer

from agent.cli.options import HomeOption, SetOption, SymbolOption, TimeframeOption, Workspace
from agent.cli.resources import choose_device
from agent.errors import UserError
from agent.times import format_time
from compute import runtime
from compute.errors import DeviceError

app = typer.Typer()


@app.command(epilog="Example: fractor init --symbol GBPUSD --timeframe M15")
def init(
    context: typer.Context, symbol: SymbolOption = None, timeframe: TimeframeOption = None,
    home: HomeOption = None, overrides: SetOption = None,
) -> None:  # fmt: skip
    """Write settings.toml, with every setting and what it means. It never overwrites one."""
    from agent.home import write_atomically
    from agent.settings_file import render_settings

    workspace = Workspace.of(context, home, overrides, symbol, timeframe)
    path = workspace.home.settings
    if path.exists():
        raise UserError(f"{path} exists and is left as it is. Edit it, or move it away to start from the defaults.")
    write_atomically(path, render_settings(workspace.settings).encode())
    print(f"Wrote {path} for {workspace.market}. Next: fractor doctor, then fractor run")


@app.command(epilog="Example: fractor doctor")
def doctor(
    context: typer.Context,
    register_opencl: Annotated[
        bool, typer.Option("--register-opencl", help="Windows, elevated: add the bundled CPU runtime to the registry.")
    ] = False,
    home: HomeOption = None,
    overrides: SetOption = None,
) -> None:
    """Check the settings, OpenCL, the journal and the terminal, and name the fix for each fault."""
    workspace = Workspace.of(context, home, overrides)
    _ = workspace.settings  # the other checks mean nothing without them
    if register_opencl and runtime.needs_registration():
        runtime.register()
        print(f"Registered {runtime.bundled_library()} under HKEY_LOCAL_MACHINE\\{runtime.REGISTRY_KEY}")
    checks: dict[str, Callable[[Workspace], str]] = {
        "Settings": _check_settings, "OpenCL": _check_opencl, "Journal": _check_journal, "Terminal": _check_terminal,
    }  # fmt: skip
    faults = []
    for name, check in checks.items():
        try:
            print(f"ok     {name}: {check(workspace)}", flush=True)
        except (UserError, DeviceError) as error:
            faults.append(name)
            print(f"FAULT  {name}: {error}", flush=True)
    if faults:
        raise UserError(f"Not ready to run live: mend the fault under {' and '.join(faults)}.")


def _check_settings(workspace: Workspace) -> str:
    from agent.recipe import Recipe

    Recipe(workspace.settings, workspace.market, workspace.home.folder)
    path = workspace.home.settings
    origin = path if path.exists() else "the defaults (`fractor init` writes them to a file)"
    return f"{workspace.market} with {workspace.settings.strategy.name}, from {origin}"


def _check_opencl(workspace: Workspace) -> str:
    from compute.device import describe
    from compute.selection import list_hardware

    device = choose_device(workspace.settings.compute.device)
    others = [describe(hardware) for hardware in list_hardware() if hardware != device.hardware]
    return f"{device.name}, {device.cores} compute units" + (f". Also listed: {'; '.join(others)}" if others else "")


def _check_journal(workspace: Workspace) -> str:
    from agent.journal.database import Journal

    if not workspace.home.journal.exists():
        return f"none yet; `fractor run` starts one in {workspace.home.state}"
    with Journal(workspace.home.journal) as journal:
        if (finding := journal.value("PRAGMA quick_check(1)")) != "ok":
            raise UserError(f"{journal.path} is damaged ({finding}). Restore it from a backup.")
        return f"{journal.path}, recording {journal.source or 'nothing yet'}"


def _check_terminal(workspace: Workspace) -> str:
    from agent.feeds.terminal.feed import TerminalFeed

    with closing(TerminalFeed(workspace.market, workspace.settings.terminal)) as feed:
        feed.connect()
        bars = feed.history(100).bars
    return f"{feed.source} has {feed.symbol}; its forming bar opened at {format_time(bars['time'][-1])}"
