"""A component that is a recurrence and its parts. Its learners, k best and explanations follow from those."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import Recurrence
from tagstruct.charts.recurrence.counts import CountedDistribution
from tagstruct.charts.recurrence.listing import Item
from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import TOKEN, Symbols, Table
from tagstruct.optim.calibration import Loss, fit_temperatures
from tagstruct.pipeline.batch import RANKED, Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.layer import Layer
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import Certainty, Result
from tagstruct.pipeline.structured.parts import ListedParts
from tagstruct.treebank import Sentence

_LOG2_TEMPERATURES = torch.arange(-8, 33, device="cpu") / 4
_DERIVATIONS_A_VALUE = 3  # Several derivations may have one value.


class Structured(Component):
    """A subclass has `roles`, one of `layers` and a `recurrence`, and defines `parts_of` and `value_of`.

    In the rules a part is its type, and then a number for each of its roles, in their order. A token's is its
    position, counting words from 1. A symbol's is its place in its table.
    """

    gives = frozenset({RANKED})
    recurrence: Callable[..., Recurrence]
    """It is called with the lengths, and with a keyword for each type of part."""
    symbols: Mapping[str, Sequence[Any]] = {}
    """For each table that a role points into, the names of its symbols."""
    temperature: Tensor

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.symbols = {table: list(map(str, names)) for table, names in self.symbols.items()}
        if unknown := {table for roles in self.roles.values() for table in roles.values()} - {
            TOKEN,
            *self.symbols,
        }:
            raise UserError(f"a role points into the table '{min(unknown)}', which is not among the symbols")
        tables = {table: Symbols(names, name=hash_texts(names)) for table, names in self.symbols.items()}
        self.scorer = setup.scorer(self.roles, **tables)
        self.register_buffer("temperature", torch.ones(1))

    def parts_of(self, sentence: Sentence) -> Iterable[Item]:
        """Those of its gold structure, each as often as it is used."""
        raise UserError(f"{type(self).__name__} must define parts_of, or subclass Generative to need no gold")

    def value_of(self, parts: list[Item], sentence: Sentence) -> Any:
        """The layer's value for the structure with these parts, which are sorted within each type."""
        raise UserError(f"{type(self).__name__} must define value_of")

    def example(self, batch: Batch, request: Request) -> Problem:
        """A wrong part costs 1 if it is about one word; or if none is, about any."""
        listed = self._listed(batch)
        problem, gold = self._problem(listed), listed.counts(map(self.parts_of, batch.sentences))
        is_wrong, owners = problem.by_type(gold == 0), {name: listed.owners(name) for name in self.roles}
        costly = [name for name in owners if len(owners[name]) == 1] or filter(owners.get, owners)
        cost = {name: is_wrong[name] for name in costly}
        return replace(problem, gold=gold, cost=problem.vector(**cost))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        listed = self._listed(batch)
        chart = listed.chart(self._problem(listed).scores() / self.temperature)
        return self._annotated(listed, chart, request)

    def _annotated(self, listed: ListedParts, chart: CountedDistribution, request: Request) -> Batch:
        batch, name = listed.batch, self.layers[0].name
        for sentence, score in zip(batch.sentences, chart.max.tolist(), strict=True):
            if score == -math.inf:
                raise UserError(f"{sentence.where or 'A sentence'}: the rules give it no structure")
        best = listed.items(chart.argmax)
        batch = batch.with_annotation(name, list(map(self.value_of, best, batch.sentences)))
        if request.k == 1 and not request.probabilities:
            return batch
        found = chart.topk(request.k * _DERIVATIONS_A_VALUE)
        ranks = [
            listed.items({key: x[k] for key, x in found.parts.items()}) for k in range(len(found.scores))
        ]
        log_probabilities, rankings = (found.scores - chart.log_partition).T.tolist(), []
        for b, sentence in enumerate(batch.sentences):
            candidates = [(best[b], log_probabilities[b][0])]  # Among ties, it need not be ranked first.
            candidates += [(of_rank[b], p) for of_rank, p in zip(ranks, log_probabilities[b], strict=True)]
            ranking: dict[str, Any] = {}
            for parts, log_probability in candidates:
                value = self.value_of(parts, sentence) if log_probability > -math.inf else None
                if value is not None and len(ranking) < request.k and repr(value) not in ranking:
                    of_words = listed.of_words(b, parts, chart.marginals) if request.probabilities else None
                    ranking[repr(value)] = {name: value}, Certainty(log_probability, of_words)
            rankings.append(list(ranking.values()))
        return batch.with_annotation(RANKED, rankings)

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """Set the temperature at which the held-out structures are likeliest."""
        fit_temperatures(self.temperature, ([self._log_loss(batch)] for batch in batches), _LOG2_TEMPERATURES)

    def _log_loss(self, batch: Batch) -> Loss:
        listed = self._listed(batch)
        scores = self._problem(listed).scores()
        gold = listed.by_sentence(listed.counts(map(self._known_parts_of, batch.sentences), False))
        return lambda t: -listed.chart(scores / t).log_prob(gold).nan_to_num(neginf=0.0).sum()

    def _known_parts_of(self, sentence: Sentence) -> list[Item]:
        """A held-out sentence may have a label that training lacked, and then cannot be calibrated on."""
        try:
            return list(self.parts_of(sentence))
        except (LookupError, ValueError):
            return []

    def _listed(self, batch: Batch) -> ListedParts:
        return ListedParts(self.recurrence, self.roles, self.symbols, batch, self.backend)

    def _problem(self, listed: ListedParts) -> Problem:
        def totals(scores: Table, maximum: bool) -> Tensor:
            chart = listed.chart(torch.cat(list(scores.values())))
            return chart.max if maximum else chart.log_partition

        return Problem(self.scorer, listed.batch, listed.parts, totals)

    # For `explain`.

    def decisions(self, batch: Batch, request: Request) -> Problem:
        """Only the parts of the best structure and then of the runner-up, each with its word and its rank."""
        listed, rows = self._listed(batch), []
        problem = self._problem(listed)
        found = listed.chart(problem.scores()).topk(2)
        for k in range(int((found.scores > -math.inf).sum())):
            rows.append(problem.by_type(listed.by_part({key: x[k] for key, x in found.parts.items()}).long()))
        parts = {}
        for name, table in problem.parts.items():
            ranks = [torch.repeat_interleave(counts[name]) for counts in rows]
            columns = {role: column[torch.cat(ranks)] for role, column in table.items()}
            rank = torch.cat([torch.full_like(of_rank, k) for k, of_rank in enumerate(ranks)])
            words = [columns[role] for role in listed.owners(name)] or [torch.zeros_like(rank)]
            parts[name] = {TOKEN: words[0], "(rank)": rank, **columns}

        def totals(scores: Table, maximum: bool) -> Tensor:
            return torch.cat([scores[name][table["(rank)"] == 0] for name, table in parts.items()])

        return Problem(self.scorer, batch, parts, totals)

    def structures(self, problem: Problem, request: Request) -> Iterator[tuple[Tensor, Any]]:
        for rank in 0, 1:
            used = {name: table["(rank)"] == rank for name, table in problem.parts.items()}
            items = [
                (name, *index)
                for name, table in problem.parts.items()
                for index in torch.stack([table[role][used[name]] for role in self.roles[name]], 1).tolist()
            ]
            if items:
                yield problem.vector(**used), self.value_of(items, problem.batch.sentences[0])

    def texts(self, batch: Batch) -> list[str]:
        return [name for names in self.symbols.values() for name in names]


class Likelihood(Layer):
    """The log-probability of a sentence, scored as the mean for a word."""

    name, measures = "log_likelihood", ("log_likelihood",)

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        return {self.name: fmean(map(self.value, results)) / fmean(len(r.words) for r in results)}


class Generative(Structured):
    """It learns with no gold, by the likelihood of its sentences, which also picks its best pass.

    Its scorer must give log-probabilities, so that the log-partition is that of the sentence.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if self.scorer.has_templates:
            raise UserError(
                f"{type(self).__name__} needs a scorer that gives log-probabilities; with templates, "
                "the likelihood would grow without bound"
            )
        self.layers = [*self.layers, Likelihood()]

    def example(self, batch: Batch, request: Request) -> Problem:
        """No part is gold, so the loss is just the chart's total."""
        problem = self._problem(self._listed(batch))

        def losses(scores: Mapping[str, Tensor], maximum: bool) -> Tensor:
            totals = problem.chart(scores, maximum)
            return -totals.where(totals != -math.inf, 0.0)

        return replace(problem, chart=losses, gold=problem.vector(), cost=problem.vector())

    def _annotated(self, listed: ListedParts, chart: CountedDistribution, request: Request) -> Batch:
        batch = super()._annotated(listed, chart, request)
        return batch.with_annotation(Likelihood.name, chart.log_partition.tolist())

    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """Its probabilities are its own already."""
