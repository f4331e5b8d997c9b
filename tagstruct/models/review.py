"""Where an annotator's time is best spent: the least sure parses, and the least likely annotations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tagstruct import threads
from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.grammar.projective import plain_relation
from tagstruct.models.decoding import batches
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline.batch import POSTERIOR, Batch
from tagstruct.pipeline.candidates import Candidates, Threshold
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence
from tagstruct.treebank.conll import place_of_word
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans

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
        Parser(pipeline).parse(
            annotated, keep_tags=keep_tags, setting=setting, probabilities=True, threads=threads.count()
        )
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
            others = {other: chances.get(other, 0.0) for other in extra if _conflict(phrase, other)}
            rival = max(others, key=others.__getitem__, default=None)
            of_rival = others[rival] if rival else 1 - probability
            yield Suspect(result, sentence.where, phrase, probability, rival, of_rival)
    for phrase in [] if sentence.is_partial else extra:
        if not any(_conflict(phrase, other) for other in annotated if other not in parsed):
            probability = chances.get(phrase, 0.0)
            yield Suspect(result, sentence.where, None, 1 - probability, phrase, probability)


def _conflict(first: Bracket, second: Bracket) -> bool:
    """Whether they have the same words, or cross."""
    (a, b), (c, d) = sorted([first[1:], second[1:]])
    return (a, b) == (c, d) or a < c < b < d


def _suspect_arcs(pipeline: Pipeline, results: Sequence[Result], request: Request) -> Iterator[Suspect]:
    batch = pipeline.batch([result.sentence for result in results], request.keep_tags, gold=True)
    for result, chances in zip(results, _arc_probabilities(pipeline, batch, request), strict=True):
        sentence, unknown = result.sentence, (UNKNOWN,) * len(result.words)
        assert sentence.heads and result.relation_probabilities
        for i, chance in enumerate(chances):
            word = i + 1
            annotated = (sentence.relations or unknown)[i], sentence.heads[i], word
            parsed = (result.relations or unknown)[i], result.heads[i], word
            relations_differ = annotated[0] != parsed[0] and UNKNOWN not in (annotated[0], parsed[0])
            if annotated[1] != NO_HEAD and (annotated[1] != parsed[1] or relations_differ):
                where = place_of_word(sentence, word)
                yield Suspect(result, where, annotated, chance, parsed, result.relation_probabilities[i])


@torch.no_grad()
def _arc_probabilities(pipeline: Pipeline, batch: Batch, request: Request) -> list[tuple[float, ...]]:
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

    posterior = pipeline.annotate(batch, request).candidates[POSTERIOR]
    of_parser = total(posterior.where(is_annotated(posterior)))
    labeller = next((name for name, own in pipeline.components.items() if "labels" in own.gives), None)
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
