"""Training and running an ensemble of dense nets: shuffled epochs, early stopping, calibration."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compute.nn.dense import Dense
from compute.nn.network import Network, Scaling
from compute.nn.plan import Activation, Layer
from compute.rows import Rows
from strategies.bars import Series
from strategies.base import Epoch, OnEpoch, State, TrainingError, prefixed
from strategies.fractals import SIDES
from strategies.logistic import fit_logistic, sigmoid
from strategies.options import NetOptions, Training
from strategies.samples import Samples

_WARM_RATE_SHARE = 0.05  # a warm start begins near a minimum, and a full rate would throw it out
_CALIBRATION_PULL = 300.0  # toward no correction, so that a small validation set cannot do harm


class Ensemble:
    """Fitted nets, resident on a device. Their arrays are named net.*"""

    def __init__(self, inputs: Rows, options: NetOptions, state: State) -> None:
        self._network = _network(inputs, options, _stored_scaling(state), batch_size=64)
        self._network.load(state.under("net.weights."))
        self._slope, self._intercept = state.arrays["net.calibration"]

    def probabilities(self, inputs: Rows) -> Series:
        return sigmoid(self._slope * _mean_logits(self._network, inputs) + self._intercept)


class EnsembleTraining:
    def __init__(
        self, inputs: Rows, samples: Samples, options: NetOptions, training: Training, start_from: State | None
    ) -> None:
        self._inputs, self._training = inputs, training
        usable = ~np.isnan(samples.outcomes) & (samples.possible | (not options.rule_out))
        targets = np.where(usable, samples.outcomes, -1)
        self._targets = Rows.upload(inputs.device, targets)
        self._fitting = np.flatnonzero(samples.fitting & usable.any(axis=1)).astype(np.int32)
        self._validating = np.flatnonzero(samples.validating)
        self._answers = targets[self._validating]
        if not len(self._fitting) or not (self._answers >= 0).any():
            raise TrainingError("The prices hardly move, so there is no fractal to learn from. Check the bars.")

        self._scaling = _stored_scaling(start_from) if start_from else Scaling.of(inputs)
        self._network = _network(inputs, options, self._scaling, training.batch_size)
        self._progress: dict[str, Any] = {"warm": bool(start_from), "epoch": 0, "best_epoch": 0, "best_loss": None}
        self._best: dict[str, NDArray[Any]] = {}
        if start_from is None:
            self._network.randomise(np.random.default_rng(training.seed))
        elif "checkpoint" in start_from.facts:
            self._resume(start_from)
        else:
            self._network.load(start_from.under("net.weights."))

    def run(self, on_epoch: OnEpoch, complete: Callable[[State], State]) -> State:
        """`complete` adds the rest of the strategy's state to the nets'."""
        training, progress = self._training, self._progress
        total = training.warm_epochs if progress["warm"] else training.epochs
        first_rate = training.learning_rate * (_WARM_RATE_SHARE if progress["warm"] else 1)
        while progress["epoch"] < total and progress["epoch"] - progress["best_epoch"] < training.patience:
            training_loss = self._train_epoch(first_rate * (1 - progress["epoch"] / total))
            progress["epoch"] += 1
            validation_loss = self._validation_loss()
            if not np.isfinite(training_loss + validation_loss):
                raise TrainingError("Training diverged. Lower training.learning_rate.")
            if progress["best_loss"] is None or validation_loss < progress["best_loss"]:
                progress.update(best_loss=validation_loss, best_epoch=progress["epoch"])
                self._best = self._network.weights()
            checkpoint = functools.cache(lambda: complete(self._checkpoint()))
            on_epoch(Epoch(progress["epoch"], total, training_loss, validation_loss, checkpoint))
        self._network.load(self._best)
        facts = {"epochs": progress["epoch"], "validation_loss": progress["best_loss"]}
        return complete(State({**self._arrays(self._best), "net.calibration": self._calibration()}, facts))

    def _train_epoch(self, rate: float) -> float:
        """The loss is per side and per row, counting the rows that need no net, so it compares with log loss."""
        # Seeded by epoch and size, so a resumed training shuffles alike and successive warm starts do not.
        random = np.random.default_rng([self._training.seed, self._progress["epoch"], self._inputs.count])
        picks = np.stack([random.permutation(self._fitting) for _ in range(self._network.members)])
        loss = self._network.train_epoch(self._inputs, self._targets, picks, rate, self._training.weight_decay)
        return loss * self._share_in_play / len(SIDES)

    @property
    def _share_in_play(self) -> float:
        return float((self._answers >= 0).any(axis=1).mean())

    def _validation_logits(self) -> tuple[Series, Series]:
        in_play = self._answers >= 0
        return _mean_logits(self._network, self._inputs, self._validating)[in_play], self._answers[in_play]

    def _validation_loss(self) -> float:
        logits, answers = self._validation_logits()
        return float((np.logaddexp(0, logits) - logits * answers).sum() / self._answers.size)

    def _calibration(self) -> Series:
        logits, answers = self._validation_logits()
        return fit_logistic(logits[:, None], answers, np.array([1.0, 0.0]), _CALIBRATION_PULL)

    def _arrays(self, weights: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {**prefixed("net.", self._scaling._asdict()), **prefixed("net.weights.", weights)}

    def _checkpoint(self) -> State:
        means, squares = self._network.moments()
        arrays = {
            **self._arrays(self._network.weights()),
            **prefixed("net.best.", self._best),
            **prefixed("net.adam_means.", means),
            **prefixed("net.adam_squares.", squares),
        }
        return State(arrays, {"checkpoint": {**self._progress, "steps": self._network.steps_taken}})

    def _resume(self, checkpoint: State) -> None:
        self._progress.update(checkpoint.facts["checkpoint"])
        self._best = checkpoint.under("net.best.")
        self._network.load(checkpoint.under("net.weights."))
        moments = checkpoint.under("net.adam_means."), checkpoint.under("net.adam_squares.")
        self._network.load_moments(moments, self._progress["steps"])


def _stored_scaling(state: State) -> Scaling:
    return Scaling(state.arrays["net.mean"], state.arrays["net.factor"])


def _network(inputs: Rows, options: NetOptions, scaling: Scaling, batch_size: int) -> Network:
    layers: list[Layer] = [
        Dense(width, Activation[options.activations[min(number, len(options.activations) - 1)].upper()])
        for number, width in enumerate(options.hidden)
    ]
    return Network(inputs.device, scaling, [*layers, Dense(len(SIDES))], options.members, batch_size)


def _mean_logits(network: Network, inputs: Rows, picks: NDArray[Any] | None = None) -> Series:
    # Python's sum adds the members in order, whatever the number of rows.
    return np.asarray(sum(network.logits(inputs, picks).astype(np.float64)) / network.members)
