"""Sample treebanks that show a tokeniser too little, and sample text that version 0.2 got wrong."""

import json
import logging

import pytest

from tagstruct import load
from tagstruct.training.raw_text import warn_if_poor


@pytest.fixture
def case(cases_folder):
    if not (cases_folder / "text").is_dir():
        pytest.skip("needs the folder `cases/text` beside TAGSTRUCT_DATA")
    return lambda name: cases_folder / "text" / name


@pytest.fixture
def model_of(case, tagstruct, briefly, tmp_path):
    def train(name):
        tagstruct("train", "data=files", f"data.train={case(name)}.conllu", f"output={tmp_path}", *briefly)
        return load(tmp_path / "model")

    return train


@pytest.fixture
def parse(case):
    return lambda parser, name: list(parser.parse_text(case(f"{name}.txt").read_text("utf-8")))


def test_tags_that_fill_both_columns(model_of, parse):
    [result] = parse(model_of("same_tags"), "same_tags")
    rows = [line.split("\t") for line in result.to_conllu().splitlines() if "\t" in line]
    assert [row[3] for row in rows] == [row[4] for row in rows] == ["NOUN", "VERB", "NOUN", "PUNCT"]


def test_a_script_without_spaces(model_of, parse):
    parser = model_of("unspaced_ends")
    running, wrapped = (
        [r.words for r in parse(parser, name)] for name in ("unspaced_ends", "wrapped_unspaced")
    )
    assert len(running) == 3 and wrapped == running[:2]
    words = {word for result in parse(parser, "url_unspaced") for word in result.words}
    assert {"https://example.org/map", "info@example.org"} <= words


def test_words_with_spaces_in_tokenised_text(model_of, parse):
    [result] = parse(model_of("spaced_tokens"), "spaced_tokens")
    assert [len(word.split()) for word in result.words] == [2, 2, 2, 1]


def test_a_treebank_without_punctuation(model_of, parse):
    words = [word for result in parse(model_of("no_punctuation"), "no_punctuation") for word in result.words]
    assert [word for word in words if not word.isalpha()] == [".", "t-shirts", ",", "co-workers", "?"]


def test_guillemets_are_as_straight_quotes(universal_model, parse):
    parser = load(universal_model)
    found = parse(parser, "guillemets")
    straight = " ".join(result.text for result in found).replace("« ", '"').replace(" »", '"')
    assert [(r.tags, r.heads) for r in found] == [(r.tags, r.heads) for r in parser.parse_text(straight)]
    assert found[-2].words[-1] == "»"


@pytest.mark.parametrize("model", ["universal_model", "tag_model"])
@pytest.mark.parametrize(("name", "sentences"), [("invisible", 2), ("footnote", 3), ("line_ends", 4)])
def test_sentences(request, parse, model, name, sentences):
    assert len(parse(load(request.getfixturevalue(model)), name)) == sentences


@pytest.mark.parametrize("name", ["url_capitals", "url_brackets", "address_accents", "bare_domain"])
def test_addresses(tag_parser, parse, case, name):
    [result], written = parse(tag_parser, name), case(f"{name}.txt").read_text("utf-8").split()
    assert max(written, key=len) in result.words


def test_single_quotes_give_the_brackets_of_double_ones(tag_parser, parse):
    [single] = parse(tag_parser, "straight_quote")
    [double] = tag_parser.parse_text(single.text.replace("'", '"'))
    assert [p[3:5] for p in single.phrases()] == [
        p[3:5] for p in double.phrases()
    ] and single.tags == double.tags


def test_indices_are_not_words(tagstruct, case):
    assert "discontinuous brackets" in tagstruct("check", case("index_leaves.mrg"), status=1)


def test_training_scores_running_text_and_warns_if_that_is_poor(universal_model, caplog):
    metrics = json.loads((universal_model.parent / "metrics.json").read_bytes())
    from_text = metrics["dev_text"]
    assert from_text["sentences_f1"] > 90 and from_text["las"] == pytest.approx(metrics["dev"]["las"], abs=5)
    caplog.set_level(logging.WARNING)
    warn_if_poor(from_text, metrics["dev"])
    assert not caplog.text
    warn_if_poor(from_text | {"sentences_f1": 2.0}, metrics["dev"])
    assert "sentences_f1 2.0" in caplog.text
