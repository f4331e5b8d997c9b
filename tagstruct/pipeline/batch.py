"""Sentences, with all that the components so far have found out about them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.features.parts import Table, Tokens
from tagstruct.pipeline.candidates import Candidates, Threshold
from tagstruct.treebank import Sentence

ANALYSES = "analyses"
"""The annotation that a parser ends with: for each sentence, a list of `Analysis`, best first."""
K_BEST = "shortlists"
"""The annotation in which a parser hands on each sentence's k best trees."""
RANKED = "ranked values"
"""If asked, a component that is no parser gives each sentence's best values, with their certainty."""
ORACLE, PROJECTIVE = "oracle", "projective trees"
"""A parser also `gives` these if it answers `Request.oracle`, and if it must learn crossing arcs lifted."""
POSTERIOR = "posterior"
"""The labelled arcs among which the last stage chose, with its own log-marginals."""


class EncoderInputs(NamedTuple):
    """A row for each token, and the function by which an encoder makes `Batch.vectors` of such rows."""

    rows: Tensor
    encode: Callable[[Tensor, Tokens], Tensor]


@dataclass(frozen=True)
class Batch:
    """Any number of sentences, from one to a treebank. A component adds to it by making a new one.

    Attributes:
        tokens: The sentences' tokens in a row, each sentence starting with its root, and their attributes.
        gold: In training, each token's `tag`, `spine`, `head`, `label` and `level`. The head, spine and
            label are -1 for a word that a partial annotation leaves open.
        candidates: What is left of the `tags`, `spines`, `arcs` and `labels`, as far as they are known.
        annotations: By name, a Python value for each sentence.
        vectors: After an encoder, a row for each token.
        thresholds: For some of the candidates, a threshold that they are known to be within.
        encoder_inputs: Only if tags are to be kept, and the encoder has not read them.
    """

    sentences: Sequence[Sentence]
    tokens: Tokens
    gold: Table = field(default_factory=dict)
    candidates: Mapping[str, Candidates] = field(default_factory=dict)
    annotations: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    vectors: Tensor | None = None
    thresholds: Mapping[str, Threshold | None] = field(default_factory=dict)
    encoder_inputs: EncoderInputs | None = None

    def with_columns(self, columns: Table) -> "Batch":
        """Each column has an integer for every token, and templates can name it as an attribute."""
        return replace(self, tokens=self.tokens.with_columns(columns))

    def with_candidates(self, name: str, candidates: Candidates, within: Threshold | None = None) -> "Batch":
        thresholds = {**self.thresholds, name: within}
        return replace(self, candidates={**self.candidates, name: candidates}, thresholds=thresholds)

    def within(self, name: str, threshold: Threshold) -> Candidates:
        """Those of these candidates that a threshold keeps. In parsing, it has usually cut them already."""
        candidates = self.candidates[name]
        is_cut = self.thresholds.get(name) == threshold
        return candidates if is_cut else candidates.within(threshold, len(self.tokens))

    def with_annotation(self, name: str, values: Sequence[Any]) -> "Batch":
        return replace(self, annotations={**self.annotations, name: values})

    def select(self, numbers: Sequence[int]) -> "Batch":
        """The batch of just those sentences."""
        rows = self.rows(numbers)

        def of_tokens(table: Table) -> Table:
            return {name: column.index_select(0, rows) for name, column in table.items()}

        candidates = {}
        for name, every in self.candidates.items():
            new_token, chosen = ragged.members(rows, self._candidate_starts[name])
            candidates[name] = every.take(chosen)._replace(token=new_token)
        return Batch(
            [self.sentences[number] for number in numbers],
            Tokens.of(self.tokens.lengths[list(numbers)], of_tokens(self.tokens.columns)),
            of_tokens(self.gold),
            candidates,
            {name: [values[number] for number in numbers] for name, values in self.annotations.items()},
            None if self.vectors is None else self.vectors[rows.to(self.vectors.device)],
        )

    def rows(self, numbers: Sequence[int]) -> Tensor:
        """The tokens of those sentences."""
        return ragged.members(self.tokens.lengths.new_tensor(numbers), self.tokens.starts)[1]

    def words(self) -> Tensor:
        """Every token but the roots."""
        return ragged.where(self.tokens.position, rows=len(self.tokens) - len(self.sentences))

    def partial_sentences(self) -> Tensor:
        """In training, whether each sentence is only partly annotated."""
        is_partial = torch.zeros_like(self.tokens.lengths, dtype=torch.bool)
        return is_partial.index_add_(0, self.tokens.sentence, self.gold["head"] < 0)  # This sum is an `or`.

    def whole_sentences(self) -> "Batch | None":
        """In training, without those that are only partly annotated."""
        whole = ragged.where(~self.partial_sentences()).tolist()
        return self if len(whole) == len(self.sentences) else self.select(whole) if whole else None

    def by_sentence(self, values: Iterable[Any]) -> list[tuple[Any, ...]]:
        """From a value for each token to a tuple for each sentence, without its root's."""
        values, rows, root = tuple(values), [], 0
        for sentence in self.sentences:
            end = root + 1 + len(sentence.words)
            rows.append(values[root + 1 : end])
            root = end
        return rows

    def named(self, names: Sequence[Any], numbers: Sequence[int]) -> list[tuple[Any, ...]]:
        """From a column of numbers to each sentence's tags, labels or the like."""
        return self.by_sentence(map(names.__getitem__, numbers))

    @cached_property
    def _candidate_starts(self) -> dict[str, Tensor]:
        size = len(self.tokens)
        return {name: ragged.group_starts(every.token, size) for name, every in self.candidates.items()}
