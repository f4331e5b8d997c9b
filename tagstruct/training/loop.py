"""The one training loop, and the one jackknife."""

import random
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from tqdm import tqdm

from tagstruct import threads
from tagstruct.models.batch import Batch, Candidates, group_by_length
from tagstruct.models.stage import Pruning, Stage
from tagstruct.optim import Learner
from tagstruct.training.cache import Entry

Record = dict[str, float]
"""What one pass measured."""

_ADVANCE_TOKENS = 2_000


@dataclass(frozen=True)
class Schedule:
    """How a stage learns: with what, for how many passes, from how many words a step, in how many folds."""

    learner: Callable[[Iterable[Tensor]], Learner]
    passes: int
    batch_tokens: int
    folds: int = 0


@dataclass(frozen=True)
class Course:
    """The training of one stage on a corpus. `seed` decides all that is random in it."""

    schedule: Schedule
    corpus: Batch
    pruning: Pruning
    seed: str
    checkpoint: Entry = field(default_factory=Entry)
    abandoned: threading.Event = field(default_factory=threading.Event)

    def fit(
        self,
        stage: Stage,
        held_out: range = range(0),
        report: Callable[[Record], None] | None = None,
        evaluate: Callable[[], Mapping[str, float]] | None = None,
    ) -> list[Record]:
        """Train on all but the `held_out` sentences, going on from the checkpoint if there is one.

        With `evaluate`, the stage ends with the weights of the pass whose first score was highest.
        """
        lengths, seed = self.corpus.tokens.lengths.tolist(), f"{self.seed} {held_out}"
        numbers = [number for number in range(len(lengths)) if number not in held_out]
        random.Random(seed).shuffle(numbers)
        # Batches are fixed, since EG keeps state for each, and their order is shuffled.
        batches = group_by_length(lengths, numbers, self.schedule.batch_tokens)
        stage.prepare(self.corpus, numbers)
        learner, checkpoint = (
            self.schedule.learner(stage.parameters()),
            self.checkpoint.part(f"{held_out.stop}"),
        )
        state = checkpoint.read() or {"records": []}
        if state["records"]:
            stage.load_state_dict(state["weights"])
            learner.load_state_dict(state["learner"])
        for epoch in range(self.schedule.passes):
            if epoch == len(state["records"]):
                total = self._pass(stage, learner, batches, f"{seed} {epoch}", shown=bool(report))
                record = {"pass": epoch + 1, learner.figure: total / sum(lengths[i] for i in numbers)}
                if evaluate:
                    with learner.averaged():
                        record |= (scores := evaluate())
                        if (score := next(iter(scores.values()))) >= state.get("best score", 0):
                            best = {name: tensor.clone() for name, tensor in stage.state_dict().items()}
                            state |= {"best score": score, "best": best}
                state["records"].append(record)
                checkpoint.write({**state, "weights": stage.state_dict(), "learner": learner.state_dict()})
            if report:
                report(state["records"][epoch])
        learner.finish()
        if evaluate:
            stage.load_state_dict(state["best"])
        stage.zero_grad()
        return state["records"]

    def _pass(
        self, stage: Stage, learner: Learner, batches: Sequence[list[int]], seed: str, shown: bool
    ) -> float:
        rng, total = random.Random(seed), 0.0
        order = rng.sample(range(len(batches)), len(batches))
        torch.manual_seed(rng.getrandbits(32))  # For a neural scorer's dropout.
        # Enumerating parts needs no weights, so the workers do it ahead of the updates.
        problems = threads.imap(
            lambda number: stage.problem(self.corpus.select(batches[number]), self.pruning, training=True),
            order,
        )
        stage.train()
        for number in tqdm(order, unit="batch", leave=False, disable=None if shown else True):
            if self.abandoned.is_set():
                raise KeyboardInterrupt
            total += learner.learn(next(problems), number)
        stage.eval()
        return total

    def jackknife(
        self, stage: Stage, new_stage: Callable[[], Stage], report: Callable[[Record], None]
    ) -> tuple[list[Record], Candidates]:
        """Train `stage`, and return the candidates left by stages that had not seen each sentence.

        A pruner has nearly memorised its own training sentences, so it would leave the next stage no hard
        rivals there. Folds are stretches of the corpus, so that a document's rare words are new to its fold's
        stage. With fewer than two folds, `stage` itself does the work.
        """
        lengths = self.corpus.tokens.lengths.tolist()
        count, folds = len(lengths), min(self.schedule.folds, len(lengths))
        folded = [
            range(count * k // folds, count * (k + 1) // folds) for k in range(folds if folds > 1 else 0)
        ]

        def job(held_out: range) -> tuple[list[Record], list[Candidates]]:
            own = new_stage() if held_out else stage
            records = self.fit(own, held_out, None if held_out else report)
            groups = group_by_length(lengths, held_out if folded else range(count), _ADVANCE_TOKENS)
            pieces = (own.candidates(self.corpus.select(group), self.pruning) for group in groups)
            return records, list(map(self.corpus.renumbered, pieces, groups))

        try:
            records, pieces = zip(*threads.imap(job, [range(0), *folded]), strict=True)
        finally:
            self.abandoned.set()  # After Ctrl-C or an error, the other folds stop too.
        return records[0], Candidates.merge([piece for own in pieces for piece in own])
