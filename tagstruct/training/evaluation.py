"""Scoring a pipeline on held-out sentences, and measuring what its pruner keeps."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from tagstruct.metrics.labels import OF_GIVEN_COLUMNS
from tagstruct.models.decoding import batches
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.models.parser import Parser
from tagstruct.models.writers import format_result
from tagstruct.pipeline import Batch, Column, Layer, Request
from tagstruct.pipeline.batch import ANALYSES, ORACLE
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.protocols import Encodes
from tagstruct.pipeline.result import Result
from tagstruct.runtime import threads
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.training.raw_text import raw_text_scores
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import word_count

_CALIBRATION_SENTENCES = 400
_WARM_UP_SENTENCES = 3
_HALVES = "precision", "recall"  # of F1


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

    @property
    def layers(self) -> list[Layer]:
        """The one by which the model is judged comes first."""
        main = self.pipeline.last[1].layers[-1]
        return sorted(self.pipeline.layers, key=lambda layer: layer.name != main.name)

    def layers_of(self, sentence: Sentence) -> list[Layer]:
        """Those that its corpus has."""
        specs, components = self.pipeline.spec.components, self.pipeline.components
        lacking = [c for name, c in components.items() if not specs[name].learns_from(sentence)]
        names = {layer.name for component in lacking for layer in component.layers}
        names |= {"fine_tags"} if "tags" in names else set()
        return [layer for layer in self.layers if layer.name not in names]

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        """For the sentences of one corpus."""
        scores: dict[str, float] = {}
        for layer in self.layers_of(results[0].sentence):
            is_lesser = isinstance(layer, Column) and layer.name != self.layers[0].name
            if is_lesser and not any(layer.gold(r.sentence) for r in results):
                continue  # Something else has taught it, and these sentences cannot score it.
            scores |= {name: value for name, value in layer.scores(results).items() if name not in scores}
        if self.keep_tags:  # What was given would score 100.
            scores = {name: value for name, value in scores.items() if name not in OF_GIVEN_COLUMNS}
        return {**scores, "fallbacks": sum(result.fallback for result in results)}

    def headline(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """The scores to show after each pass. The first decides which pass is kept.

        With several corpora or layers, that is the mean of the first score of each layer in each corpus.
        """
        shown, firsts = dict[str, float](), []
        for corpus, group in groupby(sentences, lambda sentence: sentence._corpus):
            of_corpus = list(group)
            layers = [layer for layer in self.layers_of(of_corpus[0]) if self._is_judged(layer)]
            results = self.parse(of_corpus) if layers else []
            for layer in layers:
                scores = layer.scores(results)
                measures = [name for name in layer.measures if name in scores and name not in _HALVES]
                firsts.append(scores[measures[0]])
                for name in measures:
                    shown.setdefault(" ".join(filter(None, ("dev", corpus, name))), scores[name])
        return {"dev mean": statistics.fmean(firsts), **shown} if len(firsts) > 1 else shown

    def _is_judged(self, layer: Layer) -> bool:
        """The main layer, and those that other corpora teach. Tags and the like only serve them."""
        plain = Sentence(("word",))
        return layer.name == self.layers[0].name or layer.name not in [x.name for x in self.layers_of(plain)]

    def metrics(self, splits: Splits) -> tuple[dict[str, Any], dict[str, str]]:
        """The records of a run's metrics.json, and the text of its predictions by split."""
        measures = [name for layer in self.layers for name in layer.measures]
        measures = [name for name in measures if not (self.keep_tags and name in OF_GIVEN_COLUMNS)]
        metrics: dict[str, Any] = {"measures": list(dict.fromkeys(measures)), "by_sentence": {}}
        metrics |= {"breakdown": {"measure": measures[0]}, "pruning": {}}
        results, others = {}, splits.by_corpus()
        splits = others.pop("")
        if splits.dev:
            results["dev"], metrics["pruning"] = self._timed(splits.dev)
            metrics["pruning"] |= self.pruning_figures([s for s in splits.dev if not s.is_partial])
        if splits.test:
            results["test"] = self.parse(splits.test)
        for split, parses in results.items():
            breakdown = self.layers[0].breakdown(parses)
            terms = breakdown.pop("by_sentence", None)
            if terms and terms["of"]:  # A user's layer need not have a breakdown.
                metrics["by_sentence"][split] = terms
            if split == "dev":
                metrics["breakdown"] = breakdown
        metrics |= self._by_split(results)
        for name, corpus in others.items():
            metrics.setdefault("more", {})[name] = self._of_corpus(corpus)
        return metrics, {split: self.as_text(parses) for split, parses in results.items()}

    def _of_corpus(self, corpus: Splits) -> dict[str, dict[str, float]]:
        if corpus.train[0]._is_only_text:
            return {"dev_text": raw_text_scores(list(map(Result, corpus.dev)), self.tokeniser, None)}
        splits = {"dev": corpus.dev, "test": corpus.test}
        return self._by_split({name: self.parse(split) for name, split in splits.items() if split})

    @property
    def tokeniser(self) -> Tokeniser:
        return Parser(self.pipeline).tokenisation

    def _by_split(self, results: Mapping[str, Sequence[Result]]) -> dict[str, dict[str, float]]:
        """The scores of one corpus, and those of its dev set as running text."""
        scores = {split: self.scores(parses) for split, parses in results.items()}
        dev = results.get("dev", [])
        has_arcs = self.pipeline.parses and not self.keep_tags and dev and not dev[0].sentence._is_aside
        if from_text := raw_text_scores(dev, self.tokeniser, self.parse if has_arcs else None):
            if "las" not in self.layers[0].measures:
                from_text.pop("las", None)
            scores["dev_text"] = from_text
        return scores

    def _timed(self, sentences: Sequence[Sentence]) -> tuple[list[Result], dict[str, float]]:
        self.parse(sentences[:_WARM_UP_SENTENCES], workers=1)  # Rounded weights have kernels of their own.
        start = time.perf_counter()
        results = self.parse(sentences, workers=1)
        saved = sum(c.seconds_saved for c in self.pipeline.components.values() if isinstance(c, Encodes))
        return results, {"tokens_per_second": word_count(sentences) / (time.perf_counter() - start + saved)}

    def as_text(self, results: Sequence[Result]) -> str:
        """As `tagstruct parse` writes them."""
        format = Parser(self.pipeline).output
        return "".join(format_result(result, format) for result in results)

    def pruning_figures(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """What the pruner keeps, as docs/results.md defines it. Nothing, if the model has no pruner."""
        charts = [name for name, component in self.pipeline.components.items() if ORACLE in component.gives]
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
        oracle = formalism.scores(results)
        return {
            "alpha": self.request.pruning.of("labels").alpha,
            "arcs_per_word": n["kept"] / n["words"],
            "discarded": 100 - 100 * n["kept"] / n["possible"],
            "gold_coverage": 100 * n["gold"] / n["words"],
            **{f"oracle_{name}": oracle[name] for name in ("f1", "recall", "las", "uas") if name in oracle},
        }

    def calibrate(self, sentences: Sequence[Sentence]) -> None:
        """Let the last component, and any parser of a second layer, adjust to a sample of these sentences."""
        spec, (*_, last) = self.pipeline.spec, self.pipeline.components
        for name, component in self.pipeline.components.items():
            if name == last or spec.formalism_of(name) is spec.phrases:
                suitable = list(filter(spec.components[name].learns_from, sentences))
                sample = suitable[:: max(1, math.ceil(len(suitable) / _CALIBRATION_SENTENCES))]
                component.calibrate(self._annotated(sample, self.request, until=name), self.request)

    def _annotated(
        self, sentences: Sequence[Sentence], request: Request, until: str | None = None
    ) -> Iterator[Batch]:
        """Batches with their gold columns, of the sentences that a chart takes whole."""
        whole = [sentence for sentence in sentences if len(sentence.words) <= WHOLE_WORDS]

        def annotate(group: list[int]) -> Batch:
            batch = self.pipeline.batch([whole[number] for number in group], self.keep_tags, gold=True)
            return self.pipeline.annotate(batch, request, until)

        return threads.imap(annotate, batches(self.pipeline, whole))
