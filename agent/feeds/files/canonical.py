"""Bars as canonical CSV."""

from typing import TextIO

import numpy as np
import pandas as pd

from strategies.bars import Bars, Series


def write_canonical(file: TextIO, bars: Bars, extra_columns: dict[str, Series]) -> None:
    frame = pd.DataFrame(bars).assign(time=bars["time"].astype("datetime64[s]"), **extra_columns)
    for name in ("tick_volume", "real_volume"):
        if (np.abs(bars[name]) < 2**53).all() and (bars[name] % 1 == 0).all():
            frame[name] = bars[name].astype(np.int64)
    frame.to_csv(file, index=False, date_format="%Y-%m-%d %H:%M:%S", lineterminator="\n")
