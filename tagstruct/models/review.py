"""What a model makes of a user's file: its least sure parses, and how likely it finds each annotation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.grammar.projective import plain_relation
from tagstruct.models.annotation_errors import Judged
from tagstruct.models.decoding import batches
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.models.parser import Parser
from tagstruct.pipeline.batch import POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates, Threshold
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.runtime import threads
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN

_EVERYTHING = Threshold(1e-30, WHOLE_WORDS)
_PRUNERS_SHARE = 0.1  # The last stage gives 0 to all that was pruned, so the pruner's opinion is mixed in.
_ANY_RELATION = 0.01  # Likewise the labeller gives 0 to a relation that it has not seen with those tags.


@dataclass(frozen=True)
class Unsure:
    """A sentence with something left to annotate, and its parse.

    Attributes:
        probability: The mean over its open words of the probability of their head and relation.
        words: Those words' positions, from the least sure.
    """

    result: Result
    probability: float
    words: tuple[int, ...]


def unsure(pipeline: Pipeline, sentences: Sequence[Sentence], keep_tags: bool, setting: str) -> list[Unsure]:
    """Of the sentences with no annotation or only some, which is kept, the least sure first."""
    has_phrases, found = pipeline.spec.formalism.has_phrases, []
    results = Parser(pipeline).parse(
        [s for s in sentences if s.words and (s.is_partial or not (s.heads or s.tree))],
        keep_tags=keep_tags,
        keep_arcs=not has_phrases,
        keep_brackets=has_phrases,
        setting=setting,
        probabilities=True,
        threads=threads.count(),
    )
    for result in results:
        heads = result.sentence.heads or (NO_HEAD,) * len(result.words)
        chances = {
            m: p for m, p in enumerate(result.relation_probabilities or (), 1) if heads[m - 1] == NO_HEAD
        }
        order = tuple(sorted(chances, key=chances.__getitem__))
        found.append(Unsure(result, sum(chances.values()) / len(chances), order))
    return sorted(found, key=lambda entry: entry.probability)


def judged(pipeline: Pipeline, sentences: Sequence[Sentence], keep_tags: bool, setting: str) -> list[Judged]:
    """Each sentence that has some annotation, in order."""
    annotated = [sentence for sentence in sentences if sentence.heads or sentence.tree]
    for sentence in annotated:
        if len(sentence.words) > WHOLE_WORDS:
            raise UserError(f"{sentence.where}: the limit for an annotation to review is {WHOLE_WORDS} words")
    results = list(
        Parser(pipeline).parse(
            annotated, keep_tags=keep_tags, setting=setting, probabilities=True, threads=threads.count()
        )
    )
    request = Request(pipeline.spec.prunings[setting], keep_tags, probabilities=True)
    has_phrases = pipeline.spec.formalism.has_phrases
    tagging = [name for name, component in pipeline.components.items() if "tags" in component.gives]

    def of_group(group: list[int]) -> Iterator[tuple[int, Judged]]:
        of_group = [results[number] for number in group]
        batch = pipeline.batch([result.sentence for result in of_group], keep_tags, gold=True)
        parsed = (pipeline.through(tagging[-1]) if has_phrases else pipeline).annotate(batch, request)
        nothing = [()] * len(of_group)
        arcs = nothing if has_phrases else _arc_probabilities(pipeline, batch, parsed, request)
        tags = nothing if keep_tags else _tag_probabilities(pipeline, parsed, of_group)
        return zip(group, map(Judged, of_group, arcs, tags), strict=True)

    found = dict(pair for pairs in threads.imap(of_group, batches(pipeline, annotated)) for pair in pairs)
    return [found[number] for number in sorted(found)]


def _tag_probabilities(
    pipeline: Pipeline, parsed: Batch, results: Sequence[Result]
) -> list[tuple[tuple[float, float], ...]]:
    """By sentence and word, that of the annotated tag and that of the model's."""
    tags, size, columns = parsed.candidates["tags"], len(parsed.tokens), []
    for numbers in parsed.gold["tag"], pipeline.inventory.number_tags(result.tags for result in results):
        of_tags = tags.where(tags.value == numbers[tags.token])
        columns.append(ragged.log_sums(of_tags.score, of_tags.token, size).exp().clamp(max=1).tolist())
    return parsed.by_sentence(list(zip(*columns, strict=True)))


@torch.no_grad()
def _arc_probabilities(
    pipeline: Pipeline, batch: Batch, parsed: Batch, request: Request
) -> list[tuple[float, ...]]:
    """By sentence, the probability of each word's annotated head with its relation."""
    tensor, size = batch.tokens.position.new_tensor, len(batch.tokens)
    heads = tensor([head for sentence in batch.sentences for head in (NO_HEAD, *(sentence.heads or ()))])
    relations = [r for s in batch.sentences for r in (UNKNOWN, *(s.relations or [UNKNOWN] * len(s.words)))]
    names = [plain_relation(label.relation) for label in pipeline.inventory.labels]
    is_labelled = pipeline.spec.formalism.labelled

    def is_annotated(arcs: Candidates) -> Tensor:
        """A crossing arc counts as it is written, and as the chart has it when lifted."""
        pairs = zip(arcs.token.tolist(), arcs.value.tolist(), strict=True)
        fits = tensor(
            [not is_labelled or relations[token] in (UNKNOWN, names[label]) for token, label in pairs]
        )
        lifted_head, lifted_label = batch.gold["head"][arcs.token], batch.gold["label"][arcs.token]
        is_lifted = (arcs.head == lifted_head) & (arcs.value == lifted_label)
        return is_lifted | (fits.bool() & (arcs.head == heads[arcs.token]))

    def total(arcs: Candidates) -> Tensor:
        return ragged.log_sums(arcs.score, arcs.token, size).exp()

    posterior = parsed.candidates[POSTERIOR]
    of_parser = total(posterior.where(is_annotated(posterior)))
    labeller = next(
        (name for name, component in pipeline.components.items() if "labels" in component.gives), None
    )
    if not labeller:  # Nothing was pruned.
        return batch.by_sentence(of_parser.clamp(max=1).tolist())

    # The pruner is asked about every arc, and then the labeller about the annotated ones.
    thresholds = {**request.pruning.thresholds, "arcs": _EVERYTHING, "labels": _EVERYTHING}
    unpruned = request._replace(pruning=request.pruning._replace(thresholds=thresholds))
    with_arcs = pipeline.annotate(batch, unpruned, until=labeller)
    arcs = with_arcs.candidates["arcs"]
    arcs = arcs.where(arcs.head == heads[arcs.token])
    labelled = pipeline.components[labeller].annotate(with_arcs.with_candidates("arcs", arcs), unpruned)
    labels = labelled.candidates["labels"]
    of_pruner = total(labels.where(is_annotated(labels))).lerp(total(arcs), _ANY_RELATION)
    return batch.by_sentence(of_parser.lerp(of_pruner, _PRUNERS_SHARE).clamp(max=1).tolist())
