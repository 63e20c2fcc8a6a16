"""The dense layer. kernels/net_dense.cl describes its memory."""

import math
from dataclasses import dataclass

import numpy as np

from compute.nn.plan import Activation, Operation, Parameter, Plan, Step, Tensor
from compute.tiling import LANES, round_up


@dataclass(frozen=True)
class Dense:
    width: int
    activation: Activation = Activation.NONE

    def add_to(self, plan: Plan, name: str, x: Tensor) -> Tensor:
        y = plan.new_tensor(self.width, self.activation)
        depth = round_up(x.width, LANES) + 1
        weights = plan.reserve_parameters(depth * round_up(self.width, plan.panel))
        panel, lane = np.divmod(np.arange(self.width), plan.panel)
        places = weights + (panel * depth + np.arange(depth)[:, None]) * plan.panel + lane
        plan.parameters += [
            Parameter(f"{name}.weights", places[: x.width], spread=1 / math.sqrt(x.width)),
            Parameter(f"{name}.bias", places[-1], spread=0),
        ]

        fields = (weights, depth, *x.fields, *y.fields)
        plan.forward.append((Operation.DENSE_FORWARD, *fields))
        backward: list[Step] = []
        if x is not plan.input:
            pitch = plan.pitch_for(plan.rows)
            by_output = (plan.reserve_work(round_up(self.width, LANES) * pitch), pitch)
            backward.append((Operation.TRANSPOSE, y.gradient, y.pitch, y.width, *by_output))
            backward.append((Operation.DENSE_BACKWARD, *fields, *by_output))
        plan.backward[:0] = [*backward, (Operation.DENSE_UPDATE, *fields)]
        return y
