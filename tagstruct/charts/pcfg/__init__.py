"""A weighted context-free grammar, whose rules are too many to list."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts import autodiff, backends, checks
from tagstruct.charts.cky.tensor import is_span
from tagstruct.charts.devices import wide
from tagstruct.charts.lazy import lazy
from tagstruct.charts.library import eager
from tagstruct.charts.pcfg.tensor import Probabilities, Semiring, at_the_root, inside
from tagstruct.charts.pcfg.walks import Chart
from tagstruct.charts.recurrence.counts import CountedDistribution, Flat, Search, Shapes
from tagstruct.charts.recurrence.listing import Item
from tagstruct.charts.semirings import Log


class PCFG(CountedDistribution):
    """Binary trees under a grammar, in O(n³ symbols² + n² symbols³) time. Scores need not be normalised.

    The symbols are the nonterminals, and then the preterminals. A sentence of one word has no tree.

    Args:
        terminal: The score of each preterminal over each word.
        rule: The score of each nonterminal with each pair of children.
        root: The score of each nonterminal at the top. It, or `rule`, may leave out the batch axis.
        lengths: The number of words in each sentence. By default none is padded.
        span: A further score for each nonterminal between two gaps; by default 0. In a structure it marks
            the phrases, and its marginals are theirs.
    """

    _backends = ("tensor",)

    def __init__(
        self,
        terminal: Float[Tensor, "batch word preterminal"],
        rule: Float[Tensor, "*batch nonterminal left right"],
        root: Float[Tensor, "*batch nonterminal"],
        lengths: checks.Lengths = None,
        span: Float[Tensor, "batch start end nonterminal"] | None = None,
        backend: str | None = None,
    ) -> None:
        terminal, rule, root = checks.scores(terminal=terminal, rule=rule, root=root)
        batch, words, preterminals = checks.axes("terminal", terminal, "batch, word, preterminal")
        root = root.expand(batch, -1) if root.dim() == 1 else root
        rule = rule.expand(batch, -1, -1, -1) if rule.dim() == 3 else rule
        _, nonterminals = checks.axes("root", root, "batch, nonterminal")
        symbols, of_spans = nonterminals + preterminals, (batch, words + 1, words + 1, nonterminals)
        terminal, span = checks.scores(
            terminal=terminal, span=root.new_zeros(of_spans) if span is None else span
        )
        checks.shape("root", root, "[batch, nonterminal]", [batch, nonterminals])
        checks.shape(
            "rule", rule, "[batch, nonterminal, left, right]", [batch, nonterminals, symbols, symbols]
        )
        checks.shape("span", span, "[batch, start, end, nonterminal]", of_spans)
        super().__init__(
            {"terminal": terminal, "rule": rule, "root": root, "span": span},
            checks.lengths(lengths, terminal, words, "terminal has a row for each word"),
            backends.choose(backend, self._backends, terminal.device),
        )

    @lazy
    def _inference(self) -> Search:
        return _Inside(self._shapes)


class _Inside(Search):
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor) -> Tensor:
        return Log.sum(self._filled(Semiring(), scores[0], lengths)[1])

    @eager
    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, with_marginals: bool
    ) -> Sequence[Tensor]:
        return autodiff.marginalize(self._quickly, scores, lengths, with_marginals)

    def hessian_product(
        self, scores: Sequence[Tensor], lengths: Tensor, vectors: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        return autodiff.hessian_product(self._quickly, scores, lengths, vectors)

    def ranked(self, k: int, scores: Flat, lengths: Tensor) -> tuple[Tensor, Tensor]:
        items, tops = self._filled(Semiring(torch.amax), scores, lengths)
        return self._walked(Chart.ranked, k, items, tops, scores, lengths)

    def sample(self, count: int, scores: Flat, lengths: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        generator, (items, tops) = np.random.default_rng(int(seed)), self._summed(scores, lengths)
        return self._walked(lambda chart: chart.samples(generator), count, items, tops, scores, lengths)

    def derives(self, counts: Flat, lengths: Tensor) -> Tensor:
        """A tree's spans and terminals make no other tree."""
        exists, tree = self.largest(counts, lengths)
        return exists & (tree == counts).all(1)

    def _quickly(self, scores: Sequence[Tensor], lengths: Tensor) -> Tensor:
        return Log.sum(self._summed(scores[0], lengths)[1])

    def _summed(self, scores: Flat, lengths: Tensor) -> tuple[dict[int, Tensor], Tensor]:
        """By matrix products, unless they cannot be trusted."""
        if wide(scores.device) == torch.float64:
            filled = self._filled(semiring := Probabilities(), scores, lengths)
            if not semiring.is_doubtful:
                return filled
        return self._filled(Semiring(), scores, lengths)

    def _filled(self, semiring: Semiring, scores: Flat, lengths: Tensor) -> tuple[dict[int, Tensor], Tensor]:
        """The items of each width, and the score of each start symbol."""
        terminal, rule, root, span = self.shapes.unflattened(scores).values()
        spans = is_span(lengths * (lengths > 1), span.shape[1])[..., None]
        terminal, span = terminal.where(spans[:, 0, 1:], -math.inf), span.where(spans, -math.inf)
        items = inside(semiring, terminal.to(wide(scores.device)), rule, span)
        return items, at_the_root(items, root, lengths)

    def _walked(
        self,
        trees: Callable[[Chart], Iterator[list[Item]]],
        count: int,
        items: dict[int, Tensor],
        tops: Tensor,
        scores: Flat,
        lengths: Tensor,
    ) -> tuple[Tensor, Tensor]:
        rules, words = self.shapes.unflattened(scores)["rule"].cpu().numpy(), len(items)
        chart = np.full((len(scores), words + 1, words + 1, rules.shape[2]), -np.inf)
        for w, values in items.items():
            start = np.arange(words + 1 - w)
            symbols = slice(rules.shape[1], None) if w == 1 else slice(rules.shape[1])
            chart[:, start, start + w, symbols] = values.cpu().numpy()
        exists = torch.zeros(count, len(scores), dtype=torch.bool, device="cpu")
        counts = torch.zeros(count, *scores.shape, device="cpu")
        by_name = {name: view.numpy() for name, view in self.shapes.unflattened(counts).items()}
        for b, (top, n) in enumerate(zip(tops.cpu().numpy(), lengths.tolist(), strict=True)):
            found = trees(Chart(chart[b], rules[b], top, n)) if np.isfinite(top.max()) else iter(())
            for rank, parts in enumerate(islice(found, count)):
                exists[rank, b] = True
                for name, *index in parts:
                    by_name[name][rank, b, *index] += 1
        return exists.to(scores.device), counts.to(scores)
