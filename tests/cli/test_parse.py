import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from nltk import Tree


class FlatParser:
    """Hangs every word on the first, and calls a parse of over three words a fallback."""

    output = "trees"
    tag_column = "fine_tags"

    def parse(self, sentences, keep_tags=False, threads=None):
        self.threads = threads
        for sentence in sentences:
            n = len(sentence.words)
            tags = sentence.tags if keep_tags else ("T",) * n
            tree = Tree("TOP", [Tree("S", [Tree(t, [w]) for t, w in zip(tags, sentence.words, strict=True)])])
            yield SimpleNamespace(
                sentence=sentence,
                words=sentence.words,
                tags=tags,
                heads=tuple(min(i, 1) for i in range(n)),
                relations=("r",) * n,
                tree=tree if n and self.output == "trees" else None,
                fallback=n > 3,
            )


@pytest.fixture(autouse=True)
def parser(monkeypatch):
    parser = FlatParser()
    monkeypatch.setitem(vars(__import__("tagstruct")), "load", lambda path, device: parser)
    return parser


def test_trees_stay_aligned_and_brackets_are_escaped(tagstruct, write, parser):
    output = tagstruct("parse", "model", "--threads", "3", write("a.tok", "a f(x)\n\n)\n"))
    assert output == "(TOP (S (T a) (T f-LRB-x-RRB-)))\n\n(TOP (S (T -RRB-)))\n"
    assert parser.threads == 3


def test_conllu_keeps_what_is_not_predicted(tagstruct, write, parser):
    parser.output = "conllu"
    path = write("a.conllu", "# id\n1\ta\tl\tU\tX\tF\t1\told\tD\tM\n")
    assert tagstruct("parse", "model", path) == "# id\n1\ta\tl\tU\tT\tF\t0\tr\tD\tM\n\n"
    parser.tag_column = "tags"
    assert tagstruct("parse", "model", path) == "# id\n1\ta\tl\tT\tX\tF\t0\tr\tD\tM\n\n"
    assert "dependency model" in tagstruct("parse", "model", path, "--to", "trees", status=1)


def test_tags_from_trees(tagstruct, write):
    path = write("a.mrg", "(NP (NN a))")
    assert tagstruct("parse", "model", path, "--keep-tags") == "(TOP (S (NN a)))\n"
    assert tagstruct("parse", "model", path, "--to", "conllu") == "1\ta\t_\t_\tT\t_\t0\tr\t_\t_\n\n"


def test_json_has_offsets_into_raw_text(tagstruct, write):
    output = tagstruct("parse", "model", write("a", "Go.\r\n\r\n“É”"), "--from", "text", "--to", "json")
    assert json.loads(output.splitlines()[1]) == {
        "words": ["“", "É", "”"],
        "tags": ["T", "T", "T"],
        "heads": [0, 1, 1],
        "relations": ["r", "r", "r"],
        "tree": "(TOP (S (T “) (T É) (T ”)))",
        "fallback": False,
        "offsets": [[7, 8], [8, 9], [9, 10]],
    }


def test_fallbacks_are_marked_and_counted(tagstruct, write, caplog):
    path = write("a.tok", "a\na b c d\n")
    blocks = tagstruct("parse", "model", path, "--to", "conllu").split("\n\n")
    assert [block.startswith("# fallback = yes\n") for block in blocks[:2]] == [False, True]
    assert "1 sentence(s) got a fallback" in caplog.text and "a.tok, line 2" in caplog.text


@pytest.mark.parametrize(("output", "label"), [("trees", "S"), ("conllu", "r")])
def test_drawing(tagstruct, write, parser, output, label):
    parser.output = output
    drawing = tagstruct("parse", "model", write("a.tok", "tea time\n\n"), "--draw").split()
    assert drawing[0] == "TOP" and label in drawing and drawing[-2:] == ["tea", "time"]
    assert "not drawn" in tagstruct("parse", "model", write("b.tok", "a " * 600), "--draw")


def test_the_output_file_is_replaced_only_on_success(tagstruct, write, tmp_path):
    good, bad, output = write("good.tok", "é"), write("bad.mrg", "(A a)\n(B"), write("out", "precious")
    assert "line 2" in tagstruct("parse", "model", bad, "-o", output, status=1)
    assert "also an input" in tagstruct("parse", "model", output, "-o", output, status=1)
    assert "cannot write" in tagstruct("parse", "model", good, "-o", tmp_path / "absent/out", status=1)
    assert Path(output).read_text() == "precious"
    assert tagstruct("parse", "model", good, "-o", output) == ""
    assert Path(output).read_text(encoding="utf-8") == "(TOP (S (T é)))\n"
    assert sorted(os.listdir(tmp_path)) == ["bad.mrg", "good.tok", "out"]
