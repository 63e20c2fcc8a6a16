import numpy as np
import pandas as pd
import pytest

from agent.errors import UserError
from agent.feeds.checks import clean, in_order
from agent.feeds.files.history import read_history
from agent.feeds.resample import resample
from agent.settings import Settings
from agent.times import HOUR
from strategies.bars import PRICES
from tests.support import SHARED, demo_bars, needs_shared_data, random_walk


def counts(findings):
    return {finding.defect.split(",")[0]: finding.bars for finding in findings}


def dropped(bars):
    kept, findings = clean(bars, HOUR)
    return np.flatnonzero(~np.isin(bars["time"], kept["time"])).tolist(), counts(findings)


def test_real_bars_with_spikes_weekends_and_a_daily_break_have_no_defect():
    bars = demo_bars()[demo_bars()["time"] % 86_400 != 21 * HOUR].copy()
    bars["high"][500] *= 1.3
    assert dropped(bars) == ([], {})


def test_impossible_prices_and_fillers_go_and_a_real_flat_bar_stays():
    bars = random_walk(700)
    bars["low"][500], bars["high"][501], bars["close"][502], bars["high"][503] = np.nan, 0.5, 12, np.inf
    for name in PRICES:
        bars[name][600:603] = 1.2
    bars["tick_volume"][600:602] = 0
    expected = {"bars with impossible prices": 4, "flat filler bars without volume": 2}
    assert dropped(bars) == ([500, 501, 502, 503, 600, 601], expected)
    bars["tick_volume"] = 0
    assert dropped(bars)[0] == [500, 501, 502, 503]


def test_a_close_just_outside_its_range_widens_it():
    bars = random_walk(9)
    bars["close"][3] = bars["high"][3] + 0.0002
    mended, (finding,) = clean(bars, HOUR)
    assert (mended["high"][3], finding.action, len(mended)) == (bars["close"][3], "widened", 9)


@pytest.mark.parametrize("volume", [1, 0])
def test_whole_day_midnight_bars_go_and_one_real_crash_at_midnight_stays(volume):
    bars = random_walk(1200)
    for start in [*range(0, 240, 24), 960]:
        day = bars[start : start + 24]
        bars[start] = (*day[0].tolist()[:2], day["high"].max(), day["low"].min(), day["close"][-1], 12_000, 10, 0)
    bars["tick_volume"] *= volume
    assert dropped(bars) == (list(range(0, 240, 24)), {"midnight bars that hold the whole day": 10})


def test_a_filler_spread_is_replaced_and_a_fixed_spread_is_not():
    bars = random_walk(3000)
    assert clean(bars, HOUR)[1] == []
    bars["spread"] = np.resize([9, 10, 11], 3000)
    bars["spread"][1000:1900] = 50
    mended, findings = clean(bars, HOUR)
    assert (set(mended["spread"][1000:1900]), counts(findings)) == ({10}, {"bars with a filler spread": 900})


def test_a_long_hole_is_told():
    (finding,) = clean(np.delete(random_walk(900), range(240, 480)), HOUR)[1]
    assert (finding.first, finding.last) == ("2021-01-15 23:00:00", "2021-02-01 00:00:00")


def test_disorder_and_repeats_are_told_but_newest_first_is_not():
    bars = random_walk(6)
    assert in_order(bars[::-1])[1] == []
    jumbled = bars[[0, 1, 1, 3, 2, 4, 5]]
    kept, findings = in_order(jumbled)
    np.testing.assert_array_equal(jumbled[kept], bars)
    assert counts(findings) == {"bars out of order": 1, "repeated bars": 1}


@pytest.mark.parametrize(("timeframe", "rule"), [("H4", "4h"), ("D1", "D"), ("W1", "W-SUN"), ("MN1", "MS")])
def test_resampling_equals_pandas_and_drops_a_partial_first_bar(timeframe, rule):
    bars = random_walk(3000)[26:]
    bars["spread"] = np.random.default_rng(0).integers(1, 30, len(bars))
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "tick_volume": "sum", "spread": "min"}
    frame = pd.DataFrame(bars, index=bars["time"].astype("datetime64[s]"))
    expected = frame.resample(rule, closed="left", label="left").agg(how).dropna()[1:]
    coarse = resample(bars, "H1", timeframe, "file")
    np.testing.assert_array_equal(coarse["time"].astype("datetime64[s]"), expected.index)
    np.testing.assert_array_equal(pd.DataFrame(coarse)[list(how)], expected)


@pytest.mark.parametrize(("source", "target"), [("H1", "M30"), ("H4", "H6"), ("W1", "MN1")])
def test_bars_that_do_not_fit_the_target_are_refused(source, target):
    with pytest.raises(UserError, match="do not make"):
        resample(random_walk(9), source, target, "file")


@needs_shared_data
def test_the_defects_of_real_exports_are_found():
    euro, pound = (read_history([SHARED / "dirty" / name], Settings()) for name in ("EURUSD_H1.tsv", "GBPUSD_H4.tsv"))
    assert counts(euro.findings)["midnight bars that hold the whole day"] >= 1259
    assert counts(pound.findings)["midnight bars that hold the whole day"] >= 553
    (filler,) = (each for each in euro.findings if "filler spread" in each.defect)
    assert (filler.first[:7], filler.last[:7]) == ("2020-05", "2021-09")
    assert ("2017-12", "2019-01") in [
        (each.first[:7], each.last[:7]) for each in pound.findings if "hole" in each.defect
    ]
