"""The annotations on which a model differs, from the likeliest to be a slip.

A model of little data differs on every other word, and is often sure of itself. So its word is weighed with
what the rest of the file says. A slip could have given any of `choices` values, and so

    odds of a slip  ∝  (1 / choices) / p(the annotation, if it is right)

That probability is the geometric mean of three: the model's own; how often the file has this value where
the model makes that decision; and how usual the value is in the file, given the word's other columns.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tagstruct.grammar import nonprojective
from tagstruct.grammar.edits import Edit
from tagstruct.pipeline.result import Result
from tagstruct.treebank.conll import place_of_word
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans

TREE, TAGS, LEMMAS = "tree", "tags", "lemmas"

_LEAST = 1e-4  # No model deserves more belief than this.
_BACKING_OFF = 2  # A wider context counts as so many cases of the narrower.
_LEMMA_SLIPS = 5  # Most are misspelt, and all misspellings count as one value.
_LONGEST_WORD = 40


class Judged(NamedTuple):
    """A sentence's parse, and for each word the model's probability of what is annotated.

    Attributes:
        arcs: That of its head and relation. Empty for phrases.
        tags: That of its tag, and that of the model's own. Empty if the tags were given to the model.
    """

    result: Result
    arcs: Sequence[float] = ()
    tags: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True, eq=False)
class Suspect:
    """An annotated arc, bracket, tag or lemma, or the lack of a bracket, on which the model differs.

    Attributes:
        annotated, alternative: An arc as (relation, head, word). Any other as (label, start, end).
    """

    result: Result
    where: str
    layer: str
    annotated: Bracket | None
    probability: float
    alternative: Bracket | None
    alternative_probability: float


class _Case(NamedTuple):
    """A value, and its contexts from the widest to the narrowest. The first names what is counted."""

    value: Hashable
    contexts: tuple[Hashable, ...]


class _Decision(NamedTuple):
    """One thing that is annotated. `suspect` is None if the model agrees."""

    suspect: Suspect | None
    choices: int | None  # By default, as many as the values of its first case.
    against_model: _Case
    in_file: list[_Case]


def ranked(judged: Sequence[Judged]) -> list[Suspect]:
    decisions = [decision for one in judged for decision in _decisions(one)]
    tally = _Tally([case for own in decisions for case in (own.against_model, *own.in_file)])
    odds: dict[Suspect, float] = {}
    for suspect, choices, against_model, in_file in decisions:
        if suspect:
            by_model = _LEAST + suspect.probability / max(
                suspect.probability + suspect.alternative_probability, _LEAST
            )
            by_file = [statistics.fmean(map(tally.probability, in_file))] if in_file else []
            if_right = statistics.geometric_mean([by_model, tally.probability(against_model), *by_file])
            odds[suspect] = max(
                odds.get(suspect, 0), 1 / ((choices or tally.values(against_model)) * if_right)
            )
    return sorted(odds, key=odds.__getitem__, reverse=True)


class _Tally:
    def __init__(self, cases: Sequence[_Case]) -> None:
        self.counts: defaultdict[tuple[Hashable, ...], Counter[Hashable]] = defaultdict(Counter)
        for value, contexts in cases:
            for depth in range(len(contexts)):
                self.counts[contexts[: depth + 1]][value] += 1
        self.totals = {context: counts.total() for context, counts in self.counts.items()}

    def values(self, case: _Case) -> int:
        return len(self.counts[case.contexts[:1]])

    def probability(self, case: _Case) -> float:
        """By all the other cases."""
        chance = 1 / max(2, self.values(case))
        for depth in range(len(case.contexts)):
            context = case.contexts[: depth + 1]
            times, total = self.counts[context][case.value] - 1, self.totals[context] - 1
            chance = (times + _BACKING_OFF * chance) / (total + _BACKING_OFF)
        return chance


def _decisions(judged: Judged) -> Iterator[_Decision]:
    yield from _brackets(judged.result) if judged.result.derivation else _arcs(judged)
    if judged.tags:
        yield from _tags(judged)
        yield from _lemmas(judged.result)


def _arcs(judged: Judged) -> Iterator[_Decision]:
    """A word's head is one decision, and its relation another."""
    result, sentence = judged.result, judged.result.sentence
    if not sentence.heads:
        return
    unknown = (UNKNOWN,) * len(result.words)
    heads, tags = sentence.heads, ("", *(sentence.tags or result.tags))
    crossing = set() if sentence.is_partial else set(nonprojective(heads))
    for i, chance in enumerate(judged.arcs):
        word, head, relation = i + 1, heads[i], (sentence.relations or unknown)[i]
        if head == NO_HEAD:
            continue
        parsed, sure = (
            ((result.relations or unknown)[i], result.heads[i], word),
            (result.relation_probabilities or ())[i],
        )
        suspect = Suspect(
            result, place_of_word(sentence, word), TREE, (relation, head, word), chance, parsed, sure
        )
        same_head, reach = head == parsed[1], (head > word, min(abs(head - word), 15).bit_length())
        place = tags[head], reach, word in crossing
        yield _Decision(
            None if same_head else suspect,
            len(heads),
            _Case(same_head or place, ("head", parsed[0])),
            [_Case(place, ("place", relation, tags[word]))],
        )
        if UNKNOWN not in (relation, parsed[0]):
            yield _Decision(
                None if relation == parsed[0] else suspect,
                None,
                _Case(relation, ("relation", parsed[0], same_head)),
                [
                    _Case(
                        relation,
                        ("relation of", tags[word], (tags[head], head > word), result.words[i].lower()),
                    )
                ],
            )


def _tags(judged: Judged) -> Iterator[_Decision]:
    result, sentence = judged.result, judged.result.sentence
    relations = sentence.relations or (UNKNOWN,) * len(result.words)
    for i, (tag, own) in enumerate(zip(sentence.tags or (), result.tags, strict=False)):
        if tag != UNKNOWN:
            (chance, sure), where = judged.tags[i], place_of_word(sentence, i + 1)
            yield _Decision(
                None
                if tag == own
                else Suspect(result, where, TAGS, (tag, i, i + 1), chance, (own, i, i + 1), sure),
                None,
                _Case(tag, ("tag", own)),
                [_Case(tag, ("tag of", relations[i], result.words[i].lower()))],
            )


def _lemmas(result: Result) -> Iterator[_Decision]:
    """The lemmatiser has no probabilities. A lemma that follows from another tag is not disputed apart."""
    sentence = result.sentence
    columns = (
        result.words,
        sentence.lemmas or (),
        result.lemmas or (),
        sentence.tags or result.tags,
        result.tags,
    )
    for i, (form, lemma, own, tag, own_tag) in enumerate(zip(*columns, strict=False)):
        if lemma != UNKNOWN and tag == own_tag:
            where, word = place_of_word(sentence, i + 1), form.lower()
            edit = Edit.between(word[-_LONGEST_WORD:], lemma.lower()[-_LONGEST_WORD:])
            yield _Decision(
                None
                if lemma == own
                else Suspect(result, where, LEMMAS, (lemma, i, i + 1), 0.5, (own, i, i + 1), 0.5),
                _LEMMA_SLIPS,
                _Case(lemma == own, ("lemma", tag, word)),
                [_Case(edit, ("edit", tag, word))],
            )


def _brackets(result: Result) -> Iterator[_Decision]:
    assert result.derivation
    sentence, chances = result.sentence, result._phrase_probabilities or {}
    annotated, parsed = phrase_spans(sentence.tree), phrase_spans(result.derivation.to_tree())
    extra = [phrase for phrase in parsed if phrase not in annotated]

    def decision(phrase: Bracket | None, chance: float, other: Bracket | None, sure: float) -> _Decision:
        suspect = (
            None if phrase == other else Suspect(result, sentence.where, TREE, phrase, chance, other, sure)
        )
        same_words = bool(phrase and other and phrase[1:] == other[1:])
        return _Decision(
            suspect, None, _Case((phrase and phrase[0], same_words), ("phrase", other and other[0])), []
        )

    for phrase in annotated:
        if phrase[0] != UNKNOWN:
            chance = chances.get(phrase, 0.0)
            others = {other: chances.get(other, 0.0) for other in extra if _conflict(phrase, other)}
            other = phrase if phrase in parsed else max(others, key=others.__getitem__, default=None)
            yield decision(phrase, chance, other, chances.get(other, 0.0) if other else 1 - chance)
    for phrase in [] if sentence.is_partial else extra:
        if not any(_conflict(phrase, other) for other in annotated if other not in parsed):
            yield decision(None, 1 - chances.get(phrase, 0.0), phrase, chances.get(phrase, 0.0))


def _conflict(first: Bracket, second: Bracket) -> bool:
    """Whether they have the same words, or cross."""
    (a, b), (c, d) = sorted([first[1:], second[1:]])
    return (a, b) == (c, d) or a < c < b < d
