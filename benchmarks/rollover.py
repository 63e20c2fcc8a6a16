"""Lead 1 and the false edge at rollover: trades entered near it, with the guard on and off, on two clocks."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from agent.feeds.files.canonical import write_canonical
from agent.times import DAY, HOUR
from benchmarks.common import Rows, eurusd
from benchmarks.forecasts import MONTHLY, REFERENCE_SPAN, backtest

_SERVER_AHEAD_OF_NEW_YORK = 7 * HOUR


def run(data: Path) -> Rows:
    server, rows = eurusd(data).bars, []
    gmt = server.copy()
    new_york = pd.to_datetime(server["time"] - _SERVER_AHEAD_OF_NEW_YORK, unit="s").tz_localize("America/New_York")
    gmt["time"] = new_york.tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)
    for clock, bars in {"server": server, "GMT": gmt}.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "EURUSD.csv")
            with file.open("w", newline="") as text:
                write_canonical(text, bars, {})
            for guard in ("auto", "off"):
                span = (*REFERENCE_SPAN, "--out", folder)
                backtest(file, span, "blend", MONTHLY, "signal.lead=1", f"market.rollover={guard}")
                trades = pd.read_csv(Path(folder, "trades.csv"))
                entries = trades["entry_time"].to_numpy("datetime64[s]").astype(np.int64)
                hours = server["time"][np.searchsorted(bars["time"], entries)] % DAY // HOUR
                row = {"clock": clock, "guard": guard}
                for name, wanted in {
                    "23:00 to 01:00": [23, 0, 1],
                    "22:00 to 02:00": [22, 23, 0, 1, 2],
                    "all": range(24),
                }.items():
                    profits = trades["profit"][np.isin(hours, wanted)]
                    row[f"entries {name}"] = f"{len(profits)} trades, {profits.sum():+.0f}"
                rows.append(row)
    return rows
