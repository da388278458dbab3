import copy

import numpy as np
import pytest
import torch
from torch import nn

from jiboo.onnx import open_session
from jiboo_exporter import graphs


class Tied(nn.Module):
    """One table that is the output layer too, and one that is not."""

    def __init__(self):
        super().__init__()
        self.tokens, self.kinds = nn.Embedding(1000, 128), nn.Embedding(1000, 128)
        self.inner = nn.Linear(128, 128)
        self.kinds.weight.data[0] *= 1000  # must not coarsen the other rows

    def forward(self, ids):
        return nn.functional.linear(self.inner(self.tokens(ids) + self.kinds(ids)), self.tokens.weight)


@pytest.fixture(scope="module")
def traced():
    torch.manual_seed(0)
    module = Tied()
    return module, graphs.trace(module, (torch.tensor([[1, 2, 3]]),), ({1: "n"},), ["ids"], ["logits"])


def error(module, path):
    ids = torch.tensor([[5, 999, 17, 4]])
    expected = module(ids).detach().numpy()
    return np.abs(open_session(path).run(None, {"ids": ids.numpy()})[0] - expected).max() / expected.max()


@pytest.mark.parametrize(("precision", "share", "most_error"), [("int8", 0.28, 0.03), ("fp16", 0.51, 0.002)])
def test_every_weight_is_stored_small_and_once(traced, tmp_path, precision, share, most_error):
    module, graph = traced
    path = tmp_path / "model.onnx"
    assert graphs.save(copy.deepcopy(graph), path, precision) == [path] == list(tmp_path.iterdir())
    assert path.stat().st_size < share * 4 * sum(weights.numel() for weights in module.parameters())
    assert error(module, path) < most_error
    assert b"test_graphs" not in path.read_bytes()


def test_weights_too_large_for_protobuf_go_beside_the_graph(traced, tmp_path, monkeypatch):
    module, graph = traced
    monkeypatch.setattr(graphs, "_MOST_BYTES", 1000)
    files = graphs.save(copy.deepcopy(graph), tmp_path / "model.onnx", "int8")
    assert len(files) == 2
    assert set(files) == set(tmp_path.iterdir())
    assert error(module, files[0]) < 0.03


def test_what_a_matrix_has_learnt_beside_its_identity_is_not_rounded_away(tmp_path):
    torch.manual_seed(0)
    module, rows = nn.Linear(128, 128, bias=False).requires_grad_(False), torch.randn(1, 4, 128)
    module.weight.copy_(torch.eye(128) + 0.003 * torch.randn(128, 128))
    graph = graphs.trace(module, (rows,), ({1: "n"},), ["rows"], ["mixed"])
    graphs.save(graph, tmp_path / "model.onnx", "int8")
    [mixed] = open_session(tmp_path / "model.onnx").run(None, {"rows": rows.numpy()})
    assert np.abs(mixed - module(rows).numpy()).max() < 0.01
