"""Whether a new model may serve: it does unless the held-out bars show it to be clearly worse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.times import DAY
from strategies.bars import Series
from strategies.scoring import bar_losses, paired_gap

_STANDARD_ERRORS = 2
_FEWEST_DAYS = 5


class Verdict(NamedTuple):
    promoted: bool
    text: str


def judge(candidate: Series, rivals: dict[str, Series], outcomes: Series, times: NDArray[np.int64]) -> Verdict:
    days = times // DAY
    if len(np.unique(days)) < _FEWEST_DAYS:
        days = np.arange(len(times)) * 2 * _FEWEST_DAYS // len(times)
    losses = bar_losses(candidate, outcomes)
    for name, probabilities in rivals.items():
        gap, error = paired_gap(losses - bar_losses(probabilities, outcomes), days)
        if gap > _STANDARD_ERRORS * error:
            return Verdict(False, f"worse than {name} by {gap:.4f}, standard error {error:.4f}")
    return Verdict(True, f"not clearly worse than {' or '.join(rivals)}")
