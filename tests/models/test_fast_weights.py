import pytest
import torch
from torch.testing import assert_close

from models import fast_weights
from models.fast_weights import FastWeightsRNN
from models.retrieval import strings

ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyz?"


def with_explicit_matrix(network, symbols, fast, depth):
    """Eq. 1, 2 and 4 for one string."""
    size = len(network.recurrent)
    h, matrix = torch.zeros(size), torch.zeros(size, size)
    for symbol in symbols:
        x = network.input(network.embedding[symbol])
        if depth:
            slow = network.recurrent @ h + x
            total = slow + matrix @ slow.relu()
        else:
            total = (network.recurrent + matrix) @ h + x
        matrix = 0.95 * matrix + 0.5 * fast * torch.outer(h, h)
        h = network.norm(total).relu()
    return network.readout(h)


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("depth", [False, True])
def test_the_attention_form_equals_the_explicit_matrix(fast, layer_norm, depth):
    torch.manual_seed(0)
    network = FastWeightsRNN(6, fast, layer_norm, depth)
    network.recurrent.data += 0.2 * torch.randn(6, 6)
    symbols = strings(4)[0][0][:5]
    got = network(symbols)
    expected = torch.stack([with_explicit_matrix(network, row, fast, depth) for row in symbols])
    assert_close(got, expected)
    weights = list(network.parameters())
    gradients = [torch.autograd.grad(y.square().sum(), weights) for y in (got, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_each_string_asks_for_the_value_of_one_of_its_distinct_keys():
    parts = strings(4)
    assert [len(answers) for _, answers in parts] == [100_000, 10_000, 20_000]
    for symbols, answer in zip(parts[1][0][:500], parts[1][1], strict=False):
        text = "".join(ALPHABET[symbol] for symbol in symbols)
        values = dict(zip(text[:8:2], text[1:8:2], strict=True))
        assert len(values) == 4 and text[8:10] == "??"
        assert values[text[10]] == str(int(answer))


def test_training_learns_the_one_pair_task(monkeypatch):
    short = [(symbols[:6400], answers[:6400]) for symbols, answers in strings(1)]
    monkeypatch.setattr(fast_weights, "strings", lambda pairs: short)
    results = fast_weights.run(hidden_size=32, epochs=3)
    assert results["test_accuracy"] > 90
    assert len(results["val_accuracy_by_epoch"]) == 3


def test_check_names_a_bad_parameter():
    with pytest.raises(ValueError, match="layer_norm cannot be 'batch'"):
        fast_weights.run.check(layer_norm="batch")
