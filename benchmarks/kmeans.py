"""k-means beside scikit-learn's Lloyd: float32, the same starting centres, the same threads."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans as PeerKMeans

from benchmarks.common import Rows, eurusd, timed
from compute import KMeans
from compute.rows import windows
from strategies.features import Features
from strategies.options import Indicators

_WINDOWS, _WINDOW_BARS, _CLUSTERS = 92_830, 20, 500


def run(data: Path) -> Rows:
    features = Features("candles8", Indicators(), 3600)
    columns = np.stack(list(features.compute(eurusd(data).bars).values()), axis=1)
    series = columns[features.warm_up :][: _WINDOWS + _WINDOW_BARS - 1]
    view = windows(((series - series.mean(axis=0)) / series.std(axis=0)).astype(np.float32), _WINDOW_BARS)
    random = np.random.default_rng(0)
    return [
        *_compare("92,830 x 160, k = 500", view, _CLUSTERS, 150),
        *_compare("the same, each seeding by k-means++", view, _CLUSTERS, 300, seeded=True),
        *_compare("5,000 x 6 noise, k = 20", random.normal(size=(5000, 6)).astype(np.float32), 20, 50),
        *_compare("1,000,000 x 24 noise, k = 100", random.normal(size=(1_000_000, 24)).astype(np.float32), 100, 20),
    ]


def _compare(name: str, table: NDArray[np.float32], clusters: int, iterations: int, seeded: bool = False) -> Rows:
    dense = np.ascontiguousarray(table)
    start = "k-means++" if seeded else dense[np.random.default_rng(0).choice(len(dense), clusters, replace=False)]
    options: dict[str, Any] = {"init": start, "max_iter": iterations, "tol": 0, "random_state": 0}
    for kind in (KMeans, PeerKMeans):
        kind(2).fit(dense[:100])  # builds the kernels, and starts the threads
    peer_seconds, peer = timed(lambda: PeerKMeans(clusters, n_init=1, algorithm="lloyd", **options).fit(dense))
    rows = []
    for layout, given in {"array": dense, **({} if table.flags.c_contiguous else {"window view": table})}.items():
        seconds, ours = timed(lambda given=given: KMeans(clusters, **options).fit(given))  # type: ignore[misc]
        _require_nearest(dense, ours)
        rows.append({
            "case": name, "layout": layout, "Fractor, s": seconds, "scikit-learn, s": peer_seconds,
            "ratio": peer_seconds / seconds, "iterations": f"{ours.n_iter_} and {peer.n_iter_}",
            "loss over the peer's": ours.inertia_ / peer.inertia_,
        })  # fmt: skip
    return rows


def _require_nearest(table: NDArray[np.float32], model: KMeans) -> None:
    centres = model.cluster_centers_.astype(np.float64)
    for first in range(0, len(table), 10_000):
        rows, labels = table[first : first + 10_000].astype(np.float64), model.labels_[first : first + 10_000]
        distances = (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T
        np.testing.assert_allclose(distances[np.arange(len(rows)), labels], distances.min(axis=1), rtol=1e-5, atol=1e-6)
