"""From settings to the strategy that they describe."""

import hashlib
import importlib
import json
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agent.errors import UserError
from agent.market import Market
from agent.schedule import Schedule
from agent.settings import Settings
from agent.times import DAY
from strategies.bars import Bars
from strategies.base import Forecasts, State, Strategy, Task
from strategies.builtin import Blend, ClusterNet, ClusterStats, Net
from strategies.features import FEATURES_VERSION
from strategies.fractals import Label

_BUILT_IN: dict[str, Callable[[Task, Settings], Strategy]] = {
    "blend": lambda task, settings: Blend(task, settings.blend),
    "cluster-stats": lambda task, settings: ClusterStats(task, settings.cluster_stats),
    "cluster-net": lambda task, settings: ClusterNet(task, settings.cluster_net),
    "net": lambda task, settings: Net(task, settings.net),
}
_FEWEST_FITTED_BARS = 600


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def recipe_key(recipe: dict[str, Any], features_version: int = FEATURES_VERSION) -> str:
    return digest([recipe, features_version])


def task_for(settings: Settings, market: Market) -> Task:
    label = Label(settings.signal.lead, settings.signal.fractal, market.seconds)
    return Task(market.seconds, label, settings.indicators, settings.training)


class Recipe:
    """A market's strategy under the present settings, and the rules that follow from the two."""

    def __init__(self, settings: Settings, market: Market, home: Path) -> None:
        self.settings, self.market = settings, market
        self.key = recipe_key(settings.recipe())
        self.task = task_for(settings, market)
        name = settings.strategy.name
        self.strategy = (
            _BUILT_IN[name](self.task, settings) if name in _BUILT_IN else _own_strategy(name, home, self.task)
        )
        # Up to a fifth of the bars is held out, and the rest must cover the first held-out bar's lookback.
        self.fewest_bars = -(-max(self.strategy.lookback, _FEWEST_FITTED_BARS) * 5 // 4)
        if settings.training.history_bars < self.fewest_bars:
            raise UserError(
                f"Set training.history_bars to at least {self.fewest_bars} for {name} on {market.timeframe}."
            )
        expiry = settings.retrain.expire_bars
        lifetime = max(90 * DAY, 2 * Schedule(settings.retrain.schedule).longest_wait())
        self.expiry_bars = max(lifetime // market.seconds, 100) if expiry == "auto" else expiry

    def require_history(self, count: int, origin: str, fix: str) -> None:
        if count < self.fewest_bars:
            raise UserError(
                f"Too little history: {origin} has {count:,} closed bars, and {self.settings.strategy.name} needs "
                f"{self.fewest_bars:,} on {self.market.timeframe} to train. {fix}"
            )

    def forecast(self, state: State, bars: Bars, count: int) -> Forecasts:
        """Forecasts for the newest `count` bars, each of which must have its full lookback."""
        forecasts = self.strategy.predict(state, bars[len(bars) - count - self.strategy.lookback + 1 :])
        probabilities = np.asarray(getattr(forecasts, "probabilities", ()))
        if probabilities.shape != (count, 2) or not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise UserError(
                f"{self.settings.strategy.name}: predict must return Forecasts with probabilities from 0 to 1, "
                f"of shape {(count, 2)} here: one row for each of bars[lookback - 1:]."
            )
        return forecasts


def _own_strategy(name: str, home: Path, task: Task) -> Strategy:
    """Code is named by the settings alone, never by a model file."""
    place, _, class_name = name.rpartition(":")
    if str(home) not in sys.path:
        sys.path.append(str(home))
    try:
        names = runpy.run_path(str(home / place)) if place.endswith(".py") else vars(importlib.import_module(place))
        strategy = names[class_name](task) if class_name in names else None
    except Exception as error:
        raise UserError(
            f"The strategy {name} cannot be loaded from {home}: {error!r}. Fix it or strategy.name."
        ) from error
    if not isinstance(strategy, Strategy) or getattr(strategy, "lookback", 0) < 1:
        raise UserError(f"{place} needs a class {class_name} that extends strategies.base.Strategy and sets lookback.")
    return strategy
