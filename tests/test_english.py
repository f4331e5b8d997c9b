"""The bundled model."""

import json
import subprocess
import sys

import pytest

from tagstruct import load
from tagstruct.training.config.schema import composed
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.surface import paragraphs


@pytest.mark.parametrize("setting", ["accurate", "fast"])
def test_the_speaker_is_the_subject(setting):
    [result] = load("english").parse_text("'We didn't see them,' said the queen.", setting=setting)
    assert result.lemmas == ("'", "we", "do", "not", "see", "they", ",", "'", "say", "the", "queen", ".")
    assert (result.heads[10], result.relations[10], result.features[10]) == (9, "nsubj", "Number=Sing")


def test_its_card_is_its_recipes(tagstruct):
    card, printed = composed(["+experiment=english"]).card, tagstruct("info", "english")
    assert load("english")._pipeline.card.items() >= dict(card).items()
    assert "license: cc-by-sa-4.0" in printed and "agreement with that parser" in printed


def test_it_scores_from_raw_text_what_its_card_says(tagstruct, corpus, write, tmp_path):
    gold = corpus("UD_English-EWT") / "en_ewt-ud-dev.conllu"
    page = write("page.txt", "\n\n".join(paragraph.text for paragraph in paragraphs(read(gold))))
    tagstruct(
        "parse", "english", page, "--from", "text", "--setting", "fast", "-o", tmp_path / "parsed.conllu"
    )
    las = json.loads(tagstruct("evaluate", gold, tmp_path / "parsed.conllu", "--json"))["las"]
    assert las == pytest.approx(load("english")._pipeline.card["scores"]["dev_text"]["las"], abs=0.3)


def test_given_tags_guide_the_parser():
    words = ("The", "old", "man", "the", "boats", ".")
    given = Sentence(words, ("DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"))
    parser = load("english")
    [alone], [guided] = parser.parse([words]), parser.parse([given], keep_tags=True)
    assert guided.heads == (2, 3, 0, 5, 3, 3) != alone.heads
    assert (guided.relations[1], guided.relations[4]) == ("nsubj", "obj")


def test_a_word_with_only_its_upos_gets_the_other_columns(tagstruct, write):
    rows = ["1 Dogs _ NOUN _ _", "2 often often ADV RB _", "3 bark bark VERB VBP VerbForm=Fin"]
    table = "".join(row.replace(" ", "\t") + "\t_" * 4 + "\n" for row in rows)
    parsed = tagstruct("parse", "english", write("a.conllu", table), "--keep-tags")
    found = [" ".join(line.split("\t")[:6]) for line in parsed.splitlines() if line[:1].isdigit()]
    assert found == ["1 Dogs dog NOUN NNS Number=Plur", *rows[1:]]


def test_a_sentence_of_raw_text_may_be_skipped():
    texts = ["la, " * 3_000, "We left."]
    skipped, parsed = load("english").parse_text(texts, skip_bad=True)
    assert "5,000" in skipped.sentence.fault and parsed.words == ("We", "left", ".")


@pytest.mark.parametrize(
    "text", ["We met in 東京\nand left.", "We met in\n東京 and left.", "We saw 東京\n大阪 and left."]
)
def test_a_line_end_beside_a_name_is_a_space(text):
    wrapped, unwrapped = load("english").parse_text([text, text.replace("\n", " ")])
    assert wrapped.to_conllu().splitlines()[2:] == unwrapped.to_conllu().splitlines()[2:]


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("She fed the geese and wiped the shelves.", "she feed the goose and wipe the shelf ."),
        ("He stared, moped, hoped and hopped.", "he stare , mope , hope and hop ."),
        ("The leaves fell on the taxes.", "the leaf fall on the tax ."),
        ("They were scraping the plates.", "they be scrape the plate ."),
        ("The microservices reemerged.", "the microservice reemerge ."),
    ],
)
def test_lemmas_are_words(text, lemmas):
    [result] = load("english").parse_text(text)
    assert " ".join(result.lemmas) == lemmas


@pytest.mark.parametrize(
    "sentences",
    [
        ["Smith et al. (2004) and Lee et al. found no effect."],
        ["They were led by Col. Brandt and Maj. Iversen."],
        ["The proof of Eq. 12 is left out."],
        ['"Are you coming?" Marta whispered.'],
        ['"Is it far?"', "Nobody knew."],
        ["We sold it to Brill Ltd.", "It was a mistake."],
        ["i went home.", "then i slept."],
    ],
)
def test_sentences_end_where_they_should(sentences):
    assert [result.text for result in load("english").parse_text(" ".join(sentences))] == sentences


@pytest.mark.parametrize("name", ["BRCA1", "@bob_smith99", "3.11.4", "get_user_name", "2020-01-05"])
def test_an_identifier_is_one_word(name):
    [result] = load("english").parse_text(f"We saw {name} twice.")
    assert result.words == ("We", "saw", name, "twice", ".")


def test_speech_with_no_punctuation_is_split():
    speech = (
        "so we went down to the harbour and the boat had gone i asked a man about it he did not know " * 300
    )
    results = list(load("english").parse_text(speech))
    assert [word for result in results for word in result.words] == speech.split()
    assert max(len(result.words) for result in results) <= 100


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("Preheat oven to 200 degrees.", "VERB NOUN ADP NUM NOUN PUNCT"),
        ("Police Arrest Two Men After The Match", "NOUN VERB NUM NOUN ADP DET NOUN"),
        ("i met john in london", "PRON VERB PROPN ADP PROPN"),
        ("It cost ₹500.", "PRON VERB SYM NUM PUNCT"),
    ],
)
def test_any_letter_case_and_style(text, tags):
    [result] = load("english").parse_text(text)
    assert " ".join(result.tags) == tags


def test_phrases_are_on_the_words_of_the_dependencies():
    [result] = load("english").parse_text("I met the man who didn't pay.")
    assert tuple(result.tree.leaves()) == result.words and result.heads[3] == 2
    found = {label: [phrase.text for phrase in result.phrases(label)] for label in ("WHNP", "SBAR")}
    assert found == {"WHNP": ["who"], "SBAR": ["who didn't pay"]}


def test_parsing_imports_only_what_the_model_needs():
    program = "import sys, tagstruct; next(tagstruct.load('english').parse_text('We left.')).to_conllu()"
    done = subprocess.run(
        [sys.executable, "-c", f"{program}; print(*sys.modules)"], capture_output=True, check=True
    )
    assert not {b"nltk", b"hydra", b"transformers", b"spacy"} & set(done.stdout.split())
