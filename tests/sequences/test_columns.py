"""Files in columns, and the schemes by which labels mark spans."""

import csv
import io
import json
import random
from itertools import pairwise

import pytest

from tagstruct import UserError
from tagstruct.metrics.labels import count_labels, summarise_labels
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.schemes import SCHEMES, labels_of, scheme_of, spans_of, spelling_of

NAMES = "word", "pos", "chunk"
CLEAN = "It PRP B-NP\ncost VBD B-VP\n# # B-NP\n5 CD I-NP\n\nYes UH O\n"
ROWS = [line.split() for line in CLEAN.splitlines()]


def exported(rows, **dialect):
    """As a spreadsheet saves them, with an empty row between sentences."""
    csv.writer(text := io.StringIO(), **dialect).writerows(row or [""] * len(rows[0]) for row in rows)
    return text.getvalue()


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
        "# saved 2024-05-06\n" + CLEAN,
        "word pos chunk\n" + CLEAN,
        "My chunks\n\nToken\tPOS\tLabel\n\n" + CLEAN,
        *(exported(ROWS, delimiter=mark) for mark in ",;\t"),
        *(exported([NAMES, *ROWS], delimiter=mark, quoting=csv.QUOTE_ALL) for mark in ",;\t "),
        "sep=;\n" + exported([NAMES, *ROWS], delimiter=";"),
        CLEAN.replace(" ", ", "),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.conll", "esp.train"])
def test_files_as_people_save_them(write, text, name):
    found = columns_of(write(name, text))
    assert found == columns_of(write("clean.txt", CLEAN))
    assert [table["word"] for table in found] == [("It", "cost", "#", "5"), ("Yes",)]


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


def spelling(labels):
    return spelling_of([Sentence(tuple(labels.split()), where="a.txt")], [labels.split()])


@pytest.mark.parametrize("labels", ["NN IN O B", "a b c d e i m n o p q r", "v-fin n s-rel prp", "S M L"])
def test_plain_labels_mark_no_spans(labels):
    assert spelling(labels) is None


@pytest.mark.parametrize("labels", ["b-x i-x o", "B_x I_x O", "x-B x-I O", "B-x I-x _", "B I O", "b i o"])
def test_spans_in_any_spelling(labels):
    [span] = spans_of(labels.split())
    assert span[1:] == (0, 2)
    assert " ".join(map(spelling(labels).spelt, labels_of([span], 3, "IOB2"))) == labels


@pytest.mark.parametrize("slip", ["0", "o", "_", "PER", "BPER", "B_PER", "b-PER", "B-", "I"])
def test_a_mistyped_label_is_refused_by_every_command(tagstruct, write, tmp_path, slip):
    clean = "Mira B-PER\nHolt I-PER\n# a note on it\nleft O\n. O\n\n" * 3
    good, bad = write("good.txt", clean), write("bad.txt", clean.replace("left O", f"left {slip}", 1))
    data = "data=files", f"data.train={good}", f"data.dev={bad}", "data.columns=[word,ner]"
    commands = ["check", bad], ["evaluate", bad, good], ["evaluate", good, bad]
    for command in *commands, ["train", *data, f"output={tmp_path / 'out'}"]:
        assert f"bad.txt, line 4: the label '{slip}'" in tagstruct(*command, status=1)


@pytest.mark.parametrize("word", ['"', '""', '"yes"', '"yes', ",", "3,000", "#", "#tag", "10 000"])
def test_words_with_marks_stay_as_they_are(write, word):
    rows = [[word, word, "O"], ["b", "c", "O"], ["d", "e", "O"], [word, "f", "O"], ["g", "h", "O"]]
    texts = [exported(rows, delimiter=mark) for mark in ",\t"] + ["\n".join(map("\t".join, rows))]
    for text in texts + ["\n".join(map(" ".join, rows))] * (" " not in word):
        [columns] = columns_of(write("a.txt", text))
        assert list(zip(*columns.values(), strict=True)) == list(map(tuple, rows))


def test_a_header_in_another_order_is_refused(write):
    with pytest.raises(UserError, match="line 1: the header has word chunk pos"):
        list(read(write("a.txt", "word chunk pos\n" + CLEAN), "columns", columns=NAMES))


def test_an_unread_column_may_be_empty(write):
    [columns] = columns_of(write("a.tsv", "a\tO\t\nb\tO\tcheck this\nc\tO\t\n"), ["word", "ner", "_"])
    assert columns["_3"] == ("_", "check this", "_")


GOLD = "id word inner outer\n1 Mira B-PER O\n2 Holt I-PER B-LOC\n3 of O O\n4 Oulu B-LOC O\n"
WRONG = GOLD.replace("Oulu B-LOC", "Oulu O")


@pytest.mark.parametrize(
    ("predicted", "options", "outcome"),
    [
        (WRONG, "", 200 / 3),
        (WRONG, "--column inner", 200 / 3),
        (WRONG, "--column 3", 200 / 3),
        (WRONG, "--column 4", "column 4 is the gold's in every row, so it was only copied"),
        (WRONG, "--column 2", "no column of labels"),
        (WRONG, "--column chunk", "no column of labels"),
        (GOLD, "", "name it with --column"),
        (GOLD, "--column outer", 100),
        ("Mira B-PER\nHolt I-PER\nof O\nOulu O\n", "", 200 / 3),
        ("Mira O\nHolt O\nof O\nOulu B-LOC\n", "", "name it with --column"),
        ("Mira B-PER\nHolt I-PER\nof O\nOulu O\n", "--column inner", 200 / 3),
    ],
)
def test_evaluate_scores_only_the_predicted_column(tagstruct, write, predicted, options, outcome):
    command = (
        "evaluate",
        write("gold.txt", GOLD),
        write("predicted.txt", predicted),
        *options.split(),
        "--json",
    )
    if isinstance(outcome, str):
        assert outcome in tagstruct(*command, status=1)
    else:
        assert json.loads(tagstruct(*command))["f1"] == pytest.approx(outcome)


def test_evaluate_scores_a_column_of_conllu(tagstruct, write):
    table = "1\tMira\t_\tX\t_\t_\t0\troot\t_\tNE=B-PER\n2\tOulu\t_\tX\t_\t_\t1\tdep\t_\tNE=B-LOC|A=b\n"
    predicted = "# copied = UPOS\n" + table.replace("NE=B-LOC|", "")
    command = "evaluate", write("gold.conllu", table), write("predicted.conllu", predicted), "--column"
    assert json.loads(tagstruct(*command, "NE", "--json"))["recall"] == 50
    for name in "UPOS", "4", "A":
        assert "only copied" in tagstruct(*command, name, status=1)


@pytest.mark.parametrize("text", ["Lena sailed\nBen waited\n", "Call IBM\nAsk HR\n", "Lena\tsailed\n"])
def test_prose_is_not_taken_for_columns(write, text):
    with pytest.raises(UserError, match="--from lines"):
        list(read(write("a.txt", text), columns=["word", "tag"], labels=["noun", "verb"]))


def test_columns_are_not_taken_for_prose(write):
    path = write("a.txt", "Lena noun\nsailed verb\nfar adverb\n")
    assert len(list(read(path, columns=["word", "tag"], labels=["noun", "verb"]))) == 1
    for file, columns in (path, ()), (write("b.txt", CLEAN), None):
        with pytest.raises(UserError, match="--from columns"):
            list(read(file, columns=columns))


def test_ill_formed_labels_are_read_as_conlleval_reads_them():
    gold = ["B-NP", "I-NP", "O", "B-VP", "I-VP", "B-NP", "B-NP"]
    predicted = ["I-NP", "I-NP", "O", "B-VP", "I-NP", "I-NP", "B-NP"]
    assert spans_of(predicted) == [("NP", 0, 2), ("VP", 3, 4), ("NP", 4, 6), ("NP", 6, 7)]
    scores = summarise_labels([count_labels(gold, predicted, are_spans=True)])
    assert (scores["precision"], scores["recall"], scores["accuracy"]) == (50, 50, pytest.approx(400 / 7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,ner\nMira,B-PER,x\nleft,O,y\n", "line 2: 3 column"),
        ("a,O\n,B-PER\nb,O\n", "line 2: the cell for"),
    ],
)
def test_a_spreadsheets_faults_are_named(write, text, message):
    with pytest.raises(UserError, match=message):
        columns_of(write("a.csv", text), ["word", "ner"])


@pytest.mark.parametrize("names", [(), ["word", "tag"]])
def test_prose_about_words_has_no_header(write, names):
    text = "A word of that class is rare .\nWe saw one .\nSo did she , twice .\n"
    assert [len(sentence.words) for sentence in read(write("a.txt", text), columns=names)] == [8, 4, 6]
