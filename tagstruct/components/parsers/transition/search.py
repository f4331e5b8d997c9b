"""Beam search over the transition system. All sentences of a batch take each step together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tagstruct.components.parsers.transition import system
from tagstruct.components.parsers.transition.system import AHEAD, S0, S1, SPAN, STAY, Legality
from tagstruct.features import Tokens
from tagstruct.features.spans import SpansOnHost
from tagstruct.features.states import StateOptions, StateScorer
from tagstruct.pipeline.given.constraints import PENALTY
from tagstruct.runtime.jit import kernel


class Target(NamedTuple):
    """Arcs that a tree should have.

    Attributes:
        heads, relations: For each token, or else -1. A head is a token of the batch.
        relation_of_label: Each label's number in the terms of `relations`.
    """

    heads: np.ndarray
    relations: np.ndarray
    relation_of_label: np.ndarray

    def wrong_heads(self, moves: StateOptions) -> np.ndarray:
        arcs, views = system.arcs(*moves)
        wanted, is_wrong = self.heads[views[:, S1]], np.zeros(len(moves.state), bool)
        is_wrong[arcs] = (wanted >= 0) & (wanted != views[:, S0])
        return is_wrong

    def wrong_labels(self, labels: StateOptions) -> np.ndarray:
        wanted = self.relations[labels.states[labels.state, S1]]
        return (wanted >= 0) & (wanted != self.relation_of_label[labels.option])


class Agenda(NamedTuple):
    """Some states, sorted by sentence and then from the best down.

    Attributes:
        is_over: Whether every state of its sentence is finished.
    """

    states: np.ndarray
    sentences: np.ndarray
    scores: np.ndarray
    is_over: np.ndarray

    def where(self, rows: np.ndarray) -> "Agenda":
        return Agenda(*(column[rows] for column in self))


class Path(NamedTuple):
    """Some sequences of moves: the state before each move, the parts, and the sequence of each part."""

    before: np.ndarray
    moves: StateOptions
    labels: StateOptions
    of_move: np.ndarray
    of_label: np.ndarray


class Search:
    """Holds every state that has been made in one batch.

    Args:
        score_moves, score_labels: For the two types of part.
    """

    def __init__(
        self, tokens: Tokens, rules: Legality, score_moves: StateScorer, score_labels: StateScorer
    ) -> None:
        self.rules, self.score_moves, self.score_labels = rules, score_moves, score_labels
        self.spans, self.tokens, self.count = SpansOnHost(tokens), len(tokens), len(rules.roots)
        self.states = np.empty((self.count, system.STATE_COLUMNS), np.int64)
        self.nodes = np.empty((self.tokens, system.NODE_COLUMNS), np.int64)
        system.start(self.nodes, self.states, rules)

    def beams(self, width: int, target: Target | None = None) -> Iterator[Agenda]:
        """The beam after each step. A sentence leaves it when it is over."""
        first = np.arange(len(self.rules.roots))
        beam = Agenda(first, first, np.zeros(len(first), np.float32), np.zeros(len(first), bool))
        while len(beam.states):
            yield (beam := self._step(beam, width, target))
            if beam.is_over.any():
                beam = beam.where(~beam.is_over)

    def finished(self, width: int, target: Target | None = None) -> Agenda:
        """The last beam of every sentence."""
        every = Agenda(*map(np.concatenate, zip(*self.beams(width, target), strict=True)))
        last = every.where(every.is_over)
        return last.where(np.argsort(last.sentences, kind="stable"))

    def _step(self, beam: Agenda, width: int, target: Target | None) -> Agenda:
        """Labels are many, so only the best moves get them: one fewer than twice the beam's width."""
        views, state, move = moves = self.moves(beam.states)
        gains = self.score_moves(moves)
        if target:
            gains -= PENALTY * target.wrong_heads(moves)
        state, move, scores = _best_moves(beam.sentences, beam.scores, state, move, gains, 2 * width - 1)

        arcs, labels = self.labels(StateOptions(views, state, move))
        gains = self.score_labels(labels)
        if target:
            gains -= PENALTY * target.wrong_labels(labels)
        sentences = beam.sentences[state]
        kept, label, scores = _best_labels(sentences, scores, arcs, labels.state, labels.option, gains, width)

        new = self._new_states(len(kept))
        system.apply(self.nodes, self.states, self.tokens, new, beam.states[state[kept]], move[kept], label)
        return Agenda(new, sentences[kept], scores, system.is_over(self.nodes, self.states, new, self.rules))

    def follow(self, sentence: int, path: list[tuple[int, int]]) -> np.ndarray:
        """Make the states along these moves and labels."""
        new, (moves, labels) = self._new_states(len(path)), np.array(path).T.copy()
        before = np.concatenate([[sentence], new[:-1]])
        system.apply(self.nodes, self.states, self.tokens, new, before, moves, labels)
        return new

    def moves(self, states: np.ndarray) -> StateOptions:
        """Those that are legal."""
        views = self.views(states)
        return StateOptions(views, *system.moves(self.states, states, views, self.rules))

    def labels(self, moves: StateOptions) -> tuple[np.ndarray, StateOptions]:
        """The moves that make arcs, and the labels that those may have."""
        arcs, views = system.arcs(*moves)
        return arcs, StateOptions(views, *system.labels(views, self.rules))

    def views(self, states: np.ndarray) -> np.ndarray:
        views, s1, s0, b0 = system.view(self.nodes, self.states, states)
        views[:, SPAN], views[:, AHEAD] = self.spans(s1, s0, s0 > s1), self.spans(s0, b0, b0 > s0)
        return views

    def paths(self, ends: np.ndarray) -> Path:
        """What led to each of these states, from the first move on."""
        owner, states = system.history(self.states, ends)
        before, move, label = self.states[states][:, [system.PREVIOUS, system.MOVE, system.LABEL]].T.copy()
        moves = StateOptions(self.views(before), np.arange(len(states)), move)
        arcs, views = system.arcs(*moves)
        return Path(before, moves, StateOptions(views, np.arange(len(arcs)), label[arcs]), owner, owner[arcs])

    def _new_states(self, more: int) -> np.ndarray:
        if self.count + more > len(self.states):
            room, states, nodes = 2 * (self.count + more + self.tokens), self.states, self.nodes
            self.states = np.empty((room, system.STATE_COLUMNS), np.int64)
            self.nodes = np.empty((self.tokens + 2 * room, system.NODE_COLUMNS), np.int64)
            self.states[: len(states)], self.nodes[: len(nodes)] = states, nodes
        self.count += more
        return np.arange(self.count - more, self.count)


@kernel
def _best_moves(
    sentences: np.ndarray,
    scores: np.ndarray,
    state: np.ndarray,
    move: np.ndarray,
    gains: np.ndarray,
    count: int,
) -> tuple[np.ndarray, ...]:
    totals = scores[state] + gains * (move != STAY)
    kept = best_of_each(sentences[state], totals, count)
    return state[kept], move[kept], totals[kept]


@kernel
def _best_labels(
    sentences: np.ndarray,
    scores: np.ndarray,
    arcs: np.ndarray,
    arc: np.ndarray,
    label: np.ndarray,
    gains: np.ndarray,
    count: int,
) -> tuple[np.ndarray, ...]:
    """Among the moves that make no arc, and each of the `arcs` with each of its labels."""
    size = len(scores) - len(arcs) + len(label)
    moves, labels, totals = np.empty(size, np.int64), np.zeros(size, np.int64), np.empty(size, np.float32)
    row = option = 0
    for move in range(len(scores)):
        if option == len(arc) or arcs[arc[option]] != move:
            moves[row], totals[row] = move, scores[move]
            row += 1
        while option < len(arc) and arcs[arc[option]] == move:
            moves[row], labels[row], totals[row] = move, label[option], scores[move] + gains[option]
            row, option = row + 1, option + 1
    kept = best_of_each(sentences[moves], totals, count)
    return moves[kept], labels[kept], totals[kept]


@kernel
def best_of_each(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the best so many scores in each run of `groups`, in order, by an insertion sort."""
    kept, first, size = np.empty(len(scores), np.int64), 0, 0
    for row in range(len(scores)):
        if row and groups[row] != groups[row - 1]:
            first = size
        if size - first < count:
            size += 1
        elif not scores[row] > scores[kept[size - 1]]:
            continue
        place = size - 1
        while place > first and scores[row] > scores[kept[place - 1]]:
            kept[place] = kept[place - 1]
            place -= 1
        kept[place] = row
    return kept[:size]
