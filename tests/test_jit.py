"""A kernel on disk is used only for the source and the processor that it was compiled for."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tagstruct.runtime.jit

CALLEE = "from numba.extending import register_jitable\n\n@register_jitable\ndef step():\n    return {}\n"
CALLER = """
from tagstruct.inner.callee import (
    step,
)
from tagstruct.runtime.jit import kernel

@kernel
def add(x):
    return x + step()
"""


@pytest.fixture
def run(tmp_path, write):
    """Gives a kernel's result in a new process, and whether it was found on disk."""
    write("tagstruct/__init__.py", "")
    write("tagstruct/inner/callee.py", CALLEE.format(1))
    write("tagstruct/caller.py", CALLER)
    write("tagstruct/runtime/jit.py", Path(tagstruct.runtime.jit.__file__).read_bytes())
    program = "from tagstruct.caller import add; print(add(1), bool(add.stats.cache_hits))"

    def run(**variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def test_an_edit_in_another_file_reaches_the_kernel(run, write, tmp_path):
    assert [run(), run()] == ["2 False", "2 True"]
    write("tagstruct/inner/callee.py", CALLEE.format(5))
    assert run() == "6 False"
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_two_processors_on_a_cold_cache_write_different_files(run, tmp_path):
    names = []
    for processor in {}, {"NUMBA_CPU_NAME": "generic"}:
        assert run(**processor) == "2 False"
        names += [Path(path).name for path in tmp_path.rglob("*.nb[ci]")]
        shutil.rmtree(tmp_path / "cache")
    assert len(set(names)) == len(names) == 2
