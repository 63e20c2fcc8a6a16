"""Scores of probabilities against outcomes, both (bars, 2) and without gaps."""

import numpy as np
from numpy.typing import NDArray

from strategies.bars import Series

_CLIP = 1e-4
_CALIBRATION_BINS = 10


# Precision is None when no side reaches p = 0.5; the others when there is nothing to measure.
Scores = dict[str, float | None]


def bar_losses(probabilities: Series, outcomes: Series) -> Series:
    """Each bar's binary cross-entropy, averaged over the two sides."""
    clipped = np.clip(probabilities, _CLIP, 1 - _CLIP)
    return np.asarray(-np.log(np.where(outcomes == 1, clipped, 1 - clipped)).mean(axis=1))


def score(probabilities: Series, outcomes: Series) -> Scores:
    called, turned = probabilities >= 0.5, outcomes == 1
    return {
        "log_loss": float(bar_losses(probabilities, outcomes).mean()),
        "brier": float(np.mean((probabilities - outcomes) ** 2)),
        "precision": float(turned[called].mean()) if called.any() else None,
        "recall": float(called[turned].mean()) if turned.any() else None,
        "calibration_error": calibration_error(probabilities, outcomes),
    }


def calibration_error(probabilities: Series, outcomes: Series) -> float | None:
    """The mean gap between forecast and frequency over ten equal-count bins of the probabilities above 0."""
    in_play = probabilities > 0
    if not in_play.any():
        return None
    forecast, happened = probabilities[in_play], outcomes[in_play]
    bins = np.array_split(np.argsort(forecast, kind="stable"), _CALIBRATION_BINS)
    return float(sum(abs((forecast[rows] - happened[rows]).sum()) for rows in bins) / len(forecast))


def paired_gap(differences: Series, groups: NDArray[np.int64]) -> tuple[float, float]:
    """The mean of `differences` and its standard error, where only whole groups (days) count as independent."""
    _, group = np.unique(groups, return_inverse=True)
    mean = float(differences.mean())
    residuals = np.bincount(group, differences - mean)
    if len(residuals) < 2:
        return mean, np.inf
    return mean, float(np.sqrt((residuals**2).sum() * len(residuals) / (len(residuals) - 1)) / len(differences))
