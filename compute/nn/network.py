"""An ensemble of nets with one architecture, resident on the device."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.device import Argument, Buffer, Device, Floats
from compute.nn.plan import Layer, Plan, net_program
from compute.rows import Rows
from compute.tiling import LANES, blocks_of, round_up

# Multiply-adds in one batch, above which sharing each step between the cores repays a launch per step.
_SPLIT_WORK = 8_000_000
# Multiply-adds that one work-group does in one launch. Windows resets a GPU that is busy for two seconds.
_LAUNCH_WORK = 1_000_000_000


class Scaling(NamedTuple):
    """A net sees (input - mean) * factor."""

    mean: Floats
    factor: Floats

    @classmethod
    def of(cls, rows: Rows) -> "Scaling":
        mean, variance, _ = rows.moments()
        varies = variance > 1e-12 * mean**2
        factor = np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=varies)
        return cls(mean.astype(np.float32), factor.astype(np.float32))


class Network:
    """Outputs are logits, and training minimises their binary cross-entropy with Adam.

    Named arrays have the member as their first axis; a dense layer's weights are (members, inputs, outputs).
    """

    def __init__(
        self, device: Device, scaling: Scaling, layers: list[Layer], members: int = 1, batch_size: int = 64
    ) -> None:
        self.device, self.members, self.batch_size = device, members, batch_size
        self.plan = Plan(device.tiling, len(scaling.mean), layers, batch_size)
        self.steps_taken = 0
        self.split = self.plan.parameter_count * batch_size > _SPLIT_WORK and members % device.cores != 0
        self._program = net_program(device.tiling)
        self._workers = blocks_of(2 * device.cores, members)
        padded = np.pad(np.stack(scaling), ((0, 0), (0, -len(scaling.mean) % LANES)))
        self._scaling = device.upload(padded.reshape(2, -1, LANES).swapaxes(0, 1).astype(np.float32))
        self._parameters = device.zeros(members * self.plan.parameter_count)
        self._moments = device.zeros(2 * members * self.plan.parameter_count)
        self._work = device.zeros(members * self._workers * self.plan.work_size)
        inference, training = self.plan.inference_steps(), self.plan.training_steps()
        self._inference = device.upload(inference), len(inference)
        self._training = device.upload(training), len(training)

    def randomise(self, random: np.random.Generator) -> None:
        self.load({
            each.name: random.uniform(-each.spread, each.spread, (self.members, *each.places.shape)).astype(np.float32)
            for each in self.plan.parameters
        })  # fmt: skip

    def load(self, weights: dict[str, Floats]) -> None:
        self.device.write(self._parameters, self.plan.pack(weights, self.members))

    def weights(self) -> dict[str, Floats]:
        return self.plan.unpack(self.device.read(self._parameters, (self.members, self.plan.parameter_count)))

    def moments(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Adam's running means of each gradient, and of its square."""
        packed = self.device.read(self._moments, (self.members, 2, self.plan.parameter_count))
        return self.plan.unpack(packed[:, 0]), self.plan.unpack(packed[:, 1])

    def load_moments(self, moments: tuple[dict[str, Floats], dict[str, Floats]], steps_taken: int) -> None:
        self.device.write(self._moments, np.stack([self.plan.pack(each, self.members) for each in moments], axis=1))
        self.steps_taken = steps_taken

    def logits(self, inputs: Rows, picks: NDArray[Any] | None = None) -> Floats:
        """Shape (members, rows, outputs), for all rows or those picked."""
        picks = np.arange(inputs.count) if picks is None else picks
        shape = (self.members, len(picks), self.plan.output.width)
        results = self.device.empty(int(np.prod(shape)))
        steps, length = self._inference
        arguments = self._arguments(steps, None, inputs, None, picks, results, shape[2], 0.0, 0.0)
        self._run_whole_batches(length, len(picks), self._workers, arguments)
        return self.device.read(results, shape)

    def train_epoch(
        self, inputs: Rows, targets: Rows, picks: NDArray[Any], learning_rate: float, weight_decay: float = 0
    ) -> float:
        """One pass over the rows that `picks` (members, rows) lists for each member. A negative target is skipped.

        Returns the mean loss of a row, summed over the outputs, as it stood when the row was met.
        """
        if targets.count != inputs.count or not targets.width == targets.stride == self.plan.output.width:
            raise ValueError(f"Expected targets of shape {(inputs.count, self.plan.output.width)}.")
        count = picks.shape[1]
        losses = self.device.empty(picks.size)
        steps, length = self._training
        arguments = self._arguments(
            steps, self._moments, inputs, targets.buffer, picks, losses, 1, learning_rate, weight_decay
        )
        batches = blocks_of(count, self.batch_size)
        if self.split:
            for batch in range(batches):
                for step in range(length):
                    self._launch(self.device.cores, step, step + 1, batch, batch + 1, 1, *arguments)
        else:
            self._run_whole_batches(length, count, 1, arguments)
        self.steps_taken += batches
        return float(self.device.read(losses, picks.size).mean(dtype=np.float64))

    def _arguments(
        self, steps: Buffer, moments: Buffer | None, inputs: Rows, targets: Buffer | None, picks: NDArray[Any],
        results: Buffer, result_width: int, learning_rate: float, weight_decay: float,
    ) -> tuple[Argument, ...]:  # fmt: skip
        if inputs.width != self.plan.input.width:
            raise ValueError(f"The net takes {self.plan.input.width} inputs, not {inputs.width}.")
        if picks.size and not 0 <= picks.min() <= picks.max() < inputs.count:
            raise ValueError(f"Picked rows must lie in 0 to {inputs.count - 1}.")
        count = picks.shape[-1]
        return (
            steps, self._parameters, moments, self.plan.parameter_count, self._work, self.plan.work_size,
            inputs.buffer, inputs.stride, self._scaling, targets,
            self.device.upload(picks.astype(np.int32, copy=False)), count if picks.ndim == 2 else 0, count,
            self.batch_size, results, result_width, self.steps_taken, float(learning_rate), float(weight_decay),
        )  # fmt: skip

    def _run_whole_batches(self, steps: int, count: int, workers: int, arguments: tuple[Argument, ...]) -> None:
        batches = blocks_of(count, self.batch_size)
        at_once = workers * blocks_of(_LAUNCH_WORK, self.plan.parameter_count * round_up(self.batch_size, LANES))
        for first in range(0, batches, at_once):
            self._launch(min(workers, batches), 0, steps, first, min(first + at_once, batches), 0, *arguments)

    def _launch(self, groups: int, *arguments: Argument) -> None:
        work_items = groups * self.device.tiling.group_size
        self.device.run(self._program, "net_run", work_items, *arguments, copies=self.members)
