"""The live agent beside the stand-in terminal. Trainings run in real child processes."""

import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

from agent.errors import UserError
from agent.feeds.terminal.feed import TerminalFeed
from agent.home import Home
from agent.journal.book import Book
from agent.journal.database import Journal
from agent.live import LiveAgent
from agent.recipe import Recipe
from agent.times import DAY
from tests.support import EURUSD, QUICK, csv_rows, random_walk, replayed, settings_with

BARS = random_walk(1200)  # bar 959 is a Friday's last
TIMES = BARS["time"].tolist()


def wait_for(condition, step=lambda: None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        step()
        time.sleep(0.005)


class Desk:
    """An agent that is stepped by hand."""

    def __init__(self, home, terminal):
        self.home, self.terminal, self.agent = Home(home), terminal, None
        self.journal = Journal(self.home.journal)
        self.book = Book(self.journal, EURUSD)

    def start(self, *overrides):
        self.close_agent()
        settings = settings_with(*overrides)
        feed = TerminalFeed(EURUSD, settings.terminal, self.terminal, self.terminal.clock())
        self.agent = LiveAgent(self.home, Recipe(settings, EURUSD, self.home.folder), self.journal, feed)

    def finish_training(self, count):
        wait_for(lambda: len(self.statuses()) == count and not self.agent._training.is_running(), self.agent.step)

    def statuses(self):
        return [record.status for record in self.book.trainings.all()]

    def close_bars(self, first, last):
        for bar in range(first, last + 1):
            for after in (-1, 0):
                self.terminal.begin_bar(bar + 1, after=after)
                self.agent.step()

    def close_agent(self):
        if self.agent:
            self.agent.close()


@pytest.fixture
def desk(home, terminal):
    terminal.load(BARS, 930, live_spread=10)
    desk = Desk(home, terminal)
    yield desk
    desk.close_agent()
    desk.journal.connection.close()


def test_live_gives_the_backtests_forecasts_and_trades_across_a_retraining_and_restarts(desk, tmp_path):
    desk.start("paper.rollover_spread_factor=1")
    desk.finish_training(1)
    desk.close_bars(930, 958)
    desk.terminal.begin_bar(959, after=DAY)
    desk.finish_training(2)
    restarts_in_position = 0
    for first in range(959, 1010, 5):
        restarts_in_position += desk.book.position(desk.book.account()) is not None
        desk.start("paper.rollover_spread_factor=1")
        desk.close_bars(first, first + 4)

    backtest = replayed(tmp_path, BARS, 930, "paper.rollover_spread_factor=1", end=1014)
    assert list(desk.book.forecasts()) == list(backtest.forecasts())
    assert list(desk.book.trades()) == list(backtest.trades())
    assert len(desk.book.models_used()) == 2
    assert restarts_in_position > 2


def test_after_an_outage_missed_bars_are_late_open_nothing_and_honour_stops(desk):
    desk.start("paper.hold_bars=500")
    desk.finish_training(1)
    bar = 930
    while not desk.book.position(desk.book.account()):
        desk.close_bars(bar, bar)
        bar += 1
    desk.terminal.begin_bar(bar + 1, running=False)
    assert [desk.agent.step() for _ in range(7)] == [2, 4, 8, 16, 32, 60, 60]
    assert desk.book.state().activity == "waiting"

    # Two Saturdays pass.
    desk.terminal.begin_bar(1100, after=900, running=True)
    desk.finish_training(2)
    rows = list(desk.book.forecasts())
    assert [row.time for row in rows] == TIMES[930:1100]
    assert {row.reason for row in rows[bar - 930 :]} == {"late"}
    assert {row.trade for row in rows[bar - 930 :] if row.signal} == {"late"}
    assert [trade.exit_reason in ("stop", "target") for trade in desk.book.trades()] == [True]
    desk.agent.step()
    assert [record.until for record in desk.book.trainings.all()] == [TIMES[929], TIMES[1078]]


def test_a_killed_training_leaves_the_old_model_serving(desk):
    desk.start("training.start=fresh")
    desk.finish_training(1)
    desk.close_bars(930, 958)
    desk.terminal.begin_bar(959, after=DAY)
    desk.agent.step()
    desk.agent._training._child.kill()
    desk.finish_training(2)
    desk.close_bars(959, 961)
    assert desk.statuses() == ["promoted", "failed"]
    assert (len(desk.book.models_used()), len(list(desk.book.forecasts()))) == (1, 32)


def test_a_hung_training_is_stopped_and_without_a_model_a_restart_tries_again(desk):
    desk.start("retrain.timeout_minutes=0.0001")
    desk.finish_training(1)
    assert "stopped after" in desk.book.trainings.newest().verdict
    desk.close_bars(930, 930)
    assert [row.reason for row in desk.book.forecasts()] == ["no_model"]
    desk.start()
    desk.finish_training(2)
    assert desk.statuses() == ["failed", "promoted"]


def test_with_too_little_history_it_journals_bars_until_it_can_train(desk, caplog):
    desk.terminal.begin_bar(747)
    desk.start()
    desk.close_bars(747, 749)
    desk.finish_training(1)
    desk.close_bars(750, 750)
    assert "too few to train on" in caplog.text
    assert [row.model is not None for row in desk.book.forecasts()] == [False, False, False, True]


def test_a_bad_bar_gets_a_row_and_reaches_no_feature(desk):
    bars = BARS.copy()
    bars["low"][701] = 0
    desk.terminal.load(bars, 700)
    desk.start()
    desk.close_bars(700, 702)
    assert [row.reason for row in desk.book.forecasts()] == ["no_model", "bad_bar", "no_model"]
    assert desk.book.bars(newest=2)["time"].tolist() == [TIMES[700], TIMES[702]]


def test_a_full_disk_loses_and_doubles_nothing(desk, monkeypatch, caplog):
    def full(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    desk.terminal.begin_bar(700)
    desk.start()
    desk.close_bars(700, 701)
    with monkeypatch.context() as patch:
        patch.setattr(Book, "save_trades", full)
        desk.close_bars(702, 703)
    desk.close_bars(704, 704)
    assert "disk is full" in caplog.text
    assert [row.time for row in desk.book.forecasts()] == TIMES[700:705]


def test_another_server_ends_the_run_and_leaves_the_journal_alone(desk):
    desk.terminal.begin_bar(700)
    desk.start()
    desk.close_bars(700, 700)
    desk.terminal.set(server="Other-Live")
    with pytest.raises(UserError, match=r"StandIn-Demo.*Other-Live"):
        desk.close_bars(701, 702)
    assert len(list(desk.book.forecasts())) == 1


def test_the_command_runs_swaps_models_without_missing_a_bar_and_leaves_no_child(home, terminal, fractor):
    terminal.load(BARS, 950)
    command = [sys.executable, "-m", "agent", "run", "--home", home, "--symbol", "eurusd", "--set", *QUICK]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with Journal(Home(home).journal) as journal:
        book, agent = (
            Book(journal, EURUSD),
            subprocess.Popen([*command, "--set", "terminal.poll_seconds=0.01"], **quiet),
        )
        try:
            wait_for(lambda: book.state().serving_model or agent.poll() is not None)
            for bar in range(950, 990):
                terminal.begin_bar(bar + 1)
                wait_for(lambda bar=bar: book.state().last_time == TIMES[bar] or agent.poll() is not None)
                if bar == 975:  # bars have kept closing while the scheduled training ran
                    wait_for(lambda: [each.status for each in book.trainings.all()] == ["promoted"] * 2)
            assert fractor("status").status == 0
            assert "An agent is running" in fractor("run", "--symbol", "EURUSD").err
            children = psutil.Process(agent.pid).children(recursive=True)
        finally:
            agent.kill()
            agent.wait()
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))

    rows = csv_rows(fractor("signals", "--csv").out)
    assert len({row["time"] for row in rows}) == len(rows) == 40
    assert "late" not in {row["reason"] for row in rows}
    assert len({row["model"] for row in rows}) == 2
    assert csv_rows(fractor("trades", "--csv").out)
    assert fractor("verify").status == 0
    log = (home / "state" / "logs" / "fractor.log").read_text(encoding="utf-8")
    assert all(words in log for words in ("got 950 closed bars", "promoted", "signal, p = ", "paper ", "closed at"))
