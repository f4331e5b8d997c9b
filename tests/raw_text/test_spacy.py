"""A parser as a component of a spaCy pipeline."""

import shutil
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from tagstruct import UserError
from tagstruct.treebank import format_tree

TEXT = "\n The old ferry  left the harbour.\n\nNobody (yet) minded. "
WORDS = [["The", "old", "ferry", "left", "the", "harbour", "."], ["Nobody", "(", "yet", ")", "minded", "."]]


def pipeline(model, *earlier):
    nlp = spacy.blank("en")
    for name in earlier:
        nlp.add_pipe(name)
    nlp.add_pipe("tagstruct", config={"model": str(model)})
    return nlp


def words(span):
    return [token for token in span if not token.is_space]


def test_a_dependency_model_fills_sentences_tags_and_heads(mst2_model, mst2_parser):
    doc = pipeline(mst2_model)(TEXT)
    assert doc.text == TEXT
    for sentence, result in zip(doc.sents, mst2_parser.parse(WORDS), strict=True):
        tokens = words(sentence)
        assert [(token.text, token.tag_) for token in tokens] == list(
            zip(result.words, result.tags, strict=True)
        )
        assert [0 if t.dep_ == "ROOT" else tokens.index(t.head) + 1 for t in tokens] == list(result.heads)
    with pytest.raises(UserError, match="model=tag"):
        _ = doc[:2]._.labels


def test_a_tag_model_gives_what_benepar_does_and_it_survives_saving(tag_model, tag_parser):
    nlp = pipeline(tag_model)
    doc = Doc(nlp.vocab).from_bytes(nlp(TEXT).to_bytes())
    for sentence, result in zip(doc.sents, tag_parser.parse(WORDS), strict=True):
        assert f"(TOP {sentence._.parse_string})" == format_tree(result.tree)
        found = [(label, len(words(span))) for span in sentence._.constituents for label in span._.labels]
        assert found == [(phrase.label, phrase.end - phrase.start) for phrase in result.phrases()]
        assert sentence._.parent is None
        for span in sentence._.constituents:
            if below := list(span._.children):
                assert [token for child in below for token in words(child)] == words(span)
                assert all(words(child._.parent) == words(span) for child in below)
    assert doc[1]._.parse_string == "(DT The)"


def test_earlier_sentences_are_kept_and_many_texts_go_at_once(mst2_model):
    docs = list(pipeline(mst2_model, "sentencizer").pipe(["It sank! and he swam.", "", " ", "Yes."]))
    assert [sentence.text for sentence in docs[0].sents] == ["It sank!", "and he swam."]
    assert [doc.has_annotation("TAG") for doc in docs[2:]] == [False, True]


def test_a_saved_pipeline_holds_its_model(mst2_model, tmp_path):
    shutil.copytree(mst2_model, tmp_path / "model")
    nlp = pipeline(tmp_path / "model")
    heads, as_bytes = [token.head.i for token in nlp(TEXT)], nlp.to_bytes()
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    for copy in (
        spacy.load(tmp_path / "saved"),
        spacy.blank("en").from_config(nlp.config).from_bytes(as_bytes),
    ):
        assert [token.head.i for token in copy(TEXT)] == heads


def test_a_few_preset_starts_are_added_to_ours(mst2_model):
    nlp = pipeline(mst2_model)
    doc = nlp.make_doc("It sank and he swam. We left. They stayed.")
    doc[2].is_sent_start, doc[9].is_sent_start = True, False
    assert [sentence.text for sentence in nlp(doc).sents] == [
        "It sank",
        "and he swam.",
        "We left. They stayed.",
    ]


def test_noun_chunks_have_subjects_and_objects(universal_model, tag_model):
    for model in universal_model, tag_model:
        doc = pipeline(model)("The company sold the house.")
        assert [chunk.text for chunk in doc.noun_chunks] == ["The company", "the house"]


@pytest.mark.parametrize("merged", [slice(4, 6), slice(2, 5)])
def test_phrases_outlast_a_merge(tag_model, merged):
    doc = pipeline(tag_model)("The old ferry reached Port Louis. Nobody minded.")
    *_, before = (sentence._.parse_string for sentence in doc.sents)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[merged])
    first, second = (sentence._.parse_string for sentence in doc.sents)
    assert second == before and first.count("(") == first.count(")")


@pytest.mark.parametrize("model", ["english", "tag"])
def test_noun_chunks_outlast_every_copy(model, tag_model):
    def chunks(doc):
        return [chunk.text for chunk in doc.noun_chunks]

    nlp = pipeline(tag_model if model == "tag" else model)
    doc, expected = nlp("The company sold the house. She opened the door."), ["The company", "the house"]
    second = ["She", "the door"]
    assert chunks(doc) == expected + second
    assert chunks(next(DocBin(docs=[doc]).get_docs(nlp.vocab))) == expected + second
    assert chunks(Doc.from_docs([doc, doc])) == 2 * (expected + second)
    for with_data in False, True:
        assert chunks(list(doc.sents)[1].as_doc(copy_user_data=with_data)) == second
    other = spacy.blank("en")
    other.add_pipe("tagstruct", source=nlp)
    assert chunks(other(doc.text)) == expected + second


def test_another_parsers_arcs_keep_spacys_own_chunks():
    arcs = {"heads": [1, 1, 1, 2], "deps": ["nsubj", "ROOT", "prep", "pobj"]}
    words, tags = ["We", "sat", "in", "boats"], ["PRON", "VERB", "ADP", "NOUN"]
    doc = Doc(pipeline("english").vocab, words, pos=tags, **arcs)
    assert [chunk.text for chunk in doc.noun_chunks] == ["We", "boats"]


def test_phrases_move_with_their_tokens(tag_model):
    doc = pipeline(tag_model)("The company sold the house. She opened the door.")
    first, second = (sentence._.parse_string for sentence in doc.sents)
    assert list(doc.sents)[1].as_doc(copy_user_data=True)[:]._.parse_string == second
    assert [sentence._.parse_string for sentence in Doc.from_docs([doc, doc]).sents] == 2 * [first, second]


def test_a_blank_pipeline_imports_none_of_our_kernels():
    program = "import sys, spacy; print(spacy.blank('en').has_factory('tagstruct'), 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "True False"
