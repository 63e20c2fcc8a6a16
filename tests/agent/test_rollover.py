import numpy as np
import pytest

from agent.rollover import rollover_windows
from agent.times import DAY, HOUR, DailyWindow, parse_date
from tests.support import demo_bars, random_walk, replayed


def window_at(times, date, setting="auto", seconds=HOUR):
    return rollover_windows(times[times <= parse_date(date)], 1, seconds, setting)[0]


@pytest.mark.parametrize(("date", "hours"), [("2017-02-01", "21:00-24:00"), ("2017-07-05", "20:00-23:00")])
def test_on_gmt_it_follows_new_yorks_summer_time(date, hours):
    assert window_at(demo_bars()["time"], date) == DailyWindow.parse(hours)


@pytest.mark.parametrize("weekends", [False, True])
def test_on_a_brokers_clock_or_without_weekends_it_is_at_midnight(weekends):
    assert window_at(random_walk(900, weekends=weekends)["time"], "2021-01-27") == DailyWindow.parse("23:00-02:00")


def test_a_holiday_weekend_does_not_move_it():
    times = random_walk(900)["time"] - 2 * HOUR
    early_close = (times < parse_date("2021-01-22 14:00")) | (times > parse_date("2021-01-23"))
    assert window_at(times[early_close], "2021-01-27") == DailyWindow.parse("21:00-24:00")


def test_a_bars_window_does_not_depend_on_the_batch():
    times = demo_bars()["time"][:2000]
    alone = [rollover_windows(times[end - 530 : end], 1, HOUR, "auto")[0] for end in range(1001, 2001)]
    assert alone == rollover_windows(times, 1000, HOUR, "auto")


def test_settings_override_it():
    times = demo_bars()["time"]
    assert window_at(times, "2017-02-01", "22:30-00:30").covers(DAY + 60)
    assert not any(window_at(times, "2017-02-01", "off").covers(hour * HOUR) for hour in range(24))


@pytest.mark.parametrize(("lead", "hours"), [(0, {22, 23, 0, 1}), (1, {22, 23, 0})])
def test_a_forecast_whose_apex_or_entry_lies_in_it_keeps_only_its_probabilities(tmp_path, lead, hours):
    book = replayed(tmp_path, random_walk(1100), 900, f"signal.lead={lead}", "signal.threshold=0.26")
    rows = [row for row in book.forecasts() if row.reason == "rollover"]
    assert {row.time % DAY // HOUR for row in rows} == hours
    assert all(row.signal is None and row.p_buy is not None for row in rows)
    entries = np.array([trade.entry_time for trade in book.trades()]) % DAY // HOUR
    assert len(entries) > 5
    assert not np.isin(entries, [23, 0, 1]).any()
