import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies.bars import make_bars, mirrored
from strategies.fractals import Label

nan = np.nan
LABELS = st.builds(Label, st.sampled_from([0, 1]), st.sampled_from(["three-bar", "williams"]))


def with_highs(highs):
    return make_bars(time=range(len(highs)), high=highs, low=-9)


@pytest.mark.parametrize(
    ("label", "sells"),
    [
        (Label(0), [nan, 0, 1, 0, 0, 0, nan]),
        (Label(1), [0, 1, 0, 0, 0, nan, nan]),
        (Label(0, "williams"), [nan, nan, 0, 1, 0, nan, nan]),
        (Label(1, "williams"), [nan, 0, 1, 0, nan, nan, nan]),
    ],
)
def test_a_double_top_by_hand(label, sells):
    """Of two equal highs the three-bar rule takes the first, and Williams's the second."""
    np.testing.assert_array_equal(label.outcomes(with_highs([1, 2, 5, 5, 3, 2, 1]))[:, 1], sells)


@given(LABELS, st.lists(st.integers(0, 4), max_size=30))
def test_sides_mirror_and_nothing_impossible_happens(label, highs):
    bars = with_highs(highs)
    outcomes = label.outcomes(bars)
    np.testing.assert_array_equal(label.outcomes(mirrored(bars)), outcomes[:, ::-1])
    assert not ((outcomes == 1) & ~label.possible(bars)).any()
    assert np.isnan(outcomes[-label.horizon :]).all()


@given(LABELS, st.lists(st.integers(0, 4), min_size=8, max_size=30), st.integers(5, 8))
def test_a_known_outcome_never_changes(label, highs, cut):
    known = cut - label.horizon
    np.testing.assert_array_equal(
        label.outcomes(with_highs(highs[:cut]))[:known], label.outcomes(with_highs(highs))[:known]
    )


@given(LABELS, st.lists(st.integers(0, 4), min_size=20, max_size=20), st.integers(1, 19))
def test_no_label_spans_a_long_hole_but_a_holiday_weekend_is_none(label, highs, cut):
    bars, aware = with_highs(highs), Label(label.lead, label.fractal, bar_seconds=3600)
    bars["time"][cut:] += 4 * 86_400
    np.testing.assert_array_equal(aware.outcomes(bars), label.outcomes(bars))
    bars["time"][cut:] += 2 * 86_400
    apart = np.concatenate([label.outcomes(bars[:cut]), label.outcomes(bars[cut:])])
    np.testing.assert_array_equal(aware.outcomes(bars), apart)
