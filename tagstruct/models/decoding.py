"""From sentences of any length to results, and what to do when no analysis survives pruning."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import torch

from tagstruct.charts.ragged import group_by_length
from tagstruct.errors import UserError
from tagstruct.models import long_lines
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.given import is_constrained
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence

_BATCH_TOKENS = {"cpu": 4_000}
_BATCH_TOKENS_ON_A_GPU = 8_000


def batches(pipeline: Pipeline, sentences: Sequence[Sentence]) -> list[list[int]]:
    """The numbers of the sentences, in groups of like length and of a size that suits the device."""
    size = _BATCH_TOKENS.get(pipeline.device.type, _BATCH_TOKENS_ON_A_GPU)
    return group_by_length([len(sentence.words) for sentence in sentences], range(len(sentences)), size)


def predict(
    pipeline: Pipeline,
    sentences: Sequence[Sentence],
    request: Request,
    cut: Callable[[Sentence], list[Sentence]] = long_lines.cut,
) -> list[Result]:
    """Only a parser cuts long lines, and never one with arcs or brackets to keep."""
    parses = pipeline.parses
    cuts = [cut(s) if parses and not is_constrained(s, request) else [s] * bool(s.words) for s in sentences]
    flat = [piece for sentence_pieces in cuts for piece in sentence_pieces]
    found: dict[int, Result] = {}
    for group in batches(pipeline, flat):
        found.update(zip(group, _predict_batch(pipeline, [flat[i] for i in group], request), strict=True))
    in_order = (found[i] for i in range(len(flat)))
    return [
        next(in_order) if len(pieces) == 1 else _joined(sentence, list(islice(in_order, len(pieces))))
        for sentence, pieces in zip(sentences, cuts, strict=True)
    ]


def _joined(sentence: Sentence, pieces: list[Result]) -> Result:
    if not pieces:
        return Result(sentence)
    layers = [layer for layer in pieces[0]._layers if layer.name in pieces[0]._values]
    values = {layer.name: layer.joined([piece._values[layer.name] for piece in pieces]) for layer in layers}
    return replace(pieces[0], sentence=sentence, _values=values, alternatives=())


def _predict_batch(pipeline: Pipeline, sentences: Sequence[Sentence], request: Request) -> list[Result]:
    """If nothing of a sentence survives, a long one is cut short, and a short one is pruned less."""
    batch = pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request)
    found, failed = pipeline.results(batch, request), _failed(batch)
    if not failed:
        return found
    long = [i for i in failed if len(sentences[i].words) > long_lines.LONG_WORDS]
    long = [i for i in long if not is_constrained(sentences[i], request)]
    short = [i for i in failed if i not in long]
    again = predict(pipeline, [sentences[i] for i in long], request, cut=long_lines.chop)
    again += _second_try(pipeline, [sentences[i] for i in short], request) if short else []
    for i, result in zip(long + short, again, strict=True):
        found[i] = result
    return found


@torch.no_grad()
def _second_try(pipeline: Pipeline, sentences: Sequence[Sentence], request: Request) -> list[Result]:
    """With wider thresholds, and then by the components' last resort."""
    request = request._replace(pruning=request.pruning.widened())
    batch = pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request)
    found = pipeline.results(batch, request)
    if failed := _failed(batch):
        batch = batch.select(failed)
        for component in pipeline.components.values():
            batch = component.rescue(batch, request)
        if lost := _failed(batch):
            raise UserError(
                f"{batch.sentences[lost[0]].where or 'A sentence'}: no component gave an analysis."
            )
        for i, result in zip(failed, pipeline.results(batch, request), strict=True):
            found[i] = result
    return found


def _failed(batch: Batch) -> list[int]:
    return [number for number, analyses in enumerate(batch.annotations.get(ANALYSES, ())) if not analyses]
