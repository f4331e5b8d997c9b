"""What a transition parser learns from: the gold moves, each compared with others."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tagstruct.components.parsers.transition.search import Path, Search, Target, best_of_each
from tagstruct.components.parsers.transition.system import ROLES
from tagstruct.features.states import StateOptions, StateScorer
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.hypotheses import Hypotheses, Selection
from tagstruct.pipeline.scorer import Scorer

_MOST_WRONG = 3
_OUT_OF_REACH = 4.0  # An option that trails the gold one by more has next to no gradient.
_ROUNDING = 1e-2


class Comparisons(NamedTuple):
    """Some decisions, each among a few hypotheses.

    Attributes:
        parts: By type: the parts, the hypothesis to which each belongs, and its cost.
        decision, is_right: For each hypothesis. The decisions count from 0, and are sorted.
    """

    parts: Mapping[str, tuple[StateOptions, np.ndarray, np.ndarray]]
    decision: np.ndarray
    is_right: np.ndarray


def single_moves(search: Search, gold: Path) -> Comparisons:
    """In each gold state, the gold move against the others."""
    return _single_steps("move", gold.moves, search.moves(gold.before), search.score_moves)


def single_labels(search: Search, gold: Path) -> Comparisons:
    """For each gold arc, its label against the others."""
    return _single_steps("label", gold.labels, search.labels(gold.moves)[1], search.score_labels)


def _single_steps(name: str, right: StateOptions, options: StateOptions, score: StateScorer) -> Comparisons:
    scores = score(options)
    is_near = scores > score(right)[options.state] - _OUT_OF_REACH
    near = np.flatnonzero(is_near & (options.option != right.option[options.state]))
    hypotheses = near[best_of_each(options.state[near], scores[near], _MOST_WRONG)]
    disputed = np.unique(options.state[hypotheses])
    state = np.concatenate([disputed, options.state[hypotheses]])
    option = np.concatenate([right.option[disputed], options.option[hypotheses]])
    order = np.argsort(state, kind="stable")
    parts, is_right = StateOptions(right.states, state[order], option[order]), order < len(disputed)
    return Comparisons(
        {name: (parts, np.arange(len(order)), ~is_right)}, np.searchsorted(disputed, parts.state), is_right
    )


def max_violations(search: Search, ends: np.ndarray, gold: Path, width: int, target: Target) -> Comparisons:
    """For each sentence, the step at which the beam's best leads the gold sequence by the most.

    The two sequences up to there are the hypotheses (Huang, Fayong and Guo 2012). Comparing whole sequences
    would not do: the gold one may be the best of all, and yet have fallen out of the beam on the way.
    `ends` are the last gold states, and the states before each have the numbers just before it.
    """
    gains = search.score_moves(gold.moves).astype(np.float64)
    gains[search.labels(gold.moves)[0]] += search.score_labels(gold.labels)
    lengths = np.bincount(gold.of_move)
    starts = lengths.cumsum() - lengths
    so_far = gains.cumsum()
    so_far -= (so_far - gains)[starts][gold.of_move]

    worst, pairs = np.full(len(ends), _ROUNDING), np.full((len(ends), 2), -1)
    for step, beam in enumerate(search.beams(width)):
        best = beam.where(np.flatnonzero(np.diff(beam.sentences, prepend=-1)))
        gold_step = np.minimum(step, lengths[best.sentences] - 1)
        violation = best.scores - so_far[starts[best.sentences] + gold_step]
        is_worse = violation > worst[best.sentences]
        sentences = best.sentences[is_worse]
        worst[sentences] = violation[is_worse]
        pairs[sentences, 0] = (ends - lengths + 1)[sentences] + gold_step[is_worse]
        pairs[sentences, 1] = best.states[is_worse]

    states = pairs[pairs[:, 0] >= 0].ravel()
    hypothesis = np.arange(len(states))
    return whole_paths(search.paths(states), hypothesis // 2, hypothesis % 2 == 0, target)


def whole_paths(
    path: Path, decision: np.ndarray, is_right: np.ndarray, target: Target | None = None
) -> Comparisons:
    """A wrong head and a wrong label each cost 1."""
    of_moves = target.wrong_heads(path.moves) if target else np.zeros(len(path.of_move), bool)
    of_labels = target.wrong_labels(path.labels) if target else np.zeros(len(path.of_label), bool)
    parts = {"move": (path.moves, path.of_move, of_moves), "label": (path.labels, path.of_label, of_labels)}
    return Comparisons(parts, decision, is_right)


def as_problem(comparisons: Sequence[Comparisons], scorer: Scorer, batch: Batch) -> Selection:
    """All of them as one problem, with their hypotheses and decisions numbered in a row."""
    columns: dict[str, list[np.ndarray]] = {name: [] for name in ROLES}
    owners: dict[str, list[np.ndarray]] = {name: [] for name in ROLES}
    costs: dict[str, list[np.ndarray]] = {name: [] for name in ROLES}
    decisions, hypothesis_count, decision_count = [], 0, 0
    for comparison in comparisons:
        for name, (options, owner, cost) in comparison.parts.items():
            columns[name].append(options.columns())
            owners[name].append(hypothesis_count + owner)
            costs[name].append(cost)
        decisions.append(decision_count + comparison.decision)
        hypothesis_count += len(comparison.decision)
        decision_count += comparison.decision.max(initial=-1) + 1

    def joined(arrays: Sequence[np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays, -1)).to(batch.tokens.position.device)

    parts = {name: dict(zip(roles, joined(columns[name]), strict=True)) for name, roles in ROLES.items()}
    owner_of_part = joined([owner for name in ROLES for owner in owners[name]])
    part = torch.arange(len(owner_of_part), device=owner_of_part.device)  # Each is in one hypothesis, once.
    hypotheses = Hypotheses(parts, owner_of_part, part, torch.ones_like(part).float(), joined(decisions))
    is_right = joined([comparison.is_right for comparison in comparisons])
    return hypotheses.problem(scorer, batch).with_gold(
        is_right, **{name: joined(costs[name]) for name in ROLES}
    )
