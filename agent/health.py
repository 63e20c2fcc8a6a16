"""A market's state at a glance. It needs no numeric library, so that a monitor can ask often."""

import time
from typing import Any

from agent.journal.book import Book
from agent.report.tables import as_row
from agent.times import format_time


def market_status(book: Book) -> dict[str, Any]:
    with book.journal.transaction("DEFERRED"):
        state, account, training = book.state(), book.account(), book.trainings.newest()
        forecast, signal = book.newest_forecasts(1), book.newest_forecasts(1, signals_only=True)
        position = account and book.position(account)
        epochs = book.trainings.epochs(training.id) if training and training.status == "running" else []
        balance = account and book.balance(account)
    activity = state.activity or "never started"
    if activity in ("running", "waiting") and time.time() > (state.alive_until or 0):
        activity = "not responding"
    expired = state.serving_model and (state.model_age or 0) >= (state.model_expiry or 0)
    is_training = training is not None and training.status == "running" and activity == "running"
    problems = {
        "The agent is not running. Start it with `fractor run`.": activity not in ("running", "waiting", "finished"),
        state.note: activity == "waiting",
        "No model is serving.": activity == "running" and not state.serving_model and not is_training,
        "The model has expired. Run `fractor train`.": expired,
        "The last training failed.": training is not None and training.status == "failed",
    }
    return {
        **book.market._asdict(),
        "source": book.journal.source,
        "followed": bool(state.followed),
        "agent": activity,
        "problems": [text for text, applies in problems.items() if applies],
        "last_bar": state.last_time and format_time(state.last_time),
        "last_forecast": as_row(book.market, forecast[0]) if forecast else None,
        "last_signal": as_row(book.market, signal[0]) if signal else None,
        "model": state.serving_model,
        "pinned_model": state.pinned_model,
        "model_age_bars": state.model_age,
        "model_expiry_bars": state.model_expiry,
        "last_training": training and training.describe(),
        "training_epoch": epochs[-1]._asdict() if epochs else None,
        "next_training": state.next_training and format_time(state.next_training),
        "balance": balance,
        "currency": account and account.currency,
        "position": position and as_row(book.market, position),
    }
