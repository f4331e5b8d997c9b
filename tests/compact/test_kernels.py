"""Torch's own layers check the kernels."""

import pickle

import pytest
import torch
from torch.nn.functional import layer_norm

from tagstruct.features import Tokens
from tagstruct.networks.packed import PackedLinear
from tagstruct.networks.recurrent import BiLSTM

TOLERANCE = {False: 1e-4, True: 0.05}  # by whether it is in 8-bit integers


@pytest.fixture(autouse=True)
def parsing():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(0, 8, 8), (1, 1, 1), (1, 9, 256), (5, 3, 70), (101, 130, 65)]
)
def test_a_product_of_any_shape(rows, inputs, outputs, fast):
    layer, x = PackedLinear(inputs, outputs).eval(), torch.randn(rows, 2 * inputs)[:, :inputs]
    x[:1] = 0
    expected = torch.nn.functional.linear(x, layer.weight, layer.bias)
    torch.testing.assert_close(layer(x, fast), expected, atol=TOLERANCE[fast], rtol=0)


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("size", [6, 38])
def test_the_lstm_on_sentences_in_any_order(size, fast):
    layer, tokens = BiLSTM(size).eval(), Tokens.of(torch.randint(1, 12, (61,)), {})
    inputs, row = 3 * torch.randn(50, size), torch.randint(50, (len(tokens),))
    expected = inputs[row] + layer(layer_norm(inputs[row], [size]), tokens)
    found = torch.from_numpy(layer.by_kernels(inputs.numpy(), row.numpy(), tokens, fast))
    torch.testing.assert_close(found, expected, atol=TOLERANCE[fast], rtol=0)


def test_gates_far_from_zero_saturate():
    layer, tokens, x = BiLSTM(16).eval(), Tokens.of(torch.tensor([30]), {}), torch.randn(31, 16)
    layer.forwards.weight_ih_l0 *= 100
    found = torch.from_numpy(layer.by_kernels(x.numpy(), torch.arange(31).numpy(), tokens, False))
    torch.testing.assert_close(found, x + layer(layer_norm(x, [16]), tokens), atol=1e-3, rtol=0)


def test_packed_weights_follow_learning_and_loading():
    layer, other, x = PackedLinear(4, 4).eval(), PackedLinear(4, 4).eval(), torch.randn(3, 4)
    before = layer(x)
    layer.train().bias += 1
    torch.testing.assert_close(layer.eval()(x), before + 1)
    layer.load_state_dict(other.state_dict())
    assert torch.equal(layer(x), other(x))
    assert layer._matrices and not pickle.loads(pickle.dumps(layer))._matrices


def test_off_a_cpu_the_lstm_learns_in_float32(monkeypatch):
    """Autocast would give cuDNN float16, whatever was asked, and nothing scales the loss."""
    monkeypatch.setattr("tagstruct.networks.recurrent.has_bfloat16", lambda device: True)
    layer, seen = BiLSTM(8).to("meta"), []
    layer.forwards.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].dtype))
    layer(torch.zeros(3, 8, device="meta"), Tokens.of(torch.tensor([2]), {}), mixed=True)
    assert seen == [torch.float32]
