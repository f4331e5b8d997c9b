"""The one training loop, and the one jackknife."""

import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor
from tqdm import tqdm

from tagstruct import threads
from tagstruct.models.batch import Batch, group_by_length
from tagstruct.models.stage import Pruning, Stage
from tagstruct.optim import Learner

log = logging.getLogger(__name__)

_ADVANCE_TOKENS = 2_000


@dataclass(frozen=True)
class Schedule:
    """How one stage learns: with what, for how many passes, and from how many words a step."""

    learner: Callable[[Iterable[Tensor]], Learner]
    passes: int
    batch_tokens: int


def passes(
    stage: Stage,
    learner: Learner,
    schedule: Schedule,
    corpus: Batch,
    sentences: Sequence[int],
    pruning: Pruning,
    seed: str,
    title: str | None = None,
) -> Iterator[float]:
    """Train on those `sentences` of the corpus. After each pass, yield the learner's figure for each word.

    Batches are fixed, since EG keeps state for each, and their order is shuffled. Enumerating parts needs
    no weights, so the workers do it ahead of the updates. With a `title`, progress shows on a terminal.
    """
    lengths = corpus.tokens.lengths.tolist()
    numbers = random.Random(seed).sample(sentences, len(sentences))
    batches = corpus.split(group_by_length(lengths, numbers, schedule.batch_tokens))
    words = sum(lengths[number] for number in sentences)
    for epoch in range(schedule.passes):
        order = random.Random(f"{seed} {epoch}").sample(range(len(batches)), len(batches))
        problems = threads.imap(partial(stage.problem, pruning=pruning, training=True), (batches[i] for i in order))
        steps = tqdm(order, f"{title} pass {epoch + 1}", leave=False, disable=None if title else True)
        stage.train()
        total = sum(learner.learn(problem, number) for number, problem in zip(steps, problems, strict=True))
        stage.eval()
        yield total / words


def jackknife(
    stage: Stage,
    new_stage: Callable[[], Stage],
    schedule: Schedule,
    corpus: Batch,
    pruning: Pruning,
    folds: int,
    seed: str,
    report: Callable[[int, dict[str, float]], None],
) -> Batch:
    """Train `stage` on the corpus, and return the corpus as stages that had not seen each sentence leave it.

    A pruner has nearly memorised its own training sentences, so it would leave the next stage no hard
    rivals there. Folds are stretches of the corpus, so that a document's rare words are new to its fold's
    stage. With fewer than two folds, `stage` itself does the work.
    """
    lengths = corpus.tokens.lengths.tolist()
    count, folds = len(lengths), min(folds, len(lengths))
    held_out = [range(count * k // folds, count * (k + 1) // folds) for k in range(folds)] if folds > 1 else []
    stage.prepare(corpus)

    def job(held: range) -> tuple[list[list[int]], list[Batch]]:
        own = new_stage() if held else stage
        if held:
            own.prepare(corpus)
        learner = schedule.learner(own.parameters())
        rest = [number for number in range(count) if number not in held]
        for epoch, figure in enumerate(passes(own, learner, schedule, corpus, rest, pruning, f"{seed} {held}"), 1):
            if not held:
                report(epoch, {learner.figure: figure})
        learner.finish()
        groups = group_by_length(lengths, held if held_out else rest, _ADVANCE_TOKENS)
        return groups, [own.advance(batch, pruning) for batch in corpus.split(groups)]

    groups, batches = zip(*threads.imap(job, [range(0), *held_out]), strict=True)
    return Batch.join([batch for own in batches for batch in own], [group for own in groups for group in own])
