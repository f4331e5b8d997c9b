"""What the shared suite cannot ask of the Triton kernels."""

import os
import subprocess
import sys
from importlib import import_module

import pytest
import torch

from tagstruct.charts import Eisner, backends, selfcheck

from .cases import cases, close, marginals

tl = pytest.importorskip("triton.language")

WITHOUT_INTERPRETER = """
import torch, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from tagstruct.charts import Eisner, backends
from tagstruct.charts.kernels.tiles import WARPS

TYPES = dict(lengths="*i64", heads="*i64", spans="*i64", splits="*i32", size="i32", single_root="i32")
for chart in ("eisner", "sibling", "cky"):
    cuda = backends.load(f"tagstruct.charts.{chart}", "triton")
    structure = "spans" if chart == "cky" else "heads"
    for kernel, dtype, constants in [
        (cuda.inside, "*fp32", {"VITERBI": True}),
        (cuda.inside, "*fp64", {"VITERBI": False, "splits": None, structure: None}),
        (cuda.outside, "*fp32", {}),
    ]:
        types = {name: TYPES.get(name, dtype) for name in kernel.arg_names}
        types |= dict.fromkeys(constants, "constexpr")
        target, options = GPUTarget("cuda", 90, 32), {"num_warps": WARPS}
        built = triton.compile(ASTSource(kernel, types, constants), target=target, options=options)
        print(".target sm_90" in built.asm["ptx"] and len(built.asm["cubin"]) > 0)
try:
    Eisner(torch.zeros(1, 3, 3), backend="triton").argmax
except ValueError as error:
    print(error)
"""

interpreted = cases(lambda case: case.interpreted, interpret=True)


def test_kernels_compile_for_sm_90_and_refuse_cpu_tensors(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_INTERPRETER], env=environment, text=True)
    *compiled, message = output.splitlines()
    assert compiled == ["True"] * 9
    assert message.startswith("backend='triton' needs CUDA tensors")


def kernels_of(case):
    return import_module(f"tagstruct.charts.{case.chart._chart}.cuda")


@interpreted
def test_sentences_longer_than_a_tile(case, monkeypatch):
    from tagstruct.charts.kernels import tiles

    monkeypatch.setattr(kernels_of(case), "SPANS", tl.constexpr(4))
    monkeypatch.setattr(tiles, "SPANS", tl.constexpr(4))
    monkeypatch.setattr(tiles, "SPLITS", tl.constexpr(2))
    scores = case.scores([6])
    dist, expected = case(scores, [6]), case.reference(scores, [6])
    torch.testing.assert_close((dist.marginals, dist.argmax), (expected.marginals, expected.argmax))


@cases(lambda case: case.backend == "triton", interpret=True)
def test_scores_and_lengths_that_are_not_contiguous(case):
    scores = [score.mT for score in case.scores([3, 2])]
    lengths = torch.tensor([3, 1, 2], device=case.device)[::2]
    dist, expected = case(scores, lengths), case.reference(scores, lengths)
    torch.testing.assert_close((dist.marginals, dist.argmax), (expected.marginals, expected.argmax))


@cases(lambda case: case[1:] == ("triton", "cuda"))
def test_a_large_batch_gives_the_same_bits_every_time(case):
    lengths = [1 + 37 * b % 100 for b in range(256)]
    scores = case.scores(lengths, dtype=torch.float32)
    first = case(scores, lengths)
    close(marginals(first)[0], marginals(case.chart(*[score.cpu() for score in scores], lengths))[0])
    for _ in range(10):
        other = case(scores, lengths)
        assert all(map(torch.equal, (other.argmax, *marginals(other)), (first.argmax, *marginals(first))))


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(backends, "_is_checked", lambda device: True)
    monkeypatch.setattr(backends, "_TRUSTED", {})
    monkeypatch.setattr(selfcheck, "_LENGTHS", (1, 3))


@interpreted
def test_sound_kernels_pass_their_check_which_leaves_no_trace(case, as_on_a_gpu):
    scores, state = case.scores([2], dtype=torch.float32), torch.get_rng_state()
    with torch.inference_mode():
        close(case(scores, [2]).max, case.reference(scores, [2]).max)
    assert list(backends._TRUSTED.values()) == [kernels_of(case).BACKEND]
    assert torch.equal(torch.get_rng_state(), state)


def no_compiler(*results):
    raise RuntimeError("no C compiler")


@cases(lambda case: case.interpreted and case.chart is Eisner, interpret=True)
@pytest.mark.parametrize(
    ("method", "spoil", "reason"),
    [
        ("marginalize", lambda total, arcs: (total + 0.01, arcs), "log-partition or marginals differ"),
        ("marginalize", lambda total, arcs: (total, arcs * torch.nan), "log-partition or marginals differ"),
        ("decode", lambda possible, heads: (possible, heads * 0), "best trees differ"),
        ("marginalize", no_compiler, "RuntimeError: no C compiler"),
    ],
)
def test_faulty_kernels_give_way_to_the_tensor_code(case, method, spoil, reason, as_on_a_gpu, monkeypatch):
    sound = getattr(kernels_of(case).BACKEND, method)
    monkeypatch.setattr(kernels_of(case).BACKEND, method, lambda *problem: spoil(*sound(*problem)))
    (arc,) = case.scores([3])
    dist, expected = case([arc.requires_grad_()], [3]), case.reference([arc], [3])
    with pytest.warns(RuntimeWarning, match=f"eisner chart failed their check.*{reason}") as warnings:
        actual = dist.log_partition, dist.marginals, dist.argmax
    assert len(warnings) == 1
    torch.testing.assert_close(actual, (expected.log_partition, expected.marginals, expected.argmax))
