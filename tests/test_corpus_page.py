"""The examples of docs/corpus.md run, and print what it shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs/corpus.md").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # NLTK uses old names of pyparsing.
def test_examples(tagstruct, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(PAGE, {}, "corpus.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
    [command] = re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)
    tagstruct(*shlex.split(command)[1:])
    assert Path("corpus.conllu").read_text("utf-8").count("# newdoc id = pages") == 2
