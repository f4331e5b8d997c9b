"""The manual's page on Dask, run on a local cluster."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tagstruct.treebank import corpora

PAGE = Path(__file__).parents[1] / "docs/dask.md"


def test_a_cluster_gives_what_one_process_does(tag_model, tagstruct, write, tmp_path):
    shutil.copytree(tag_model, tmp_path / "outputs/demo/model")
    lines = [" ".join(sentence.words) + "\n" for sentence in corpora.demo().dev]
    corpus = [write(f"corpus/{i}.tok", "".join(lines[i::3]) + "\n" + lines[i]) for i in range(3)]
    [program] = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    subprocess.run([sys.executable, write("program.py", program)], cwd=tmp_path, check=True, timeout=600)
    parsed = "".join(path.read_text("utf-8") for path in sorted(tmp_path.glob("parsed/*.mrg")))
    assert parsed == tagstruct("parse", tag_model, *corpus)
