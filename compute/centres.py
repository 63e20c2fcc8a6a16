"""Cluster centres on the device, and what can be measured against them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from compute.device import Buffer, Device, Floats, Program
from compute.rows import Rows
from compute.tiling import LANES, round_up

_FILES = (
    "tile", "centre_panel", "centres_pack", "centre_distances", "distance_softmax", "cluster_counts",
    "kmeans_assign", "kmeans_sums", "kmeans_move", "kmeans_seed_score", "kmeans_seed_pick",
)  # fmt: skip


def cluster_program(device: Device) -> Program:
    return Program(_FILES, (("TILE_ROWS", device.tiling.distance_rows), ("TILE_VECTORS", 1)))


class Assignment:
    """Each row's nearest centre and its squared distance, on the device."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.labels = rows.device.empty(rows.count, np.int32)
        self.distances = rows.device.empty(rows.count)
        self.row_norms = rows.device.empty(rows.count)

    def read_labels(self) -> NDArray[np.int32]:
        return self.rows.device.read(self.labels, self.rows.count, np.int32)

    def read_distances(self) -> Floats:
        return self.rows.device.read(self.distances, self.rows.count)

    def loss(self) -> float:
        return float(self.read_distances().sum(dtype=np.float64))


class Centres:
    def __init__(self, device: Device, values: NDArray[Any]) -> None:
        """`values` is (clusters, width)."""
        self.device = device
        self.count, self.width = values.shape
        self.program = cluster_program(device)
        self.values = device.upload(values.astype(np.float32))
        self.panels = device.zeros(round_up(self.count, LANES) * self.width)
        self.norms = device.zeros(self.count)
        device.run(
            self.program, "centres_pack", self.count, self.values, self.count, self.width, self.panels, self.norms
        )

    @property
    def arguments(self) -> tuple[Buffer, Buffer, Buffer, int]:
        return self.values, self.panels, self.norms, self.count

    def read(self) -> Floats:
        return self.device.read(self.values, (self.count, self.width))

    def assign(self, rows: Rows) -> Assignment:
        assignment = Assignment(rows)
        self.reassign(assignment, drifts=None, bounds=None)
        return assignment

    def reassign(self, assignment: Assignment, drifts: Buffer | None, bounds: Buffer | None) -> None:
        rows = assignment.rows
        self.device.run(
            self.program, "kmeans_assign", self.device.chunks(rows.count), *rows.arguments, *self.arguments,
            drifts, assignment.labels, assignment.distances, assignment.row_norms, bounds,
        )  # fmt: skip

    def write_distances(self, rows: Rows, table: Rows, column: int = 0) -> None:
        """Squared distances to every centre, into the table's columns from `column` on."""
        self.device.run(
            self.program, "centre_distances", self.device.chunks(rows.count), *rows.arguments,
            self.panels, self.norms, self.count, table.buffer, table.stride, column,
        )  # fmt: skip

    def write_softmax(self, rows: Rows, table: Rows, column: int = 0) -> None:
        """softmax(1 - d / max(d)) of those distances, in the same place."""
        self.write_distances(rows, table, column)
        self.device.run(
            self.program, "distance_softmax", self.device.chunks(rows.count),
            table.buffer, rows.count, table.stride, column, self.count,
        )  # fmt: skip
