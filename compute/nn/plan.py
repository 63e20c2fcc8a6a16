"""Turns layers into the table of steps that kernels/net_run.cl follows, and lays out their memory."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from compute.device import Floats, Program
from compute.tiling import LANES, Tiling, round_up

ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON = 0.9, 0.999, 1e-8
INPUT_LIMIT = 6.0  # standard deviations; a freak bar must not throw a net far outside what it has seen
_STEP_FIELDS = 16
_FILES = (
    "tile", "net_batch", "net_activation", "net_adam", "net_gather", "net_emit", "net_cross_entropy",
    "net_transpose", "net_dense", "net_run",
)  # fmt: skip


class Operation(IntEnum):
    GATHER = auto()
    EMIT = auto()
    CROSS_ENTROPY = auto()
    TRANSPOSE = auto()
    DENSE_FORWARD = auto()
    DENSE_BACKWARD = auto()
    DENSE_UPDATE = auto()


class Activation(IntEnum):
    NONE = auto()
    TANH = auto()
    SIGMOID = auto()
    LEAKY_RELU = auto()


Step = tuple[int, ...]


def net_program(tiling: Tiling) -> Program:
    codes = [(f"{kind.__name__.upper()}_{code.name}", int(code)) for kind in (Operation, Activation) for code in kind]
    floats = {
        "ADAM_BETA1": ADAM_BETA1,
        "ADAM_BETA2": ADAM_BETA2,
        "ADAM_EPSILON": ADAM_EPSILON,
        "INPUT_LIMIT": INPUT_LIMIT,
    }
    tile = (("TILE_ROWS", tiling.net_rows), ("TILE_VECTORS", tiling.net_vectors))
    return Program(_FILES, (*tile, *codes, *((name, f"{value}f") for name, value in floats.items())))


@dataclass(frozen=True)
class Tensor:
    """A batch of activations in the workspace, by row, and the place of its gradient."""

    offset: int
    pitch: int
    width: int
    activation: Activation
    gradient: int

    @property
    def fields(self) -> Step:
        return self.offset, self.pitch, self.width, self.activation, self.gradient


@dataclass(frozen=True)
class Parameter:
    """A named array, and where each of its values lies among the packed parameters."""

    name: str
    places: NDArray[np.intp]
    spread: float  # starts uniform in [-spread, spread]


class Layer(Protocol):
    def add_to(self, plan: "Plan", name: str, x: Tensor) -> Tensor:
        """Adds the layer's parameters and steps to the plan, and returns its output."""


class Plan:
    def __init__(self, tiling: Tiling, inputs: int, layers: list[Layer], batch_size: int) -> None:
        self.panel = tiling.net_vectors * LANES
        self.rows = round_up(batch_size, self.panel)
        self.work_size = 0
        self.parameter_count = 0
        self.parameters: list[Parameter] = []
        self.input = self.output = self.new_tensor(inputs, Activation.NONE)
        self.forward: list[Step] = [(Operation.GATHER, self.input.offset, self.input.pitch, inputs)]
        self.backward: list[Step] = []
        for number, layer in enumerate(layers):
            self.output = layer.add_to(self, f"layer{number}", self.output)

    def new_tensor(self, width: int, activation: Activation) -> Tensor:
        pitch = self.pitch_for(width)
        return Tensor(
            self.reserve_work(self.rows * pitch), pitch, width, activation, self.reserve_work(self.rows * pitch)
        )

    def pitch_for(self, width: int) -> int:
        # An odd number of vectors spreads a column over all the sets of a CPU's cache.
        return round_up(width, self.panel) | LANES

    def reserve_work(self, size: int) -> int:
        self.work_size += size
        return self.work_size - size

    def reserve_parameters(self, size: int) -> int:
        self.parameter_count += size
        return self.parameter_count - size

    def inference_steps(self) -> NDArray[np.int32]:
        return _table([*self.forward, (Operation.EMIT, self.output.offset, self.output.pitch, self.output.width)])

    def training_steps(self) -> NDArray[np.int32]:
        y = self.output
        return _table(
            [*self.forward, (Operation.CROSS_ENTROPY, y.offset, y.gradient, y.pitch, y.width), *self.backward]
        )

    def pack(self, arrays: dict[str, Floats], members: int) -> Floats:
        packed = np.zeros((members, self.parameter_count), np.float32)
        for parameter in self.parameters:
            packed[:, parameter.places] = arrays[parameter.name]
        return packed

    def unpack(self, packed: Floats) -> dict[str, Floats]:
        return {parameter.name: packed.take(parameter.places, axis=1) for parameter in self.parameters}


def _table(steps: list[Step]) -> NDArray[np.int32]:
    return np.array([step + (0,) * (_STEP_FIELDS - len(step)) for step in steps], np.int32)
