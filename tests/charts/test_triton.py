"""What the shared suite cannot ask of the Triton kernels."""

import os
import subprocess
import sys

import pytest
import torch

from tagstruct.charts import Eisner

from .cases import cases, close

tl = pytest.importorskip("triton.language")

WITHOUT_INTERPRETER = """
import torch, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from tagstruct.charts import Eisner
from tagstruct.charts.eisner import cuda

TYPES = {"lengths": "*i64", "heads": "*i64", "splits": "*i32", "size": "i32", "single_root": "i32"}
for dtype in ("*fp32", "*fp64"):
    for kernel, constants in [
        (cuda.inside, {"VITERBI": True}),
        (cuda.inside, {"VITERBI": False, "splits": None, "heads": None}),
        (cuda.outside, {}),
    ]:
        types = {name: TYPES.get(name, dtype) for name in kernel.arg_names}
        types |= dict.fromkeys(constants, "constexpr")
        target, options = GPUTarget("cuda", 90, 32), {"num_warps": cuda.WARPS}
        built = triton.compile(ASTSource(kernel, types, constants), target=target, options=options)
        print(".target sm_90" in built.asm["ptx"] and len(built.asm["cubin"]) > 0)
try:
    Eisner(torch.zeros(1, 3, 3), backend="triton").argmax
except ValueError as error:
    print(error)
"""


def test_kernels_compile_for_sm_90_and_refuse_cpu_tensors(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_INTERPRETER], env=environment, text=True)
    *compiled, message = output.splitlines()
    assert compiled == ["True"] * 6
    assert message.startswith("backend='triton' needs CUDA tensors")


@cases(lambda case: case[1:] == ("triton", "cpu"))
def test_sentences_longer_than_a_tile(case, monkeypatch):
    from tagstruct.charts.eisner import cuda

    monkeypatch.setattr(cuda, "SPANS", tl.constexpr(4))
    monkeypatch.setattr(cuda, "SPLITS", tl.constexpr(2))
    (arc,) = case.scores([9], forbid=0.2)
    dist, expected = case([arc], [9]), Eisner(arc, [9])
    close(dist.marginals, expected.marginals)
    assert torch.equal(dist.argmax, expected.argmax)


@cases(lambda case: case[1:] == ("triton", "cuda"))
def test_a_large_batch_gives_the_same_bits_every_time(case):
    lengths = [1 + 37 * b % 130 for b in range(256)]
    (arc,) = case.scores(lengths, dtype=torch.float32)
    first, *others = (case([arc], lengths) for _ in range(10))
    close(first.marginals, Eisner(arc.cpu(), lengths).marginals)
    for other in others:
        assert torch.equal(other.marginals, first.marginals)
        assert torch.equal(other.argmax, first.argmax)
