"""From sentences of any length to predictions, and what to do when no analysis survives pruning."""

from collections.abc import Callable, Sequence
from itertools import islice

import torch

from tagstruct.charts.ragged import group_by_length
from tagstruct.errors import UserError
from tagstruct.models import long_lines
from tagstruct.pipeline.analysis import Prediction
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.hard_constraints import is_constrained
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.protocols import Rescues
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
) -> list[Prediction]:
    """Only a parser cuts long lines, and never one with arcs or brackets to keep."""
    parses = pipeline.parses
    cuts = [cut(s) if parses and not is_constrained(s, request) else [s] * bool(s.words) for s in sentences]
    flat = [piece for sentence_pieces in cuts for piece in sentence_pieces]
    found: dict[int, Prediction] = {}
    for group in batches(pipeline, flat):
        found.update(zip(group, _predict_batch(pipeline, [flat[i] for i in group], request), strict=True))
    in_order = (found[i] for i in range(len(flat)))
    return [_joined(pipeline, list(islice(in_order, len(sentence_pieces)))) for sentence_pieces in cuts]


def _joined(pipeline: Pipeline, by_piece: list[Prediction]) -> Prediction:
    if len(by_piece) < 2:
        return by_piece[0] if by_piece else Prediction({}, [])
    layers = [layer for layer in pipeline.layers if layer.name in by_piece[0].values]
    values = {layer.name: layer.joined([piece.values[layer.name] for piece in by_piece]) for layer in layers}
    return Prediction(values, [long_lines.join([piece.analyses[0] for piece in by_piece])])


def _predict_batch(pipeline: Pipeline, sentences: Sequence[Sentence], request: Request) -> list[Prediction]:
    """If nothing of a sentence survives, a long one is cut short, and a short one is pruned less."""
    found = pipeline.predictions(pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request))
    failed = [i for i, prediction in enumerate(found) if not prediction.analyses] if pipeline.parses else []
    long = [i for i in failed if len(sentences[i].words) > long_lines.LONG_WORDS]
    long = [i for i in long if not is_constrained(sentences[i], request)]
    short = [i for i in failed if i not in long]
    again = predict(pipeline, [sentences[i] for i in long], request, cut=long_lines.chop)
    again += _second_try(pipeline, [sentences[i] for i in short], request) if short else []
    for i, prediction in zip(long + short, again, strict=True):
        found[i] = prediction
    return found


@torch.no_grad()
def _second_try(pipeline: Pipeline, sentences: Sequence[Sentence], request: Request) -> list[Prediction]:
    """With wider thresholds, and then by the components' last resort."""
    request = request._replace(pruning=request.pruning.widened())
    batch = pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request)
    found = pipeline.predictions(batch)
    if failed := [i for i, prediction in enumerate(found) if not prediction.analyses]:
        batch = batch.select(failed)
        for component in pipeline.those_that(Rescues):
            batch = component.rescue(batch, request)
        for i, prediction in zip(failed, pipeline.predictions(batch), strict=True):
            if not prediction.analyses:
                raise UserError(f"{sentences[i].where or 'A sentence'}: no component gave an analysis.")
            found[i] = prediction
    return found
