import numpy as np
import pytest

from agent.errors import UserError
from agent.feeds.terminal import connection
from agent.feeds.terminal.feed import TerminalFeed
from agent.feeds.terminal.link import ChildLink, TerminalDown
from agent.market import Market
from agent.times import DAY, HOUR
from tests.support import EURUSD, random_walk, settings_with

BARS = random_walk(1500)  # bar 959 is a Friday's last
TIMES = BARS["time"].tolist()


def connected(terminal, forming=1000, bars=BARS, market=EURUSD, overrides=(), **world):
    terminal.load(bars, forming, **world)
    feed = TerminalFeed(market, settings_with(*overrides).terminal, terminal, terminal.clock())
    feed.connect()
    return feed


def watch_until(terminal, feed, bar):
    """Polls just before the bar begins and just after, as a running agent would."""
    terminal.begin_bar(bar, after=-1)
    assert feed.poll(TIMES[bar - 2]) is None
    terminal.begin_bar(bar)
    return feed.poll(TIMES[bar - 2])


def test_history_ends_in_the_forming_bar(terminal):
    bars = connected(terminal).history(600).bars
    np.testing.assert_array_equal(bars[:-1], BARS[400:1000])
    assert bars["time"][-1] == TIMES[1000]


@pytest.mark.parametrize(
    ("world", "count"),
    [
        ({"partial_replies": [None, 0, 5, 5, 300]}, 1000),
        ({"maxbars": 800}, 798),
        ({"largest_count": 700}, 624),
        ({"zero_tick": True}, 1000),
    ],
    ids=["late history", "the chart's cap", "large counts refused", "no tick yet"],
)
def test_history_gets_all_there_is(terminal, caplog, world, count):
    np.testing.assert_array_equal(connected(terminal, **world).history(5000).bars[:-1], BARS[1000 - count : 1000])
    assert ("Max bars in chart" in caplog.text) == (count < 1000)


def test_repeated_and_misplaced_bars_in_a_reply_come_once_and_in_order(terminal):
    jumbled = np.concatenate([BARS[:100], BARS[150:200], BARS[90:150], BARS[200:]])
    np.testing.assert_array_equal(connected(terminal, 310, jumbled).history(5000).bars[:-1], BARS[:300])


def test_a_sparse_daily_head_is_trimmed_and_told(terminal, caplog):
    bars = np.concatenate([BARS[:480:24], BARS[480:]])
    np.testing.assert_array_equal(connected(terminal, 500, bars).history(5000).bars[:-1], BARS[480:960])
    assert "daily bars at the head of an intraday history (20," in caplog.text


@pytest.mark.parametrize(
    ("symbols", "found"), [(["EURUSDm", "GBPUSDm"], "EURUSDm"), (["EURUSD.x", "eurusd"], "eurusd")]
)
def test_the_brokers_name_is_found(terminal, symbols, found):
    assert connected(terminal, symbols=symbols).symbol == found


@pytest.mark.parametrize("symbols", [["EURUSDm", "EURUSDc"], ["EURUSX"]])
def test_an_unknown_or_doubtful_name_lists_the_candidates(terminal, symbols):
    with pytest.raises(UserError, match=", ".join(symbols)) as refusal:
        connected(terminal, symbols=symbols)
    assert refusal.type is UserError


def test_the_forming_bar_is_never_taken_however_often_it_changes(terminal):
    feed = connected(terminal)
    for seconds in range(5, HOUR, 400):
        terminal.begin_bar(1000, after=seconds)
        assert feed.poll(TIMES[999]) is None
    batch = watch_until(terminal, feed, 1001)
    np.testing.assert_array_equal(batch.bars, BARS[1000:1001])
    assert (batch.late.tolist(), batch.tick.time) == ([False], TIMES[1001] + 1)
    assert batch.tick.ask - batch.tick.bid == pytest.approx(14e-5)
    assert feed.poll(TIMES[1000]) is None


def test_fridays_last_bar_closes_on_monday_and_is_not_late(terminal):
    feed = connected(terminal, 959)
    terminal.begin_bar(959, after=DAY)
    assert feed.poll(TIMES[958]) is None
    assert watch_until(terminal, feed, 960).late.tolist() == [False]


def test_a_bar_that_starts_trading_long_after_its_open_time_is_not_late(terminal):
    feed = connected(terminal)
    terminal.begin_bar(1001, after=-1)
    feed.clock.pc_time = lambda: TIMES[1001] + 600.0
    assert feed.poll(TIMES[999]) is None
    terminal.begin_bar(1001, after=600)
    assert feed.poll(TIMES[999]).late.tolist() == [False]


@pytest.mark.parametrize(("missed", "after", "last_is_late"), [(2, 1, False), (300, 1, False), (2, 31, True)])
def test_missed_bars_come_once_in_order_and_late(terminal, missed, after, last_is_late):
    feed = connected(terminal)
    watch_until(terminal, feed, 1001)
    terminal.begin_bar(1001 + missed, after=after, partial_replies=[8, 3, 20])
    batch = feed.poll(TIMES[1000])
    np.testing.assert_array_equal(batch.bars, BARS[1001 : 1001 + missed])
    assert batch.late.tolist() == [True] * (missed - 1) + [last_is_late]
    assert (batch.tick is None) == last_is_late


def test_an_old_tick_gives_neither_a_clock_nor_a_timely_quote(terminal):
    bars = random_walk(7300, seconds=60)
    feed = connected(terminal, 7199, bars, Market("EURUSD", "M1"), ["terminal.late_seconds=120"], bar_seconds=60)
    terminal.begin_bar(7199, after=DAY)
    assert feed.poll(int(bars["time"][7197])).late.tolist() == [True]
    feed.poll(int(bars["time"][7198]))
    assert feed.clock.offset is None


def test_the_clock_is_measured_on_arriving_ticks_and_follows_summer_time(terminal):
    feed = connected(terminal)
    watch_until(terminal, feed, 1001)
    assert feed.clock.offset == 2 * HOUR
    terminal.AHEAD_OF_UTC = 3 * HOUR
    watch_until(terminal, feed, 1002)
    assert feed.clock.now() == TIMES[1002] + 1


@pytest.mark.parametrize(("fault", "message"), [({"running": False}, "-10004"), ({"connected": False}, "its broker")])
def test_an_outage_is_something_to_wait_for(terminal, fault, message):
    feed = connected(terminal)
    terminal.set(**fault)
    with pytest.raises(TerminalDown, match=message):
        feed.poll(TIMES[999])


@pytest.mark.parametrize("relaunch", [False, True])
def test_a_terminal_that_the_user_closed_stays_closed_by_default(terminal, monkeypatch, relaunch):
    monkeypatch.setattr(connection, "_is_running", lambda folder: True)
    feed = connected(terminal, overrides=[f"terminal.relaunch={relaunch}"])
    feed.close()
    monkeypatch.setattr(connection, "_is_running", lambda folder: False)
    if relaunch:
        feed.connect()
    else:
        with pytest.raises(TerminalDown, match="was closed"):
            feed.connect()
    assert (terminal.call("terminal_info").value is not None) == relaunch


def test_a_hung_call_is_given_up_and_the_next_starts_afresh(terminal):
    terminal.load(BARS, 1000)
    link = ChildLink(timeout_seconds=60)
    assert link.call("initialize").value
    assert link.call("account_info").value["server"] == "StandIn-Demo"
    terminal.set(hang_in="terminal_info")
    link._timeout_seconds = 0.1
    with pytest.raises(TerminalDown, match="did not answer"):
        link.call("terminal_info")
    link._timeout_seconds = 60
    assert link.call("account_info").code == -10004
    link.close()
