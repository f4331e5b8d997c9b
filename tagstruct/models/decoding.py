"""From a batch of sentences to analyses: the best, the k best, and what to do when none survives pruning."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.grammar import Kind
from tagstruct.models.batch import Batch
from tagstruct.models.cascade import Cascade
from tagstruct.models.classifiers import surviving_spines
from tagstruct.models.inventory import Analysis
from tagstruct.models.second_order import SpinalProblem
from tagstruct.models.stage import Problem, Pruning
from tagstruct.treebank import TOP, Sentence, format_tree

_DERIVATIONS_A_TREE = 20  # The search for k distinct trees ends after this many times k derivations.


class Request(NamedTuple):
    """How to parse, and what to find besides the best analysis."""

    pruning: Pruning
    keep_tags: bool = False
    k: int = 1
    probabilities: bool = False


@torch.no_grad()
def analyse(
    cascade: Cascade, sentences: Sequence[Sentence], request: Request, retries: int = 1
) -> list[list[Analysis]]:
    """One or more analyses of each sentence, best first. If none survives, a wider beam is tried."""
    batch = cascade.prune(sentences, request.keep_tags, request.pruning)
    found = Decoder(cascade, batch, sentences, request).analyses()
    if failed := [i for i, analyses in enumerate(found) if not analyses]:
        rest = [sentences[i] for i in failed]
        if retries:
            others = analyse(
                cascade, rest, request._replace(pruning=request.pruning.widened(100, 2)), retries - 1
            )
        else:
            others = [[analysis] for analysis in _last_resort(cascade, batch.select(failed), rest, request)]
        for i, analyses in zip(failed, others, strict=True):
            found[i] = analyses
    return found


class Decoder:
    """The last stage's chart over a pruned batch."""

    def __init__(
        self, cascade: Cascade, batch: Batch, sentences: Sequence[Sentence], request: Request
    ) -> None:
        self.cascade, self.batch, self.sentences, self.request = cascade, batch, sentences, request
        self.problem: Problem = cascade.final.problem(batch, request.pruning)
        self.scores = self.problem.scores() / cascade.final.temperature
        self.marginals = self.problem.marginals(self.scores)[1] if request.probabilities else None

    def analyses(self) -> list[list[Analysis]]:
        if self.request.k > 1:
            return self._distinct()
        return [[analysis] if analysis else [] for analysis in self.read(self.problem.best(self.scores))]

    def read(self, used: Tensor) -> list[Analysis | None]:
        columns = self.cascade.final.read(self.problem, used)
        analyses = self.cascade.read(self.batch, columns, self.sentences, self.request.keep_tags)
        if self.marginals is None:
            return analyses
        confidence = iter(
            self.cascade.final.confidence(self.problem, self.marginals, columns["head"]).tolist()
        )
        rows = [tuple(islice(confidence, 1, len(sentence.words) + 1)) for sentence in self.sentences]
        return [a and a._replace(probabilities=row) for a, row in zip(analyses, rows, strict=True)]

    def _distinct(self) -> list[list[Analysis]]:
        """A tree may have several derivations, and counts by its best. Sentences advance in step."""
        problem, k = self.problem, self.request.k
        assert isinstance(problem, SpinalProblem)
        totals, ranked = (
            problem.chart(problem.by_type(self.scores), False).tolist(),
            problem.ranked(self.scores),
        )
        trees: list[dict[Hashable, Analysis]] = [{} for _ in self.sentences]
        for _ in range(k * _DERIVATIONS_A_TREE):
            step = {i: one for i, own in enumerate(ranked) if len(trees[i]) < k for one in islice(own, 1)}
            if not step:
                break
            used = torch.zeros_like(self.scores)
            used[[part for _, parts in step.values() for part in parts]] = 1
            for i, analysis in enumerate(self.read(used)):
                if analysis:
                    log_probability = min(0.0, step[i][0] - totals[i])
                    trees[i].setdefault(
                        self._tree(analysis), analysis._replace(log_probability=log_probability)
                    )
        return [list(own.values()) for own in trees]

    def _tree(self, analysis: Analysis) -> Hashable:
        if analysis.relations is None:
            return format_tree(analysis.derivation.to_tree())
        return analysis.dependencies(self.cascade.blueprint.structure.labelled)


def _last_resort(
    cascade: Cascade, batch: Batch, sentences: Sequence[Sentence], request: Request
) -> list[Analysis]:
    """The arc pruner's best tree, with each word's best spine and label, and all modifiers at the top."""
    size, inventory = len(batch.tokens), cascade.inventory
    problem = cascade.stages["arcs"].problem(batch, request.pruning)
    arcs = problem.candidates.take(ragged.where(problem.best(problem.scores())))
    head = torch.zeros_like(batch.tokens.position).index_copy_(0, arcs.token, arcs.head)
    labels = batch.candidates["labels"]
    label = labels.take(ragged.where(labels.head == head[labels.token])).best(size, missing=2)
    spine = surviving_spines(batch, request.pruning, training=False).best(size)
    columns = {"spine": spine, "head": head, "label": label, "level": head * 0}
    phrase = next((spine for spine in inventory.spines[1:] if spine), (TOP,))
    analyses = []
    for analysis in filter(None, cascade.read(batch, columns, sentences, request.keep_tags)):
        d, governors = analysis.derivation, set(analysis.derivation.heads)
        spines = tuple(spine or (phrase if h in governors else ()) for h, spine in enumerate(d.spines, 1))
        levels = tuple(len(spines[h - 1]) - 1 if h else 0 for h in d.heads)
        derivation = replace(d, spines=spines, levels=levels, kinds=(Kind.SISTER,) * len(spines))
        unknown = (0.0,) * len(spines) if request.probabilities else None
        analyses.append(Analysis(derivation, analysis.relations, unknown, fallback=True))
    return analyses
