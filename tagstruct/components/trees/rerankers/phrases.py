"""The reranker of phrases, which chooses among a parser's k best derivations."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.parsers.k_best import KBest, gold_trees, k_best_of
from tagstruct.components.trees.rerankers import phrase_parts
from tagstruct.components.trees.rerankers.base import Reranker
from tagstruct.components.trees.rerankers.listing import Listing
from tagstruct.components.words.tagger import best_tags
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Table
from tagstruct.pipeline.analysis import NOTHING
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.hypotheses import Hypotheses, Selection
from tagstruct.treebank.sentence import TOP, Bracket

_TEMPERATURE = 1.5  # Both models learn with a margin, which makes scores too far apart for probabilities.
_BREAK_EVEN = 0.45  # A bracket raises the expected F1 if its probability is above half of that F1.
_TIE_BREAK = 1e-3
_TRUST_IN_TRAINING = 0.5  # With less help from the parser it learns more, and the two then err less alike.


class PhraseReranker(Reranker):
    """Its scores give each bracket a probability, and it takes the tree whose brackets are likeliest."""

    roles = phrase_parts.ROLES
    is_repeat: Tensor  # [place]
    is_counted: Tensor  # [tag]

    def __init__(self, setup: Setup, trust: float = 0.6) -> None:
        inventory, symbols = setup.inventory, phrase_parts.symbols()
        in_spines = (level for spine in inventory.spines for level in spine)
        self.labels = [NOTHING, *dict.fromkeys([TOP, *in_spines])]
        names, tags = hash_texts(self.labels), inventory.symbols["tag"]
        category = {  # The phrase labels, and then the tags.
            "id": torch.arange(len(self.labels) + len(inventory.tags)),
            "name": torch.cat([names, tags["name"]]),
            "coarse": torch.cat([names, tags["coarse"]]),
            "class": torch.cat([torch.zeros_like(names), tags["class"]]),
        }
        super().__init__(setup, trust, category=category, **symbols)
        levels = np.zeros((len(inventory.spines), max(map(len, inventory.spines))), np.int64)
        for row, spine in zip(levels, inventory.spines, strict=True):
            row[: len(spine)] = [self.labels.index(level) for level in spine]
        columns = inventory.kinds, category["coarse"], category["class"]
        self.grammar = phrase_parts.Grammar(levels, *(column.cpu().long().numpy() for column in columns))
        punctuation = setup.formalism.rules.punctuation if setup.formalism.rules else ()
        self.register_buffer(
            "is_counted", torch.tensor([tag not in punctuation for tag in inventory.tags]), persistent=False
        )
        self.register_buffer("is_repeat", symbols["place"]["repeats"].bool(), persistent=False)

    def selection(
        self, batch: Batch, k_best: Sequence[KBest], request: Request, trust: float = 1.0
    ) -> Selection:
        """`trust` multiplies its own."""
        chances = torch.from_numpy(np.concatenate([trees.log_probabilities() for trees in k_best]))
        return self._hypotheses(batch, k_best).problem(self.scorer, batch, tree=trust * self.trust * chances)

    def ranked(self, batch: Batch, request: Request) -> list[KBest]:
        k_best = k_best_of(batch)
        problem = self.selection(batch, k_best, request)
        totals = problem.totals() / _TEMPERATURE
        chances = self._bracket_probabilities(problem, totals)
        worth = problem.hypotheses.totals(problem.vector(phrase=chances - _BREAK_EVEN)) + _TIE_BREAK * totals
        ranked, sizes = [], [len(trees.scores) for trees in k_best]
        for trees, scores, its_worth in zip(
            k_best, totals.cpu().split(sizes), worth.cpu().split(sizes), strict=True
        ):
            is_chosen = its_worth.numpy() == its_worth.numpy().max(initial=-np.inf)
            order = np.lexsort([-scores.numpy(), ~is_chosen])
            ranked.append(KBest(trees.trees, scores.numpy()).take(order))
        return ranked

    def example(self, batch: Batch, request: Request) -> Selection | None:
        """A wrong bracket costs 1, and a right one -1. A partial tree teaches nothing."""
        if not (whole := batch.whole_sentences()):
            return None
        batch = whole
        problem = self.selection(batch, k_best_of(batch), request, _TRUST_IN_TRAINING)
        phrases, gold = problem.parts["phrase"], self._hypotheses(batch, gold_trees(batch)).parts["phrase"]
        is_right = torch.isin(self._brackets(batch, phrases), self._brackets(batch, gold))
        return self.with_gold(problem, phrase=1 - 2.0 * is_right)

    def with_confidence(self, batch: Batch, k_best: Sequence[KBest]) -> Batch:
        hypotheses = self._hypotheses(batch, k_best)
        shares = np.exp(np.concatenate([trees.log_probabilities() for trees in k_best]))
        problem, tokens = hypotheses.problem(self.scorer, batch), batch.tokens
        uses = problem.by_type(hypotheses.uses(hypotheses.count.new_tensor(shares)))["phrase"]
        category, first, last = (hypotheses.parts["phrase"][role] for role in ("category", "first", "last"))
        rows = torch.stack(
            [tokens.sentence[first], category, tokens.position[first] - 1, tokens.position[last]], 1
        )
        chances: list[dict[Bracket, float]] = [{} for _ in k_best]
        for (sentence, label, start, end), use in zip(rows.tolist(), uses.tolist(), strict=True):
            bracket = self.labels[label], start, end
            chances[sentence][bracket] = min(1.0, chances[sentence].get(bracket, 0.0) + use)
        pairs = zip(batch.annotations[ANALYSES], chances, strict=True)
        found = [
            [analysis._replace(phrase_probabilities=of_phrases) for analysis in analyses]
            for analyses, of_phrases in pairs
        ]
        return batch.with_annotation(ANALYSES, found)

    def _bracket_probabilities(self, problem: Selection, totals: Tensor) -> Tensor:
        """For each part `phrase`, that of its bracket, which other parts may stand for too."""
        hypotheses, phrases = problem.hypotheses, problem.parts["phrase"]
        uses = problem.by_type(hypotheses.uses(hypotheses.shares(totals)))["phrase"]
        _, bracket = self._brackets(problem.batch, phrases).unique(return_inverse=True)
        return torch.zeros_like(uses).index_add_(0, bracket, uses)[bracket]

    def _brackets(self, batch: Batch, phrases: Table) -> Tensor:
        """A number for each phrase's bracket. As in scoring, punctuation at its edges makes no difference."""
        counted, size = self._counted(batch), 1 + len(batch.tokens)
        label = 2 * phrases["category"] + self.is_repeat[phrases["place"]]
        return (label * size + counted[phrases["first"] - 1]) * size + counted[phrases["last"]]

    def _counted(self, batch: Batch) -> Tensor:
        """How many tokens, up to and with each, are not punctuation."""
        return self.is_counted[best_tags(batch)].cumsum(0)

    def _hypotheses(self, batch: Batch, k_best: Sequence[KBest]) -> Hypotheses:
        attributes, listing = batch.tokens.columns, Listing(self.roles, batch.tokens)
        category = len(self.labels) + best_tags(batch)
        columns = category, self._counted(batch), attributes["word"], attributes["suffix3"]
        table = torch.stack(columns).cpu().numpy()
        for sentence, (root, trees) in enumerate(zip(listing.roots, k_best, strict=True)):
            words = phrase_parts.Words(*table[:, root : root + trees.trees.shape[1]])
            records = phrase_parts.records(trees.trees, words, self.grammar)
            listing.add(sentence, records, np.zeros(len(trees.trees), np.int64))
        return listing.hypotheses()
