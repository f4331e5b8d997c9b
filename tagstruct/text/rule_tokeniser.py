"""Rules that split English into sentences and tokens, for a treebank that has no raw text to learn from.

They follow the Penn Treebank, except that they keep every character as it is.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from tagstruct.text.addresses import addresses
from tagstruct.text.characters import plain
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.text.tokens import Span, Token

# The rules see straight quotes and plain spaces, and an address as a run of one control character, which no
# normal text has. They are replaced one for one, so that offsets hold.
_STRAIGHT = str.maketrans({"“": '"', "”": '"', "\n": " "})
_IN_ADDRESS = "\x01"

_TITLES = "mr mrs ms messrs dr prof rev gov sen rep lt col capt sgt mt v vs cf e.g i.e"
_ABBREVIATIONS = """
    gen st jr sr ave blvd inc corp co cos ltd bros dept univ jan feb apr aug sep sept oct nov dec
    etc al approx calif fla ariz colo conn mich minn okla tenn wis
"""
_STATES = "Ala Ark Del Ga Ill Ind Kan Ky La Mass Md Miss Mo Neb Nev Ore Pa Va Vt Wash"  # words in lower case
_BEFORE_NUMBERS = "no nos fig figs eq vol p pp ca art sec ch tel ext mar jun jul"
_SENTENCE_STARTERS = """
    The This That These Those There It He She We They I You But And However In If When What A An
    Mr Mrs Ms
"""
_PREFIXES = "anti co de e ex inter mid mis multi non post pre re semi sub un"


def _any_of(words: str) -> str:
    return "(?:" + "|".join(map(regex.escape, words.split())) + ")"


_LETTER = r"[\w\p{N}]"  # with digits and accents
_INITIALS = r"\p{Lu}|\p{L}{1,2}\.\p{L}"  # J, U.S and Ph.D, less their last full stop
_CLITICS = r"(?i:n't|'(?:s|m|d|re|ve|ll))"
_EMOTICON = r"(?:[:;]-?(?:\)+|\(+)|(?<!\w)(?:[:;=]-?[()DPp/]|:'\(|<3|\^_*\^))(?!\w)"
_CLOSERS = r"""["')\]}」』）]"""
_TOKEN = regex.compile(
    rf"""
      (?P<whole>
          {_IN_ADDRESS}++
        | (?<!\w)(?:@\w++|\#\d*+\p{{L}}\w*+)                         # @name, #topic
        | {_EMOTICON}
        | [A-Z]{{1,3}}\$ | [A-Z](?:\+\+|\#)(?!\w)                    # US$, C++
        | (?:{_CLITICS}|'(?:\d0s|n'|em|til))(?!\w)                   # 's on its own, '80s
      )
    | (?P<word>
        (?:(?<![^ (])[-+](?=\.?\d))? (?:(?<![\w.])\.(?=\d))?            # -3, .5
        {_LETTER}++
        (?: (?:[-/.'&·]|\.[-&]|\\/|(?<=\d)[,:](?=\d)) {_LETTER}++ )*+  # AT&T, U.S.-made, 3,000, 9:30
        (?:-(?=,|[ ]\p{{Ll}}))?                                       # pre- and post-war
      )
    | \.{{2,}} | [?!]+ | `` | '' | (?P<mark>[-*=+~$<>])(?P=mark)+
    | \p{{Regional_Indicator}}{{2}}                                  # a flag
    | [^ ](?:[\p{{M}}\p{{Emoji_Modifier}}]|\u200d[^ ]?)*  # a symbol or joined emoji
    """,
    regex.VERBOSE,
)
_CLITIC = regex.compile(rf"(?r){_CLITICS}$")  # (?r) searches from the end
_FUSED = regex.compile(r"(?i)(can)not|(gon|wan)na|(got)ta|(gim|lem)me")
# Treebanks that split at hyphens still keep a bound prefix with its stem.
_HYPHEN = regex.compile(rf"(?i)-(?<=\w-)(?<!\b{_any_of(_PREFIXES)}-)(?!\W)")

# These three match just after a full stop, and look back at the word before it.
_AFTER_TITLE = rf"(?<=(?<![\w.-])(?i:{_any_of(_TITLES)})\.)"
_AFTER_ABBREVIATION = rf"(?<=(?<![\w'])(?:(?i:{_any_of(_ABBREVIATIONS)})|{_any_of(_STATES)}|{_INITIALS})\.)"
_BEFORE_NUMBER = rf"(?<=\b(?i:{_any_of(_BEFORE_NUMBERS)})\.)(?= *\d)"
_KEEPS_STOP = regex.compile(rf"{_AFTER_TITLE}|{_AFTER_ABBREVIATION}|{_BEFORE_NUMBER}|(?= +\p{{Ll}}|[,;:])")
# A number or a short name before a word in lower case is likely an ordinal or an abbreviation.
_SHORT_BEFORE_LOWER = r"(?<=(?:\d|\b\p{Lu}\p{L}{0,2})\.)(?= +\p{Ll})"
_NEVER_FINAL = regex.compile(rf"{_AFTER_TITLE}|{_BEFORE_NUMBER}|{_SHORT_BEFORE_LOWER}")
_SELDOM_FINAL = regex.compile(rf"{_AFTER_ABBREVIATION}|(?<=\.\.|\. \.|…)")

_SENTENCE_END = regex.compile(
    rf"(?P<stop>[.?!…।؟]++)(?P<closers>{_CLOSERS}*+)(?: ?{_EMOTICON})*+|(?P<wide>[。！？]++){_CLOSERS}*+"
)
_NEXT_CHARACTER = regex.compile(r" ++(.)")
_STARTER = regex.compile(rf""" ++["'(]?{_any_of(_SENTENCE_STARTERS)}(?!\w|(?<=\p{{Lu}})\.)""")
_ITEM_NUMBER = regex.compile(r" *+\d{1,2}\.")
_ONLY_CLOSERS = regex.compile(rf"(?:{_CLOSERS}| |{_EMOTICON})*+$")


@dataclass(frozen=True)
class Tokenisation(Tokeniser):
    """Rules for English, with the choices in which treebanks differ. Quotes differ only in spelling."""

    split_clitics: bool = True
    """`do n't` and `Jo 's`."""
    split_hyphens: bool = False
    """`well - known`."""

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> "Tokenisation":
        """What most of the treebank does."""
        words: Counter[str] = Counter()
        for sentence in sentences:
            words.update(sentence)
        clitics = hyphenated = 0  # `clitics` is those split off, less those that are not
        for word, n in words.items():
            if clitic := _CLITIC.match(plain(word)):
                clitics += -n if clitic.start() else n
            if "-" in word and _HYPHEN.search(word):
                hyphenated += n
        # A lone hyphen may be a dash, so a bare majority is not enough.
        return cls(split_clitics=clitics >= 0, split_hyphens=words["-"] > 3 * hyphenated)

    def split(self, texts: Sequence[str], find_ends: bool) -> list[list[list[Token]]]:
        return [list(self._sentences(text, find_ends)) for text in texts]

    def _sentences(self, text: str, find_ends: bool) -> Iterator[list[Token]]:
        """The rules make no multiword tokens."""
        seen = _as_the_rules_see(text)
        for start, end in _sentence_spans(seen) if find_ends else [(0, len(text))]:
            if spans := [(start + i, start + j) for i, j in self._spans(seen[start:end])]:
                yield [Token(i, j, (text[i:j],)) for i, j in spans]

    def _spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        word_end = -1
        for match in _TOKEN.finditer(text):
            start, end = match.span()
            if match["word"]:
                cuts = [start, *self._cuts(match["word"], start), end]
                spans += pairwise(cuts)
                word_end = end
            elif start == word_end and match[0] == "." and _belongs_to_word(text, end):
                spans[-1] = (spans[-1][0], end)
            else:
                spans.append((start, end))
        return spans

    def _cuts(self, word: str, start: int) -> list[int]:
        """The places inside a word at which this treebank splits it."""
        cuts = set()
        if self.split_clitics:
            end = len(word)
            while "'" in word and (clitic := _CLITIC.match(word, 1, end)):
                end = clitic.start()
                cuts.add(end)
            if fused := _FUSED.fullmatch(word):
                cuts.add(fused.end(fused.lastindex))
        if self.split_hyphens and "-" in word:
            for hyphen in _HYPHEN.finditer(word):
                cuts.update(hyphen.span())
        return [start + cut for cut in sorted(cuts) if cut < len(word)]


PENN = Tokenisation()


def _as_the_rules_see(text: str) -> str:
    pieces, done = list[str](), 0
    for start, end in addresses(text):
        pieces += text[done:start], _IN_ADDRESS * (end - start)
        done = end
    return "".join([*pieces, text[done:]]).translate(_STRAIGHT)


def _belongs_to_word(text: str, end: int) -> bool:
    """Whether the full stop before `end` is an abbreviation's. The last of a sentence is always a word."""
    return bool(_KEEPS_STOP.match(text, end)) and not _ONLY_CLOSERS.match(text, end)


def _sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if end["wide"] or _ends_sentence(text, start, end):
            yield start, end.end()
            start = end.end()
    yield start, len(text)


def _ends_sentence(text: str, start: int, end: regex.Match[str]) -> bool:
    """Whether the sentence that began at `start` ends with this punctuation."""
    following = _NEXT_CHARACTER.match(text, end.end())
    if not following or following[1] in ".,;:?!)]":
        return False
    if end["closers"]:
        return not following[1].islower()  # "Stop!" she said.
    after_stop = end.end("stop")
    if _NEVER_FINAL.match(text, after_stop) or _ITEM_NUMBER.fullmatch(text, start, after_stop):
        return False
    if _SELDOM_FINAL.match(text, after_stop):
        return bool(_STARTER.match(text, end.end()))
    return True
