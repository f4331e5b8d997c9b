"""The span parser (Stern, Andreas and Klein 2017), as a CRF that brackets first (Zhang, Zhou and Li 2020).

The chart's trees are binary. So a span's label is a *chain*: the phrases over just its words, from the top
down. The chain is empty for a word with no phrase, and for a span that only makes a wider phrase binary.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import CKY, backends, ragged
from tagstruct.components.parsers.dense.network import Cell
from tagstruct.components.parsers.dense.parser import LIKELY, DenseParser, Posterior, Trees
from tagstruct.components.words.tagger import tag_names
from tagstruct.errors import UserError
from tagstruct.grammar import extract
from tagstruct.grammar.derivation import Derivation, Phrases
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given import given_brackets, given_heads
from tagstruct.text.tokens import Span
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import UNKNOWN, Bracket
from tagstruct.treebank.trees import bottom_up, is_tag

if TYPE_CHECKING:
    from nltk import Tree

Chain = tuple[str, ...]

_DERIVATIONS_A_TREE = 3  # One tree may be made binary in several ways.
_SAMPLES = 200  # The chart knows no heads, so the probability of one is its share among so many trees.
_NEGLIGIBLE = 1e-5


def binary_spans(tree: "Tree") -> dict[Span, Chain]:
    """The 2n - 1 spans of the tree when its phrases branch to the left, with their chains."""
    chains: dict[Span, Chain] = {}
    waiting: list[Span] = []  # the nodes whose parent is yet to come
    for node in bottom_up(tree):
        if is_tag(node):
            start = waiting[-1][1] if waiting else 0
            children = [(start, start + 1)]
        else:
            children, waiting[-len(node) :] = waiting[-len(node) :], []
        for _, end in children:
            chains.setdefault(span := (children[0][0], end), ())
        if node is not tree and not is_tag(node):
            chains[span] = (node.label(), *chains[span])
        waiting.append(span)
    return chains


class SpanParser(DenseParser):
    """A part is a span, in the row of the gap where it starts and the column of that where it ends.

    Args:
        chains: Those of the treebank.
    """

    gives = frozenset({"spines", ANALYSES})  # The head rules find the spines, if they are asked for.

    def __init__(
        self, setup: Setup, size: int = 128, chains: Sequence[Sequence[str]] = (), likely: float = LIKELY
    ) -> None:
        formalism = setup.formalism
        if not (formalism.has_phrases and formalism.rules):
            raise UserError("the span parser builds phrases; for dependencies, use model=biaffine")
        super().__init__(setup, 2 * setup.vector_size, size, list(map(tuple, chains)), likely)
        self.chains = [tuple(chain) for chain in chains]
        self.numbers = {chain: number for number, chain in enumerate(self.chains)}
        longest = max(map(len, chains))
        self.labels = np.array([[*chain, *[""] * (longest - len(chain))] for chain in chains], object)
        self.in_chain = np.arange(longest) < np.array(list(map(len, chains)))[:, None]
        self.extract = partial(
            extract, rules=formalism.rules, regular_adjunction=formalism.regular_adjunction
        )

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return sentence.tree is not None

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        counts = Counter(
            chain for s in sentences if not s.is_partial for chain in binary_spans(s.tree).values()
        )
        chains = [[], *(list(chain) for chain, _ in counts.most_common() if chain)]
        return super().options_for(sentences, {**options, "chains": chains})

    def inputs(self, batch: Batch) -> Tensor:
        """Gap g is described by tokens g and g + 1. The last gap has zeros for the latter."""
        assert batch.vectors is not None
        vectors, is_last = batch.vectors, batch.tokens.position == batch.tokens.length
        gaps = vectors.new_empty((len(vectors), 2, vectors.shape[1]))
        gaps[:, 0], gaps[:-1, 1] = vectors, vectors[1:]
        gaps[ragged.where(is_last).to(gaps.device), 1] = 0
        return gaps.flatten(1)

    def chart(self, scores: Tensor, lengths: Tensor) -> CKY:
        return CKY(scores, lengths, backends.or_tensor(self.backend, CKY._backends))

    def partial_sentences(self, batch: Batch) -> Tensor:
        return batch.tokens.lengths.new_tensor([sentence.is_partial for sentence in batch.sentences]).bool()

    def gold(self, batch: Batch) -> Trees:
        """Of a partial tree, only the phrases that are there."""
        rows = [
            (number, start, end, self.numbers[chain])
            for number, is_partial in enumerate(self.partial_sentences(batch).tolist())
            for (start, end), chain in binary_spans(batch.sentences[number].tree).items()
            if chain in self.numbers and (chain or not is_partial)
        ]
        *cell, label = batch.tokens.position.new_tensor(rows).view(-1, 4).T
        return Trees(Cell(*cell), label)

    def violations(self, batch: Batch, request: Request) -> Tensor:
        """A binary tree that crosses no given bracket has them all."""
        size = int(batch.tokens.lengths.max()) + 1
        crossings = torch.zeros(len(batch.sentences), size, size)
        for table, sentence in zip(crossings, batch.sentences, strict=True):
            for _, start, end in given_brackets(sentence, request):
                table[:start, start + 1 : end] += 1
                table[start + 1 : end, end + 1 :] += 1
        return crossings.to(batch.tokens.position.device)

    def label_violations(self, batch: Batch, request: Request, cell: Cell) -> Tensor:
        """A given bracket needs its label, and a phrase has only one word with arcs that leave it."""
        given = defaultdict(list)
        for number, sentence in enumerate(batch.sentences):
            for label, start, end in given_brackets(sentence, request):
                given[number, start, end].append(label)
        heads = [given_heads(sentence, request) for sentence in batch.sentences]
        counts = torch.zeros(len(cell.row), len(self.chains))
        for row, part in zip(counts, zip(*(column.tolist() for column in cell), strict=True), strict=True):
            for label in given.get(part, ()):
                row += torch.tensor(
                    [not chain if label == UNKNOWN else label not in chain for chain in self.chains]
                )
            if request.keep_arcs:
                row[1:] += len(_linked_outside(heads[part[0]], *part[1:])) > 1
        return counts.to(cell.row.device)

    def derivations(self, request: Request) -> int:
        return 1 if request.k == 1 else _DERIVATIONS_A_TREE * request.k

    def read(
        self, batch: Batch, ranks: Sequence[Trees], request: Request, posterior: Posterior | None = None
    ) -> Batch:
        """A tree counts by the best of its derivations."""
        found: list[dict[Phrases, float]] = [{} for _ in batch.sentences]
        for trees in ranks:
            chances = trees.log_probabilities or [0.0] * len(found)
            for distinct, phrases, chance in zip(
                found, self._phrases(trees, len(found)), chances, strict=True
            ):
                if chance > -math.inf:
                    distinct.setdefault(phrases, chance)
        is_scored, analyses = request.k > 1 or request.probabilities, []
        all_tags = self._tags(batch, request)
        of_phrases = self._phrase_probabilities(batch, posterior) if posterior else []
        for number, (sentence, tags) in enumerate(zip(batch.sentences, all_tags, strict=True)):
            derive = partial(Derivation._of_phrases, sentence.words, tuple(tags), extract=self.extract)
            best = [
                Analysis(derive(phrases), log_probability=chance if is_scored else None)
                for phrases, chance in list(found[number].items())[: request.k]
            ]
            if posterior:
                drawn = self._samples(posterior, number, len(sentence.words))
                arcs = _votes([(derive(phrases), times) for phrases, times in drawn.items()])
                best = [_with_probabilities(analysis, arcs, of_phrases[number]) for analysis in best]
            analyses.append(best)
        return batch.with_annotation(ANALYSES, analyses)

    def _tags(self, batch: Batch, request: Request) -> Sequence[Sequence[str]]:
        """If the tagger has learned from tables, a tree has their fine tags, unless it keeps its own."""
        tags = tag_names(self.setup.inventory.tags, batch)
        by_sentence = zip(batch.sentences, tags, batch.annotations.get("fine_tags", tags), strict=True)
        return [kept if request.keep_tags and s.tree else fine for s, kept, fine in by_sentence]

    def _samples(self, posterior: Posterior, sentence: int, length: int) -> Counter[Phrases]:
        """The same in any batch, and for any k."""
        generator = torch.Generator(posterior.scores.device).manual_seed(0)
        scores = posterior.scores[sentence, None, : length + 1, : length + 1]
        lengths = torch.tensor([length], device=scores.device)
        spans = self.chart(scores, lengths).sample(_SAMPLES, generator).spans.view(-1, 2)
        distinct, span = spans.unique(dim=0, return_inverse=True)
        labels = posterior.labels(Cell(torch.full_like(distinct[:, 0], sentence), *distinct.T))
        sample = torch.arange(_SAMPLES, device=scores.device).repeat_interleave(2 * length - 1)
        label = labels.exp().multinomial(_SAMPLES, replacement=True, generator=generator)[span, sample]
        return Counter(self._phrases(Trees(Cell(sample, *spans.T), label), _SAMPLES))

    def _phrases(self, trees: Trees, count: int) -> Iterator[Phrases]:
        """Those of each of so many sentences."""
        sentence, start, end, chain = (column.numpy(force=True) for column in (*trees.cell, trees.label))
        span, depth = self.in_chain[chain].nonzero()
        labels, starts, ends = (
            tuple(column.tolist()) for column in (self.labels[chain[span], depth], start[span], end[span])
        )
        bounds = np.searchsorted(sentence[span], np.arange(count + 1)).tolist()
        return ((labels[i:j], starts[i:j], ends[i:j]) for i, j in pairwise(bounds))

    def _phrase_probabilities(self, batch: Batch, posterior: Posterior) -> list[dict[Bracket, float]]:
        part, chain = (posterior.probabilities > _NEGLIGIBLE).nonzero().T
        columns = (*(column[part] for column in posterior.cell), chain, posterior.probabilities[part, chain])
        totals: list[dict[Bracket, float]] = [{} for _ in batch.sentences]
        for sentence, start, end, number, chance in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            for label in set(self.chains[number]):
                of_sentence = totals[sentence]
                of_sentence[label, start, end] = min(1.0, of_sentence.get((label, start, end), 0.0) + chance)
        return totals


def _linked_outside(heads: Sequence[int], start: int, end: int) -> set[int]:
    """The words of a span that are at one end of a given arc, whose other end is outside it."""
    arcs = [(head, mod) for mod, head in enumerate(heads, 1) if head >= 0]
    return {a for arc in arcs for a, b in (arc, arc[::-1]) if start < a <= end and not start < b <= end}


def _arcs(derivation: Derivation) -> list[tuple[int, int, str]]:
    pairs = zip(derivation.heads, derivation.relations(), strict=True)
    return [(mod, head, relation) for mod, (head, relation) in enumerate(pairs, 1)]


def _votes(samples: Sequence[tuple[Derivation, int]]) -> Counter[tuple[Any, ...]]:
    """How many samples have each arc, with its relation and without."""
    votes: Counter[tuple[Any, ...]] = Counter()
    for derivation, times in samples:
        for mod, head, relation in _arcs(derivation):
            votes[mod, head] += times
            votes[mod, head, relation] += times
    return votes


def _with_probabilities(
    analysis: Analysis, votes: Counter[tuple[Any, ...]], of_phrases: dict[Bracket, float]
) -> Analysis:
    arcs = _arcs(analysis.derivation)
    return analysis._replace(
        probabilities=tuple(votes[mod, head] / _SAMPLES for mod, head, _ in arcs),
        relation_probabilities=tuple(votes[arc] / _SAMPLES for arc in arcs),
        phrase_probabilities=of_phrases,
    )
