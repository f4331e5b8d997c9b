import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from nltk import Tree

from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.treebank import corpora, read

SENTENCE = "She saw the man with a dog in the park .\n"
SCORER = """
import torch

class Flat(torch.nn.Module):
    def __init__(self, schema):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(1))

    def forward(self, tokens, parts):
        return self.bias.expand(sum(len(next(iter(table.values()))) for table in parts.values()))
"""


@pytest.fixture(scope="module")
def text():
    """Lines of tokens that the models have not seen, and more than one thread's share of them."""
    return "".join(" ".join(sentence.words) + "\n" for sentence in corpora.demo().train) * 2


def records(output):
    return list(map(json.loads, output.splitlines()))


def test_trees_stay_aligned_and_brackets_are_escaped(tagstruct, write, tag_model):
    first, blank, last = tagstruct("parse", tag_model, write("a.tok", "a f(x)\n\n)\n")).splitlines()
    assert Tree.fromstring(first).leaves() == ["a", "f-LRB-x-RRB-"]
    assert (blank, Tree.fromstring(last).leaves()) == ("", ["-RRB-"])


def test_conllu_keeps_what_is_not_predicted(tagstruct, write, mst2_model):
    path = write("a.conllu", "# id\n1\tSnow\tl\tU\tX\tF\t_\told\tD\tM\n2\tfell\tl\tU\tX\tF\t_\told\tD\tM\n")
    lines = tagstruct("parse", mst2_model, path).strip().splitlines()
    comments, rows = lines[:-2], lines[-2:]
    assert comments == ["# id", "# sent_id = 1", "# text = Snow fell", "# copied = LEMMA UPOS FEATS"]
    for row in rows:
        _, _, lemma, coarse, fine, morphology, head, relation, *rest = row.split("\t")
        assert [lemma, coarse, morphology, *rest] == ["l", "U", "F", "D", "M"]
        assert fine != "X" and head.isdigit() and relation != "old"
    assert "dependency model" in tagstruct("parse", mst2_model, path, "--to", "trees", status=1)


def test_tags_from_trees(tagstruct, write, tag_model):
    path = write("a.mrg", "(NP (ODD the) (NN dog))")
    assert "(ODD the)" in tagstruct("parse", tag_model, path, "--keep-tags")
    assert "1\tthe\t_\t_\tDT\t_\t" in tagstruct("parse", tag_model, path, "--to", "conllu")


def test_json_has_offsets_into_raw_text(tagstruct, write, tag_model):
    path = write("a", "Go.\r\n\r\n“É”")
    record = records(tagstruct("parse", tag_model, path, "--from", "text", "--to", "json"))[1]
    assert list(record) == ["words", "tags", "heads", "relations", "tree", "fallback", "offsets"]
    assert (record["words"], record["offsets"]) == (["“", "É", "”"], [[7, 8], [8, 9], [9, 10]])


def test_raw_text_is_split_like_the_models_treebank(tagstruct, write, tag_model, monkeypatch):
    def words():
        return records(tagstruct("parse", tag_model, write("a.txt", "It's well-known"), "--to", "json"))[0][
            "words"
        ]

    assert words() == ["It", "'s", "well-known"]
    monkeypatch.setattr("tagstruct.models.parser.Parser.tokenisation", Tokenisation(False, True))
    assert words() == ["It's", "well", "-", "known"]


def test_a_sentence_in_pieces_is_marked_and_leaves_the_others_alone(tagstruct, write, tag_model, caplog):
    path = write("a.tok", SENTENCE + "The dog barked . " * 150 + "\n" + SENTENCE)
    first, long, last, _ = tagstruct("parse", tag_model, path, "--to", "conllu").split("\n\n")
    assert "# fallback = yes\n1\t" in long and "\n600\t" in long
    assert first == tagstruct("parse", tag_model, write("b.tok", SENTENCE), "--to", "conllu").strip()
    assert first.partition("# text")[2] == last.partition("# text")[2]
    assert "1 sentence(s) got a fallback" in caplog.text and "a.tok, line 2" in caplog.text


@pytest.mark.parametrize(("model", "label"), [("tag", "TOP"), ("mst2", "root")])
def test_drawing(tagstruct, write, trained, model, label):
    drawing = tagstruct("parse", trained(model), write("a.tok", "We left .\n\n"), "--draw")
    assert label in drawing.splitlines()[0] and drawing.split()[-3:] == ["We", "left", "."]
    assert "not drawn" in tagstruct("parse", trained(model), write("b.tok", "We left . " * 34), "--draw")


def test_settings_are_those_of_the_parser(tagstruct, write, tag_model, tag_parser, text):
    path = write("a.tok", "".join(text.splitlines(keepends=True)[:40]))
    found = {}
    for setting in ("accurate", "fast"):
        output = tagstruct("parse", tag_model, path, "--setting", setting, "--probabilities", "--threads", 2)
        found[setting] = [tuple(record["probabilities"]) for record in records(output)]
        results = tag_parser.parse(read(path), setting=setting, probabilities=True)
        assert found[setting] == [result.probabilities for result in results]
    assert found["accurate"] != found["fast"]


def test_the_k_best_are_distinct_and_start_with_the_best(tagstruct, write, tag_model):
    path = write("a.tok", SENTENCE)
    trees = tagstruct("parse", tag_model, path, "-k", 3).strip().split("\t")
    assert len(set(trees)) == 3 and trees[0] == tagstruct("parse", tag_model, path).strip()


def test_probabilities_need_a_format_with_room(tagstruct, write, tag_model, mst2_model):
    path = write("a.tok", SENTENCE)
    assert tagstruct("parse", mst2_model, path, "--probabilities").count("HeadProbability=") == 11
    assert "--to conllu" in tagstruct("parse", tag_model, path, "--probabilities", "--to", "trees", status=1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_such.Scorer", "cannot import no_such"),
        ("torch.nn", "not a class"),
        ("torch.nn.Linear", "takes no other"),
    ],
)
def test_a_wrong_scorer(tagstruct, write, tag_model, monkeypatch, name, message):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert message in tagstruct("parse", tag_model, write("a.tok", "a"), "--scorer", name, status=1)


def test_a_scorer_in_the_working_folder(tagstruct, write, tmp_path, monkeypatch, briefly):
    write("my_scorer.py", SCORER)
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as training:
        training.syspath_prepend(tmp_path)
        data = "data=files", f"data.train={write('a.mrg', '(NP (DT a) (NN b))')}", "data.dev=a.mrg"
        tagstruct("train", *data, "model.scorer={_target_:my_scorer.Flat}", "optimizer=adam", *briefly)
    del sys.modules["my_scorer"]
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    command = "parse", "outputs/files/model", "a.mrg"
    assert "--scorer" in tagstruct(*command, status=1)
    assert tagstruct(*command, "--scorer", "my_scorer.Flat") == "(TOP (NP (DT a) (NN b)))\n"


def test_shards_joined_equal_one_run(tagstruct, write, tag_model, text):
    command = "parse", tag_model, write("a.tok", text), write("b.txt", "Go on.\n\nStop!")
    shards = [tagstruct(*command, "--shard", f"{i}/3") for i in (1, 2, 3)]
    assert [shard.count("\n") for shard in shards] == [161, 161, 161]
    assert "".join(shards) == tagstruct(*command)


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b"])
def test_a_wrong_shard(tagstruct, capsys, shard):
    with pytest.raises(SystemExit):
        tagstruct("parse", "model", "--shard", shard)
    assert "from 1 to N" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.mrg", "(NP (NN tea))\n(NP (NN cake)\n", []),
        ("a.tok", b"tea\ncaf\xe9\n", []),
        ("a.conll", "tea NN 0\n\ncake NN 0\nbun NN 0\n", ["--keep-arcs"]),
    ],
)
def test_sentences_before_a_fault_are_kept(tagstruct, write, tag_model, tmp_path, name, content, options):
    output = write("out", "precious")
    message = tagstruct("parse", tag_model, write(name, content), "-o", output, *options, status=1)
    assert f"{name}, line " in message and "out.partial" in message
    assert Path(output).read_text() == "precious"
    assert [sentence.words for sentence in read(tmp_path / "out.partial")] == [("tea",)]


def test_the_output_file_is_replaced_only_on_success(tagstruct, write, tag_model, tmp_path):
    good, bad, output = write("good.tok", "é"), write("bad.mrg", "(B"), write("out", "precious")
    assert "line 1" in tagstruct("parse", tag_model, bad, "-o", output, status=1)
    assert "also an input" in tagstruct("parse", tag_model, output, "-o", output, status=1)
    assert "cannot write" in tagstruct("parse", tag_model, good, "-o", tmp_path / "absent/out", status=1)
    assert Path(output).read_text() == "precious"
    assert tagstruct("parse", tag_model, good, "-o", output) == ""
    assert [sentence.words for sentence in read(output)] == [("é",)]
    assert sorted(os.listdir(tmp_path)) == ["bad.mrg", "good.tok", "out"]


@pytest.mark.parametrize("status", [130, 141], ids=["Ctrl-C", "closed pipe"])
def test_an_interrupted_run_ends_quietly(write, tag_model, text, status):
    command = [sys.executable, "-m", "tagstruct", "parse", tag_model, write("a.tok", text * 50)]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A child inherits "ignore".
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        signal.signal(signal.SIGINT, before)
        assert process.stdout.readline().startswith(b"(TOP ")
        if status == 130:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", status)


def test_an_output_named_gz_is_compressed(tagstruct, write, tag_model, tmp_path):
    path, output = write("a.mrg", "(NP (NN é))"), tmp_path / "out.gz"
    tagstruct("parse", tag_model, path, "-o", output)
    assert gzip.decompress(output.read_bytes()).decode() == tagstruct("parse", tag_model, path)
    tagstruct("parse", tag_model, write("b.mrg", "(NP (NN tea))\n(NP"), "-o", output, status=1)
    assert [sentence.words for sentence in read(f"{output}.partial")] == [("tea",)]


def test_the_parses_of_a_failed_run_are_not_input_to_the_next(tagstruct, write, tag_model, tmp_path):
    command = "parse", tag_model, tmp_path, "-o", tmp_path / "out"
    write("a.mrg", "(NP (NN tea))\n(NP")
    assert "out.partial" in tagstruct(*command, status=1)
    write("a.mrg", "(NP (NN tea))\n(NP (NN cake))")
    tagstruct(*command)
    assert [sentence.words for sentence in read(tmp_path / "out")] == [("tea",), ("cake",)]


def test_standard_input_is_not_replaced_by_its_parses(write, tag_model):
    path = write("a.tok", SENTENCE)
    with open(path) as file:
        command = [sys.executable, "-m", "tagstruct", "parse", tag_model, "-o", path]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert "also an input" in done.stderr and Path(path).read_text() == SENTENCE


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_waits_for_no_worker_and_leaves_no_file(tmp_path, number, status):
    """The stand-in for loading the model starts a worker that never ends."""
    program = f"""
import os, signal, sys, threading, tagstruct.cli
from concurrent.futures import ThreadPoolExecutor

def work():
    os.kill(os.getpid(), {number:d})
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
tagstruct.load = lambda *_, **__: ThreadPoolExecutor().submit(work).result()
sys.exit(tagstruct.cli.main())
"""
    command = [sys.executable, "-c", program, "parse", "model", "-o", tmp_path / "out"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    assert (done.returncode, done.stderr, os.listdir(tmp_path)) == (status, b"", [])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_library", "No module named 'absent_library' (FOLDER/mine/broken.py, line 1)"),
        ("\n1 / 0", "ZeroDivisionError: division by zero (FOLDER/mine/broken.py, line 2)"),
        ("def", "SyntaxError: invalid syntax (broken.py, line 1)"),
        ("", "has no attribute 'Scorer'"),
    ],
)
def test_a_scorer_that_fails_to_import_shows_why(tagstruct, write, tmp_path, monkeypatch, source, cause):
    write("mine/broken.py", source)
    monkeypatch.syspath_prepend(tmp_path)
    message = tagstruct("parse", "model", write("a.tok", "a"), "--scorer", "mine.broken.Scorer", status=1)
    assert cause in message.replace(str(tmp_path), "FOLDER")
