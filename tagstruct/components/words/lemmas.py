"""The lemmatiser, which ranks the lemmas that a word had in training and those that edits make of it."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.words.dictionary import NO_CHANGE, Dictionary, entries_of, lemmas_of
from tagstruct.components.words.headwords import Headwords
from tagstruct.components.words.tagger import tag_names
from tagstruct.features.hashing import hash_text
from tagstruct.features.lexicon import normal
from tagstruct.features.listed import lemmas_listed, readings_listed
from tagstruct.features.parts import TOKEN, Symbols, Table
from tagstruct.grammar.edits import Alphabet, Edit
from tagstruct.pipeline import Column
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given import filled_in
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import Result
from tagstruct.pipeline.stage import Classifier
from tagstruct.runtime.memo import Memo
from tagstruct.text.characters import plain
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import UNKNOWN

_SETTLED = 4  # A word that is listed, or seen so often, with its tag gets only the lemmas that it had then.
_IRREGULAR = 0  # The number of every edit that only one word has.
_GUESSED_CASINGS = 3  # A new word is not tried in capitals.
_ODD_CASING = len(Alphabet().casings(""))
_EVIDENCE = {"seen": 4, "relatives": 4, "spelt": 2, "listed": 2}
"""What training says of a lemma, and the number of values of each. docs/morphology.md defines them."""
_EVIDENCE_NUMBERS = {row: n for n, row in enumerate(product(*map(range, _EVIDENCE.values())))}
_SYMBOLS = "edit", "casing", "evidence"
_Token = tuple[str, str, str | None]  # Its form, its tag and any gold lemma.


class _Options(NamedTuple):
    """A word's possible lemmas, and if there are several, the numbers of each one's `_SYMBOLS`."""

    lemmas: tuple[str, ...]
    symbols: bytes


class _Lemmas(Column):
    def pairs(self, results: Sequence[Result]) -> list[tuple[Sequence[str], Sequence[str]]]:
        """Where the treebank gives no lemma, any is right."""
        return [
            (
                [guess if truth == UNKNOWN else truth for truth, guess in zip(gold, guesses, strict=True)],
                guesses,
            )
            for gold, guesses in super().pairs(results)
        ]


class Lemmatiser(Classifier):
    """Most words have one option, and are not scored. `edits` are the treebank's, the most used first."""

    needs, gives = frozenset({"tags"}), frozenset({"lemmas"})
    attributes, layers = ("lemma",), (_Lemmas("lemmas", "lemma_accuracy"),)
    roles = {"lemma": {"token": TOKEN, **{name: name for name in _SYMBOLS}}}  # noqa: RUF012

    def __init__(self, setup: Setup, edits: Sequence[Sequence[str]] = ()) -> None:
        evidence = torch.tensor(list(_EVIDENCE_NUMBERS))
        super().__init__(
            setup,
            edit=Symbols([None, *map(tuple, edits)]),
            casing={"id": torch.arange(_ODD_CASING + 1)},
            evidence={"id": torch.arange(len(evidence)), **dict(zip(_EVIDENCE, evidence.T, strict=True))},
        )
        self.numbers: dict[Edit | None, int] = {Edit(*edit): n for n, edit in enumerate(edits, 1)}
        self.dictionary = Dictionary()
        self._in_parsing = Memo[_Token, _Options](self._options)
        self._in_training = Memo[_Token, _Options](partial(self._options, is_training=True))
        self._headwords = Memo[str, Headwords](self._headwords_with)
        self._hashes = Memo[str, int](self._hash)

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        dictionary = Dictionary()
        dictionary.fill(entries_of(sentences))
        edits = dict.fromkeys(edit for _, edit in dictionary.shared_edits)
        return {**options, "edits": list(map(list, edits))} if dictionary.entries else None

    @staticmethod
    def reads(entry: Sentence) -> bool:
        return entry.lemmas is not None

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        self.dictionary.fill(entries_of(corpus.sentences[number] for number in sorted(numbers)))

    def example(self, batch: Batch, request: Request) -> Problem | None:
        gold = [lemma for sentence in batch.sentences for lemma in (None, *lemmas_of(sentence))]
        is_guess = [s._has_guessed_lemmas for s in batch.sentences for _ in range(len(s.words) + 1)]
        entered = [None if guess else lemma for lemma, guess in zip(gold, is_guess, strict=True)]
        options = self._all_options(batch, entered)
        doubtful = [
            token for token, its in enumerate(options) if len(its.lemmas) > 1 and gold[token] in its.lemmas
        ]
        if not doubtful:
            return None
        group, part = _parts(batch, options, doubtful)
        problem = self.choose(batch, Candidates.of(part["token"]), group, part, training=False)
        right = [lemma == gold[token] for token in doubtful for lemma in options[token].lemmas]
        return problem.with_right(batch.tokens.lengths.new_tensor(right))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        options = self._all_options(batch, [None] * len(batch.tokens))
        chosen = [its.lemmas[0] for its in options]
        if doubtful := [token for token, its in enumerate(options) if its.symbols]:
            _, part = _parts(batch, options, doubtful)
            scores, first = self.scorer(batch, {"lemma": part})["lemma"].tolist(), 0
            for token in doubtful:
                of_token = scores[first : (first := first + len(options[token].lemmas))]
                chosen[token] = options[token].lemmas[of_token.index(max(of_token))]
        lemmas = filled_in(batch, "lemmas", batch.by_sentence(chosen))
        hashes = map(self._hashes.__getitem__, _in_a_row(lemmas))
        column = torch.from_numpy(np.fromiter(hashes, np.int32)).to(batch.tokens.lengths.device)
        return batch.with_annotation("lemmas", lemmas).with_columns({"lemma": column})

    def texts(self, batch: Batch) -> list[str]:
        return [self._seen_as(lemma) for of_sentence in batch.annotations["lemmas"] for lemma in of_sentence]

    def _headwords_with(self, tag: str) -> Headwords:
        by_tag = self.setup.lexicon.headwords
        return Headwords(chain(by_tag.get(tag, ()), by_tag.get(UNKNOWN, ())), tag, self.dictionary)

    def _hash(self, lemma: str) -> int:
        return hash_text(self._seen_as(lemma))

    def _seen_as(self, lemma: str) -> str:
        return normal(plain(lemma) if self.setup.lexicon.folds_quotes else lemma)

    def _all_options(self, batch: Batch, gold: Sequence[str | None]) -> list[_Options]:
        forms = _in_a_row(sentence.words for sentence in batch.sentences)
        tags = _in_a_row(tag_names(self.inventory.tags, batch))
        known = self._in_training if batch.gold else self._in_parsing
        return list(map(known.__getitem__, zip(forms, tags, gold, strict=True)))

    def _options(self, form: str, tag: str, gold: str | None, is_training: bool = False) -> _Options:
        """A training token is itself in the dictionary, so its `gold` lemma is counted once less.

        A word list may have been made from the training sentences, so there it does not simply win.
        """
        dictionary, lexicon, written = self.dictionary, self.setup.lexicon, form
        listed = lemmas_listed(lexicon.lemmas, plain(form), tag) if lexicon.lemmas and not is_training else []
        form, word = dictionary.look_up(form)
        with_tag, with_any = dictionary.counts(word, tag, but=gold)
        if listed:  # The user's list wins.
            with_tag = {lemma: with_tag.get(lemma, 1) for lemma in listed}
            with_any |= with_tag
        total = sum(with_tag.values())
        is_listed = lexicon.listed and gold is None and total and readings_listed(lexicon.listed, plain(form))
        is_settled = total >= _SETTLED or is_listed or listed
        if is_settled and len(with_tag) == 1:
            return _Options(tuple(with_tag), b"")
        ways = {
            lemma: _way(dictionary, form, word, lemma) for lemma in (with_tag if is_settled else with_any)
        }
        headwords = self._headwords[tag]
        if not is_settled and not (ways and len(written) > 1 and written.isupper()):
            edits = dictionary.edits(word, tag) or [NO_CHANGE]
            for edit in headwords.plausible(edits, word):
                edited = edit.apply(form).replace("'", dictionary.apostrophe)
                for number, lemma in enumerate(dictionary.alphabet.casings(edited)[:_GUESSED_CASINGS]):
                    ways.setdefault(lemma.strip() or form, (edit, number))
            for lemma in dictionary.neighbours(word, tag) if lexicon.listed and not lexicon.headwords else ():
                ways.setdefault(lemma, _way(dictionary, form, word, lemma))
        symbols = array("q")
        for lemma, (its_edit, its_casing) in ways.items() if len(ways) > 1 else ():
            times = with_tag.get(lemma, 0)
            seen = (lemma in with_any) + (times > 0) + (2 * times > total)
            evidence = _EVIDENCE_NUMBERS[_evidence(dictionary, headwords.words, word, tag, lemma, seen)]
            symbols.extend((self.numbers.get(its_edit, _IRREGULAR), its_casing, evidence))
        return _Options(tuple(ways), symbols.tobytes())


def _parts(batch: Batch, options: Sequence[_Options], doubtful: list[int]) -> tuple[Tensor, Table]:
    """A row for each option of those tokens, and the number of its token among them."""
    group = np.arange(len(doubtful)).repeat([len(options[token].lemmas) for token in doubtful])
    symbols = np.frombuffer(b"".join([options[token].symbols for token in doubtful]), np.int64)
    table = np.array([group, np.take(doubtful, group), *symbols.reshape(-1, len(_SYMBOLS)).T])
    groups, *columns = torch.from_numpy(table).to(batch.tokens.lengths.device)
    return groups, dict(zip(("token", *_SYMBOLS), columns, strict=True))


def _in_a_row(by_sentence: Iterable[Sequence[str]]) -> Iterator[str]:
    return chain.from_iterable(("(root)", *cells) for cells in by_sentence)


def _evidence(
    dictionary: Dictionary, headwords: frozenset[str], word: str, tag: str, lemma: str, seen: int
) -> tuple[int, ...]:
    """`relatives`, `spelt` and `listed` come from other words."""
    lowered = dictionary.lowered(lemma)
    relatives = with_the_tag = spelt = 0
    for other, its_tag, its_lemma, _ in dictionary.by_lemma.get(lowered, ()):
        if other != word:
            relatives, with_the_tag, spelt = 1, with_the_tag + (its_tag == tag), spelt or its_lemma == lemma
    is_listed = lowered in headwords if headwords else lowered != word and lowered in dictionary.by_word
    return seen, relatives + min(with_the_tag, 2), spelt, is_listed


def _way(dictionary: Dictionary, form: str, word: str, lemma: str) -> tuple[Edit | None, int]:
    """The edit and the number of the casing that make that lemma of the form."""
    edit, lemma = dictionary.edit_of(word, lemma), plain(lemma)
    casings = dictionary.alphabet.casings(edit.apply(form) if edit else lemma)
    return edit, casings.index(lemma) if lemma in casings else _ODD_CASING
