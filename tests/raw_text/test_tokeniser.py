"""The learned tokeniser."""

import pickle
import random
import string
import subprocess
import sys

import pytest

from tagstruct.components.text.tokeniser import LearnedTokeniser
from tagstruct.components.text.tokeniser.fragments import fragments
from tagstruct.components.text.tokeniser.gold import GoldText
from tagstruct.components.text.tokeniser.multiword import RuleIndex, Split, collect
from tagstruct.text.addresses import addresses
from tagstruct.text.characters import visible
from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.text.tokens import Token
from tagstruct.training.trainer import annotation
from tagstruct.treebank import Sentence
from tagstruct.treebank.reading import read_text, read_treebank
from tagstruct.treebank.surface import Paragraph, paragraphs

PIECES = [
    *string.printable,
    *"\x1c\x85\xa0\u2028\u200d\u0301\u0600\xad。’İßﬁ\ufeff山水人🇫",
    *[
        " du ",
        " DU ",
        "Dr.",
        "l'",
        "pokolu ",
        "İlu ",
        "e\u0301lu ",
        "12 000",
        "12\n000",
        "1\u2028000",
        "1\xa0000",
    ],
    *["a://", "www.a", "a@b", ". Eh ", "\n\n", "  "],
]


def random_texts(count):
    rng = random.Random(0)

    def piece():
        return (
            rng.choice(PIECES[rng.choice([0, 100]) :]) if rng.random() < 0.85 else chr(rng.randrange(0x1FA00))
        )

    return ["".join(piece() for _ in range(rng.randrange(30))) for _ in range(count)]


def test_it_splits_new_text_as_the_treebank_does(made_up, learned):
    [paragraph] = paragraphs(read_treebank(made_up / "dev.conllu"))
    assert learned.tokenisation.sentences([paragraph.text]) == [paragraph.sentences]


def test_multiword_tokens_keep_their_capitals_and_offsets(learned):
    [result] = learned.parse_text("Eh Du  kipalu 12\n000.")
    assert result.words == ("Eh", "De", "le", "kipa", "lu", "12 000", ".")
    assert result.offsets == ((0, 2), (3, 5), (3, 5), (7, 11), (11, 13), (14, 20), (20, 21))


def test_a_line_is_one_sentence(learned):
    assert learned.tokenisation.words("Eh du mo. Eh") == ("Eh", "de", "le", "mo", ".", "Eh")
    assert learned.tokenisation.words(" ") == ()


def test_every_visible_character_is_in_exactly_one_token(learned):
    texts = random_texts(1500)
    covered = [[] for _ in texts]
    for sentence in read_text(texts, learned.tokenisation):
        text, start = texts[sentence.document], sentence.offsets[0][0]
        assert text[start : sentence.offsets[-1][1]] == sentence.surface.text
        assert all(word and word == word.strip() for word in sentence.words)
        for token in sentence.surface.tokens:
            form = text[start + token.start : start + token.end]
            assert len(token.words) > 1 or token.words[0].replace(" ", "") == "".join(form.split())
            covered[sentence.document] += range(start + token.start, start + token.end)
    for text, places in zip(texts, covered, strict=True):
        assert places == sorted(set(places))
        assert {i for i, character in enumerate(text) if visible(character).strip()} <= set(places)


def test_a_text_is_split_alike_alone_among_others_and_by_a_copy(learned):
    texts, tokeniser = random_texts(40), learned.tokenisation
    together = tokeniser.sentences(texts)
    assert together == [tokeniser.sentences([text])[0] for text in texts]
    assert together == pickle.loads(pickle.dumps(learned)).tokenisation.sentences(texts)


def test_the_official_validator_accepts_the_parse_of_any_text(learned, write):
    texts = [text.encode(errors="replace").decode() for text in random_texts(300)]
    path = write("out.conllu", "".join(result.to_conllu() for result in learned.parse_text(texts)))
    validator = [sys.executable, "-c", "from udtools.cli import main; raise SystemExit(main())"]
    run = subprocess.run([*validator, "--lang", "ud", "--level", "2", path], capture_output=True, text=True)
    assert run.returncode == 0 and "PASSED" in run.stderr, run.stderr


def test_the_command_uses_it(tagstruct, write, learned_model, learned):
    text = "Eh du l'kipa. Eh\n山水人.\n\nEh Dr. Moko."
    written = tagstruct("parse", learned_model, write("a", text), "--from", "text")
    assert written == "".join(result.to_conllu() for result in learned.parse_text(text))
    assert written.count("# sent_id") == 3 and "2-3\tdu\t" in written


def test_without_raw_text_there_are_rules(mst2_parser, write):
    assert isinstance(mst2_parser.tokenisation, Tokenisation)
    table = "# text = {}\n1\tOh\t_\tX\t_\t_\t0\troot\t_\t_\n2\t!\t_\tX\t_\t_\t1\tdep\t_\t_\n"
    spaced, raw = (read_treebank(write("a.conllu", table.format(text))) for text in ("Oh !", "Oh!"))
    assert LearnedTokeniser.options_for([Sentence(("Oh", "!"))], {}) is None
    assert LearnedTokeniser.options_for(spaced, {}) is None
    assert LearnedTokeniser.options_for(raw, {}) is not None
    assert annotation(spaced) != annotation(raw), "the cache must tell them apart"


@pytest.mark.parametrize(
    "marked",
    ["U|.|S|.|-|made", "e\u0301te\u0301|12|,|5", "(|http://a.b/c?d|)", "🇫🇷|🇩🇪|👩\u200d🔬", "山|水|ab"],
)
def test_fragments(marked):
    text = marked.replace("|", "")
    assert "|".join(text[i:j] for i, j in fragments(text, frozenset(["CJK"]), addresses(text))) == marked


def test_a_rule_is_for_one_token_unless_several_share_it():
    splits = [Split(f"{stem}lo", (f"{stem}r", "lo"), False) for stem in ("da", "come", "vivi")]
    rules = RuleIndex(collect([*splits, Split("del", ("de", "el"), False)]))

    def words(form):
        return [rules.rules[number].words_of(form) for number in rules.fitting(form)]

    assert words("Tomalo") == [("Tomar", "lo")]
    assert words("DEL") == [("DE", "el")]
    assert words("miel") == words("lo") == []


def test_tokens_that_part_within_a_run_of_letters_stay_tokens():
    tokens = [Token(0, 3, ("can",)), Token(3, 6, ("not",))]
    [rule] = collect(GoldText([Paragraph("cannot", [tokens])], frozenset()).splits.values())
    assert rule.tokens("I Cannot", 2, 8, str.split) == [Token(2, 5, ("Can",)), Token(5, 8, ("not",))]
