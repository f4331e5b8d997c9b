"""From CoNLL-U to raw text and its tokens, and back."""

import re

import pytest

from tagstruct.text.tokeniser import Tokeniser
from tagstruct.text.tokens import Token
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.formats.conllu import format_conllu, format_parse
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.surface import has_raw_text, paragraphs, surface_of


def table(text):
    return text.replace(" ", "\t").replace("~", " ")


def row(number, form, misc="_"):
    return f"{number}\t{form}" + "\t_" * 7 + f"\t{misc}\n"


NO = "SpaceAfter=No"
EAU = row(1, "L'", NO) + row(2, "eau") + row("3-4", "du", NO) + row(3, "de") + row(4, "le") + row(5, "!")
FRENCH = f"# newpar\n# sent_id = 1\n# text = L'eau du!\n{EAU}\n"


class French(Tokeniser):
    """A tokeniser of another kind: a sentence ends at `!`, and two tokens are of several words."""

    def _tokens(self, text, start, end):
        words = {"du": ("de", "le"), "va-t": ("va", "-t")}
        found = re.compile(r"[\w-]+'?|\S").finditer(text, start, end)
        return [Token(*m.span(), words.get(m[0], (m[0],))) for m in found]

    def sentences(self, paragraphs):
        sentence = re.compile(r"[^!\s][^!]*!?")
        return [[self._tokens(text, *m.span()) for m in sentence.finditer(text)] for text in paragraphs]


@pytest.mark.parametrize("comment", ["", "# text = L'eau du!\n", "# text = Something else\n"])
def test_the_tokens_of_a_table(write, comment):
    [sentence] = read(write("a.conllu", comment + EAU + row("5.1", "est")))
    surface = surface_of(sentence)
    assert surface.text == "L'eau du!" and has_raw_text(sentence)
    assert surface.tokens == ((0, 2, ("L'",)), (2, 5, ("eau",)), (6, 8, ("de", "le")), (8, 9, ("!",)))


def test_the_text_comment_gives_the_spaces_that_the_rows_lack(write):
    rows = row(1, "Oh") + row("2-9", "bad range") + row(2, "!")
    with_text, without = read(write("a.conllu", f"# text_en = x\n# text = Oh!\n{rows}\n{rows}"))
    assert (surface_of(with_text).text, surface_of(without).text) == ("Oh!", "Oh !")
    assert not has_raw_text(without) and not has_raw_text(Sentence(("a",)))


def test_paragraphs_are_what_a_tokeniser_should_find(write):
    path = write("a.conllu", f"{EAU}\n{row(1, 'Oui', NO) + row(2, '!', NO)}\n{EAU}\n# newdoc id = b\n{EAU}")
    found = list(paragraphs(read([path, write("b.conllu", EAU)])))
    assert [paragraph.text for paragraph in found] == ["L'eau du! Oui!L'eau du!", "L'eau du!", "L'eau du!"]
    assert all([paragraph.sentences] == French().sentences([paragraph.text]) for paragraph in found)


def test_raw_text_is_written_with_its_tokens():
    first, second, third, fourth = read_text(" L'eau\r\n  du! Oui!va-t\n\nFin", French())
    assert format_conllu(first) == FRENCH
    assert first.offsets == ((1, 3), (3, 6), (10, 12), (10, 12), (12, 13))
    assert format_conllu(second) == f"# sent_id = 2\n# text = Oui!\n{row(1, 'Oui', NO)}{row(2, '!', NO)}\n"
    assert (third.identifier, third.offsets) == ("2.2", ((18, 20), (20, 22)))
    assert format_conllu(fourth).startswith("# newpar\n# sent_id = 4\n")


def test_a_parse_keeps_nothing_of_an_earlier_one(write):
    before = table("""\
#~sent_id~=~a
#~rank~=~2
#~log_probability~=~-1
#~copied~=~UPOS
#~text~=~Go~on
1 Go go VERB VB _ 0 root 0:root HeadProbability=0.5|A=b
1.1 go _ _ _ _ _ _ 1:conj _
2 on on ADP RP _ 1 prt 1:prt|1.1:prt HeadProbability=1
""")
    [sentence] = read(write("a.conllu", before))
    after = format_parse(sentence, {"tags": "XY", "heads": (2, 0), "relations": ("dep", "root")})
    assert after == table("""\
#~sent_id~=~a
#~text~=~Go~on
#~copied~=~LEMMA~XPOS
1 Go go X VB _ 2 dep 2:dep A=b
1.1 go _ _ _ _ _ _ 1:conj _
2 on on Y RP _ 0 root 0:root _

""")
    assert next(read(write("b.conllu", after))).copied == {"lemmas", "fine_tags"}


@pytest.mark.parametrize("name", ["French-Sequoia", "Chinese-GSD"])
def test_a_treebanks_text_is_recovered(corpus, name):
    for sentence in read(corpus(f"UD_{name}") / "*-dev.conllu"):
        surface = surface_of(sentence)
        assert f"# text = {surface.text}" in sentence.conll_lines
        assert tuple(word for token in surface.tokens for word in token.words) == sentence.words
