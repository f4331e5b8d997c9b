"""The one training loop."""

import math
import random
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from tqdm import tqdm

from tagstruct.charts.ragged import group_by_length
from tagstruct.errors import UserError
from tagstruct.optim import Learner
from tagstruct.optim.example import Example
from tagstruct.pipeline import Batch, Request
from tagstruct.pipeline.component import is_sound
from tagstruct.runtime import threads
from tagstruct.training.cache import Entry, State
from tagstruct.training.config.recipe import Schedule
from tagstruct.training.joint import JointModel
from tagstruct.treebank.sentence import REHEARSED

_REHEARSALS_A_BATCH = 2

Record = dict[str, float]
"""What one pass measured."""


@dataclass(frozen=True)
class TrainingLoop:
    """Passes over a corpus, each with so many `visits` to a sentence. `seed` decides all that is random.

    `start` may give a model its first weights, and is shown the examples.
    """

    schedule: Schedule
    corpus: Batch
    visits: Sequence[int]
    request: Request
    seed: str
    start: Callable[[JointModel, Iterable[Example]], None] | None = None
    checkpoint: Entry = field(default_factory=Entry)
    abandoned: threading.Event = field(default_factory=threading.Event)

    def fit(
        self,
        model: JointModel,
        held_out: Sequence[int] = (),
        report: Callable[[Record], None] | None = None,
        evaluate: Callable[[], Mapping[str, float]] | None = None,
        picks: bool = True,
    ) -> list[Record]:
        """Train on all but the `held_out` sentences, going on from the checkpoint if there is one.

        If it `picks` by `evaluate`, the model ends as it was after the pass whose first score was highest.
        """
        sentences, lengths = self.corpus.sentences, self.corpus.tokens.lengths.tolist()
        stretch = range(held_out[0], held_out[-1] + 1) if held_out else range(0)
        seed, numbers = f"{self.seed} {stretch}", sorted(set(range(len(lengths))) - set(held_out))
        random.Random(seed).shuffle(numbers)
        model.prepare(self.corpus, numbers)
        if not model.learns:
            return []
        numbers = [n for visit in range(max(self.visits)) for n in numbers if visit < self.visits[n]]
        rehearsed = [n for n in numbers if sentences[n]._corpus == REHEARSED and not model.is_linear]
        numbers = [n for n in numbers if sentences[n]._corpus != REHEARSED]
        # Batches are fixed, since EG keeps state for each, and their order is shuffled.
        batches = group_by_length(lengths, numbers, self.schedule.batch_tokens)
        rehearsals = group_by_length(lengths, rehearsed, self.schedule.batch_tokens)
        if self.start:
            sentence_numbers = [n for n in numbers if not sentences[n]._is_entry]
            groups = group_by_length(lengths, sentence_numbers, self.schedule.batch_tokens)
            examples = (model.example(self.corpus.select(group), self.request, 1.0) for group in groups)
            self.start(model, filter(None, examples))
        learner = self.schedule.learner(model.parameter_groups())
        learner.plan(self.schedule.passes, len(batches) + _rehearsals_a_pass(batches, rehearsals))
        checkpoint = self.checkpoint.part(f"{stretch.stop}")
        state = checkpoint.read() or {"records": []}
        if state["records"]:
            model.load_state_dict(state["weights"])
            learner.load_state_dict(state["learner"])
        for epoch in range(self.schedule.passes):
            if epoch == len(state["records"]):
                total = self._pass(model, learner, batches, rehearsals, epoch, seed, shown=bool(report))
                sums, words = (
                    learner.other_figures() | {learner.figure: total},
                    sum(lengths[i] for i in numbers),
                )
                record = {"pass": epoch + 1} | {name: value / words for name, value in sums.items()}
                if evaluate:
                    with learner.averaged():
                        record |= _evaluate_and_keep_the_best(model, evaluate, state) if picks else evaluate()
                state["records"].append(record)
                checkpoint.write({**state, "weights": model.state_dict(), "learner": learner.state_dict()})
            if report:
                report(state["records"][epoch])
        learner.finish()
        if evaluate and picks:
            model.load_state_dict(state["best"])
        model.zero_grad()
        return state["records"]

    def _pass(
        self,
        model: JointModel,
        learner: Learner,
        batches: list[list[int]],
        rehearsals: Sequence[list[int]],
        epoch: int,
        seed: str,
        shown: bool,
    ) -> float:
        rng, total = random.Random(f"{seed} {epoch}"), 0.0
        batches = batches + rng.sample(rehearsals, _rehearsals_a_pass(batches, rehearsals))
        order = rng.sample(range(len(batches)), len(batches))
        torch.manual_seed(rng.getrandbits(32))  # For a network's dropout.

        def example(number: int) -> Example | None:
            batch = self.corpus.select(batches[number])
            return model.example(batch, self.request, epoch / self.schedule.passes)

        # Most components enumerate their parts without weights, so the workers do it ahead of the updates.
        examples = map(example, order) if model.searches else threads.imap(example, order)
        model.train()
        for number in tqdm(order, unit="batch", leave=False, disable=None if shown else True):
            if self.abandoned.is_set():
                raise KeyboardInterrupt
            if (made := next(examples)) is not None:
                total += learner.learn(made, number)
            if not math.isfinite(total):
                break
        model.eval()
        if not math.isfinite(total) or not is_sound(model):
            raise UserError(
                "training diverged: the weights have grown without bound; lower the optimizer's lr"
            )
        return total


def _rehearsals_a_pass(batches: Sequence[list[int]], rehearsals: Sequence[list[int]]) -> int:
    return min(len(rehearsals), _REHEARSALS_A_BATCH * len(batches))


def _evaluate_and_keep_the_best(
    model: JointModel, evaluate: Callable[[], Mapping[str, float]], state: State
) -> Mapping[str, float]:
    scores = evaluate()
    deciding = next(iter(scores.values()))
    if deciding >= state.get("best score", -math.inf):
        state["best score"] = deciding
        state["best"] = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
    return scores
