"""The edge-factored dependency parser of McDonald, Crammer and Pereira (2005)."""

from dataclasses import replace

from torch import Tensor

from tagstruct.charts.forest import choices
from tagstruct.components.parsers.chart_parser import ChartParser, LabelledArcs
from tagstruct.components.parsers.spinal.arcs import tree_total
from tagstruct.errors import UserError
from tagstruct.features.parts import Table
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.problem import Problem


class FirstOrderParser(ChartParser):
    """The best tree of labelled arcs, projective or not."""

    roles = LabelledArcs.roles

    def __init__(self, setup: Setup, shortlist: int = 0) -> None:
        if setup.formalism.has_phrases:
            raise UserError(f"the first-order parser chooses no spines, which {setup.formalism.name} need")
        super().__init__(setup, shortlist)

    def check(self, request: Request) -> None:
        if request.k > 1:
            raise UserError("An mst1 model finds only the best tree; train model=mst2 for the k best.")

    def survivors(self, batch: Batch, pruning: Pruning) -> Problem:
        tokens = batch.tokens
        kept = LabelledArcs(tokens, batch.within("labels", pruning.of("labels")))
        labelling = choices(kept.arc, len(kept.arcs.token), self.backend)

        def chart(scores: Table, maximum: bool) -> Tensor:
            """No other part sees an arc's label, so the labels are summed out before the tree is sought."""
            over_labels = labelling.max if maximum else labelling.log_partition
            return tree_total(self, tokens, kept.arcs, scores["arc"] + over_labels(scores["label"]), maximum)

        problem = Problem(self.scorer, batch, kept.parts, chart, kept.labels)
        return replace(problem, prior=problem.vector(label=kept.labels.score))
