"""Annotating the training corpus for later components, by models that have not seen each sentence.

A component has nearly memorised its own training sentences, so there it would leave the next one no hard
candidates. Folds are stretches of the corpus, so that a document's rare words are new to its fold's model.

The folds' models have a second use. Each has erred in its own way, so the mean of their weights and those of
the whole corpus's model is more accurate than that model alone, and is just as fast.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from tagstruct.charts.ragged import group_by_length
from tagstruct.pipeline import Batch, Request
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.candidates import Candidates
from tagstruct.runtime import threads
from tagstruct.training.cache import State
from tagstruct.training.joint import JointModel
from tagstruct.training.loop import Record, TrainingLoop
from tagstruct.training.sampling import stretches

_BATCH_TOKENS = 2_000


class _Added(NamedTuple):
    """What a model has added to the batch of some sentences."""

    numbers: list[int]
    columns: dict[str, torch.Tensor]
    candidates: dict[str, Candidates]
    annotations: dict[str, Sequence[Any]]


def jackknife(
    loop: TrainingLoop,
    fit: Callable[[], list[Record]],
    model: JointModel,
    new_model: Callable[[], JointModel],
    averages: bool,
) -> tuple[list[Record], State]:
    """Train `model` by `fit`, and a new model for each fold. Return the records, and what `extended` takes.

    With fewer than two folds, `model` itself annotates the corpus. If it `averages`, it ends with the mean of
    all the models' weights.
    """
    corpus, count = loop.corpus, len(loop.corpus.sentences)
    folds, request = stretches(corpus.sentences, loop.schedule.folds) if model.learns else [], loop.request
    folds = folds if len(folds) > 1 else []
    records: list[Record] = []

    def job(held_out: list[int] | None) -> tuple[list[_Added], JointModel]:
        if held_out is None:
            records.extend(fit())
            return [] if folds else _annotate(model, corpus, range(count), request), model
        fold_model = new_model()
        loop.fit(fold_model, held_out)
        return _annotate(fold_model, corpus, held_out, request), fold_model

    added: list[_Added] = []
    try:
        # Torch has one stream of random numbers, so folds that may draw from it take turns.
        jobs = threads.imap(job, [None, *folds], None if model.is_linear else 1)
        for done, (pieces, trained) in enumerate(jobs, 1):
            added += pieces
            if averages:
                for mean, weights in zip(model.parameters(), trained.parameters(), strict=True):
                    mean.detach().lerp_(weights.detach(), 1 / done)
    finally:
        loop.abandoned.set()  # After Ctrl-C or an error, the other folds stop too.
    return records, _merged(corpus, added)


def extended(corpus: Batch, additions: State) -> Batch:
    device = corpus.tokens.lengths.device
    corpus = corpus.with_columns({name: column.to(device) for name, column in additions["columns"].items()})
    for name, columns in additions["candidates"].items():
        corpus = corpus.with_candidates(name, Candidates(*(column.to(device) for column in columns)))
    for name, values in additions["annotations"].items():
        corpus = corpus.with_annotation(name, values)
    return corpus


@torch.no_grad()
def _annotate(model: JointModel, corpus: Batch, numbers: Sequence[int], request: Request) -> list[_Added]:
    def new(after: Any, before: Any) -> dict[str, Any]:
        return {name: value for name, value in after.items() if value is not before.get(name)}

    pieces = []
    for group in group_by_length(corpus.tokens.lengths.tolist(), numbers, _BATCH_TOKENS):
        before = corpus.select(group)
        after = model.annotate(before, request)
        columns = new(after.tokens.columns, before.tokens.columns)
        candidates = new(after.candidates, before.candidates)
        annotations = new(after.annotations, before.annotations)
        annotations.pop(ANALYSES, None)  # Later components read a parser's k best trees.
        pieces.append(_Added(group, columns, candidates, annotations))
    return pieces


def _merged(corpus: Batch, pieces: Sequence[_Added]) -> State:
    """The pieces in the corpus's order, as the plain values that the cache can hold."""
    first, rows = pieces[0], [corpus.rows(piece.numbers) for piece in pieces]
    token_order = torch.cat(rows).argsort()
    sentence_order = torch.tensor([number for piece in pieces for number in piece.numbers]).argsort().tolist()
    merged: State = {"columns": {}, "candidates": {}, "annotations": {}}
    for name in first.columns:
        merged["columns"][name] = torch.cat([piece.columns[name] for piece in pieces])[token_order]
    for name in first.candidates:
        tables = [piece.candidates[name] for piece in pieces]
        renumbered = [table._replace(token=row[table.token]) for table, row in zip(tables, rows, strict=True)]
        merged["candidates"][name] = list(Candidates.merge(renumbered))
    for name in first.annotations:
        values = [value for piece in pieces for value in piece.annotations[name]]
        merged["annotations"][name] = [values[i] for i in sentence_order]
    return merged
