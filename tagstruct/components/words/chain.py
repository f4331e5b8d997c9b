"""The sequence labeller: Collins's (2002) tagger under the perceptron, and otherwise a linear-chain CRF.

    score(labels) = Σ_i emission(word i, label i) + transition(label i - 1, label i)

Spans are learned in the scheme BIOES, whatever the file's, since a span's last word and a span of one word
have features of their own (Ratinov and Roth 2009). The chart forbids any sequence that is not well formed.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import LinearChain, backends
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import TOKEN, Symbols, Table
from tagstruct.pipeline import Batch, Column, Component, Problem, Request, Setup
from tagstruct.pipeline.layer import Spans
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.columns import learned_column
from tagstruct.treebank.schemes import OUTSIDE, Spelling, labels_of, scheme_of, spans_of, spelling_of

_LEARNED = "BIOES"
_MOST_LABELS = 1_000  # Each word takes time by the square of their number.


class Chain(Component):
    """Args:
    layer: The column to learn. By default it is the last of a file in columns, and a treebank's tags.
    labels, scheme: What `options_for` finds in it. Plain labels have no scheme.
    optional: Whether it learns just from the sentences that have its column, as it does beside a parser.
    spelling: The fields of the file's `Spelling`.
    """

    roles = {  # noqa: RUF012
        "emission": {"token": TOKEN, "label": "state"},
        "transition": {"previous": "state", "label": "state"},
    }
    forbidden: Tensor  # [previous, label]: 0 or -inf. One more label stands for the edge of the sentence.

    def __init__(
        self,
        setup: Setup,
        layer: str | None = None,
        labels: Sequence[str] = (),
        scheme: str | None = None,
        optional: bool = False,
        **spelling: str,
    ) -> None:
        super().__init__(setup)
        self.labels, self.scheme, self.spelling = labels, scheme, Spelling(**spelling)
        self.column = Spans(str(layer)) if scheme else Column(str(layer), "accuracy")
        self.column.labels = [self.spelling.spelt(label) for label in labels] if scheme else labels
        self.layers = (self.column,)
        self.numbers = {label: number for number, label in enumerate(labels)}
        states = Symbols(labels, name=hash_texts(labels))
        states["place"] = hash_texts(label[0] if scheme else label for label in labels)
        states["type"] = hash_texts(label[2:] if scheme else label for label in labels)
        self.scorer = setup.scorer(self.roles, state=states)
        every = [*labels, OUTSIDE]
        allowed = [[not scheme or _may_follow(previous, label) for label in every] for previous in every]
        self.register_buffer("forbidden", torch.tensor(allowed).float().log(), persistent=False)

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return (
            options["layer"] in (sentence.columns or ())
            if options.get("optional")
            else not sentence._is_aside
        )

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        if not sentences:
            return None
        layer = options.get("layer") or str(learned_column(sentences[0].columns or ["tags"]))
        columns = [_gold(Column(layer), sentence) for sentence in sentences]
        spelling = spelling_of(sentences, columns)
        if spelling:
            options = {**options, "scheme": scheme_of(columns), **spelling._asdict()}
            types = dict.fromkeys(kind for column in columns for kind, _, _ in spans_of(column))
            labels = [OUTSIDE, *(f"{place}-{kind}".removesuffix("-") for kind in types for place in "BIES")]
        else:
            labels = [
                label for label, _ in Counter(label for column in columns for label in column).most_common()
            ]
        if len(labels) > _MOST_LABELS:
            raise UserError(
                f"the column '{layer}' has {len(labels):,} labels, and the limit is {_MOST_LABELS:,}"
            )
        return {**options, "layer": layer, "labels": labels}

    def distribution(self, batch: Batch, scores: Table) -> LinearChain:
        tokens, words, count = batch.tokens, batch.words(), len(self.labels)
        sentence, position = tokens.sentence[words], tokens.position[words] - 1
        is_first, is_last = (position == 0)[:, None], (position + 1 == tokens.length[words])[:, None]
        at_edges = self.forbidden[-1, :-1].where(is_first, 0) + self.forbidden[:-1, -1].where(is_last, 0)
        emission = at_edges.new_zeros((len(tokens.lengths), int(tokens.lengths.max()), count))
        emission = emission.index_put((sentence, position), scores["emission"].view(-1, count) + at_edges)
        transition = scores["transition"].view(count, count) + self.forbidden[:-1, :-1]
        backend = backends.or_tensor(self.backend, LinearChain._backends)
        return LinearChain(emission, transition, tokens.lengths, backend)

    def problem(self, batch: Batch) -> Problem:
        """Every word has every label. All words share the transitions, whose marginals are thus counts."""
        words, count = batch.words(), len(self.labels)
        label = torch.arange(count, device=self.forbidden.device)
        parts = {
            "emission": {"token": words.repeat_interleave(count), "label": label.repeat(len(words))},
            "transition": {"previous": label.repeat_interleave(count), "label": label.repeat(count)},
        }

        def chart(scores: Table, maximum: bool) -> Tensor:
            sequences = self.distribution(batch, scores)
            return sequences.max if maximum else sequences.log_partition

        return Problem(self.scorer, batch, parts, chart)

    def example(self, batch: Batch, request: Request) -> Problem:
        problem, columns = self.problem(batch), [_gold(self.column, sentence) for sentence in batch.sentences]
        if self.scheme:
            columns = [labels_of(spans_of(column), len(column), _LEARNED) for column in columns]
        gold = self._parts_of(problem, [self.numbers[label] for column in columns for label in column])
        cost = problem.vector(emission=1 - problem.by_type(gold)["emission"])
        return replace(problem, gold=gold, cost=cost)

    def _parts_of(self, problem: Problem, labels: Sequence[int]) -> Tensor:
        """How often each part is used, if the batch's words have these labels."""
        position, count = problem.batch.tokens.position[problem.batch.words()], len(self.labels)
        label = position.new_tensor(labels)
        pairs = (label[:-1] * count + label[1:])[position[1:] > 1]
        emission = torch.nn.functional.one_hot(label, count).flatten()
        return problem.vector(emission=emission, transition=pairs.bincount(minlength=count * count))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        problem = self.problem(batch)
        best = self.distribution(batch, problem.by_type(problem.scores())).argmax.tolist()
        pairs = zip(best, batch.sentences, strict=True)
        return batch.with_annotation(
            self.column.name, [self._named(numbers[: len(s.words)]) for numbers, s in pairs]
        )

    def _named(self, numbers: Sequence[int]) -> tuple[str, ...]:
        """In the scheme and the spelling of the training file."""
        labels = tuple([self.labels[number] for number in numbers])
        if not self.scheme:
            return labels
        labels = labels_of(spans_of(labels), len(labels), self.scheme)
        return labels if self.spelling == Spelling() else tuple(map(self.spelling.spelt, labels))

    def decisions(self, batch: Batch, request: Request) -> Problem:
        """Only the parts of the best sequence and then of the runner-up, each with its word."""
        problem = self.problem(batch)
        found = self.distribution(batch, problem.by_type(problem.scores())).topk(2)
        label = found.tags[found.scores > -torch.inf]
        token = batch.words().expand_as(label)
        transition = {"token": token[:, 1:], "previous": label[:, :-1], "label": label[:, 1:]}
        parts = {
            "emission": {"token": token.flatten(), "label": label.flatten()},
            "transition": {role: column.flatten() for role, column in transition.items()},
        }

        def chart(scores: Table, maximum: bool) -> Tensor:
            return torch.cat([of_type.view(len(label), -1)[0] for of_type in scores.values()]).sum(
                0, keepdim=True
            )

        return Problem(self.scorer, batch, parts, chart)

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[Tensor, tuple[str, ...]]]:
        length = len(problem.batch.words())
        sequences = problem.parts["emission"]["label"].view(-1, length)
        for is_this_one, numbers in zip(torch.eye(len(sequences)), sequences.tolist(), strict=True):
            used = torch.cat(
                [is_this_one.repeat_interleave(length), is_this_one.repeat_interleave(length - 1)]
            )
            yield used, self._named(numbers)

    def texts(self, batch: Batch) -> list[str]:
        return [text for label in self.labels for text in (label, label[0], label[2:])]


def _gold(column: Column, sentence: Sentence) -> Sequence[str]:
    if not (labels := column.gold(sentence)) or not isinstance(labels[0], str):
        raise UserError(f"{sentence.where}: there is no column '{column.name}' to learn; see data.columns")
    return labels


def _may_follow(previous: str, label: str) -> bool:
    """A span that has begun must go on, and no other may."""
    return (label[0] in "IE" and label[2:] == previous[2:]) if previous[0] in "BI" else label[0] not in "IE"
