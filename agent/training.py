"""One training: fit on the older bars, judge on the newest, publish the model and journal the verdict."""

import hashlib
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.errors import UserError
from agent.journal.book import Book
from agent.journal.records import EpochRecord, TrainingRecord
from agent.market import Market
from agent.models import Card, Model, ModelStore
from agent.promotion import Verdict, judge
from agent.recipe import Recipe, digest
from agent.serving import newest_promoted
from agent.times import DAY
from compute.selection import selected_device
from strategies.bars import Bars
from strategies.base import Epoch, OnEpoch, State, TrainingError
from strategies.baselines import Baselines
from strategies.features import FEATURES_VERSION
from strategies.scoring import score

log = logging.getLogger(__name__)

_HELD_OUT_BARS = 500
_HELD_OUT_DAYS = 10
# A warm start keeps its first ancestor's scaling and number of clusters, which suit only a history of about that size.
_GROWTH_FOR_FRESH_START = 1.5


@dataclass(frozen=True)
class Trainer:
    recipe: Recipe
    book: Book
    store: ModelStore
    resumable: bool = True

    def train(self, closed_bars: Bars, on_epoch: OnEpoch = lambda epoch: None) -> TrainingRecord:
        """The result depends only on the settings, these bars and the parent model."""
        bars = closed_bars[-self.recipe.settings.training.history_bars :]
        trainings = self.book.trainings
        number = trainings.begin(self.recipe.key, int(bars["time"][-1]))

        def journal_epoch(epoch: Epoch) -> None:
            trainings.add_epoch(
                number, EpochRecord(epoch.number, epoch.total, epoch.training_loss, epoch.validation_loss)
            )
            on_epoch(epoch)

        try:
            self.recipe.require_history(len(bars), "the history", "Wait for more bars.")
            model, verdict = self._fit_and_judge(bars, journal_epoch)
        except (TrainingError, UserError, OSError) as error:
            return trainings.finish(number, "failed", None, str(error))
        scores = {name: each["log_loss"] for name, each in model.card.scores.items()}
        text = (
            f"log loss {scores['model']:.4f} on {model.card.held_out_bars:,} held-out bars (geometry "
            f"{scores['geometry']:.4f}, base rate {scores['base_rate']:.4f}); {verdict.text}"
        )
        record = trainings.finish(number, "promoted" if verdict.promoted else "rejected", model.name, text)
        self._prune()
        return record

    def _fit_and_judge(self, bars: Bars, on_epoch: OnEpoch) -> tuple[Model, Verdict]:
        recipe, task = self.recipe, self.recipe.task
        held_out = min(len(bars) // 5, max(_HELD_OUT_BARS, _HELD_OUT_DAYS * DAY // task.bar_seconds))
        fitted, times = bars[:-held_out], bars["time"]
        serving = newest_promoted(self.book, self.store, recipe.key, int(times[-1]))
        if serving and serving.card.fitted_until > times[-held_out - 1]:
            serving = None  # it has learnt from these held-out bars, so it can be neither parent nor rival
        parent = serving if serving and self._may_continue(serving.card, len(bars)) else None
        state = self._fit(fitted, parent, on_epoch)

        answers = task.label.outcomes(bars[-held_out - 2 :])[-held_out:]

        def labelled(values: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(values[-held_out:][~np.isnan(answers[:, 0])])

        outcomes = labelled(answers)
        baselines = Baselines.fit(task, fitted)
        forecasts = {
            "model": labelled(recipe.forecast(state, bars, held_out).probabilities),
            "geometry": labelled(baselines.geometry(task, bars[-held_out - task.indicators.atr_period - 2 :])),
            "base_rate": np.broadcast_to(baselines.base_rate, outcomes.shape),
        }
        rivals = {"the base rate": forecasts["base_rate"]}
        if serving and np.count_nonzero(times > serving.card.until) < recipe.expiry_bars:
            rivals["the serving model"] = labelled(recipe.forecast(serving.state, bars, held_out).probabilities)
        card = Card(
            market=recipe.market,
            recipe=recipe.settings.recipe(),
            features_version=FEATURES_VERSION,
            training=task.training.model_dump(),
            device=selected_device().name,
            first_time=min(int(times[0]), parent.card.first_time if parent else int(times[0])),
            fitted_until=int(fitted["time"][-1]),
            until=int(times[-1]),
            parent=parent.name if parent else None,
            generation=parent.card.generation + 1 if parent else 0,
            fresh_bars=parent.card.fresh_bars if parent else len(bars),
            base_rate=baselines.base_rate,
            geometry_weights=baselines.geometry_weights,
            held_out_bars=len(outcomes),
            scores={name: score(values, outcomes) for name, values in forecasts.items()},
        )
        return self.store.publish(card, state), judge(forecasts["model"], rivals, outcomes, labelled(times))

    def _may_continue(self, parent: Card, bars: int) -> bool:
        options = self.recipe.task.training
        young = parent.generation + 1 < options.fresh_every
        return options.start == "warm" and young and bars < _GROWTH_FOR_FRESH_START * parent.fresh_bars

    def _fit(self, bars: Bars, parent: Model | None, on_epoch: OnEpoch) -> State:
        strategy, start = self.recipe.strategy, parent.state if parent else None
        if not self.resumable:
            return strategy.fit(bars, selected_device(), start, on_epoch)
        options = self.recipe.task.training.model_dump()
        key = digest([self.recipe.key, options, parent and parent.name, hashlib.sha256(bars.tobytes()).hexdigest()])

        def save_and_report(epoch: Epoch) -> None:
            if epoch.checkpoint:
                self.store.save_checkpoint(key, epoch.checkpoint())
            on_epoch(epoch)

        state = strategy.fit(bars, selected_device(), self.store.load_checkpoint(key) or start, save_and_report)
        self.store.drop_checkpoint()
        return state

    def _prune(self) -> None:
        """Whatever made a forecast stays, so that `fractor verify` can recompute it."""
        records = [record for record in self.book.trainings.all() if record.model]
        state, keep = self.book.state(), self.recipe.settings.retrain.keep_models
        # Each recipe's best claim to serve stays too, however many rejected models came after it.
        promoted = sorted((each for each in records if each.status == "promoted"), key=lambda each: each.until)
        kept = {state.pinned_model, state.serving_model, *{each.recipe: each.model for each in promoted}.values()}
        kept |= {record.model for record in records[-keep:]} | self.book.models_used()
        for name in {record.model for record in records if record.model} - kept:
            self.store.delete(name)


def log_training(market: Market, record: TrainingRecord) -> None:
    log.log(
        logging.WARNING if record.status == "failed" else logging.INFO, "%s: training %s", market, record.describe()
    )
