"""Word lists as spreadsheets and scripts save them."""

import csv
import io

import pytest

from tagstruct import UserError
from tagstruct.treebank import word_lists
from tagstruct.treebank.word_lists import read_word_list

TABLE = [
    ["FORM", "LEMMA", "UPOS", "FEATS"],
    ["été", "être", "AUX", "Mood=Ind|Person=1,2"],
    ['"', '"', "PUNCT", "_"],
    [";", "", "PUNCT", ""],
    ["10 000", "_", "NUM", ""],
]
ROWS = [
    ("été", "être", "AUX", None, "Mood=Ind|Person=1,2"),
    ('"', '"', "PUNCT", None, "_"),
    (";", None, "PUNCT", None, None),
    ("10 000", None, "NUM", None, None),
]


def exported(table, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(table)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        *(exported(TABLE, delimiter=mark) for mark in ",;\t"),
        "sep=;\nMy words; of any form or kind\n\n" + exported(TABLE, delimiter=";"),
        exported(TABLE, quoting=csv.QUOTE_ALL, lineterminator="\r"),
        "\ufeff\n" + exported(TABLE).replace("FORM,LEMMA", "Form, lemma ") + ",,,\n",
        "\n".join("\t".join(row).rstrip() for row in TABLE),
        exported(TABLE).replace("é", "e\u0301").replace("AUX", "AUX\u00a0").replace("|", " | "),
        exported([[*row, "a\nb" if n else "Gloss", ""] for n, row in enumerate(TABLE)]),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(write, text):
    assert [row[:5] for row in read_word_list(write("words.csv", text))] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "chat,NOUN\n", "needs a header that names FORM"),
        ("a.csv", "FORM,UPOS\n", "no words"),
        ("a.csv", "FORM,UPOS,upos\na,b,c\n", "names UPOS twice"),
        ("a.csv", "FORM,FEATS\na,Case=Acc,Nom\n", "line 2: more cells"),
        ("a.csv", "FORM,UPOS\na,DET\n,NOUN\n", "line 3: no FORM"),
        ("a.csv", 'FORM,UPOS\n",PUNCT\na,DET\n', "line 2: its quotes do not pair"),
        ("a.csv", 'FORM,UPOS\n",PUNCT\n",X\n', "line 2: a cell has a tab or a line break"),
        ("a.tsv", 'FORM\tGloss\nchat\t"a cat\nor a talk"\n', "line 2: a cell has a tab or a line break"),
        ("a.csv", "FORM\nété\n".encode("latin-1"), "name its encoding"),
        ("a.txt", "FORM\nchat\n".encode("utf-16"), "UTF-16"),
        ("a.csv", "FORM,LEMMA\nchevaux,#N/A\n", "line 2: the LEMMA is '#N/A'"),
        ("a.csv", "FORM,LEMMA\n#NAME?,ci\n", "line 2: the FORM is '#NAME"),
        ("a.csv", "FORM,LEMMA\nnans,nan\nchevaux,nan\n", "line 3: the LEMMA is 'nan'"),
        ("a.tsv", "FORM\tUPOS\nporte\tNOUN, VERB\n", "line 2: the UPOS is"),
        ("a.csv", "FORM,FEATS\na,Gender=Masc;Number=Plur\n", "line 2: the FEATS is"),
        ("a.tsv", "FORM\tFEATS\na\tGender=Masc,Number=Plur\n", "line 2: the FEATS is"),
        ("a.csv", "FORM,FEATS\na,Gender=Masc|Gender=Fem\n", "line 2: the FEATS is"),
        ("a.xlsx", b"PK\3\4", "save it as CSV"),
    ],
)
def test_a_fault_is_named(write, name, content, message):
    with pytest.raises(UserError, match=message):
        read_word_list(write(name, content))


def test_the_limit(write, monkeypatch):
    monkeypatch.setattr(word_lists, "MOST_ROWS", 2)
    with pytest.raises(UserError, match="line 4: over the limit"):
        read_word_list(write("a.csv", "FORM\na\nb\nc\n"))


def test_a_list_of_lemmas_has_no_forms(write):
    rows = read_word_list(write("a.csv", "Lemma;Upos\nwipe;VERB\nloaf;\n"))
    assert [row[:3] for row in rows] == [("", "wipe", "VERB"), ("", "loaf", None)]
    with pytest.raises(UserError, match="line 2: no LEMMA"):
        read_word_list(write("a.csv", "LEMMA,UPOS\n,VERB\n"))
