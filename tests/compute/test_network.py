import numpy as np
import pytest

from compute.nn.dense import Dense
from compute.nn.network import Network, Scaling
from compute.nn.plan import Activation
from compute.rows import Rows, windows

FUNCTIONS = {
    Activation.NONE: lambda x: x,
    Activation.TANH: np.tanh,
    Activation.SIGMOID: lambda x: 1 / (1 + np.exp(-x)),
    Activation.LEAKY_RELU: lambda x: np.where(x > 0, x, 0.01 * x),
}
ODD = [Dense(37, Activation.LEAKY_RELU), Dense(5, Activation.TANH), Dense(18, Activation.SIGMOID), Dense(3)]


class Case:
    """A net beside its data, with the same arithmetic in float64."""

    def __init__(self, device, layers=ODD, count=45, width=19, members=2, batch_size=64):
        random = np.random.default_rng(0)
        self.layers, self.table = layers, random.normal(2, 3, size=(count, width)).astype(np.float32)
        self.answers = random.choice([-1, 0, 1], size=(count, layers[-1].width)).astype(np.float32)
        self.inputs, self.targets = Rows.upload(device, self.table), Rows.upload(device, self.answers)
        self.net = Network(device, Scaling.of(self.inputs), layers, members, batch_size)
        self.net.randomise(random)
        self.net.load({name: v + random.normal(0, 0.2, v.shape) for name, v in self.net.weights().items()})
        self.picks = np.stack([random.permutation(count) for _ in range(members)])

    def member(self, index):
        return {name: values[index].astype(np.float64) for name, values in self.net.weights().items()}

    def logits(self, weights):
        x = (self.table - self.table.mean(axis=0, dtype=np.float64)) / self.table.std(axis=0, dtype=np.float64)
        for number, layer in enumerate(self.layers):
            x = FUNCTIONS[layer.activation](x @ weights[f"layer{number}.weights"] + weights[f"layer{number}.bias"])
        return x

    def loss(self, weights, rows=slice(None)):
        logits, answers = self.logits(weights)[rows], self.answers[rows]
        return np.where(answers >= 0, np.logaddexp(0, logits) - logits * answers, 0).sum(axis=1).mean()

    def finite_differences(self, weights, rows=slice(None)):
        gradients = {name: np.zeros_like(values) for name, values in weights.items()}
        for name, values in weights.items():
            for index in np.ndindex(values.shape):
                values[index] += 1e-6
                above = self.loss(weights, rows)
                values[index] -= 2e-6
                gradients[name][index] = (above - self.loss(weights, rows)) / 2e-6
                values[index] += 1e-6
        return gradients

    def train(self, learning_rate=0.01, weight_decay=0):
        return self.net.train_epoch(self.inputs, self.targets, self.picks, learning_rate, weight_decay)


@pytest.mark.parametrize(("count", "width"), [(2, 1), (45, 19), (333, 65)])
def test_forward_equals_float64(device, count, width):
    case = Case(device, count=count, width=width, members=3)
    expected = [case.logits(case.member(index)) for index in range(3)]
    np.testing.assert_allclose(case.net.logits(case.inputs), expected, atol=2e-5)


def test_gradients_pass_finite_differences(device):
    case = Case(device)
    loss = case.train(learning_rate=0)
    assert loss == pytest.approx(np.mean([case.loss(case.member(index)) for index in range(2)]), rel=1e-5)
    mean_gradients, _ = case.net.moments()
    for name, expected in case.finite_differences(case.member(1)).items():
        # After one step, Adam's running mean is a tenth of the gradient.
        np.testing.assert_allclose(mean_gradients[name][1] * 10, expected, rtol=1e-3, atol=1e-6)


def test_two_epochs_with_a_short_last_batch_equal_adamw_in_float64(device):
    case = Case(device, [Dense(4, Activation.TANH), Dense(2)], count=23, width=3, batch_size=10)
    weights = case.member(1)
    means, squares = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step, first in enumerate([0, 10, 20] * 2, start=1):
        for name, gradient in case.finite_differences(weights, case.picks[1, first : first + 10]).items():
            means[name] = 0.9 * means[name] + 0.1 * gradient
            squares[name] = 0.999 * squares[name] + 0.001 * gradient**2
            weights[name] *= 1 - 0.01 * 0.5 * name.endswith("weights")
            weights[name] -= 0.01 * means[name] / (1 - 0.9**step) / (np.sqrt(squares[name] / (1 - 0.999**step)) + 1e-8)
    case.train(weight_decay=0.5)
    case.train(weight_decay=0.5)
    for name, values in case.member(1).items():
        np.testing.assert_allclose(values, weights[name], atol=1e-5)


def test_splitting_steps_between_cores_changes_no_bit(device):
    whole, split = (Case(device, count=150, batch_size=33) for _ in range(2))
    whole.net.split, split.net.split = False, True
    assert whole.train() == split.train()
    np.testing.assert_equal(whole.net.weights(), split.net.weights())


def test_a_row_gets_the_same_bits_alone_and_in_a_batch(device):
    case = Case(device, count=200)
    together = case.net.logits(case.inputs)
    for row in (0, 63, 199):
        np.testing.assert_array_equal(case.net.logits(Rows.upload(device, case.table[[row]])), together[:, [row]])


def test_training_resumes_exactly_from_weights_and_moments(device):
    straight, resumed = (Case(device, batch_size=16) for _ in range(2))
    straight.train()
    resumed.net.load(straight.net.weights())
    resumed.net.load_moments(straight.net.moments(), straight.net.steps_taken)
    assert straight.train() == resumed.train()
    np.testing.assert_equal(straight.net.weights(), resumed.net.weights())


def test_learns_exclusive_or_from_overlapping_windows(device):
    random = np.random.default_rng(0)
    table = windows(random.choice([-1.0, 1.0], size=(600, 1)), 3)
    answers = (table[:, :1] != table[:, 2:]).astype(np.float32)
    inputs, targets = Rows.upload(device, table), Rows.upload(device, answers)
    net = Network(device, Scaling.of(inputs), [Dense(16, Activation.LEAKY_RELU), Dense(1)], batch_size=32)
    net.randomise(random)
    for _ in range(8):
        net.train_epoch(inputs, targets, random.permutation(len(table))[None], 0.02)
    np.testing.assert_array_equal(net.logits(inputs)[0] > 0, answers == 1)


def test_constant_columns_and_freak_inputs_stay_harmless(device):
    scaling = Scaling.of(Rows.upload(device, np.array([[5, -1], [5, 1]])))
    net = Network(device, scaling, [Dense(1)])
    net.load({"layer0.weights": np.ones((1, 2, 1)), "layer0.bias": np.zeros((1, 1))})
    assert net.logits(Rows.upload(device, np.array([[900, 2], [5, 1e9]]))).ravel().tolist() == [2, 6]


def test_rows_outside_the_inputs_are_refused(device):
    case = Case(device)
    with pytest.raises(ValueError, match="0 to 44"):
        case.net.logits(case.inputs, np.array([45]))
