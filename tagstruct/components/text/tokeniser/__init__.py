"""A tokeniser and sentence splitter that is learned from a treebank's raw text.

It cuts a paragraph into fragments, and then makes four kinds of choice, each a type of part:

    join    a fragment and the next are in one token        U . S .  →  U.S.
    end     a sentence ends after a token
    pause   likewise, in a long stretch with no punctuation
    split   a rule makes a token several words              du  →  de le
"""

import logging
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from tagstruct.components.text.tokeniser import multiword
from tagstruct.components.text.tokeniser.choices import Choices, GoldChoices
from tagstruct.components.text.tokeniser.fragments import fragments, unspaced_scripts
from tagstruct.components.text.tokeniser.genres import in_other_genres
from tagstruct.components.text.tokeniser.gold import GoldText, in_normal_text
from tagstruct.components.text.tokeniser.multiword import Rule, RuleIndex, folded
from tagstruct.components.text.tokeniser.pauses import likeliest_ends, unpunctuated
from tagstruct.components.text.tokeniser.rows import ATTRIBUTES, Known, Rows, hashes_of, with_roots
from tagstruct.components.text.tokeniser.vocabulary import Vocabulary, abbreviations_in, reporting_words
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import TOKEN, Symbols, Table, Tokens
from tagstruct.optim.example import Example, Joint
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.runtime.memo import Memo
from tagstruct.text.addresses import addresses
from tagstruct.text.characters import visible
from tagstruct.text.identifiers import KINDS, identifiers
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
        abbreviations, reporting: The words that its `Vocabulary` takes for such.
        whole: The kinds of identifier that it never parts.
        finds_pauses, splits_stems: Whether it splits text with no punctuation, and a token more than once.
    """

    roles = {  # noqa: RUF012
        "join": {"token": TOKEN},
        "end": {"token": TOKEN},
        "pause": {"token": TOKEN},
        "split": {"token": TOKEN, "rule": "rule", "stem": "stem"},
    }

    def __init__(
        self,
        setup: Setup,
        unspaced: Sequence[str] = (),
        spaces_in_tokens: bool = False,
        known: Sequence[str] = (),
        rules: Sequence[Sequence[Any]] = (),
        abbreviations: Sequence[str] = (),
        reporting: Sequence[str] = (),
        whole: Sequence[str] = (),
        finds_pauses: bool = False,
        splits_stems: bool = False,
    ) -> None:
        super().__init__(setup)
        if unknown := set(whole) - set(KINDS):
            raise UserError(f"a tokeniser's `whole` takes {', '.join(KINDS)}, not {min(unknown)}")
        self.whole, self.finds_pauses, self.splits_stems = whole, finds_pauses, splits_stems
        self.vocabulary = Vocabulary(setup.lexicon.counts, abbreviations, reporting)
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
        self._hashes = Memo[str, bytes](partial(hashes_of, setup.lexicon, self.vocabulary))
        self._options = Memo[str, tuple[tuple[int, int], ...]](self._rules_and_stems)
        self._gold: list[GoldChoices] = []
        self._numbers: dict[int, int] = {}

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return not sentence._is_aside or has_raw_text(sentence)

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
            "abbreviations": abbreviations_in(sentences),
            "reporting": reporting_words(sentences),
            "whole": gold.kinds_of_identifier(),
            "finds_pauses": not in_unspaced_script(texts),
            "splits_stems": True,
            **options,
        }

    @classmethod
    def options_after(cls, options: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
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
        by_text = (spans[i:j] for i, j in pairwise(spans[:, 0].searchsorted(offsets).tolist()) if i < j)
        of_fragments = self._rows(whole, with_roots(by_text))
        rows = self._joined(of_fragments, set(whole_addresses))

        text_of_row, forms = offsets.searchsorted(rows.spans[:, 0], "right") - 1, rows.texts()
        starts, ends = (rows.spans - offsets[text_of_row, None]).T.tolist()
        tokens = list(map(new_token, zip(starts, ends, zip(forms), strict=True)))
        rules = self._rules_taken(rows, forms, set(whole_addresses))
        last_rows = self._last_rows(rows, forms) if find_ends else set()
        roots = set(rows.roots.tolist())
        for before, last in pairwise(sorted({*last_rows, *roots, len(tokens)})):
            end, number = last + (last in last_rows), text_of_row[before]
            sentence = tokens[before + 1 : end]
            for row in sorted(rules.keys() & range(before + 1, end), reverse=True):
                place = row - before - 1
                sentence[place : place + 1] = rules[row].tokens(
                    texts[number], starts[row], ends[row], self._without_its_clitic
                )
            found[number].append(sentence)
        return found

    def _last_rows(self, rows: Rows, forms: Sequence[str]) -> set[int]:
        """Those after which a sentence ends, though its paragraph goes on."""
        last_rows = set(self._ends(rows).taken(self.scorer))
        bounds = sorted({*last_rows, *rows.roots.tolist(), len(forms)}) if self.finds_pauses else ()
        for before, last in pairwise(bounds):
            for stretch in unpunctuated(forms, before + 1, last + (last in last_rows)):
                pauses = Choices("pause", rows.tokens, {"token": rows.column(stretch)})
                last_rows.update(stretch[end] for end in likeliest_ends(pauses.scores(self.scorer)))
        return last_rows

    def _without_its_clitic(self, stem: str) -> Sequence[str]:
        rules = (self.rules.rules[number] for number in self.rules.fitting(stem) if self.splits_stems)
        return next((rule.words_of(stem) for rule in rules if "'" in rule.suffix[:-1]), [stem])

    def _joined(self, rows: Rows, whole_addresses: set[Span]) -> Rows:
        """From the rows of fragments, those of tokens."""

        def is_alone(row: int) -> bool:
            return (rows.starts[row], rows.ends[row]) in whole_addresses or self._is_new_mark(rows, row)

        choices = self._joins(rows, self.known)
        joins = {*choices.taken(self.scorer), *self._in_listed_forms(rows, choices.tokens)}
        joins = {row for row in joins if not is_alone(row) and not is_alone(row + 1)}
        for start, end in identifiers(rows.text, self.whole):
            joins.update(range(bisect_right(rows.ends, start), bisect_right(rows.ends, end) - 1))
        if not joins:
            return rows
        joined, (starts, ends) = np.fromiter(joins, np.int64), rows.spans.T
        return self._rows(rows.text, np.stack([np.delete(starts, joined + 1), np.delete(ends, joined)], 1))

    def _rules_taken(self, rows: Rows, forms: Sequence[str], whole_addresses: set[Span]) -> dict[int, Rule]:
        """By the row of the token that each splits."""
        splits = self._splits(rows, forms)
        numbers = splits.parts["rule"].tolist()
        return {
            row: self.rules.rules[numbers[part]]
            for row, part in splits.taken(self.scorer).items()
            if (rows.starts[row], rows.ends[row]) not in whole_addresses
        }

    def _in_listed_forms(self, rows: Rows, marked: Tokens) -> Iterator[int]:
        """The rows that a word list joins to the next. Its `no.` may still part, if `no` is a word."""
        lengths = marked.columns["known_start"].tolist() if self.in_pieces else []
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
        return Rows(text, spans, self._hashes, not self.keeps_marks, self.setup.inventory.kinds.device)

    def _joins(self, rows: Rows, known: Known) -> Choices:
        is_open = rows.before_gap & (~rows.spaces | self.spaces_in_tokens)
        return Choices("join", rows.with_known(known), {"token": rows.column(is_open.nonzero()[0])})

    def _ends(self, rows: Rows, name: str = "end") -> Choices:
        return Choices(name, rows.tokens, {"token": rows.column(rows.before_gap.nonzero()[0])})

    def _splits(self, rows: Rows, forms: Sequence[str]) -> Choices:
        options = enumerate(map(self._options.__getitem__, forms))
        parts = [(row, *option) for row, rules in options if rules for option in rules]
        columns = rows.column(np.array(parts, np.int64).reshape(-1, 3).T.copy())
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
        if not sentences:  # It is a source model's, and stays as it is.
            return
        texts = _to_learn_from(list(paragraphs(sentences)))
        gold = GoldText(texts if self.unspaced else in_other_genres(texts, self.vocabulary), self.unspaced)
        of_fragments = self._rows(gold.text, with_roots(gold.fragments))
        of_tokens = self._rows(gold.text, with_roots(gold.runs_of_tokens()))
        known = {form: places for form, places in gold.known.items() if form in self.known}
        joins = self._joins(of_fragments, self.in_pieces | known)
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
            *self._gold_pauses(gold),
        ]

    def _gold_pauses(self, gold: GoldText) -> Iterator[GoldChoices]:
        text, words = gold.without_punctuation()
        if self.finds_pauses and words:
            rows = self._rows(text, with_roots([words]))
            sentence = np.searchsorted(gold.sentence_starts, rows.starts[1:], "right")
            yield GoldChoices(
                self._ends(rows, "pause"), rows, (np.diff(sentence) > 0).tolist(), gold.sentence_starts
            )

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
