"""What a transition parser learns from: contests between the gold moves and their rivals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tagstruct.components.rivals import Contests, Rivals
from tagstruct.components.transition.search import Path, Search, Target, best_of_each
from tagstruct.components.transition.system import ROLES
from tagstruct.features.choices import Choices, Chooser
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.scorer import Scorer

_MOST_RIVALS = 3
_OUT_OF_REACH = 4.0  # An option that trails the gold one by more has next to no gradient.
_ROUNDING = 1e-2


class Lesson(NamedTuple):
    """Some contests.

    Attributes:
        parts: By type: the parts, the rival to which each belongs, and its cost.
        contest, is_right: For each rival. The contests count from 0, and are sorted.
    """

    parts: Mapping[str, tuple[Choices, np.ndarray, np.ndarray]]
    contest: np.ndarray
    is_right: np.ndarray


def single_moves(search: Search, gold: Path) -> Lesson:
    """In each gold state, the gold move against the others."""
    return _single_steps("move", gold.moves, search.moves(gold.before), search.score_moves)


def single_labels(search: Search, gold: Path) -> Lesson:
    """For each gold arc, its label against the others."""
    return _single_steps("label", gold.labels, search.labels(gold.moves)[1], search.score_labels)


def _single_steps(name: str, right: Choices, options: Choices, score: Chooser) -> Lesson:
    scores = score(options)
    is_near = scores > score(right)[options.state] - _OUT_OF_REACH
    near = np.flatnonzero(is_near & (options.option != right.option[options.state]))
    rivals = near[best_of_each(options.state[near], scores[near], _MOST_RIVALS)]
    contested = np.unique(options.state[rivals])
    state = np.concatenate([contested, options.state[rivals]])
    option = np.concatenate([right.option[contested], options.option[rivals]])
    order = np.argsort(state, kind="stable")
    parts, is_right = Choices(right.states, state[order], option[order]), order < len(contested)
    return Lesson(
        {name: (parts, np.arange(len(order)), ~is_right)}, np.searchsorted(contested, parts.state), is_right
    )


def max_violations(search: Search, ends: np.ndarray, gold: Path, width: int, target: Target) -> Lesson:
    """For each sentence, the step at which the beam's best leads the gold sequence by the most.

    The two sequences up to there are the rivals (Huang, Fayong and Guo 2012). Comparing whole sequences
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
    rival = np.arange(len(states))
    return whole_paths(search.paths(states), rival // 2, rival % 2 == 0, target)


def whole_paths(
    path: Path, contest: np.ndarray, is_right: np.ndarray, target: Target | None = None
) -> Lesson:
    """A wrong head and a wrong label each cost 1."""
    of_moves = target.wrong_heads(path.moves) if target else np.zeros(len(path.of_move), bool)
    of_labels = target.wrong_labels(path.labels) if target else np.zeros(len(path.of_label), bool)
    parts = {"move": (path.moves, path.of_move, of_moves), "label": (path.labels, path.of_label, of_labels)}
    return Lesson(parts, contest, is_right)


def as_problem(lessons: Sequence[Lesson], scorer: Scorer, batch: Batch) -> Contests:
    def tensor(arrays: Sequence[np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(device)

    device = batch.tokens.position.device
    first_rivals = np.cumsum([0, *(len(lesson.contest) for lesson in lessons)])
    first_contests = np.cumsum([0, *(lesson.contest.max(initial=-1) + 1 for lesson in lessons)])
    parts, owners, costs = {}, [], {}
    for name, roles in ROLES.items():
        pieces = [
            (own.parts[name], first)
            for own, first in zip(lessons, first_rivals, strict=False)
            if name in own.parts
        ]
        columns = np.concatenate([choices.columns() for (choices, _, _), _ in pieces], 1)
        parts[name] = dict(zip(roles, torch.from_numpy(columns).to(device), strict=True))
        owners += [first + rival for (_, rival, _), first in pieces]
        costs[name] = tensor([cost for (_, _, cost), _ in pieces])
    rival = tensor(owners)
    contest = tensor([first + own.contest for own, first in zip(lessons, first_contests, strict=False)])
    part = torch.arange(len(rival), device=device)
    rivals = Rivals(parts, rival, part, torch.ones(len(rival), device=device), contest)
    return rivals.problem(scorer, batch).taught(tensor([lesson.is_right for lesson in lessons]), **costs)
