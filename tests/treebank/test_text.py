import random
import string

import pytest

from tagstruct.errors import UserError
from tagstruct.text.characters import visible
from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.spelling import canonical, canonical_words, is_punctuation


def tokens(path, format=None):
    return [" ".join(sentence.words) for sentence in read(path, format)]


def test_token_lines_stay_aligned_and_unchanged(write):
    path = write("a.tok", "Pots (and pans) :-)\n\n \t\n👩‍🚀  5\xa0kg 👋🏿\r\n)")
    assert [s.words for s in read(path)] == [
        ("Pots", "(and", "pans)", ":-)"),
        (),
        (),
        ("👩‍🚀", "5\xa0kg", "👋🏿"),
        (")",),
    ]


def test_sentence_length_limit(write):
    assert len(next(read(write("a.tok", "x " * 5000))).words) == 5000
    with pytest.raises(UserError, match="line 2: 5,001 words"):
        tokens(write("b.tok", "x\n" + "x " * 5001))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“We don’t know,” Jo said.", ["“ We do n’t know , ” Jo said ."]),
        ("They said ‘maybe’ twice…", ["They said ‘ maybe ’ twice …"]),
        ('"Stop!" she said. "Why?" He left.', ['" Stop ! " she said .', '" Why ? "', "He left ."]),
        ("Dr. J. Ito paid $3.50 (cash).\nIt's gone.", ["Dr. J. Ito paid $ 3.50 ( cash ) .", "It 's gone ."]),
        ("A title\n\nOne line\nwraps. “Good.” Yes.", ["A title", "One line wraps .", "“ Good . ”", "Yes ."]),
        ("It rained.\xa0Mr.\xa0Ito left.", ["It rained .", "Mr. Ito left ."]),
        (
            "Ask jo@example.org (http://example.org/?a=1&b).",
            ["Ask jo@example.org ( http://example.org/?a=1&b ) ."],
        ),
        (" \n\n", []),
    ],
)
def test_raw_text(write, text, expected):
    assert tokens(write("a", text), "text") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AT&T and R&D cost US$3, C$ 4 or #5", "AT&T and R&D cost US$ 3 , C$ 4 or # 5"),
        ("Up 3,000.5% at 9:30, or -.5 (1/2)", "Up 3,000.5 % at 9:30 , or -.5 ( 1/2 )"),
        ("Acme Inc.'s U.S.-made O'Hara--the '80s", "Acme Inc. 's U.S.-made O'Hara -- the '80s"),
        (
            "You shouldn't've; gonna ask the boys' Ph.D. pal",
            "You should n't 've ; gon na ask the boys ' Ph.D. pal",
        ),
        ("pre- and post-war C++... No. 3?!", "pre- and post-war C++ ... No. 3 ?!"),
        ("@jo_1 loved it:) #big2day :-( see:(a)", "@jo_1 loved it :) #big2day :-( see : ( a )"),
        ("It ended. Then the U.S.", "It ended . Then the U.S ."),
        ("cafe\u0301👩‍🚀👋🏿🇭🇺 हिन्दी", "cafe\u0301 👩‍🚀 👋🏿 🇭🇺 हिन्दी"),
    ],
)
def test_penn_conventions_and_the_web(text, expected):
    assert " ".join(Tokenisation().words(text)) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "Nice. :)|See Fig. 2 of Acme Inc. Holdings.|It sold to Acme Inc.|The end.",
        "1. Wait... no . . . not yet.|i left.|why?|On 5. may, e.g. The Times.",
    ],
)
def test_where_sentences_end(marked):
    text = marked.replace("|", " ")
    assert "|".join(sentence.surface.text for sentence in read_text(text)) == marked


def test_hostile_runs_are_split_whole():
    """These would take hours if a rule backtracked over the run at each of its characters."""
    for unit in [
        "a",
        "a.",
        "a-",
        "a@",
        "a's",
        ". ",
        " ",
        ".",
        ":)",
        "A. )",
        "#1",
        "a://",
        "1,",
        "www.",
        "^_",
    ]:
        text = "x" + unit * 20_000
        tokens = [token for sentence in Tokenisation(True, True).sentences([text])[0] for token in sentence]
        assert "".join(word for token in tokens for word in token.words) == "".join(text.split())


def test_a_txt_file_has_one_raw_sentence_a_line(write):
    assert tokens(write("a.txt", "No end, here\n\n“Fine.”\n")) == ["No end , here", "", "“ Fine . ”"]


def test_raw_text_knows_its_lines_and_spaces(write):
    path = write("a", "One\nends. Two.\n\n\nThree.")
    sentences = list(read(path, "text"))
    assert [s.where for s in sentences] == [f"{path}, line {n}" for n in (1, 2, 5)]
    assert [row.split("\t")[-1] for row in format_conllu(sentences[0]).split("\n")[3:6]] == [
        "_",
        "SpaceAfter=No",
        "_",
    ]


def test_a_long_paragraph_is_split_as_it_streams(write, monkeypatch):
    monkeypatch.setattr("tagstruct.treebank.formats.text._LONGEST_SENTENCE", 50)
    monkeypatch.setattr("tagstruct.treebank.formats.text._LONGEST_PASSAGE", 130)
    assert tokens(write("one line", "It goes on. " * 100), "text") == ["It goes on ."] * 100
    path = write("a", "It goes\non. " * 100)
    assert tokens(path, "text") == ["It goes on ."] * 100
    assert list(read(path, "text"))[-1].where == f"{path}, line 100"
    with pytest.raises(UserError, match="line 1: a sentence of over 50"):
        tokens(write("b", "and on\n" * 100), "text")


@pytest.mark.parametrize(
    ("treebank", "expected"),
    [
        ("I do n't like - oh - half-baked plans", "Jo ’s ex-boss can not re-use well-known a-b.org , ' eh '"),
        ("I don’t like half-baked plans", "Jo’s ex-boss cannot re-use well-known a-b.org , ' eh '"),
        ("Al 's non-stick half - baked pan", "Jo ’s ex-boss can not re-use well - known a-b.org , ' eh '"),
    ],
)
def test_raw_text_is_split_like_the_treebank(write, treebank, expected):
    style = Tokenisation.of([treebank.split()])
    [sentence] = read(
        write("a.txt", "Jo’s ex-boss cannot re-use well-known a-b.org, 'eh'"), tokenisation=style
    )
    assert " ".join(sentence.words) == expected


@pytest.mark.parametrize("format", ["text", "lines", "tokens"])
@pytest.mark.parametrize("style", [Tokenisation(), Tokenisation(split_clitics=False, split_hyphens=True)])
def test_no_character_is_lost_and_offsets_point_at_the_words(write, format, style):
    rng = random.Random(0)
    pieces = [*"\"'`“”‘’.,!?()…—-  \n", "\r\n", "''", "``", "cannot", "n't", "Mr.", "It", "é😭", "3.5"]
    for _ in range(200):
        text = "".join(rng.choices(pieces, k=25))
        sentences = list(read(write("a", text), format, tokenisation=style))
        assert all(word for s in sentences for word in s.words)
        assert "".join(word for s in sentences for word in s.words) == "".join(text.split())
        if format != "tokens":
            assert all(s.words == tuple(text[i:j] for i, j in s.offsets) for s in sentences)


@pytest.mark.parametrize("style", [Tokenisation(), Tokenisation(split_clitics=False, split_hyphens=True)])
def test_every_visible_character_is_in_exactly_one_token(style):
    rng = random.Random(0)
    pieces = [
        *string.printable,
        *"\x1c\x85\xa0\u2028\u200d\u0301\u0600\xad。’",
        ":)",
        "n't",
        "a://",
        "U.S",
        "  ",
    ]
    for _ in range(1500):
        text = "".join(
            rng.choice(pieces) if rng.random() < 0.8 else chr(rng.randrange(0x1FA00)) for _ in range(30)
        )
        shown = {i for i, character in enumerate(text) if visible(character).strip()}
        for spans in style.spans(text), [span for s in read_text(text, style) for span in s.offsets]:
            assert all(start < end for start, end in spans)
            covered = [i for start, end in spans for i in range(start, end)]
            assert covered == sorted(set(covered)) and shown <= set(covered)
            assert all(visible(text[start:end]).strip() for start, end in spans)


def test_a_huge_sentence_is_refused_before_most_of_it_is_split():
    class Counting(Tokenisation):
        def split(self, texts, find_ends):
            seen.append(sum(map(len, texts)))
            return super().split(texts, find_ends)

    seen = []
    with pytest.raises(UserError, match="line 1: a sentence of over 5,000 words"):
        list(read_text(".," * 1_000_000, Counting()))
    assert sum(seen) < 100_000


def test_a_string_is_not_a_sentence():
    with pytest.raises(UserError, match="list of words, not the string 'a string'"):
        Sentence("a string")


def test_one_spelling():
    assert [canonical(w) for w in ("-LRB-", "(", "f-LRB-x-RRB-", r"1\/2", "“", "n’t", "a\xa0b", "Tea")] == [
        *("(", "(", "f(x)", "1/2", "``", "n't", "a b", "Tea")
    ]
    assert canonical("cafe\u0301") == "caf\xe9"
    assert canonical_words(['"', "a", '"', '"', "b", "”"]) == ["``", "a", "''", "``", "b", "''"]
    assert [is_punctuation(w) for w in ("``", "-LRB-", "。", "$", "'s")] == [True, True, True, False, False]
