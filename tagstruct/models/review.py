"""Where an annotator's time is best spent: the least sure parses, and the least likely annotations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from tagstruct import threads
from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.grammar.projective import plain_relation
from tagstruct.models.decoding import batches
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline.batch import POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates, Pruning, Threshold
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence
from tagstruct.treebank.conll import place_of_word
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans

_EVERYTHING = Threshold(1e-30, WHOLE_WORDS)
_PRUNERS_SHARE = 0.1  # The last stage gives 0 to all that was pruned, so the pruner's opinion is mixed in.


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


@dataclass(frozen=True)
class Suspect:
    """An annotated arc or bracket, or the lack of a bracket, on which the model's parse differs.

    Attributes:
        annotated, alternative: An arc as (relation, head, word) or a bracket as (label, start, end).
    """

    result: Result
    where: str
    annotated: Bracket | None
    probability: float
    alternative: Bracket | None
    alternative_probability: float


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
    )
    for result in results:
        heads = result.sentence.heads or (NO_HEAD,) * len(result.words)
        chances = {
            m: p for m, p in enumerate(result.relation_probabilities or (), 1) if heads[m - 1] == NO_HEAD
        }
        order = tuple(sorted(chances, key=chances.__getitem__))
        found.append(Unsure(result, sum(chances.values()) / len(chances), order))
    return sorted(found, key=lambda entry: entry.probability)


def suspects(
    pipeline: Pipeline, sentences: Sequence[Sentence], keep_tags: bool, setting: str
) -> list[Suspect]:
    """Each annotation from which the model's own parse differs, the least likely first."""
    annotated = [sentence for sentence in sentences if sentence.heads or sentence.tree]
    has_phrases = pipeline.spec.formalism.has_phrases
    for sentence in annotated:
        if len(sentence.words) > WHOLE_WORDS:
            raise UserError(f"{sentence.where}: the limit for an annotation to review is {WHOLE_WORDS} words")
    results = list(
        Parser(pipeline).parse(annotated, keep_tags=keep_tags, setting=setting, probabilities=True)
    )
    if has_phrases:
        return ranked([suspect for result in results for suspect in _suspect_brackets(result)])
    request = Request(pipeline.spec.prunings[setting], keep_tags, probabilities=True)

    def of_group(group: list[int]) -> list[Suspect]:
        return list(_suspect_arcs(pipeline, [results[number] for number in group], request))

    return ranked([one for found in threads.imap(of_group, batches(pipeline, annotated)) for one in found])


def ranked(found: list[Suspect]) -> list[Suspect]:
    """By the odds of the annotation against the alternative."""
    return sorted(
        found,
        key=lambda s: (s.probability / max(s.alternative_probability, 1e-6), -s.alternative_probability),
    )


def _suspect_brackets(result: Result) -> Iterator[Suspect]:
    assert result.derivation
    sentence, chances = result.sentence, result._phrase_probabilities or {}
    annotated, parsed = phrase_spans(sentence.tree), phrase_spans(result.derivation.to_tree())
    extra = [phrase for phrase in parsed if phrase not in annotated]
    for phrase in annotated:
        if phrase not in parsed and phrase[0] != UNKNOWN:
            probability = chances.get(phrase, 0.0)
            rivals = {other: chances.get(other, 0.0) for other in extra if _conflict(phrase, other)}
            rival = max(rivals, key=rivals.__getitem__, default=None)
            yield Suspect(
                result,
                sentence.where,
                phrase,
                probability,
                rival,
                rivals[rival] if rival else 1 - probability,
            )
    for phrase in [] if sentence.is_partial else extra:
        if not any(_conflict(phrase, other) for other in annotated if other not in parsed):
            probability = chances.get(phrase, 0.0)
            yield Suspect(result, sentence.where, None, 1 - probability, phrase, probability)


def _conflict(first: Bracket, second: Bracket) -> bool:
    """Whether they have the same words, or cross."""
    (a, b), (c, d) = sorted([first[1:], second[1:]])
    return (a, b) == (c, d) or a < c < b < d


def _suspect_arcs(pipeline: Pipeline, results: Sequence[Result], request: Request) -> Iterator[Suspect]:
    formalism = pipeline.spec.formalism
    sentences = [formalism.with_arcs(result.sentence) for result in results]
    batch = pipeline.batch([result.sentence for result in results], request.keep_tags, gold=True)
    of_heads, of_relations = _gold_probabilities(pipeline, batch, sentences, request)
    for result, sentence, by_head, by_relation in zip(
        results, sentences, of_heads, of_relations, strict=True
    ):
        unknown = (UNKNOWN,) * len(sentence.words)
        annotated = zip(sentence.relations or unknown, sentence.heads or (), strict=True)
        parsed = zip(result.relations or unknown, result.heads, strict=True)
        for i, ((relation, head), (other_relation, other_head)) in enumerate(
            zip(annotated, parsed, strict=True)
        ):
            if head not in (NO_HEAD, other_head):
                probability, of_parse = by_head[i], result.probabilities
            elif (
                head == other_head
                and relation != other_relation
                and UNKNOWN not in (relation, other_relation)
            ):
                probability, of_parse = by_relation[i], result.relation_probabilities
            else:
                continue
            assert of_parse
            arcs = (relation, head, i + 1), (other_relation, other_head, i + 1)
            yield Suspect(result, place_of_word(sentence, i + 1), arcs[0], probability, arcs[1], of_parse[i])


@torch.no_grad()
def _gold_probabilities(
    pipeline: Pipeline, batch: Batch, sentences: Sequence[Sentence], request: Request
) -> list[list[tuple[float, ...]]]:
    """By sentence, the probability of each word's annotated head, and of that head with its relation."""
    tensor, names = (
        batch.tokens.position.new_tensor,
        [plain_relation(x.relation) for x in pipeline.inventory.labels],
    )
    numbers = {name: number for number, name in enumerate(names)}
    relation_of_label = tensor([numbers[name] for name in names])
    relations = tensor(
        [numbers.get(r, -1) for s in sentences for r in ("", *(s.relations or [""] * len(s.words)))]
    )
    written = tensor([head for sentence in sentences for head in (0, *(sentence.heads or ()))])

    def total(arcs: Candidates, labelled: bool) -> torch.Tensor:
        """A crossing arc counts as it is written, and as the chart has it when lifted."""
        right = (arcs.head == written[arcs.token]) | (arcs.head == batch.gold["head"][arcs.token])
        if labelled:
            right &= relation_of_label[arcs.value] == relations[arcs.token]
        return ragged.log_sums(arcs.score.where(right, -math.inf), arcs.token, len(batch.tokens)).exp()

    unpruned = {"arcs": total(_unpruned(pipeline, batch, request, "arcs"), labelled=False)}
    unpruned["labels"] = total(_unpruned(pipeline, batch, request, "labels"), labelled=True)
    posterior = pipeline.annotate(batch, request).candidates[POSTERIOR]
    return [
        batch.by_sentence(
            total(posterior, name == "labels").lerp(of_pruner, _PRUNERS_SHARE).clamp(max=1).tolist()
        )
        for name, of_pruner in unpruned.items()
    ]


def _unpruned(pipeline: Pipeline, batch: Batch, request: Request, kind: str) -> Candidates:
    """All the `arcs`, or all the `labels` of the surviving arcs."""
    name = next(name for name, component in pipeline.components.items() if kind in component.gives)
    request = request._replace(pruning=Pruning(**request.pruning.thresholds | {kind: _EVERYTHING}, mix=0.0))
    return pipeline.through(name).annotate(batch, request).candidates[kind]
