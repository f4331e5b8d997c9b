"""The pruned spinal chart (Carreras, Collins and Koo 2008, section 3).

This is Eisner's chart with the sibling and grandchild parts of Carreras (2007), in which each word also
chooses a spine. After pruning few arcs are left, so items are keyed by attachment instead of by span.

Let `a` attach a modifier m to a level of a spine of its head h, rightward; leftward is the mirror image.
Let `f` be a fit of that arc, that is, a spine for m. Then

    complete[a, e]      h's right half, whose outermost attachment is a and whose last word is e
    before[a, r]        h's right half up to word r, ready to take a next
    half[f, side, e]    one half of m, under f's spine, as far as word e
    incomplete[a, f]    all that lies between h and m

    before[a, r]     = attachment(a) + ⊕ over a' of  complete[a', r] + sibling(a', a)     no a' if r = h
    half[f, side, e] = edge(f, e) + ⊕ over c of  complete[c, e] + grandchild(f, c)        no c if e = m
    incomplete[a, f] = fit(f) + ⊕ over r of  before[a, r] + half[f, left, r + 1]
    complete[a, e]   = ⊕ over f of  incomplete[a, f] + half[f, right, e] + spine(f)

where c attaches to f's spine. `a` may follow `a'` if they share h's spine and the level does not fall; a
join needs an open copy at its level, and no sister follows one. The root is a head like any other, so the
goal is ⊕ complete[a, n] over its attachments. The paper has no edge parts, and scores both spines of an
adjunction together; we score each beside the arc's label. The cost is O(n⁴) in the worst case, and in
practice follows the number of surviving attachments.
"""

import math
from collections.abc import Iterator

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts import backends, ragged
from tagstruct.charts.forest.ranking import Ranking
from tagstruct.charts.lazy import lazy
from tagstruct.charts.library import in_forward_mode
from tagstruct.charts.spinal.beam import Beam
from tagstruct.errors import UserError

_PARTS = "spine", "attachment", "fit", "sibling", "grandchild", "edge"


class SpinalChart:
    """The derivations that a beam allows, and the higher-order parts that they use.

    `siblings`, `grandchildren` and `edges` list the parts to score, which are those that some derivation
    uses. Their order depends on the back end.

    Args:
        single_root: Whether the root takes exactly one modifier, or any number.
        backend: "numba" or "tensor". By default "numba" on the CPU and "tensor" elsewhere.
    """

    _backends = ("numba", "tensor")

    def __init__(self, beam: Beam, single_root: bool = True, backend: str | None = None) -> None:
        beam.check()
        self.beam, self._tokens, self._longest = beam, beam.tokens, beam.longest
        self.backend = backends.choose(backend, self._backends, beam.lengths.device)
        build = backends.load(__name__, self.backend).build
        self.forest, self.siblings, self.grandchildren, self.edges = build(beam, single_root)

    @property
    def sizes(self) -> list[int]:
        """The number of spines, attachments, fits, siblings, grandchildren and edges."""
        beam, higher = self.beam, (self.siblings, self.grandchildren, self.edges)
        return [
            *map(len, (beam.spine_token, beam.attachment_arc, beam.fit_arc)),
            *(len(p.arc) for p in higher),
        ]

    def only(self, attachments: Bool[Tensor, " attachment"], fits: Bool[Tensor, " fit"]) -> Tensor:
        """Scores for all parts in a row, which forbid every other attachment and fit."""
        scores = torch.zeros(sum(self.sizes), device=fits.device)
        _, attachment, fit, *_ = scores.split(self.sizes)
        attachment.masked_fill_(~attachments, -math.inf)
        fit.masked_fill_(~fits, -math.inf)
        return scores


class Spinal:
    """A batch of distributions over the derivations of a `SpinalChart`, given a score for each part.

    An arc's own score belongs in each of its fits. `-inf` forbids a part. A sentence with no derivation
    has `-inf` for `log_partition` and `max`, and 0 for its heads and marginals.
    """

    def __init__(
        self,
        chart: SpinalChart,
        spine: Float[Tensor, " spine"],
        attachment: Float[Tensor, " attachment"],
        fit: Float[Tensor, " fit"],
        sibling: Float[Tensor, " sibling"],
        grandchild: Float[Tensor, " grandchild"],
        edge: Float[Tensor, " edge"],
    ) -> None:
        scores = spine, attachment, fit, sibling, grandchild, edge
        for name, score, size in zip(_PARTS, scores, chart.sizes, strict=True):
            if score.shape != (size,):
                raise UserError(f"{name} has shape {list(score.shape)}, but the chart has {size} such parts")
        self.chart, self._scores = chart, torch.cat(scores)
        self._differentiable = self._scores.requires_grad

    @lazy
    def log_partition(self) -> Float[Tensor, " batch"]:
        """The log of the sum of exp(score) over all derivations. Its gradient is the marginals."""
        return self.chart.forest.log_partition(self._scores)

    @lazy
    def max(self) -> Float[Tensor, " batch"]:
        """The score of the best derivation. Its gradient is `argmax_parts`."""
        return self.chart.forest.max(self._scores)

    @lazy
    def marginals(self) -> tuple[Tensor, ...]:
        """The probability of each part, shaped like the scores. These have no gradient."""
        if in_forward_mode():
            raise NotImplementedError("the marginals of Spinal have no derivative, by jvp or otherwise")
        return self.chart.forest.marginals(self._scores, maximum=False).split(self.chart.sizes)

    @lazy
    def argmax_parts(self) -> tuple[Tensor, ...]:
        """1 for each part of the best derivation and 0 for the rest, shaped like the scores."""
        return self.chart.forest.marginals(self._scores, maximum=True).split(self.chart.sizes)

    @lazy
    def argmax(self) -> Int[Tensor, "batch position"]:
        """The head of each word in the best derivation."""
        chart, beam = self.chart, self.chart.beam
        sentence, position = ragged.expand(beam.lengths + 1, rows=chart._tokens)
        head, mod = beam.arc_head[beam.fit_arc], beam.arc_mod[beam.fit_arc]
        heads = position.new_zeros((len(beam.lengths), 1 + chart._longest))
        chosen = position[head] * (self.argmax_parts[2] > 0)
        return heads.index_put((sentence[mod], position[mod]), chosen, accumulate=True)

    def ranked(self) -> list[Iterator[tuple[float, list[int]]]]:
        """For each sentence, its derivations from the best down: the score, and the places of the parts
        when all six types stand in a row.
        """
        return list(
            map(Ranking(self.chart.forest, self._scores).derivations, range(len(self.chart.beam.lengths)))
        )

    def log_prob(
        self, attachments: Bool[Tensor, " attachment"], fits: Bool[Tensor, " fit"]
    ) -> Float[Tensor, " batch"]:
        """The log-probability of using only the marked attachments and fits.

        One of each for every word names a derivation, and more make a partial annotation.
        """
        score = self.chart.forest.log_partition(self._scores + self.chart.only(attachments, fits))
        return (score - self.log_partition).where(score != -math.inf, -math.inf)
