"""The sample inputs beside the corpora, through the readers, the grammar and the writers."""

import csv

import pytest
from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank


@pytest.fixture(scope="module")
def inputs(cases_folder):
    return cases_folder / "inputs"


def readable(inputs, kind):
    lines = (inputs / "expected.tsv").read_text(encoding="utf-8").splitlines()
    cases = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [case for case in cases if case["outcome"] == "read" and case["file"].startswith(kind)]


def sizes(sentences):
    return {"sentences": str(len(sentences)), "tokens": str(sum(len(s.words) for s in sentences))}


def test_trees_survive_extraction_and_writing(inputs, write):
    rules = HeadRules.collins()
    for case in readable(inputs, "trees"):
        sentences = read_treebank(inputs / case["file"])
        assert sizes(sentences).items() <= case.items()
        for sentence in sentences:
            text = format_tree(extract(sentence.tree, rules).to_tree())
            assert list(read(write("a.mrg", text))) == [sentence]
            assert "\xa0" in text or Tree.fromstring(text) == sentence.tree


def test_tables_survive_writing(inputs, write):
    for case in readable(inputs, "conll"):
        path = inputs / case["file"]
        sentences = list(read(path))
        assert sizes(sentences).items() <= case.items()
        text = "".join(format_conllu(s, {"heads": s.heads, "relations": s.relations}) for s in sentences)
        assert list(read(write("a.conllu", text))) == sentences
        if path.suffix == ".conllu":
            original = path.read_text(encoding="utf-8-sig")
            assert list(filter(None, text.split("\n"))) == list(filter(None, original.split("\n")))


@pytest.mark.parametrize(
    ("name", "option"),
    [("word_and_lemma_leaves.tbf", {"lemma_leaves": True}), ("latin1.mrg", {"encoding": "latin-1"})],
)
def test_a_refusal_names_the_option_that_reads_the_file(inputs, name, option):
    with pytest.raises(UserError, match=f"data.{next(iter(option))}"):
        read_treebank(inputs / "trees" / name)
    assert sizes(read_treebank(inputs / "trees" / name, **option)) == {"sentences": "2", "tokens": "8"}
