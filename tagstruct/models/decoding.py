"""From sentences of any length to analyses, and what to do when none survives pruning."""

from collections.abc import Callable, Sequence
from itertools import islice

from tagstruct.charts.ragged import group_by_length
from tagstruct.errors import UserError
from tagstruct.models import pieces
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.keeping import is_constrained
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.treebank import Sentence

_BATCH_TOKENS = {"cpu": 4_000}
_BATCH_TOKENS_ON_A_GPU = 8_000


def batches(pipeline: Pipeline, sentences: Sequence[Sentence]) -> list[list[int]]:
    """The numbers of the sentences, in groups of like length and of a size that suits the device."""
    size = _BATCH_TOKENS.get(pipeline.device.type, _BATCH_TOKENS_ON_A_GPU)
    return group_by_length([len(sentence.words) for sentence in sentences], range(len(sentences)), size)


def analyse(
    pipeline: Pipeline,
    sentences: Sequence[Sentence],
    request: Request,
    cut: Callable[[Sentence], list[Sentence]] = pieces.cut,
) -> list[list[Analysis]]:
    """The analyses of each sentence, best first. Only a sentence with no words has none.

    One with arcs or brackets to keep is never cut.
    """
    cuts = [[sentence] if is_constrained(sentence, request) else cut(sentence) for sentence in sentences]
    flat = [piece for sentence_pieces in cuts for piece in sentence_pieces]
    found: dict[int, list[Analysis]] = {}
    for group in batches(pipeline, flat):
        found.update(zip(group, _analyse_batch(pipeline, [flat[i] for i in group], request), strict=True))
    in_order = (found[i] for i in range(len(flat)))
    return [_joined(list(islice(in_order, len(sentence_pieces)))) for sentence_pieces in cuts]


def _joined(by_piece: list[list[Analysis]]) -> list[Analysis]:
    if len(by_piece) > 1:
        return [pieces.join([analyses[0] for analyses in by_piece])]
    return by_piece[0] if by_piece else []


def _analyse_batch(
    pipeline: Pipeline, sentences: Sequence[Sentence], request: Request
) -> list[list[Analysis]]:
    """If nothing of a sentence survives, a long one is cut short, and a short one is pruned less."""
    batch = pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request)
    found = batch.analyses()
    failed = [i for i, analyses in enumerate(found) if not analyses]
    long = [i for i in failed if len(sentences[i].words) > pieces.LONG_WORDS]
    long = [i for i in long if not is_constrained(sentences[i], request)]
    short = [i for i in failed if i not in long]
    again = analyse(pipeline, [sentences[i] for i in long], request, cut=pieces.chop)
    again += _second_try(pipeline, [sentences[i] for i in short], request) if short else []
    for i, analyses in zip(long + short, again, strict=True):
        found[i] = analyses
    return found


def _second_try(pipeline: Pipeline, sentences: Sequence[Sentence], request: Request) -> list[list[Analysis]]:
    """With wider thresholds, and then by the components' last resort."""
    request = request._replace(pruning=request.pruning.widened())
    batch = pipeline.annotate(pipeline.batch(sentences, request.keep_tags), request)
    found = batch.analyses()
    if failed := [i for i, analyses in enumerate(found) if not analyses]:
        rescued = pipeline.rescue(batch.select(failed), request).analyses()
        for i, analyses in zip(failed, rescued, strict=True):
            if not analyses:
                raise UserError(f"{sentences[i].where or 'A sentence'}: no component gave an analysis.")
            found[i] = analyses
    return found
