"""Scoring a pipeline on held-out sentences, and measuring what its pruner keeps."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tagstruct import threads
from tagstruct.components.final import FinalStage
from tagstruct.features.inflection import in_order
from tagstruct.metrics.breakdown import breakdown
from tagstruct.models.decoding import batches
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline import Batch, Request
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.training.raw_text import raw_text_scores
from tagstruct.treebank import Sentence, Splits
from tagstruct.treebank.conll import EMPTY

_CALIBRATION_SENTENCES = 400
_WARM_UP_SENTENCES = 3
_MEASURES = "f1", "las", "uas"  # The first that applies is a model's headline score.
_COLUMN_MEASURES = {
    "fine_tags": "fine_tag_accuracy",
    "morphology": "feature_accuracy",
    "lemmas": "lemma_accuracy",
}


@dataclass(frozen=True)
class Evaluator:
    pipeline: Pipeline
    keep_tags: bool

    @property
    def request(self) -> Request:
        return Request(self.pipeline.spec.prunings["accurate"], self.keep_tags)

    def parse(self, sentences: Sequence[Sentence], workers: int | None = None) -> list[Result]:
        parser = Parser(self.pipeline)
        return list(parser.parse(sentences, keep_tags=self.keep_tags, threads=workers or threads.count()))

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        scores = self.pipeline.spec.formalism.scores(*self._paired(results))
        scores |= _column_scores(results)
        return {**scores, "fallbacks": sum(result.fallback for result in results)}

    def _paired(self, results: Sequence[Result]) -> tuple[list[Sentence], list[Sentence]]:
        """Of a partial annotation, the given heads are scored. A partial tree is not."""
        results = [r for r in results if not (r.sentence.tree and r.sentence.is_partial)]
        gold = [self.pipeline.spec.formalism.with_arcs(result.sentence) for result in results]
        return gold, [result._as_sentence() for result in results]

    def headline(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """The scores to show after each pass. The first decides which pass is kept."""
        scores = self.scores(self.parse(sentences))
        return {f"dev {name}": scores[name] for name in _MEASURES if name in scores}

    def metrics(self, splits: Splits) -> dict[str, Any]:
        self.parse(splits.dev[:_WARM_UP_SENTENCES], workers=1)  # Rounded weights have kernels of their own.
        start = time.perf_counter()
        results = self.parse(splits.dev, workers=1)
        saved = sum(component.seconds_saved for component in self.pipeline.components.values())
        speed = sum(len(result.words) for result in results) / (time.perf_counter() - start + saved)
        metrics: dict[str, Any] = {"dev": self.scores(results)}
        measure = next(name for name in _MEASURES if name in metrics["dev"])
        finished = [result for result in results if not result.sentence.is_partial]
        metrics["breakdown"] = breakdown(*self._paired(finished), measure)
        parse = None if self.keep_tags else self.parse
        if from_text := raw_text_scores(results, Parser(self.pipeline).tokenisation, parse):
            metrics["dev_text"] = {
                key: value for key, value in from_text.items() if key != "las" or measure == "las"
            }
        if splits.test:
            metrics["test"] = self.scores(self.parse(splits.test))
        pruning = self.pruning_figures([result.sentence for result in finished])
        return {**metrics, "pruning": {**pruning, "tokens_per_second": speed}}

    def pruning_figures(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """What the pruner keeps, as docs/results.md defines it. Nothing, if the model has no pruner."""
        charts = [name for name, own in self.pipeline.components.items() if isinstance(own, FinalStage)]
        if not charts:
            return {}
        formalism, n, results = self.pipeline.spec.formalism, Counter[str](), list[Result]()
        to_the_chart = replace(self, pipeline=self.pipeline.through(charts[-1]))
        for batch in to_the_chart._annotated(sentences, self.request._replace(oracle=True)):
            labels, lengths, words = batch.candidates["labels"], batch.tokens.lengths, batch.words()
            gold = Candidates.of(words, batch.gold["head"][words], batch.gold["label"][words])
            n["words"] += len(words)
            n["possible"] += int(lengths.square().sum()) * self.pipeline.inventory.labels_an_arc
            n["kept"] += len(labels.token)
            n["gold"] += int(labels.matches(gold, len(batch.tokens)).sum())
            for sentence, analyses in zip(batch.sentences, batch.annotations[ANALYSES], strict=True):
                results += (
                    [formalism.result(sentence, analyses[0])] if analyses else self.parse([sentence], 1)
                )
        if not results:
            return {}
        oracle = self.scores(results)
        return {
            "alpha": self.request.pruning.labels.alpha,
            "arcs_per_word": n["kept"] / n["words"],
            "discarded": 100 - 100 * n["kept"] / n["possible"],
            "gold_coverage": 100 * n["gold"] / n["words"],
            **{f"oracle_{name}": oracle[name] for name in ("f1", "recall", "las", "uas") if name in oracle},
        }

    def calibrate(self, sentences: Sequence[Sentence]) -> None:
        """Let the last component adjust to a sample of these sentences."""
        name, last = list(self.pipeline.components.items())[-1]
        sample = sentences[:: math.ceil(len(sentences) / _CALIBRATION_SENTENCES)]
        last.calibrate(self._annotated(sample, self.request, until=name), self.request)

    def _annotated(
        self, sentences: Sequence[Sentence], request: Request, until: str | None = None
    ) -> Iterator[Batch]:
        """Batches with their gold columns, of the sentences that a chart takes whole."""
        whole = [sentence for sentence in sentences if len(sentence.words) <= WHOLE_WORDS]

        def annotate(group: list[int]) -> Batch:
            batch = self.pipeline.batch([whole[number] for number in group], self.keep_tags, gold=True)
            return self.pipeline.annotate(batch, request, until)

        return threads.imap(annotate, batches(self.pipeline, whole))


def _column_scores(results: Sequence[Result]) -> dict[str, float]:
    """For each column that was predicted besides the tags, the share of words that have all of it right."""
    right, words = Counter[str](), Counter[str]()
    for result in results:
        for name, predicted in result._columns().items():
            gold = getattr(result.sentence, name) or (EMPTY,) * len(predicted)
            for truth, guess in zip(gold, predicted, strict=True):
                if name == "morphology":
                    truth = in_order(truth)
                right[name] += truth == guess or (name == "lemmas" and truth == EMPTY)
            words[name] += len(predicted)
    return {_COLUMN_MEASURES[name]: 100 * right[name] / count for name, count in words.items()}
