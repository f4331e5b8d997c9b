"""The same text gets the same analysis, however it is typeset."""

import random
import re
import textwrap
import unicodedata

import pytest

from tagstruct import load
from tagstruct.grammar.edits import Alphabet
from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_text, read_treebank
from tagstruct.treebank.spelling import normal_words
from tagstruct.treebank.surface import surface_of

QUOTES = ["“{}”", "„{}“", "„{}”", "«{}»", "»{}«", "”{}”", "« {} »", "«\u202f{}\u202f»"]
INVISIBLE = "\xad\u200b\u200c\u200d\u200e\u2060\ufeff"


def retyped(text, rng):
    text = re.sub(r'"([^"]*)"', lambda quoted: rng.choice(QUOTES).format(quoted[1]), text)
    text = re.sub("'", lambda _: rng.choice("'’ʼ´"), text)
    text = re.sub("-", lambda _: rng.choice("-‐‑"), text)
    text = unicodedata.normalize(rng.choice(["NFC", "NFD"]), text)
    lines = textwrap.wrap(text, rng.randint(30, 90), break_long_words=False, break_on_hyphens=False)
    text = rng.choice(["\n", "\r\n"]).join(lines)
    return re.sub(r"[^\r]", lambda c: c[0] + (rng.choice(INVISIBLE) if rng.random() < 0.03 else ""), text)


@pytest.fixture(scope="module")
def paragraphs(universal):
    """Of held-out sentences, with more quotes, accents and apostrophes than the treebank has."""
    rng, sentences = random.Random(0), read_treebank([universal / "dev.conllu", universal / "test.conllu"])
    texts = [surface_of(sentence).text.replace('"', "") for sentence in sentences]
    frames = ["{}", "{}", '"{}"', 'Zoé said, "{}"', "{} It isn't O'Hara's well-known café."]
    texts = [rng.choice(frames).format(text) for text in texts]
    return [" ".join(texts[i : i + 4]) for i in range(0, len(texts), 4)]


@pytest.mark.parametrize("model", ["universal_model", "tag_model"])
def test_tags_lemmas_and_heads_do_not_depend_on_typography(request, model, paragraphs):
    parser, rng = load(request.getfixturevalue(model)), random.Random(1)

    def analyses(texts):
        return [(r.tags, r.lemmas, r.features, r.heads, r.relations) for r in parser.parse_text(texts)]

    expected = analyses(paragraphs)
    assert len(expected) >= 60
    for _ in range(5):
        assert analyses([retyped(text, rng) for text in paragraphs]) == expected


@pytest.fixture(scope="module", params=["learned", "rules"])
def tokeniser(request):
    return (
        load(request.getfixturevalue("universal_model")).tokenisation
        if request.param == "learned"
        else Tokenisation()
    )


@pytest.mark.parametrize(
    "marked",
    [
        "The roof fell in.[4] |It was rebuilt.[5][6] |It still stands.",
        "The roof fell in.² |It was rebuilt.",
        "She said, « The bridge is closed. » |We turned back.",
        "Prices\n|The museum opens at nine every day.\n|Where to go\n|Children pay nothing.",
        "You will need these things:\n|- a pan\n|- some eggs",
        "Bring\n|• a map of the town\n|• water",
        "The ferry left the harbour with\nMary and her old dog on board, and\nLondon was soon far behind.",
        "The ferry left the harbour at dawn\n- or so we were told by the man at\nthe gate.",
    ],
)
def test_layout_ends_sentences(tokeniser, marked):
    found = [sentence.surface.text for sentence in read_text(marked.replace("|", ""), tokeniser)]
    assert found == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize(
    "marked",
    [
        "See |HTTP://EXAMPLE.COM/A?B=1|.",
        "It is here (|https://example.org/wiki/Mole_(animal)|).",
        "Write to |rené.dupont@exemple.fr|, please.",
        "Ask «|mailto:jo@example.org|».",
        "We use |shop.example.co.uk/maps| now.",
        "We read |example.de|.",
        "見て|https://example.org/a-b|ください。",
    ],
)
def test_an_address_is_one_token(tokeniser, marked):
    assert marked.split("|")[1] in tokeniser.words(marked.replace("|", ""))


def test_no_word_is_only_invisible_and_none_is_cut_by_a_line_end(tokeniser):
    assert tokeniser.words("\ufeffWe \u200b saw\u200b it.\u200e") == (
        "\ufeffWe",
        "saw\u200b",
        "it",
        ".\u200e",
    )
    [wrapped], [whole] = (list(read_text(text, tokeniser)) for text in ("山の\n上、\n空。", "山の上、空。"))
    assert format_conllu(wrapped) == format_conllu(whole)


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("'Go now,' the boys' aunt said.", "`` Go now , '' the boys ' aunt said ."),
        ("‘The boys’ toys’ is a song.", "`` The boys ' toys '' is a song ."),
        ('It works," he said, "again.', "It works , '' he said , `` again ."),
        ("Er sagte „ja“ und »nein«.", "Er sagte `` ja '' und `` nein '' ."),
        ("The ﬁrst می\u200cروم", "The first می\u200cروم"),
    ],
)
def test_the_normal_spelling(text, spelt):
    assert " ".join(normal_words(next(read_text(text)))) == spelt


@pytest.mark.parametrize(
    ("pairs", "capitals"),
    [
        ({"kış": "kış", "ılık": "ılık", "izler": "iz"}, {"KIŞ": "kış", "İZLER": "iz"}),
        (
            {"οδός": "οδός", "étés": "été", "straße": "straße"},
            {"ΟΔΟΣ": "οδός", "ETES": "été", "STRASSE": "straße"},
        ),
    ],
)
def test_a_word_in_capitals_has_its_ordinary_lemma(tagstruct, write, briefly, tmp_path, pairs, capitals):
    tree = {"tags": ("NOUN",), "heads": (0,), "relations": ("root",)}
    tables = [format_conllu(Sentence((word,), lemmas=(lemma,), **tree)) for word, lemma in pairs.items()]
    data = f"data.train={write('train.conllu', ''.join(tables * 2))}"
    tagstruct("train", "data=files", data, f"output={tmp_path / 'run'}", *briefly)
    results = load(tmp_path / "run/model").parse([word] for word in capitals)
    assert [result.lemmas[0] for result in results] == list(capitals.values())


def test_a_few_turkish_names_do_not_change_an_alphabet():
    assert Alphabet.of({"Diyarbakır", *(f"i{n}" for n in range(50))}).lower("IT") == "it"


def test_tokens_are_composed_in_conllu(mst2_parser):
    assert "\tcaf\xe9\t" in next(mst2_parser.parse([["cafe\u0301"]])).to_conllu()
