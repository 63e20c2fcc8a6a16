"""Logistic regression on a handful of columns, for baselines and calibration."""

import numpy as np

from strategies.bars import Series


def sigmoid(logits: Series) -> Series:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def logit(probabilities: Series) -> Series:
    return np.asarray(np.log(probabilities) - np.log1p(-probabilities))


def fit_logistic(columns: Series, outcomes: Series, prior: Series, strength: float) -> Series:
    """Weights for the columns and, last, the intercept. Newton's method, with a pull of `strength` toward `prior`."""
    design = np.column_stack([columns, np.ones(len(columns))])

    def cost(weights: Series) -> float:
        logits = design @ weights
        return float(
            (np.logaddexp(0, logits) - logits * outcomes).sum() + strength / 2 * ((weights - prior) ** 2).sum()
        )

    weights, least = prior, cost(prior)
    for _ in range(50):
        chance = sigmoid(design @ weights)
        curvature = (design.T * (chance * (1 - chance))) @ design + strength * np.eye(len(prior))
        step = np.linalg.solve(curvature, design.T @ (chance - outcomes) + strength * (weights - prior))
        # A full step can overshoot when the classes are nearly separable.
        while np.abs(step).max() > 1e-6 and (tried := cost(weights - step)) > least:
            step /= 2
        if np.abs(step).max() <= 1e-6:
            break
        weights, least = weights - step, tried
    return weights
