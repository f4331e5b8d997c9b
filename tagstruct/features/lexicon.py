"""The attributes that a word has before it is tagged."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, repeat
from typing import Any

import torch

from tagstruct.charts.devices import send
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts, packed_hashes
from tagstruct.features.listed import Listed
from tagstruct.features.parts import Tokens, table_of
from tagstruct.runtime.memo import Memo
from tagstruct.text.private import is_private
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.columns import input_columns
from tagstruct.treebank.sentence import OTHER_COLUMNS
from tagstruct.treebank.spelling import canonical_words, normal_words

_DIGITS = str.maketrans("123456789", "0" * 9)
_WELL_KNOWN = 200  # occurrences

ATTRIBUTES = (
    *("form", "word", "shape", "case", "common", "frequent", "usual"),
    *(f"prefix{n}" for n in range(1, 5)),
    *(f"suffix{n}" for n in range(1, 6)),
    *("lemma", "fine", "morphology", "feature1", "feature2", "feature3"),
)
INPUTS = tuple(f"column{n}" for n in range(1, 10))


class _Shapes(dict[int, str]):
    """For `translate`: `A` for a capital, `a` for any other letter, and `0` for a digit."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        self[code] = "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c
        return self[code]


_SHAPES = _Shapes()


def normal(form: str) -> str:
    return form.lower() if form.isalpha() else form.lower().translate(_DIGITS)


def _is_currency(word: str) -> bool:
    return len(word) == 1 and unicodedata.category(word) == "Sc"


def _to_store(by_word: Mapping[str, Any]) -> dict[str, Any]:
    """The order in which words first came would spell out the training text."""
    return {word: by_word[word] for word in sorted(by_word) if not is_private(word)}


class Lexicon:
    """What the training text says about words. docs/features.md defines the attributes.

    Args:
        counts, usual: How often each word occurs, and its usual tags.
        given: The fields of `Sentence` that training was given.
        inflections: The values in the morphology column, those that say most about a word's arc first.
        inputs: The columns of a file that are read beside its words. They are the `INPUTS`, in order.
        listed, lemmas: The readings that a user's word list adds to the training text, and all its lemmas.
        headwords: By tag, or `_` for any, the words of a list of lemmas, in lower case.
        currency: The commonest currency sign, which stands in for any rare one.
        folds_quotes: False in a model from before version 0.3, which learned `«` and `„` as they were.
    """

    def __init__(
        self,
        counts: Mapping[str, int],
        usual: Mapping[str, str],
        common: int,
        frequent: int,
        given: Sequence[str] = (),
        inflections: Sequence[str] = (),
        folds_quotes: bool = True,
        inputs: Sequence[str] = (),
        listed: Listed | None = None,
        lemmas: Listed | None = None,
        headwords: Mapping[str, Sequence[str]] | None = None,
        currency: str = "",
    ) -> None:
        self.counts, self.usual, self.common, self.frequent = counts, usual, common, frequent
        self.given, self.inflections, self.folds_quotes = given, inflections, folds_quotes
        self.inputs, self.listed, self.lemmas = inputs, listed or {}, lemmas or {}
        self.headwords, self.currency = headwords or {}, currency
        self.names = [*ATTRIBUTES, *INPUTS[: len(inputs)]]
        """The attributes that it gives."""
        self._ranks = {value: rank for rank, value in enumerate(inflections)}
        self.rows = Memo[Any, bytes](self._hashes)
        self.root = packed_hashes(["(root)"] * len(ATTRIBUTES))

    @classmethod
    def collect(
        cls,
        sentences: Sequence[Sentence],
        tags: Iterable[Sequence[str]],
        given: bool,
        common: int,
        frequent: int,
        listed: Listed | None = None,
        lemmas: Listed | None = None,
        headwords: Mapping[str, Sequence[str]] | None = None,
    ) -> "Lexicon":
        pairs: Counter[tuple[str, str]] = Counter()
        for sentence, its_tags in zip(sentences, tags, strict=True):
            pairs.update(zip(normal_words(sentence), its_tags, strict=True))
        seen: dict[str, Counter[str]] = {}
        for (form, tag), count in pairs.items():
            seen.setdefault(normal(form), Counter())[tag] += count
        counts = _to_store({w: n.total() for w, n in seen.items() if n.total() >= min(common, frequent)})
        usual = {
            w: " ".join(sorted(t for t, k in seen[w].items() if k >= 0.1 * n)) for w, n in counts.items()
        }
        columns = [name for name in OTHER_COLUMNS if any(getattr(sentence, name) for sentence in sentences)]
        fields = ["tags", *columns] if given else []
        inputs = input_columns(list(sentences[0].columns or ()))
        if len(inputs) > len(INPUTS):
            raise UserError(f"a model reads up to {len(INPUTS)} columns beside the words; name the others _")
        inflections = ranked_inflections(sentences) if given else ()
        lists = _to_store(listed or {}), _to_store(lemmas or {})
        currency = max(filter(_is_currency, counts), key=counts.__getitem__, default="")
        shared = counts, usual, common, frequent, fields, inflections
        return cls(*shared, True, inputs, *lists, headwords, currency)

    def extended(self, more: "Lexicon") -> "Lexicon":
        """Another, with this one's words too."""
        fields: dict[str, Any] = {
            "counts": _to_store(Counter(self.counts) + Counter(more.counts)),
            "usual": _to_store({**more.usual, **self.usual}),
            "listed": _to_store({**self.listed, **more.listed}),
            "lemmas": _to_store({**self.lemmas, **more.lemmas}),
            "headwords": {
                tag: sorted({*self.headwords.get(tag, ()), *more.headwords.get(tag, ())})
                for tag in {**self.headwords, **more.headwords}
            },
            "currency": self.currency or more.currency,
        }
        return Lexicon(**more.to_dict() | fields)

    def to_dict(self) -> dict:
        names = "counts", "usual", "common", "frequent", "given", "inflections", "folds_quotes", "inputs"
        return {name: getattr(self, name) for name in (*names, "listed", "lemmas", "headwords", "currency")}

    def spell(self, sentence: Sentence) -> list[str]:
        """The sentence's words as components see them."""
        return normal_words(sentence) if self.folds_quotes else canonical_words(sentence.words)

    def tokens(self, sentences: Sequence[Sentence], given: bool, device: torch.device) -> Tokens:
        words: Sequence[Sequence[Any]] = list(map(self.spell, sentences))
        if given and self.given:
            words = [
                list(zip(spellings, *(self._column(sentence, name) for name in OTHER_COLUMNS), strict=False))
                for sentence, spellings in zip(sentences, words, strict=True)
            ]
        inputs = {
            attribute: hash_texts(
                cell for s in sentences for cell in ("(root)", *(s.columns or {})[name])
            ).to(device)
            for attribute, name in zip(INPUTS, self.inputs, strict=False)
        }
        rows: list[bytes] = []
        for of_sentence in words:
            rows += self.root, *map(self.rows.__getitem__, of_sentence)
        lengths = send(torch.tensor(list(map(len, words)), device="cpu"), device)
        return Tokens.of(lengths, table_of(rows, ATTRIBUTES, device) | inputs)

    def _column(self, sentence: Sentence, name: str) -> Iterable[str | None]:
        """A column that training lacked is ignored, and one that the sentence lacks is empty."""
        return (getattr(sentence, name) or repeat("_")) if name in self.given else repeat(None)

    def _hashes(self, *entry: str) -> bytes:
        return packed_hashes(self.attributes(*entry))

    def attributes(
        self, form: str, lemma: str | None = None, fine: str | None = None, morphology: str | None = None
    ) -> list[str]:
        """The text of each of `ATTRIBUTES`. The word's own letters stand in for the columns not given."""
        if self.currency and _is_currency(form) and self.counts.get(form, 0) < _WELL_KNOWN:
            form = self.currency
        word = normal(form)
        shape = "".join([kind for kind, _ in groupby(form.translate(_SHAPES))])
        count = self.counts.get(word, 0)
        rare = f"{shape[:4]} {word[-2:]}"
        common, frequent = word if count >= self.common else rare, word if count >= self.frequent else ""
        prefixes = word[:1], word[:2], word[:3], word[:4]
        suffixes = word[-1:], word[-2:], word[-3:], word[-4:], word[-5:]
        features = [word[-2:], word[-1:], word[-3:]]
        if morphology is not None:
            known = filter(self._ranks.__contains__, morphology.split("|"))
            features = [*sorted(known, key=self._ranks.__getitem__), "", "", ""][:3]
        usual = self.usual.get(word, rare)
        given = normal(lemma) if lemma else word[:5], fine or usual, morphology or word[-3:]
        return [
            form,
            word,
            shape,
            shape[:1],
            common,
            frequent,
            usual,
            *prefixes,
            *suffixes,
            *given,
            *features,
        ]


def ranked_inflections(sentences: Sequence[Sentence]) -> list[str]:
    """Rank morphological values by their mean information about a word's relation, beyond that of its tag."""
    joint: Counter[tuple[str, str, str]] = Counter()
    for s in sentences:
        for morphology, tag, relation in zip(
            s.morphology or (), s.tags or repeat(""), s.relations or repeat(""), strict=False
        ):
            joint.update((value, tag, relation) for value in ["", *morphology.split("|")])
    totals: Counter[tuple[str, str]] = Counter()
    for (value, tag, _), n in joint.items():
        totals[value, tag] += n
    gain: dict[str, float] = {}
    count: Counter[str] = Counter()
    for (value, tag, relation), n in joint.items():
        ratio = n / totals[value, tag] / (joint["", tag, relation] / totals["", tag])
        gain[value], count[value] = gain.get(value, 0.0) + n * math.log(ratio), count[value] + n
    return sorted(set(gain) - {"", "_"}, key=lambda value: (-gain[value] / (count[value] + 50), value))
