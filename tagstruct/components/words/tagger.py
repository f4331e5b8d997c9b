"""The taggers, which choose each word's part of speech."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.words.guiding import guided
from tagstruct.components.words.tag_dictionary import TagDictionary
from tagstruct.features.context import CONTEXT, context
from tagstruct.features.listed import bonuses, listed_symbols, readings_listed
from tagstruct.features.parts import TOKEN, Table
from tagstruct.pipeline import Column
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import ONLY_THE_BEST, Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given import GIVEN_TAGS, filled_in, has_all_tags
from tagstruct.pipeline.inventory import FIRST_TAG, ROOT_TAG, UNKNOWN_TAG, Inventory
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import WordClassifier, options_by_key
from tagstruct.treebank import Sentence

_DOUBT = -2.5  # A second tag counts as an attribute if its log-probability is above this.
_MANY_TAGS = 200  # With more, a linear scorer is offered only those in a word's tag dictionary,
_USUAL_TAGS = 10  # and so many of the most frequent tags.
_ROOT_KEY, _ANY_WORD_KEY, _FIRST_WORD_KEY = range(3)


class Tags(Column):
    def __init__(self, inventory: Inventory) -> None:
        super().__init__("tags", "tag_accuracy")
        self.names = inventory.tags

    def gold(self, sentence: Sentence) -> Sequence[str] | None:
        return sentence.tags

    def predicted(self, batch: Batch) -> Sequence[Sequence[str]]:
        return tag_names(self.names, batch)


class Tagger(WordClassifier):
    """Tags each word from the words around it. A frequent word gets only tags that it was `seen` with.

    Args:
        many_tags: Whether there are too many for a linear scorer to try them all on a word.
    """

    gives = frozenset({"tags"})
    attributes = ("tag", "coarse", "class", "doubt", *CONTEXT)
    roles = {"tag": {"token": TOKEN, "tag": "tag"}}  # noqa: RUF012
    decides = "tags"
    key_count = 8192
    seen: Tensor

    def __init__(self, setup: Setup, many_tags: bool = False) -> None:
        super().__init__(setup)
        self.layers = (Tags(self.inventory),)
        self.guesser = (
            TagDictionary(len(self.inventory.tags)) if many_tags and not self.scorer.dense else None
        )
        shape = 0 if self.guesser else self.key_count, len(self.inventory.tags)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        tags = {tag for sentence in sentences for tag in sentence.tags or ()}
        return {"many_tags": True, **options} if cls.key_count and len(tags) > _MANY_TAGS else options

    @staticmethod
    def reads(entry: Sentence) -> bool:
        return entry.tags is not None

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        training = corpus.select(numbers)
        if self.guesser:
            tags = training.gold["tag"]
            return self.guesser.fit(training.tokens.columns, _is_word(training), tags)
        self.seen[self._keys(training), training.gold["tag"]] = True
        self.seen[_ANY_WORD_KEY, FIRST_TAG:] = True
        self.seen[~self.seen.any(1), FIRST_TAG:] = True

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        """Frequent words, too, teach which tags a context rules out, so in training any tag is an option."""
        if self.guesser:
            return self._from_dictionary(self.guesser, batch, training)
        keys = self._keys(batch)
        if training or self.scorer.dense:
            keys = keys.clamp(max=_ANY_WORD_KEY)
        return options_by_key(self.seen, keys)

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        problem, lexicon = super().problem(batch, pruning, training), self.setup.lexicon
        if training or not lexicon.listed:
            return problem
        listed = listed_symbols(map(lexicon.spell, batch.sentences), self._tags_listed)
        options = problem.candidates
        prior = bonuses(listed, options.token, options.value, self.scorer.dense)
        return replace(problem, prior=prior)

    def _tags_listed(self, form: str) -> list[int]:
        listed = readings_listed(self.setup.lexicon.listed, form)
        return [self.inventory.tags.index(tag) for tag, _, _ in listed if tag]

    def annotate(self, batch: Batch, request: Request) -> Batch:
        if not request.keep_tags:
            return super().annotate(batch, request)
        is_complete = has_all_tags(batch)
        if is_complete and batch.thresholds.get("tags") == ONLY_THE_BEST:
            return batch  # An earlier tagger left them.
        if self.scorer.dense:
            batch = guided(batch, partial(self._chances_of_given_tags, pruning=request.pruning))
        tags = batch.annotations[GIVEN_TAGS]
        given = Candidates.one_each(self.inventory.number_tags(tags))
        if is_complete:
            return self.leave(batch, given, ONLY_THE_BEST)
        is_gap = given.token.new_tensor([tag is None for cells in tags for tag in ("", *cells)]).bool()
        guesses = super().annotate(batch, request).candidates["tags"]
        return self.leave(
            batch, Candidates.merge([given.where(~is_gap), guesses.where(is_gap[guesses.token])])
        )

    def _chances_of_given_tags(self, batch: Batch, pruning: Pruning) -> Tensor:
        problem, size = self.problem(batch, pruning), len(batch.tokens)
        scores, token, tag = problem.scores(), problem.candidates.token, problem.candidates.value
        is_given = tag == self.inventory.number_tags(batch.annotations[GIVEN_TAGS])[token]
        chances = scores - ragged.log_sums(scores, token, size)[token]
        return scores.new_zeros(size).index_add(0, token[is_given], chances[is_given])

    def columns(self, batch: Batch, candidates: Candidates) -> Table:
        return tag_columns(self.inventory, batch, candidates)

    def _from_dictionary(self, guesser: TagDictionary, batch: Batch, training: bool) -> Candidates:
        token = batch.tokens.number
        usual = token.new_zeros((2, len(self.inventory.tags)), dtype=torch.bool)
        usual[0, ROOT_TAG] = usual[1, FIRST_TAG : FIRST_TAG + _USUAL_TAGS] = True
        return guesser.options(batch.tokens.columns, token, _is_word(batch), usual, for_all=training)

    def _keys(self, batch: Batch) -> Tensor:
        """Each token's row of `seen`. A frequent word in lower case has one of its own, by its hash."""
        columns = batch.tokens.columns
        hashed = _FIRST_WORD_KEY + columns["frequent"] % (self.key_count - _FIRST_WORD_KEY)
        keys = hashed.where(columns["form"] == columns["frequent"], _ANY_WORD_KEY)
        return keys.where(batch.tokens.position > 0, _ROOT_KEY)


class Retagger(Tagger):
    """Chooses again among the tagger's survivors, now seeing its guesses for the words on both sides."""

    needs = frozenset({"tags"})
    key_count = 0

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        pass

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        survivors = batch.candidates["tags"]
        return Candidates.of(survivors.token, value=survivors.value)


def _is_word(batch: Batch) -> Tensor:
    """The groups of a tagger's lists: 0 for a root, and 1 for a word."""
    return (batch.tokens.position > 0).long()


def tag_columns(inventory: Inventory, batch: Batch, tags: Candidates) -> Table:
    """A tagger's `attributes`."""
    best = tags.best(len(batch.tokens))
    second = runners_up(tags, best, missing=UNKNOWN_TAG)
    name, coarse, tag_class = inventory.tag_table
    columns = {"tag": name[best], "coarse": coarse[best], "class": tag_class[best], "doubt": name[second]}
    return {**columns, **context(batch.tokens.with_columns(columns))}


def runners_up(candidates: Candidates, chosen: Tensor, missing: int) -> Tensor:
    """For each token, its best candidate but the `chosen` one, if that is likely enough."""
    is_likely = (candidates.value != chosen[candidates.token]) & (candidates.score > _DOUBT)
    only_those = candidates._replace(score=candidates.score.where(is_likely, -torch.inf))
    return only_those.best(len(chosen), missing)


def tag_names(names: Sequence[str], batch: Batch, best: list[int] | None = None) -> list[tuple[str, ...]]:
    """Each sentence's tags: the given ones, or else the best. A caller that has read those spares a wait."""
    if has_all_tags(batch):
        return list(map(tuple, batch.annotations[GIVEN_TAGS]))
    return filled_in(batch, "tags", batch.named(names, best or best_tags(batch).tolist()))


def best_tags(batch: Batch) -> Tensor:
    tags = batch.candidates["tags"]
    return tags.value if batch.thresholds.get("tags") == ONLY_THE_BEST else tags.best(len(batch.tokens))


def right_and_guessed_tags(batch: Batch) -> list[Tensor]:
    """There are no guesses yet if the tagger is still to learn, together with the component that asks."""
    return [batch.gold["tag"], best_tags(batch)] if "tags" in batch.candidates else [batch.gold["tag"]]
