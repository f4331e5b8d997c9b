"""Unannotated input: lines of tokens, and raw text, which NLTK splits."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_WORDS, Sentence

_TOKEN = re.compile(r"\S+", re.ASCII)
_DOUBLE_QUOTE = re.compile("\"|``|''")
# NLTK's rules for clitics and sentence ends know straight quotes and plain spaces.
# They are replaced one for one, so that offsets hold.
_STRAIGHT = str.maketrans("“”’\xa0\u2009\u202f\u3000", '""\'    ')
_LONGEST_SENTENCE = 40 * MAX_WORDS  # characters

# Punkt's trained tables are a download. These stand in for them.
_ABBREVIATIONS = """
    mr mrs ms messrs dr prof rev gen gov sen rep lt col capt sgt st jr sr mt ave blvd
    inc corp co ltd bros dept univ jan feb apr aug sep sept oct nov dec
    e.g i.e etc vs cf al approx fig figs eq vol pp ph.d a.m p.m u.s u.s.a u.k u.n d.c n.y calif fla
"""
_SENTENCE_STARTERS = "the this that these there it he she we they but however"
_PARAMETERS = PunktParameters()
_PARAMETERS.abbrev_types.update(_ABBREVIATIONS.split())
_PARAMETERS.sent_starters.update(_SENTENCE_STARTERS.split())
_PUNKT = PunktSentenceTokenizer(_PARAMETERS)
_TREEBANK = NLTKWordTokenizer()

_CLITIC = re.compile(r"(?i)(?:n't|'(?:s|m|d|re|ve|ll))$")
_LINK = re.compile(r"""(?<![\w.+-])(?:[a-z]++://[^\s<>()"]*[\w/]|[\w.+-]++@[\w.-]*\w)""")
_ADDRESS = re.compile(r"//|\w\.[a-z]{2}")
# Treebanks that split at hyphens still keep a bound prefix with its stem.
_PREFIXES = "anti co de e ex inter mid mis multi non post pre re semi sub un"
_HYPHEN = re.compile(
    "(?i)(?=-)" + "".join(rf"(?<!\b{prefix})" for prefix in _PREFIXES.split()) + r"(?<=\w)-(?=\w)"
)

Spans = list[tuple[int, int]]


@dataclass(frozen=True)
class Tokenisation:
    """Where treebanks differ in splitting words. Quotes and brackets differ only in spelling."""

    split_clitics: bool = True
    """`do n't` and `Jo 's`."""
    split_hyphens: bool = False
    """`well - known`."""

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Tokenisation":
        """What most of the treebank does."""
        words: Counter[str] = Counter()
        for sentence in sentences:
            words.update(sentence.words)
        clitics = hyphenated = 0  # `clitics` is those split off, less those that are not
        for word, n in words.items():
            if clitic := _CLITIC.search(word.translate(_STRAIGHT)):
                clitics += -n if clitic.start() else n
            if "-" in word and _HYPHEN.search(word):
                hyphenated += n
        # A lone hyphen may be a dash, so a bare majority is not enough.
        return cls(split_clitics=clitics >= 0, split_hyphens=words["-"] > 3 * hyphenated)

    def spans(self, text: str) -> Spans:
        """The characters `[start, end)` of each word in one sentence of raw text."""
        straight = text.translate(_STRAIGHT)
        spans = _word_spans(_LINK.sub(_masked, straight) if "://" in text or "@" in text else straight)
        if not self.split_clitics:
            spans = _join_clitics(straight, spans)
        return _split_hyphens(text, spans) if self.split_hyphens and "-" in text else spans

    def words(self, text: str) -> tuple[str, ...]:
        """The words of one sentence of raw text."""
        return tuple(text[start:end] for start, end in self.spans(text))


PENN = Tokenisation()


def read_tokens(lines: Iterable[str], name: str, wanted: range) -> Iterator[Sentence]:
    """One tokenised sentence a line."""
    for number, line in enumerate(lines, 1):
        if number in wanted:
            yield Sentence(split_at_spaces(line), where=f"{name}, line {number}")


def split_at_spaces(line: str) -> tuple[str, ...]:
    """Only ASCII white space counts: a no-break space is part of its word."""
    return () if line.isspace() else tuple(_TOKEN.findall(line))


def read_raw_lines(
    lines: Iterable[str], name: str, wanted: range, style: Tokenisation
) -> Iterator[Sentence | UserError]:
    """Raw text with one sentence a line."""
    offset = 0
    for number, line in enumerate(lines, 1):
        if number in wanted:
            yield _tokenise(line, offset, f"{name}, line {number}", style)
        offset += len(line)


def read_raw_text(
    lines: Iterable[str], name: str, wanted: range, style: Tokenisation
) -> Iterator[Sentence | UserError]:
    """Running text, in which a sentence may cross a line end but not a blank line."""
    text, offset, number = "", 0, 1  # what is not yet split, and where it starts

    def drain(final: bool) -> Iterator[Sentence | UserError]:
        nonlocal text, offset, number
        spans = _sentence_spans(text)
        # The last sentence may go on in the next line, unless it is too long already.
        held = spans and not final and len(text) - spans[-1][0] <= _LONGEST_SENTENCE
        rest = spans.pop()[0] if held else len(text)
        counted = 0
        for start, end in spans:
            number, counted = number + text.count("\n", counted, start), start
            if number in wanted:
                yield _tokenise(text[start:end], offset + start, f"{name}, line {number}", style)
        text, offset, number = text[rest:], offset + rest, number + text.count("\n", counted, rest)

    for line in lines:
        text += line
        if line.isspace() or len(text) > 2 * _LONGEST_SENTENCE:
            yield from drain(final=line.isspace())
    yield from drain(final=True)


def _sentence_spans(text: str) -> Spans:
    text = text.translate(_STRAIGHT)
    spans: Spans = []
    for start, end in _PUNKT.span_tokenize(text):
        if spans and text[spans[-1][1] - 1] in "\"')]" and text[start].islower():  # "Stop!" she said.
            start = spans.pop()[0]
        if start < end:
            spans.append((start, end))
    return spans


def _tokenise(text: str, offset: int, where: str, style: Tokenisation) -> Sentence | UserError:
    """NLTK decides where the words are; their characters are the user's own."""
    if len(text) > _LONGEST_SENTENCE:
        return UserError(f"{where}: a sentence of over {_LONGEST_SENTENCE:,} characters; split it")
    spans = style.spans(text)
    return Sentence(
        tuple([text[start:end] for start, end in spans]),
        where=where,
        offsets=tuple([(offset + start, offset + end) for start, end in spans]),
    )


def _masked(link: re.Match[str]) -> str:
    """A plain word of the same length, since NLTK would cut a web or mail address at its punctuation."""
    return "x" * len(link[0])


def _word_spans(text: str) -> Spans:
    spans = []
    end = 0
    for token in _TREEBANK.tokenize(text.replace("…", " … ")):
        if token in ("``", "''") and (quote := _DOUBLE_QUOTE.search(text, end)):
            start, end = quote.span()
        else:
            start = text.index(token, end)
            end = start + len(token)
        spans.append((start, end))
    return spans


def _join_clitics(text: str, spans: Spans) -> Spans:
    joined: Spans = []
    for start, end in spans:
        touches_word = joined and joined[-1][1] == start and text[start - 1].isalnum()
        if touches_word and (text[start].isalpha() or _CLITIC.match(text, start, end)):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _split_hyphens(text: str, spans: Spans) -> Spans:
    split = []
    for start, end in spans:
        if "-" in text[start:end] and not _ADDRESS.search(text, start, end):
            for hyphen in _HYPHEN.finditer(text, start + 1, end):
                split += [(start, hyphen.start()), hyphen.span()]
                start = hyphen.end()
        split.append((start, end))
    return split
