import numpy as np
import pytest

from compute.centres import Centres
from compute.clusters import count_flags
from compute.rows import Rows

SHAPES = pytest.mark.parametrize(("count", "width", "clusters"), [(1, 1, 1), (13, 6, 17), (1031, 35, 50)])


def sample(count, width, clusters):
    random = np.random.default_rng(count)
    table, centres = random.normal(size=(count, width)), random.normal(size=(clusters, width))
    return table, centres, ((table[:, None] - centres) ** 2).sum(axis=2)


@SHAPES
def test_counts(device, count, width, clusters):
    table, centres, distances = sample(count, width, clusters)
    flags = np.random.default_rng(0).random((count, 5)) < 0.4
    counts = count_flags(Centres(device, centres).assign(Rows.upload(device, table)), flags, clusters)
    expected = [flags[distances.argmin(axis=1) == cluster].sum(axis=0) for cluster in range(clusters)]
    np.testing.assert_array_equal(counts, expected)


@SHAPES
def test_softmax_fills_its_own_columns_only(device, count, width, clusters):
    table, centres, distances = sample(count, width, clusters)
    weights = np.exp(1 - distances / distances.max(axis=1, keepdims=True))
    wide = Rows.upload(device, np.full((count, clusters + 5), 7.0))
    Centres(device, centres).write_softmax(Rows.upload(device, table), wide, column=3)
    result = wide.read()
    np.testing.assert_allclose(result[:, 3:-2], weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)
    assert (result[:, [0, 1, 2, -2, -1]] == 7).all()


def test_softmax_of_zero_distances_is_even(device):
    table = Rows.zeros(device, 2, 4)
    Centres(device, np.ones((4, 3))).write_softmax(Rows.upload(device, np.ones((2, 3))), table)
    np.testing.assert_allclose(table.read(), 0.25, rtol=1e-6)


def test_moments_survive_a_large_mean(device):
    table = np.random.default_rng(0).normal(1000, 0.1, size=(777, 19)).astype(np.float32)
    moments = Rows.upload(device, table).moments()
    np.testing.assert_allclose(moments.mean, table.mean(axis=0, dtype=np.float64), rtol=1e-8)
    np.testing.assert_allclose(moments.variance, table.var(axis=0, dtype=np.float64), rtol=1e-4)
    assert table.max() <= moments.limit < 1002


def test_placing_picked_rows(device):
    source = np.arange(3 * 18, dtype=np.float32).reshape(3, 18)
    table = Rows.zeros(device, 4, 21)
    table.place(Rows.upload(device, source), 2, device.upload(np.array([2, 0, 0, 1], np.int32)))
    np.testing.assert_array_equal(table.read(), np.pad(source[[2, 0, 0, 1]], ((0, 0), (2, 1))))
