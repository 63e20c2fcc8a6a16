"""Lloyd's algorithm, exact, with the rows and all per-row state staying on the device."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.centres import Assignment, Centres
from compute.rows import Rows
from compute.tiling import LANES, blocks_of, round_up


class Clustering(NamedTuple):
    assignment: Assignment
    iterations: int


def run_lloyd(rows: Rows, centres: Centres, limit: float, max_iterations: int, tolerance: float = 0) -> Clustering:
    """Moves `centres` until no row changes cluster, or their squared moves add up to `tolerance` or less.

    `limit` bounds the size of the rows' values. The assignment returned is to the final centres.
    """
    lloyd = _Lloyd(rows, centres, limit)
    for iteration in range(1, max_iterations + 1):
        drifts = lloyd.move_centres()
        if not drifts.any():
            return Clustering(lloyd.assignment, iteration)
        centres.reassign(lloyd.assignment, lloyd.drifts, lloyd.bounds)
        if tolerance and np.square(drifts, dtype=np.float64).sum() <= tolerance:
            return Clustering(lloyd.assignment, iteration)
    return Clustering(lloyd.assignment, max_iterations)


class _Lloyd:
    def __init__(self, rows: Rows, centres: Centres, limit: float) -> None:
        device = self.device = rows.device
        self.rows, self.centres = rows, centres
        # The largest power of two at which the sum of all rows still fits 62 bits.
        self.scale = 2.0 ** min(62 - math.frexp(limit)[1] - rows.count.bit_length(), 90)
        self.parts = 1 << (min(device.cores * device.tiling.group_size, centres.count) - 1).bit_length()
        self.sums = device.zeros(centres.count * round_up(rows.width, LANES), np.int64)
        self.sizes = device.zeros(centres.count, np.int32)
        self.touched = device.zeros(centres.count, np.int32)
        self.drifts = device.zeros(centres.count)
        self.summed = device.upload(np.full(rows.count, -1, np.int32))
        self.bound_count = round_up(rows.count, device.tiling.chunk) * blocks_of(centres.count, LANES)
        self.bounds = device.zeros(self.bound_count)
        self.assignment = Assignment(rows)
        centres.reassign(self.assignment, None, self.bounds)

    def move_centres(self) -> NDArray[np.float32]:
        """Returns how far each centre moved; all zero when no row changed cluster."""
        self._update_sums()
        sizes = self.device.read(self.sizes, self.centres.count, np.int32)
        if not sizes.all():
            self._fill_empty_clusters(sizes)
        self.device.run(
            self.centres.program, "kmeans_move", self.centres.count, self.sums, self.sizes, self.touched, self.scale,
            *self.centres.arguments, self.centres.width, self.drifts,
        )  # fmt: skip
        return self.device.read(self.drifts, self.centres.count)

    def _update_sums(self) -> None:
        self.device.run(
            self.centres.program, "kmeans_sums", self.parts, *self.rows.arguments, self.scale,
            self.assignment.labels, self.summed, self.parts, self.sums, self.sizes, self.touched,
        )  # fmt: skip
        self.device.copy(self.assignment.labels, self.summed)

    def _fill_empty_clusters(self, sizes: NDArray[np.int32]) -> None:
        """Gives each empty cluster one of the rows that lie farthest from their own centres."""
        labels, distances = self.assignment.read_labels(), self.assignment.read_distances()
        empty = list(np.flatnonzero(sizes == 0))
        # A cluster of identical rows sits within rounding of them, and splitting it would never settle.
        rounding = 1e-12 * self.device.read(self.assignment.row_norms, self.rows.count)
        candidates = np.flatnonzero(distances > rounding)
        moved = False
        for row in candidates[np.argsort(-distances[candidates], kind="stable")]:
            if not empty:
                break
            if sizes[labels[row]] > 1:
                sizes[labels[row]] -= 1
                labels[row] = empty.pop(0)
                moved = True
        if moved:
            self.device.write(self.assignment.labels, labels)
            # The bounds of a moved row never covered the centre that it left.
            self.bounds = self.device.zeros(self.bound_count)
            self._update_sums()
