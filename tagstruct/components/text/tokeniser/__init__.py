"""A tokeniser and sentence splitter that is learned from a treebank's raw text.

It cuts a paragraph into fragments, and then makes three kinds of choice, each a type of part:

    join    a fragment and the next are in one token        U . S .  →  U.S.
    end     a sentence ends after a token
    split   a rule makes a token several words              du  →  de le
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from tagstruct.charts import ragged
from tagstruct.components.text.tokeniser import multiword
from tagstruct.components.text.tokeniser.choices import Choices, GoldChoices
from tagstruct.components.text.tokeniser.fragments import fragments, unspaced_scripts
from tagstruct.components.text.tokeniser.gold import GoldText, in_normal_text
from tagstruct.components.text.tokeniser.multiword import Rule, RuleIndex, folded
from tagstruct.components.text.tokeniser.rows import ATTRIBUTES, Known, Rows, hashes_of, with_roots
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import TOKEN, Symbols, Table
from tagstruct.optim.example import Example, Joint
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.runtime.memo import Memo
from tagstruct.text.addresses import addresses
from tagstruct.text.characters import visible
from tagstruct.text.private import is_private
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.text.tokens import Span, Token, new_token
from tagstruct.treebank.augmentation import as_real_text, in_unspaced_script, was_tokenised
from tagstruct.treebank.sentence import Sentence
from tagstruct.treebank.surface import Paragraph, has_raw_text, paragraphs

log = logging.getLogger(__name__)


class LearnedTokeniser(Component, Tokeniser):
    """It acts on raw text before there is a batch, and so adds nothing to one.

    Args:
        unspaced: The scripts in which each letter is a fragment.
        spaces_in_tokens: Whether a token may hold a space, as `10 000` does.
        known: The treebank's tokens of several fragments.
        rules: The fields of each `Rule`.
    """

    roles = {  # noqa: RUF012
        "join": {"token": TOKEN},
        "end": {"token": TOKEN},
        "split": {"token": TOKEN, "rule": "rule", "stem": "stem"},
    }

    def __init__(
        self,
        setup: Setup,
        unspaced: Sequence[str] = (),
        spaces_in_tokens: bool = False,
        known: Sequence[str] = (),
        rules: Sequence[Sequence[Any]] = (),
    ) -> None:
        super().__init__(setup)
        self.unspaced, self.spaces_in_tokens = frozenset(unspaced), spaces_in_tokens
        self.keeps_marks = not setup.lexicon.folds_quotes
        self.listed = set(map(folded, setup.lexicon.listed))
        self.in_pieces = dict.fromkeys(form for form in sorted(self.listed) if unspaced or not form.isalpha())
        self.known: Known = dict.fromkeys(known) | self.in_pieces
        self._in_tokens = frozenset("".join(form for form in self.known if len(form) > 1))
        self.rules = RuleIndex(
            [Rule(prefix, suffix, tuple(words), *rest) for prefix, suffix, words, *rest in rules]
        )
        usual = sorted(set(setup.lexicon.usual.values()))
        self._stems = {tags: number for number, tags in enumerate(usual, 1)}
        symbols = {"rule": _rule_table(self.rules.rules), "stem": _stem_table(usual)}
        self.scorer = replace(setup, attributes=[*setup.attributes, *ATTRIBUTES]).scorer(
            self.roles, **symbols
        )
        self._hashes = Memo[str, bytes](partial(hashes_of, setup.lexicon))
        self._options = Memo[str, tuple[tuple[int, int], ...]](self._rules_and_stems)
        self._gold: list[GoldChoices] = []
        self._numbers: dict[int, int] = {}

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        texts = list(paragraphs(filter(has_raw_text, sentences)))
        if not texts:
            return None
        has_spaced_words = any(" " in word for sentence in sentences for word in sentence.words)
        if was_tokenised(texts) and not has_spaced_words and not in_unspaced_script(texts):
            log.info("the treebank's text is tokenised already, so rules will split raw text")
            return None
        texts = _to_learn_from(texts)
        unspaced = options.get("unspaced", unspaced_scripts(texts))
        gold = GoldText(texts, frozenset(unspaced))
        return {
            "unspaced": unspaced,
            "spaces_in_tokens": gold.has_spaces_in_tokens(),
            "known": sorted(gold.known),
            "rules": [list(rule) for rule in multiword.collect(gold.splits.values())],
            **options,
        }

    @classmethod
    def options_after(cls, options: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
        """A model from before format 4 may hold addresses and long numbers, and does not hand them on."""
        known = sorted(form for form in options["known"] if not is_private(form))
        return {**options, "known": known, "rules": [r for r in options["rules"] if not Rule(*r).is_private]}

    def split(self, texts: Sequence[str], find_ends: bool) -> list[list[list[Token]]]:
        whole = "".join(text + "\n" for text in texts)
        offsets = np.fromiter(accumulate((len(text) + 1 for text in texts), initial=0), np.int64)
        found: list[list[list[Token]]] = [[] for _ in texts]
        whole_addresses = addresses(whole)
        spans = fragments(whole, self.unspaced, whole_addresses)
        if not len(spans):
            return found
        firsts = np.unique(spans[:, 0].searchsorted(offsets))[:-1]  # of the texts that have any
        of_fragments = self._rows(whole, np.insert(spans, firsts, spans[firsts, :1], axis=0))
        rows = self._rows(whole, self._token_spans(of_fragments, set(whole_addresses)))

        text_of_row, forms = offsets.searchsorted(rows.spans[:, 0], "right") - 1, rows.texts()
        starts, ends = (rows.spans - offsets[text_of_row, None]).T.tolist()
        tokens = list(map(new_token, zip(starts, ends, zip(forms), strict=True)))
        rules = self._rules_taken(rows, forms, set(whole_addresses))
        last_rows = self._ends(rows).taken(self.scorer) if find_ends else {}
        roots = set(rows.roots.tolist())
        for before, last in pairwise(sorted({*last_rows, *roots, len(tokens)})):
            end, number = last + (last in last_rows), text_of_row[before]
            sentence = tokens[before + 1 : end]
            for row in sorted(rules.keys() & range(before + 1, end), reverse=True):
                place = row - before - 1
                sentence[place : place + 1] = rules[row].tokens(texts[number], starts[row], ends[row])
            found[number].append(sentence)
        return found

    def _token_spans(self, rows: Rows, whole_addresses: set[Span]) -> np.ndarray:
        """From the rows of fragments, the spans of the rows of tokens."""

        def is_alone(row: int) -> bool:
            return (rows.starts[row], rows.ends[row]) in whole_addresses or self._is_new_mark(rows, row)

        joins = {*self._joins(rows, self.known).taken(self.scorer), *self._in_listed_forms(rows)}
        joined = np.array([row for row in joins if not is_alone(row) and not is_alone(row + 1)], np.int64)
        return np.stack([np.delete(rows.spans[:, 0], joined + 1), np.delete(rows.spans[:, 1], joined)], 1)

    def _rules_taken(self, rows: Rows, forms: Sequence[str], whole_addresses: set[Span]) -> dict[int, Rule]:
        """By the row of the token that each splits."""
        splits = self._splits(rows, forms)
        numbers = splits.parts["rule"].tolist()
        return {
            row: self.rules.rules[numbers[part]]
            for row, part in splits.taken(self.scorer).items()
            if (rows.starts[row], rows.ends[row]) not in whole_addresses
        }

    def _in_listed_forms(self, rows: Rows) -> Iterator[int]:
        """The rows that a word list joins to the next. Its `no.` may still part, if `no` is a word."""
        lengths = rows.tokens.columns["known_start"].tolist() if self.listed else []
        for first, length in enumerate(lengths):
            form = folded(rows.text[rows.starts[first] : rows.ends[first + length - 1]]) if length else ""
            if form in self.listed and not form.isalpha():
                is_open = form[:-1] in self.listed or form[:-1] in self.setup.lexicon.counts
                yield from range(first, first + length - 1 - (is_open and not form[-1].isalnum()))

    def _is_new_mark(self, rows: Rows, row: int) -> bool:
        """Whether it is at the edge of a word, and is a mark that no longer token of the treebank has."""
        start, end = rows.starts[row], rows.ends[row]
        mark, around = rows.text[start], rows.text[start - 1 : start] + rows.text[end]
        return not (mark.isalnum() or around.isalnum() or folded(mark) in self._in_tokens)

    def _rows(self, text: str, spans: np.ndarray) -> Rows:
        return Rows(text, spans, self._hashes, not self.keeps_marks, next(self.parameters()).device)

    def _joins(self, rows: Rows, known: Known) -> Choices:
        rows.look_up(known)
        is_open = rows.before_gaps() & ((rows.column(rows.spaces) == 0) | self.spaces_in_tokens)
        return Choices("join", rows.tokens, {"token": ragged.where(is_open)})

    def _ends(self, rows: Rows) -> Choices:
        return Choices("end", rows.tokens, {"token": ragged.where(rows.before_gaps())})

    def _splits(self, rows: Rows, forms: Sequence[str]) -> Choices:
        options = enumerate(map(self._options.__getitem__, forms))
        parts = [(row, *option) for row, rules in options if rules for option in rules]
        columns = torch.from_numpy(np.array(parts, np.int64).reshape(-1, 3).T.copy()).to(rows.device)
        return Choices("split", rows.tokens, dict(zip(self.roles["split"], columns, strict=True)))

    def _rules_and_stems(self, form: str) -> tuple[tuple[int, int], ...]:
        """A listed form is one word, unless the treebank has split that very form."""
        rules, is_listed = self.rules.rules, folded(form) in self.listed
        fitting = [
            number for number in self.rules.fitting(form) if not (is_listed and rules[number].has_stem)
        ]
        return tuple([(number, self._stem(form, rules[number])) for number in fitting])

    def _stem(self, form: str, rule: Rule) -> int:
        """The usual tags of the word that would have the stem, by their number. 0 is for an unknown word."""
        word = folded(rule.words_of(form)[rule.stem_word])
        return self._stems.get(self.setup.lexicon.usual.get(word, ""), 0) if rule.has_stem else 0

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        """A batch has sentences from here and there, so all rows are made now, each among its neighbours."""
        sentences = [s for s in corpus.sentences if has_raw_text(s) and any(map(visible, s.words))]
        self._numbers = {id(sentence): number for number, sentence in enumerate(sentences)}
        if not sentences:  # It is an earlier model's, and stays as it is.
            return
        gold = GoldText(_to_learn_from(list(paragraphs(sentences))), self.unspaced)
        of_fragments = self._rows(gold.text, with_roots(gold.fragments))
        of_tokens = self._rows(gold.text, with_roots(gold.runs_of_tokens()))
        joins = self._joins(of_fragments, self.in_pieces | gold.known)
        ends, splits = self._ends(of_tokens), self._splits(of_tokens, of_tokens.texts())

        token_ends, sentence_starts = set(of_tokens.ends), set(gold.sentence_starts)
        is_joined = [of_fragments.ends[row] not in token_ends for row in joins.parts["token"].tolist()]
        is_end = [of_tokens.starts[row + 1] in sentence_starts for row in ends.parts["token"].tolist()]
        making = lru_cache(None)(self.rules.making)
        rule_at = {start: making(split) for start, split in gold.splits.items()}
        pairs = zip(splits.parts["token"].tolist(), splits.parts["rule"].tolist(), strict=True)
        is_split = [rule_at.get(of_tokens.starts[row]) == rule for row, rule in pairs]
        self._gold = [
            GoldChoices(joins, of_fragments, is_joined, gold.sentence_starts),
            GoldChoices(ends, of_tokens, is_end, gold.sentence_starts),
            GoldChoices(splits, of_tokens, is_split, gold.sentence_starts),
        ]

    def example(self, batch: Batch, request: Request) -> Example | None:
        numbers = [self._numbers[key] for key in map(id, batch.sentences) if key in self._numbers]
        problems = [problem for choices in self._gold if (problem := choices.problem(self.scorer, numbers))]
        return Joint(problems, [1.0] * len(problems)) if problems else None


def _to_learn_from(texts: Sequence[Paragraph]) -> list[Paragraph]:
    return list(map(in_normal_text, as_real_text(texts)))


def _rule_table(rules: Sequence[Rule]) -> Table:
    """A rule's `sort` says which of a prefix, a stem and a suffix it has."""
    sorts = [f"{bool(rule.prefix)} {rule.has_stem} {bool(rule.suffix)} {rule.apart}" for rule in rules]
    return Symbols(rules, sort=hash_texts(sorts))


def _stem_table(usual: Sequence[str]) -> Table:
    return Symbols(["", *usual], is_word=(torch.arange(len(usual) + 1) > 0).int())
