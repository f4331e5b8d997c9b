"""Parsers on a simulated GPU, and on Triton's interpreter."""

import os
import re
import sys
from pathlib import Path

import pytest
import torch

from tagstruct import load
from tagstruct.treebank import Sentence

if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # Triton reads this when it is first imported.

DEMO = Path(__file__).parents[2] / "tagstruct/treebank/demo"
TEXTS = "The old ferry left the harbour before dawn .", "She said that the boat was very late ."


@pytest.fixture(autouse=True)
def experiments(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")


@pytest.mark.parametrize("name", ["tag", "mst1", "mst2"])
def test_a_batch_takes_few_waits_and_a_larger_one_no_more_operations(trained, name):
    from bench_waits import count

    sentences = [Sentence(tuple(text.split())) for text in TEXTS]
    small, large = count(trained(name), sentences[:1]), count(trained(name), sentences * 8)
    assert small.differing == large.differing == 0
    assert 0 < large.waits.total() < 40
    assert 0 < large.operations.total() <= small.operations.total()


def test_the_simulated_device_sees_each_kind_of_wait():
    from simulated_device import DEVICE, simulated

    with simulated() as tally:
        values = torch.arange(4, device=DEVICE)
        (values * 2).view(2, 2), torch.ones(2).to(DEVICE, non_blocking=True)
        assert (tally.operations, tally.waits.total()) == (3, 0)
        int(values[0]), values.tolist(), values[values > 1], values.unique(), torch.ones(2).to(DEVICE)
        assert tally.waits.total() == 5
        with pytest.raises(RuntimeError, match="both the device and the host"):
            values + torch.arange(4)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_parser_reaches_triton(tag_model, tag_parser, device, monkeypatch):
    if (device == "cuda") != torch.cuda.is_available():
        pytest.skip("Triton runs on the GPU if there is one, and otherwise in its interpreter")
    pytest.importorskip("triton")
    from tagstruct.charts.eisner import cuda

    launch, launched = cuda.launch, []
    monkeypatch.setattr(cuda, "launch", lambda *args, **more: launched.append(launch(*args, **more)))
    words = [["The", "ferry", "left", "."]]
    (result,) = load(tag_model, device, backend="triton").parse(words)
    assert launched and result.tree == next(tag_parser.parse(words)).tree


@pytest.mark.parametrize("backend", ["numba", "tensor", "triton"])
def test_english_parses_on_cuda_as_on_the_cpu(backend):
    text = "The old ferry left the harbour before dawn. She said that it wasn't very late."
    expected, found = (
        [(result.to_conllu(), result.tree) for result in parser.parse_text(text)]
        for parser in (load("english"), load("english", "cuda", backend=backend))
    )
    assert found == expected


def test_the_benchmark_of_devices(mst2_model, monkeypatch, capsys):
    import bench_devices

    options = "--device", "cpu", "--backends", "tensor", "--words", "1"
    monkeypatch.setattr(sys, "argv", ["", str(mst2_model), str(DEMO / "dev.mrg"), *options])
    bench_devices.main()
    assert re.search(r"\| cpu \| tensor \| \d+ \| \d+ \| \d+ \|", capsys.readouterr().out)
