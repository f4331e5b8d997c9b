"""Files as users bring them, through `check`, `parse` and training."""

import csv
import json
import math

import pytest

from tagstruct.treebank import read
from tagstruct.treebank.spelling import canonical

ROW = "{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t_\n".format
HENS = ROW(1, "Hens", "NOUN", 2, "nsubj") + ROW(2, "peck", "VERB", 0, "root")
TREE = "( (S (NP (NNS Hens)) (VP (VBP peck))) )\n"

# Each file has two sentences, and this is the other's words.
TREEBANKS = {
    "windows.mrg": (
        "\ufeff*x* (C) *x*\r\n( (S (NP-SBJ-1 (NN Ice))\r\n  (VP (VBZ melts) (NP (-NONE- *)))) )\r\n",
        "Ice|melts",
    ),
    "failed.mrg": ("(())\n( (S (-NONE- *)) )\n(TOP (SYM ¶))\n", "¶"),
    "roots.mrg": ("(ROOT (UH Oh) (NP (NP (NP (CD 3\xa0000)))) (ADVP|PRT (-LRB- -LRB-)))\n", "Oh|3\xa0000|("),
    "foreign.fid": ("<S ID=1>\n( (IP (NN-HD##case=a-b## 雨) (VV 停)) )\n</S>\n", "雨|停"),
    "ranges.conllu": (
        "# text = del\n"
        + ROW("1-2", "del", "_", "_", "_")
        + ROW(1, "de", "ADP", 2, "case")
        + ROW(2, "el", "PRON", 0, "root")
        + ROW("2.1", "es", "AUX", "_", "_")
        + "\n\n",
        "de|el",
    ),
    "odd.conllu": (
        ROW(1, "#", "SYM", 0, "root") + ROW(2, "_", "SYM", 0, "root") + ROW(3, "a b", "X", 1, "dep") + "\n",
        "#|_|a b",
    ),
}


def words(path):
    return ["|".join(map(canonical, sentence.words)) for sentence in read(path) if sentence.words]


@pytest.fixture
def train(tagstruct, tmp_path, scoring_what_was_learned):
    """A function that trains and scores on one file, into `run`, and returns the metrics or the refusal."""

    def train(path, *settings, status=0):
        data = "data=files", f"data.train={path}", f"data.dev={path}", f"output={tmp_path / 'run'}"
        message = tagstruct("train", *data, "overwrite=true", *settings, status=status)
        return message if status else json.loads((tmp_path / "run/metrics.json").read_bytes())

    return train


def finite(metrics):
    records = [metrics["dev"], *(record for stage in metrics["history"].values() for record in stage)]
    return all(math.isfinite(value) for record in records for value in record.values())


@pytest.mark.parametrize(
    ("name", "model"),
    [
        *((name, "mst2" if name.endswith("conllu") else "tag") for name in TREEBANKS),
        *[("roots.mrg", "mst1"), ("failed.mrg", "mst2"), ("odd.conllu", "mst1")],
    ],
)
def test_two_sentences_are_a_treebank(tagstruct, train, write, tmp_path, name, model):
    text, first = TREEBANKS[name]
    path = write(f"año 1/{name}", text + (HENS if name.endswith("conllu") else TREE))
    counts = json.loads(tagstruct("check", path, "--json"))
    assert (counts["sentences"], counts["tokens"]) == (2, first.count("|") + 3)
    assert finite(train(path, f"model={model}", "cache=null", "threads=1", "model.passes=1"))
    tagstruct("parse", tmp_path / "run/model", path, "-o", tmp_path / "out")
    assert words(tmp_path / "out") == [first.replace("\xa0", " "), "Hens|peck"]


@pytest.mark.parametrize("model", ["mst1", "mst2"])
def test_gold_trees_that_the_model_cannot_reach(train, write, briefly, model):
    path = write("a.conllu", TREEBANKS["odd.conllu"][0] + HENS)
    assert finite(train(path, f"model={model}", "model.projective=true", "model.single_root=true", *briefly))


def test_three_columns_give_no_labelled_score(train, write, briefly):
    metrics = train(write("a.dp", "Hens\tNNS\t2\npeck\tVBP\t0\n\nGo\tVB\t0\n"), "model=mst2", *briefly)
    assert "uas" in metrics["dev"] and "las" not in metrics["dev"]


@pytest.mark.parametrize(
    ("name", "content", "message", "remedy"),
    [
        ("a.mrg", TREE + "( (S (NN a) )\n" + TREE, "line 2: the tree that starts", "data.skip_bad=true"),
        ("a.mrg", (TREE + "(NP (NN né))").encode("latin-1"), "line 2: not utf-8", "data.encoding=latin-1"),
        ("a.tbf", "(sn\n (nc gatos gato))", "line 2: several words", "data.lemma_leaves=true"),
        (
            "a.conllu",
            HENS + "\n" + HENS.replace("0", "1"),
            "line 4: the heads form a cycle",
            "data.skip_bad=true",
        ),
        ("a.conllu", HENS + "\n" + HENS.replace("0", "3"), "line 5: head 3", "data.skip_bad=true"),
    ],
)
def test_a_fault_is_named_before_training(tagstruct, train, write, briefly, name, content, message, remedy):
    path = write(name, content)
    assert f"{path}, {message}" in tagstruct("check", path, status=1)
    [line] = train(path, "model=mst2", *briefly, status=1).splitlines()
    assert f"{path}, {message}" in line
    assert finite(train(path, "model=mst2", remedy, *briefly))


def test_the_sample_inputs_give_their_expected_results(
    tagstruct, train, cases_folder, tag_model, tmp_path, briefly
):
    inputs, trained = cases_folder / "inputs", set()
    lines = (inputs / "expected.tsv").read_text(encoding="utf-8").splitlines()
    for case in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        path = inputs / case["file"]
        model = "model=tag" if path.parent.name == "trees" else "model=mst2"
        if case["outcome"] == "refuse":
            for message in tagstruct("check", path, status=1), train(path, model, *briefly, status=1):
                assert f"{path}, line {case['line'] or 2}:" in message  # No line is given for bad bytes.
            continue
        tagstruct("parse", tag_model, path, "-o", tmp_path / "out")
        for file in path, tmp_path / "out":
            counts = json.loads(tagstruct("check", file, "--json"))
            assert (str(counts["sentences"]), str(counts["tokens"])) == (case["sentences"], case["tokens"])
        assert words(tmp_path / "out") == words(path)
        if path.parent.name == "text" or path.stem == "heads_missing":
            assert "no heads" in train(path, model, *briefly, status=1)
        elif (
            sentences := repr([(s.words, s.tags, s.heads, s.relations, s.tree) for s in read(path)])
        ) not in trained:  # Many are the same but for their layout.
            trained.add(sentences)
            assert finite(train(path, model, *briefly))
