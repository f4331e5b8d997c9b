"""Scoring a cascade on held-out sentences, and measuring what its pruner keeps."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from tagstruct import threads
from tagstruct.metrics import score_attachments, score_brackets
from tagstruct.metrics.breakdown import breakdown
from tagstruct.models.batch import Batch, group_by_length
from tagstruct.models.cascade import Cascade
from tagstruct.models.parser import BATCH_TOKENS, Parser, Result, result_of
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.models.stage import Pruning
from tagstruct.training.supervision import Supervision
from tagstruct.treebank import Sentence, Splits

_CALIBRATION_SENTENCES = 400
_TEMPERATURES = [2 ** (k / 2) for k in range(-8, 17)]


@dataclass(frozen=True)
class Evaluator:
    cascade: Cascade
    supervision: Supervision
    keep_tags: bool

    @property
    def pruning(self) -> Pruning:
        return self.cascade.blueprint.prunings["accurate"]

    def parse(self, sentences: Sequence[Sentence], workers: int | None = None) -> list[Result]:
        parser = Parser(self.cascade)
        return list(parser.parse(sentences, keep_tags=self.keep_tags, threads=workers or threads.count()))

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        """Bracket scores for the TAG parser, and attachment scores over all words for every model."""
        gold, predicted = self._paired(results)
        scores = score_attachments(gold, predicted)
        if self.cascade.blueprint.structure.model == "tag":
            scores = {"uas": scores["uas"], **score_brackets(gold, predicted)}
        return {**scores, "fallbacks": sum(result.fallback for result in results)}

    def _paired(self, results: Sequence[Result]) -> tuple[list[Sentence], list[Sentence]]:
        gold = [self.supervision.with_dependencies(result.sentence) for result in results]
        return gold, [
            Sentence(r.words, r.tags, heads=r.heads, relations=r.relations, tree=r.tree) for r in results
        ]

    def headline(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """The scores to show after each pass. The first decides which pass is kept."""
        scores = self.scores(self.parse(sentences))
        return {f"dev {name}": scores[name] for name in ("f1", "las", "uas") if name in scores}

    def metrics(self, splits: Splits) -> dict[str, Any]:
        start = time.perf_counter()
        results = self.parse(splits.dev, workers=1)
        speed = sum(len(result.words) for result in results) / (time.perf_counter() - start)
        metrics: dict[str, Any] = {"dev": self.scores(results)}
        measure = next(name for name in ("f1", "las", "uas") if name in metrics["dev"])
        metrics["breakdown"] = breakdown(*self._paired(results), measure)
        if splits.test:
            metrics["test"] = self.scores(self.parse(splits.test))
        return {**metrics, "pruning": {**self.pruning_figures(splits.dev), "tokens_per_second": speed}}

    def pruning_figures(self, sentences: Sequence[Sentence]) -> dict[str, float]:
        """What the pruner keeps, as docs/results.md defines it."""
        cascade, n, results = self.cascade, Counter[str](), list[Result]()
        for own, batch in self._pruned(sentences):
            labels, lengths = batch.candidates["labels"], batch.tokens.lengths
            n["words"] += int(lengths.sum())
            n["possible"] += int(lengths.square().sum()) * cascade.inventory.labels_an_arc
            n["kept"] += len(labels.token)
            n["gold"] += int(labels.matches(cascade.stages["labels"].gold(batch), len(batch.tokens)).sum())
            columns = cascade.final.oracle(batch, self.pruning)
            for sentence, analysis in zip(
                own, cascade.read(batch, columns, own, self.keep_tags), strict=True
            ):
                found = (
                    [result_of(sentence, analysis, cascade.blueprint)]
                    if analysis
                    else self.parse([sentence], 1)
                )
                results += found
        if not results:
            return {}
        oracle = self.scores(results)
        return {
            "alpha": self.pruning.labels.alpha,
            "arcs_per_word": n["kept"] / n["words"],
            "discarded": 100 - 100 * n["kept"] / n["possible"],
            "gold_coverage": 100 * n["gold"] / n["words"],
            **{f"oracle_{name}": oracle[name] for name in ("f1", "recall", "las", "uas") if name in oracle},
        }

    @torch.no_grad()
    def calibrate(self, sentences: Sequence[Sentence]) -> None:
        """Set the temperature at which the predicted arcs' marginals best tell whether they are right."""
        final, losses = self.cascade.final, torch.zeros(len(_TEMPERATURES), dtype=torch.float64)
        for _, batch in self._pruned(sentences[:: math.ceil(len(sentences) / _CALIBRATION_SENTENCES)]):
            problem = final.problem(batch, self.pruning)
            scores = problem.scores()
            heads = final.read(problem, problem.best(scores))["head"]
            right = (heads == batch.gold["head"]).float()
            for t, temperature in enumerate(_TEMPERATURES):
                probability = final.confidence(problem, problem.marginals(scores / temperature)[1], heads)
                losses[t] += (probability - right).square().sum().item()
        final.temperature.fill_(_TEMPERATURES[int(losses.argmin())])

    def _pruned(self, sentences: Sequence[Sentence]) -> Iterator[tuple[list[Sentence], Batch]]:
        def prune(group: list[int]) -> tuple[list[Sentence], Batch]:
            own = [sentences[number] for number in group]
            gold = self.cascade.inventory.number(list(map(self.supervision.analysis, own)))
            return own, replace(self.cascade.prune(own, self.keep_tags, self.pruning), gold=gold)

        lengths = [len(sentence.words) for sentence in sentences]
        whole = [number for number, length in enumerate(lengths) if length <= WHOLE_WORDS]
        return threads.imap(prune, group_by_length(lengths, whole, BATCH_TOKENS))
