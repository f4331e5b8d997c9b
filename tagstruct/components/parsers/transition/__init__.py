"""The transition-based dependency parser: Zhang and Nivre (2011), with a swap as in Bohnet and Nivre (2012).

Over an encoder it is the parser of Chen and Manning (2014) if it is greedy, and otherwise that of Weiss et
al. (2015).
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.components.parsers.k_best import (
    HEAD,
    LABEL,
    KBest,
    ListParser,
    gold_trees,
    read_k_best,
    with_k_best,
    with_shortlist,
)
from tagstruct.components.parsers.spinal import label_sets
from tagstruct.components.parsers.spinal.labels import seen_labels
from tagstruct.components.parsers.transition import learning, system
from tagstruct.components.parsers.transition.oracle import oracle
from tagstruct.components.parsers.transition.search import Agenda, Search, Target
from tagstruct.components.words.tagger import best_tags
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.pipeline.batch import ANALYSES, K_BEST, Batch
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.hypotheses import Selection
from tagstruct.pipeline.inventory import FIRST_LABEL

_WIDEST_BEAM = 256


class TransitionParser(ListParser):
    """Builds each tree by a sequence of moves, whose score is the sum of theirs.

    Args:
        beam: How many sequences to keep after each step. With 1 it is greedy.
        shortlist: If a reranker or another parser comes after it, how many trees to hand on.
    """

    needs, gives = frozenset({"tags"}), frozenset({ANALYSES, K_BEST})
    roles, searches = system.ROLES, True
    seen: Tensor  # [tag, end, label]

    def __init__(self, setup: Setup, beam: int = 1, shortlist: int = 0) -> None:
        if setup.formalism.has_phrases:
            raise UserError(f"the transition parser chooses no spines, which {setup.formalism.name} need")
        if type(beam) is not int or not 1 <= beam <= _WIDEST_BEAM:
            raise UserError(f"a transition parser's beam must be from 1 to {_WIDEST_BEAM}, not {beam}")
        super().__init__(setup)
        self.beam, self.shortlist, inventory = beam, with_shortlist(self, shortlist), setup.inventory
        self.scorer = setup.scorer(
            self.roles,
            move={"id": torch.arange(len(system.MOVES)), "name": hash_texts(system.MOVES)},
            count={"id": torch.arange(system.VALENCIES)},
            set={"id": torch.arange(system.LABEL_SETS)},
        )
        self.register_buffer("seen", seen_labels(inventory, None))
        by_arc = inventory.sides
        by_arc[:, :FIRST_LABEL] = False
        self.labels_by_arc = label_sets.as_sets(by_arc)

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        if not self.scorer.dense:
            self.seen[:] = seen_labels(self.setup.inventory, corpus.select(numbers))

    def search(self, batch: Batch) -> Search:
        formalism, tokens = self.setup.formalism, batch.tokens
        is_root = tokens.position.cpu().numpy() == 0
        rules = system.Legality(
            is_root,
            np.flatnonzero(is_root),
            tokens.lengths.cpu().numpy(),
            formalism.single_root,
            swaps=not (formalism.projective or formalism.lifts),
            at_ends=label_sets.as_sets(self.seen)[best_tags(batch).cpu().numpy()],
            by_arc=self.labels_by_arc,
        )
        with torch.no_grad():
            scorers = [
                self.scorer.state_scorer(batch, name, list(roles)) for name, roles in self.roles.items()
            ]
        return Search(tokens, rules, *scorers)

    def check(self, request: Request) -> None:
        if request.probabilities:
            raise UserError(
                "A transition model has no probabilities; train it with rerank=trees, or train model=mst2."
            )
        if request.k > 1 and self.beam == 1:
            raise UserError(
                "A greedy model finds only one tree; train with model.beam above 1 for the k best."
            )

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        search = self.search(batch)
        beam = search.finished(self.beam, self._given(batch, request))
        found = _k_best(search, beam, max(self.shortlist, self.beam if request.k > 1 else 1))
        if self.shortlist:
            batch = with_k_best(batch, found)
        return batch.with_annotation(ANALYSES, read_k_best(self.setup, batch, found, request.k))

    def hypotheses(self, batch: Batch, requests: Sequence[Request]) -> tuple[KBest, Selection]:
        search = self.search(batch)
        beams = [search.finished(self.beam, self._given(batch, request)) for request in requests]
        trees = KBest.joined([_k_best(search, beam, self.beam)[0] for beam in beams])
        path = search.paths(np.concatenate([beam.states for beam in beams]))
        everyone = np.zeros(len(trees.trees), np.int64)
        problem = learning.as_problem([learning.whole_paths(path, everyone, everyone)], self.scorer, batch)
        moves: dict[str, Tensor] = problem.parts["move"]  # type: ignore[assignment]
        # A move is explained with the word that it shifts, attaches or swaps.
        moved = torch.stack([moves[role] for role in ("b0", "s1", "s0", "s1")])
        moves["mod"] = moved.gather(0, moves["move"][None])[0]
        return trees, problem

    def texts(self, batch: Batch) -> Iterable[str]:
        return system.MOVES

    def _given(self, batch: Batch, request: Request) -> Target | None:
        if not request.keep_arcs:
            return None
        given = Constraints(self.setup, batch, request)
        return _target(batch, given.heads, given.relations, given.relation_of_label)

    def example(self, batch: Batch, request: Request) -> Selection | None:
        """A beam learns from whole sequences. A greedy parser or a network learns each move by itself."""
        has_arcs = batch.by_sentence((batch.gold["head"] >= 0).tolist())
        if not all(map(any, has_arcs)):  # Of a sentence with only tags, it would learn its own guess.
            annotated = [number for number, is_given in enumerate(has_arcs) if any(is_given)]
            return self.example(batch.select(annotated), request) if annotated else None
        with torch.no_grad():
            search = self.search(batch)
            trees = [completed.trees[0] for completed in self._completed(batch, search, request)]
            paths = (oracle(tree[:, HEAD].tolist(), tree[:, LABEL].tolist()) for tree in trees)
            ends = np.array([search.follow(sentence, path)[-1] for sentence, path in enumerate(paths)])
            gold = search.paths(ends)
            comparisons = [learning.single_labels(search, gold)]
            if self.beam == 1 or not self.scorer.has_templates:
                comparisons.append(learning.single_moves(search, gold))
            if self.beam > 1:
                table = batch.gold["head"].new_tensor(np.concatenate(trees))
                labels = torch.arange(len(self.setup.inventory.labels))
                target = _target(batch, table[:, HEAD], table[:, LABEL], labels)
                comparisons.append(learning.max_violations(search, ends, gold, self.beam, target))
        if not any(len(comparison.decision) for comparison in comparisons):
            return None
        return learning.as_problem(comparisons, self.scorer, batch)

    def _completed(self, batch: Batch, search: Search, request: Request) -> list[KBest]:
        """The gold trees. For a partial one, the best that the search finds with what is given."""
        trees, is_partial = gold_trees(batch), batch.partial_sentences().tolist()
        if not any(is_partial):
            return trees
        given = self._given(batch, request._replace(keep_arcs=True))
        found = _k_best(search, search.finished(self.beam, given), 1)
        return [guess if lacks else tree for tree, guess, lacks in zip(trees, found, is_partial, strict=True)]


def _target(batch: Batch, heads: Tensor, relations: Tensor, relation_of_label: Tensor) -> Target:
    columns = torch.where(heads < 0, heads, batch.tokens.root + heads), relations, relation_of_label
    return Target(*(column.cpu().numpy() for column in columns))


def _k_best(search: Search, beam: Agenda, count: int) -> list[KBest]:
    """The trees of the first so many states of each sentence."""
    firsts = np.searchsorted(beam.sentences, np.arange(len(search.rules.roots)))
    beam = beam.where(np.arange(len(beam.states)) - firsts[beam.sentences] < count)
    table = system.trees(search.states, beam.states, search.rules)
    counts, found, tree, row = np.bincount(beam.sentences).tolist(), [], 0, 0
    for trees, words in zip(counts, search.rules.lengths.tolist(), strict=True):
        end = row + trees * (1 + words)
        found.append(KBest(table[row:end].reshape(trees, 1 + words, -1), beam.scores[tree : tree + trees]))
        tree, row = tree + trees, end
    return found
