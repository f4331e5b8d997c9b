"""The annotations on which a model differs, from the likeliest to be an error.

A model of little data differs on every other word, and is often sure of itself. So its word is weighed with
what the rest of the file says. An error could have given any of `choices` values, and so

    odds of an error  ∝  (1 / choices) / p(the annotation, if it is right)

That probability is the geometric mean of three: the model's own; how often the file has this value where
the model makes that decision; and how usual the value is in the file, given the word's other columns.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tagstruct.grammar.edits import Edit
from tagstruct.grammar.projective import nonprojective
from tagstruct.pipeline.result import Result
from tagstruct.treebank.formats.conll import place_of_word
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans

TREE, TAGS, LEMMAS = "tree", "tags", "lemmas"

_LEAST = 1e-4  # No model deserves more belief than this.
_BACKING_OFF = 2  # A wider context counts as so many cases of the narrower.
_LEMMA_ERRORS = 5  # Most are misspelt, and all misspellings count as one value.
_LONGEST_WORD = 40
_FARTHEST = 15  # Longer arcs are all alike.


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
class LikelyError:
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
    """One thing that is annotated. `error` is None if the model agrees."""

    error: LikelyError | None
    against_model: _Case
    in_file: _Case | None = None
    choices: int | None = None  # By default, as many as the values of its first case.


def ranked(judged: Sequence[Judged]) -> list[LikelyError]:
    decisions = [decision for one in judged for decision in _decisions(one)]
    tally = _Tally(
        [case for decision in decisions for case in (decision.against_model, decision.in_file) if case]
    )
    odds: dict[LikelyError, float] = {}
    for error, against_model, in_file, choices in decisions:
        if error:
            both = error.probability + error.alternative_probability
            by_model = _LEAST + error.probability / max(both, _LEAST)
            by_file = [tally.probability(in_file)] if in_file else []
            if_right = statistics.geometric_mean([by_model, tally.probability(against_model), *by_file])
            if_wrong = 1 / (choices or tally.values(against_model))
            odds[error] = max(odds.get(error, 0), if_wrong / if_right)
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
    for i, (chance, sure) in enumerate(zip(judged.arcs, result.relation_probabilities or (), strict=True)):
        word, head, relation = i + 1, heads[i], (sentence.relations or unknown)[i]
        if head == NO_HEAD:
            continue
        guess, same_head = (result.relations or unknown)[i], head == result.heads[i]
        annotated, parsed = (relation, head, word), (guess, result.heads[i], word)
        error = LikelyError(result, place_of_word(sentence, word), TREE, annotated, chance, parsed, sure)

        place = tags[head], (head > word, min(abs(head - word), _FARTHEST).bit_length()), word in crossing
        against_model = _Case(same_head or place, ("head", guess))
        in_file = _Case(place, ("place", relation, tags[word]))
        yield _Decision(None if same_head else error, against_model, in_file, choices=len(heads))

        if UNKNOWN not in (relation, guess):
            against_model = _Case(relation, ("relation", guess, same_head))
            contexts = "relation of", tags[word], (tags[head], head > word), result.words[i].lower()
            yield _Decision(None if relation == guess else error, against_model, _Case(relation, contexts))


def _tags(judged: Judged) -> Iterator[_Decision]:
    result, sentence = judged.result, judged.result.sentence
    relations = sentence.relations or (UNKNOWN,) * len(result.words)
    for i, (tag, guess) in enumerate(zip(sentence.tags or (), result.tags, strict=False)):
        if tag != UNKNOWN:
            error = _of_a_word(result, TAGS, i, tag, guess, judged.tags[i])
            in_file = _Case(tag, ("tag of", relations[i], result.words[i].lower()))
            yield _Decision(error, _Case(tag, ("tag", guess)), in_file)


def _lemmas(result: Result) -> Iterator[_Decision]:
    """The lemmatiser has no probabilities. A lemma that follows from another tag is not disputed apart."""
    tags = result.sentence.tags or result.tags
    for i, (lemma, guess) in enumerate(zip(result.sentence.lemmas or (), result.lemmas or (), strict=False)):
        tag, word = tags[i], result.words[i].lower()
        if lemma != UNKNOWN and tag == result.tags[i]:
            error = _of_a_word(result, LEMMAS, i, lemma, guess, chances=(0.5, 0.5))
            edit = Edit.between(word[-_LONGEST_WORD:], lemma.lower()[-_LONGEST_WORD:])
            against_model = _Case(lemma == guess, ("lemma", tag, word))
            yield _Decision(error, against_model, _Case(edit, ("edit", tag, word)), _LEMMA_ERRORS)


def _of_a_word(
    result: Result, layer: str, i: int, annotated: str, guess: str, chances: tuple[float, float]
) -> LikelyError | None:
    if annotated == guess:
        return None
    where = place_of_word(result.sentence, i + 1)
    return LikelyError(result, where, layer, (annotated, i, i + 1), chances[0], (guess, i, i + 1), chances[1])


def _brackets(result: Result) -> Iterator[_Decision]:
    assert result.derivation
    sentence, chances = result.sentence, result._analysis.phrase_probabilities or {}
    annotated, parsed = phrase_spans(sentence.tree), phrase_spans(result.derivation.to_tree())
    extra = [phrase for phrase in parsed if phrase not in annotated]

    def decision(phrase: Bracket | None, chance: float, other: Bracket | None, sure: float) -> _Decision:
        error = LikelyError(result, sentence.where, TREE, phrase, chance, other, sure)
        same_words = bool(phrase and other and phrase[1:] == other[1:])
        against_model = _Case((phrase and phrase[0], same_words), ("phrase", other and other[0]))
        return _Decision(None if phrase == other else error, against_model)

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
