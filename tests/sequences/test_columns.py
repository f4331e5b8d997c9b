"""Files in columns, and the schemes by which labels mark spans."""

import random
from itertools import pairwise

import pytest

from tagstruct import UserError
from tagstruct.metrics.labels import count_labels, summarise_labels
from tagstruct.treebank import read
from tagstruct.treebank.schemes import SCHEMES, labels_of, scheme_of, spans_of

NAMES = "word", "pos", "chunk"
CLEAN = "It PRP B-NP\ncost VBD B-VP\n# # B-NP\n5 CD I-NP\n\nYes UH O\n"


def columns_of(path, names=NAMES):
    return [sentence.columns for sentence in read(path, columns=names)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   "),
        CLEAN.replace("\n", " \r\n"),
        "\ufeff" + CLEAN.rstrip(),
        "-DOCSTART- -X- O\n\n" + CLEAN + "\n\n\n-DOCSTART- -X- O\n",
        "-DOCSTART- -X- O\n" + CLEAN,
        "# id = 1\n# three word comment\n" + CLEAN,
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.conll", "esp.train"])
def test_files_as_people_save_them(write, text, name):
    found = columns_of(write(name, text))
    assert found == columns_of(write("clean.txt", CLEAN))
    assert [own["word"] for own in found] == [("It", "cost", "#", "5"), ("Yes",)]


def test_a_short_row_is_named(write):
    with pytest.raises(UserError, match=r"line 2: 2 column\(s\) where there should be 3"):
        columns_of(write("a.txt", CLEAN.replace("cost VBD", "cost")))


@pytest.mark.parametrize("names", [["word"], ["word", "word"], ["word", "_"], "word,tag", ["a b", "c"]])
def test_bad_names_are_refused(write, names):
    with pytest.raises(UserError, match="column"):
        columns_of(write("a.txt", CLEAN), names)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_spans_survive_each_scheme(scheme):
    rng, columns = random.Random(0), []
    for _ in range(200):
        cuts = sorted(rng.sample(range(9), rng.randint(2, 9)))
        spans = [(rng.choice(["A", "B-C"]), *ends) for ends in pairwise(cuts)]
        spans = [span for span in spans if rng.random() < 0.7]
        columns.append(labels_of(spans, 8, scheme))
        assert spans_of(columns[-1]) == spans
    assert scheme_of(columns) == scheme


def test_plain_labels_have_no_scheme():
    assert scheme_of([("NN", "IN", "O", "B")]) is None


def test_ill_formed_labels_are_read_as_conlleval_reads_them():
    gold = ["B-NP", "I-NP", "O", "B-VP", "I-VP", "B-NP", "B-NP"]
    predicted = ["I-NP", "I-NP", "O", "B-VP", "I-NP", "I-NP", "B-NP"]
    assert spans_of(predicted) == [("NP", 0, 2), ("VP", 3, 4), ("NP", 4, 6), ("NP", 6, 7)]
    scores = summarise_labels([count_labels(gold, predicted, are_spans=True)])
    assert (scores["precision"], scores["recall"], scores["accuracy"]) == (50, 50, pytest.approx(400 / 7))
