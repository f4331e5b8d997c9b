"""What `parse` writes is valid, stays aligned with its input, and claims only what was predicted."""

import _pyio
import io
import json
import os
import subprocess
import sys

import pytest

from tagstruct import cli
from tagstruct.cli import main
from tagstruct.treebank import read

GOLD = """\
#~sent_id~=~a
#~text~=~Hens'll~peck.
1-2 Hens'll _ _ _ _ _ _ _ _
1 Hens hen NOUN NNS Number=Plur 3 nsubj 3:nsubj _
2 'll will AUX MD _ 3 aux 3:aux _
3 peck peck VERB VB _ 0 root 0:root SpaceAfter=No
3.1 peck peck VERB VB _ _ _ 3:conj _
4 . . PUNCT . _ 3 punct 3:punct _

1 Go go VERB VB _ 0 root 0:root _

""".replace(" ", "\t").replace("~", " ")


@pytest.fixture(scope="module")
def ud_model(tmp_path_factory, briefly):
    folder = tmp_path_factory.mktemp("ud")
    (folder / "a.conllu").write_text(GOLD)
    data = "data=files", f"data.train={folder / 'a.conllu'}", f"data.dev={folder / 'a.conllu'}"
    assert main(["train", *data, "model=mst2", f"output={folder / 'run'}", *briefly]) == 0
    return folder / "run/model"


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ({"a b/x": "“Hens\r\npeck.” Go!\n\nGo :)", "c/x": "Go。Go。\n"}, ["--from", "text", "-k", 2]),
        ({"a.tok": "Go on\n\n" + "x " * 5001, "b.mrg": "(S (V Go)) (S (V Go))"}, ["--skip-bad"]),
        ({"a.conllu": GOLD}, ["--probabilities"]),
    ],
)
def test_the_official_validator_accepts_conllu(tagstruct, write, tmp_path, ud_model, inputs, options):
    output = tmp_path / "out.conllu"
    tagstruct("parse", ud_model, *(write(*item) for item in inputs.items()), *options, "-o", output)
    validator = [sys.executable, "-c", "from udtools.cli import main; raise SystemExit(main())"]
    run = subprocess.run([*validator, "--lang", "ud", "--level", "2", output], capture_output=True, text=True)
    assert run.returncode == 0 and "PASSED" in run.stderr, run.stderr


def test_a_copied_column_is_kept_and_gets_no_score(tagstruct, write, tmp_path, ud_model):
    gold, output = write("a.conllu", GOLD), tmp_path / "out.conllu"

    def scored(*options):
        tagstruct("parse", ud_model, gold, *options, "-o", output)
        scores = json.loads(tagstruct("evaluate", gold, output, "--json"))
        return {*scores, *scores["conll18"]}

    fields = {
        "words": "Words",
        "tags": "UPOS",
        "fine_tags": "XPOS",
        "lemmas": "Lemmas",
        "morphology": "UFeats",
    }
    names = scored()
    predicted = next(read(output))
    assert {"las", "tag_accuracy"} <= names
    assert ("fine_tag_accuracy" in names) == ("fine_tags" not in predicted.copied)
    assert all((measure in names) == (field not in predicted.copied) for field, measure in fields.items())

    assert scored("--keep-tags").isdisjoint({"tag_accuracy", "fine_tag_accuracy", "UPOS", "XPOS", "MLAS"})
    assert [(s.tags, s.fine_tags) for s in read(output)] == [(s.tags, s.fine_tags) for s in read(gold)]


def test_kept_tags_overwrite_neither_column(tagstruct, write, tag_model):
    path = write("a.conllu", "1\tGo\t_\tVERB\tVB\t_\t_\t_\t_\t_\n")
    assert "1\tGo\t_\tVERB\tVB\t" in tagstruct("parse", tag_model, path, "--keep-tags", "--to", "conllu")


def test_a_skipped_sentence_keeps_its_place(tagstruct, write, tag_model, caplog):
    good = "(S (NP (PRP We)) (VP (VBD left)))\n"
    path, gold = write("a.mrg", f"{good}(S We left)\n{good}"), write("gold.mrg", good * 3)
    assert "line 2" in tagstruct("parse", tag_model, path, status=1)

    def output(*options):
        return tagstruct("parse", tag_model, path, "--skip-bad", *options)

    trees, conllu = write("p.mrg", output()), write("p.conllu", output("--to", "conllu"))
    assert "skipped 1 bad" in caplog.text
    assert [len(s.words) for s in read([trees, conllu])] == [2, 0, 2] * 2
    assert json.loads(tagstruct("evaluate", gold, trees, "--json"))["failed"] == 1
    assert json.loads(tagstruct("evaluate", gold, conllu, "--heads", "collins", "--json"))["tokens"] == 6
    records = list(map(json.loads, output("--to", "json").splitlines()))
    assert ["a.mrg, line 2" in record.get("skipped", "") for record in records] == [False, True, False]
    assert output("--draw").count("(skipped: ") == 1


def test_json_from_several_files_names_them(tagstruct, write, tag_model):
    paths = [write("a.tok", "Go\n"), write("é.tok", "Stop\n")]
    lines = tagstruct("parse", tag_model, *paths, "--to", "json").splitlines()
    assert [json.loads(line)["file"] for line in lines] == paths


def test_lines_end_alike_on_windows(tag_model, write, tmp_path, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), newline="\r\n")
    monkeypatch.setattr(sys, "stdout", screen)
    command = ["parse", str(tag_model), write("a.tok", "We left .\n"), "--to", "conllu"]
    assert cli.main(command) == 0
    monkeypatch.setattr(os, "linesep", "\r\n")
    monkeypatch.setattr(io, "TextIOWrapper", _pyio.TextIOWrapper)  # This one asks `os`.
    assert cli.main([*command, "-o", str(tmp_path / "a.conllu")]) == 0
    for written in screen.buffer.getvalue(), (tmp_path / "a.conllu").read_bytes():
        assert written.endswith(b"\n\n") and b"\r" not in written
