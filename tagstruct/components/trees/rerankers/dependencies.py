"""The reranker of dependencies. It takes the best of a parser's trees, and then changes one arc at a time.

That climb is McDonald and Pereira's (2006), and reaches crossing arcs with no chart for them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.parsers.k_best import HEAD, LABEL, KBest, gold_trees, k_best_of
from tagstruct.components.trees.rerankers import dependency_parts
from tagstruct.components.trees.rerankers.base import Reranker
from tagstruct.components.trees.rerankers.listing import Listing
from tagstruct.components.trees.rerankers.lowering import unlifted, with_real_gold
from tagstruct.components.trees.rerankers.support import Support, support_table
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import PENALTY, Constraints
from tagstruct.pipeline.hypotheses import Selection

_MOST_CHANGES = 40  # To a sentence. Few need a tenth as many, and the limit bounds the time for a long one.
_LEAST_GAIN = 1e-3  # Less may be an error of rounding.
_TEMPERATURE = 2.0  # It learns with a margin, which makes its scores too far apart for probabilities.


class _Context(NamedTuple):
    """What stays the same for a batch.

    Attributes:
        options: For each sentence, the arcs that the pruner has kept, as rows (word, head, label).
    """

    batch: Batch
    options: Sequence[np.ndarray]
    support: Support
    constraints: Constraints | None


class DependencyReranker(Reranker):
    """It needs a pruner and k-best lists whose arcs are not lifted, as the module `lowering` makes them."""

    needs = Reranker.needs | {"labels"}
    roles = {**dependency_parts.ROLES, "label": {**dependency_parts.ROLES["label"], "support": "support"}}  # noqa: RUF012

    def __init__(self, setup: Setup, trust: float = 0.4) -> None:
        super().__init__(unlifted(setup), trust, support=support_table(), **dependency_parts.symbols())
        self.relations = setup.inventory.symbols["label"]["relation"].long().numpy()

    def ranked(self, batch: Batch, request: Request) -> list[KBest]:
        k_best, context = k_best_of(batch), self._context(batch, request)
        sizes = [len(trees.scores) for trees in k_best]
        totals = self._whole_trees(context, k_best).totals().cpu().split(sizes)
        k_best = [
            KBest(trees.trees, new.numpy()).by_score() for trees, new in zip(k_best, totals, strict=True)
        ]
        trees = _best_trees(k_best)
        for sentence, gain in self._climb(context, trees).items():
            climbed = KBest(trees[sentence][None], k_best[sentence].scores[:1] + gain)
            k_best[sentence] = KBest.joined([climbed, k_best[sentence]])
        return [trees._replace(scores=trees.scores / _TEMPERATURE) for trees in k_best]

    def _climb(self, context: _Context, trees: Mapping[int, np.ndarray]) -> dict[int, float]:
        """Make the best change to each tree while its score rises. Return the gains of those that changed."""
        gains: dict[int, float] = {}
        for _ in range(_MOST_CHANGES):
            problem, changes = self._single_changes(context, trees)
            totals, word = problem.totals().cpu().numpy(), problem.hypotheses.decision.cpu().numpy()
            of_changes = totals - totals[np.searchsorted(word, word)]  # A word's own arc is its first.
            by_sentence = np.split(of_changes, np.cumsum(list(map(len, changes))))
            rising = {}
            for (sentence, tree), of_sentence, its_gains in zip(
                trees.items(), changes, by_sentence, strict=False
            ):
                if (gain := its_gains.max(initial=0)) > _LEAST_GAIN:
                    word, head, label = of_sentence[its_gains.argmax()]
                    tree[word, HEAD], tree[word, LABEL] = head, label
                    rising[sentence], gains[sentence] = tree, gains.get(sentence, 0.0) + gain
            if not (trees := rising):
                break
        return gains

    def selection(self, batch: Batch, k_best: Sequence[KBest], request: Request) -> Selection:
        return self._whole_trees(self._context(batch, request), k_best)

    def example(self, batch: Batch, request: Request) -> Selection | None:
        """There is a decision among the parser's trees, and one for each arc of its best and of the gold.

        A word has none for its arc if the right head is not among those that it could take.
        """
        batch = with_real_gold(self.setup, batch)
        context, listing = self._context(batch, request), Listing(dependency_parts.ROLES, batch.tokens)
        is_partial = batch.partial_sentences().tolist()
        for sentence, (trees, gold) in enumerate(zip(k_best_of(batch), gold_trees(batch), strict=True)):
            self._add_trees(listing, sentence, trees)
            for tree in trees.trees[:1] if is_partial[sentence] else (*trees.trees[:1], *gold.trees):
                changes = self._changes(context, sentence, tree)
                word, head = changes[:, 0], changes[:, 1]
                has_a_choice = np.bincount(word)[word] > 1
                can_be_right = np.isin(word, word[head == gold.trees[0, word, HEAD]])
                self._add_changes(listing, sentence, tree, changes[has_a_choice & can_be_right])
        problem = self._problem(context, listing)

        arcs, gold_heads = problem.parts["label"], batch.gold["head"][problem.parts["label"]["mod"]]
        wrong_head = gold_heads != batch.tokens.position[arcs["head"]]
        wrong_arc = wrong_head | (batch.gold["label"][arcs["mod"]] != arcs["label"])
        return self.with_gold(problem, label=(gold_heads >= 0) * (wrong_head.float() + wrong_arc) / 2)

    def posterior(self, batch: Batch, k_best: Sequence[KBest], request: Request) -> Candidates:
        """An arc's probability is among the word's other arcs, with the rest of the best tree as it is."""
        problem, _ = self._single_changes(self._context(batch, request), _best_trees(k_best))
        shares = problem.hypotheses.shares(problem.totals() / _TEMPERATURE)
        arcs, chances = problem.parts["label"], problem.by_type(problem.hypotheses.uses(shares))["label"]
        return Candidates(arcs["mod"], batch.tokens.position[arcs["head"]], arcs["label"], chances.log())

    def _context(self, batch: Batch, request: Request) -> _Context:
        arcs, tokens = batch.candidates["labels"], batch.tokens
        rows = torch.stack([tokens.position[arcs.token], arcs.head, arcs.value], 1).cpu().numpy()
        starts = ragged.group_starts(tokens.sentence[arcs.token], len(batch.sentences)).tolist()
        return _Context(
            batch,
            np.split(rows, starts[1:-1]),
            Support(batch, k_best_of(batch), len(self.relations)),
            Constraints(self.setup, batch, request) if request.keep_arcs else None,
        )

    def _whole_trees(self, context: _Context, k_best: Sequence[KBest]) -> Selection:
        listing = Listing(dependency_parts.ROLES, context.batch.tokens)
        for sentence, trees in enumerate(k_best):
            self._add_trees(listing, sentence, trees)
        return self._problem(context, listing)

    def _single_changes(
        self, context: _Context, trees: Mapping[int, np.ndarray]
    ) -> tuple[Selection, list[np.ndarray]]:
        """A decision for each word of these sentences' trees; and for each tree, the arcs that compete."""
        listing, changes = Listing(dependency_parts.ROLES, context.batch.tokens), []
        for sentence, tree in trees.items():
            changes.append(self._changes(context, sentence, tree))
            self._add_changes(listing, sentence, tree, changes[-1])
        return self._problem(context, listing), changes

    def _changes(self, context: _Context, sentence: int, tree: np.ndarray) -> np.ndarray:
        formalism, options = self.setup.formalism, context.options[sentence]
        return dependency_parts.possible_changes(
            *_arcs(tree), options, formalism.single_root, formalism.projective
        )

    def _add_trees(self, listing: Listing, sentence: int, listed: KBest) -> None:
        records = dependency_parts.of_trees(*_arcs(listed.trees), self.relations)
        listing.add(sentence, records, np.zeros(len(listed.trees), np.int64))

    def _add_changes(self, listing: Listing, sentence: int, tree: np.ndarray, changes: np.ndarray) -> None:
        records = dependency_parts.of_changes(*_arcs(tree), self.relations, changes)
        listing.add(sentence, records, np.unique(changes[:, 0], return_inverse=True)[1])

    def _problem(self, context: _Context, listing: Listing) -> Selection:
        hypotheses = listing.hypotheses()
        arcs: dict[str, Tensor] = hypotheses.parts["label"]  # type: ignore[assignment]
        arcs["support"], opinion = context.support.of(arcs)
        prior = self.trust * opinion
        if context.constraints:
            prior -= PENALTY * (context.constraints.arc(arcs) + context.constraints.label(arcs))
        return hypotheses.problem(self.scorer, context.batch, label=prior)


def _best_trees(k_best: Sequence[KBest]) -> dict[int, np.ndarray]:
    """Copies, by sentence. One of which nothing survived pruning has none."""
    return {sentence: trees.trees[0].copy() for sentence, trees in enumerate(k_best) if len(trees.trees)}


def _arcs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return table[..., HEAD].copy(), table[..., LABEL].copy()
