"""Train the usual span parser on `CKY`, and the TAG parser, under the same encoder; print both scores.

    python experiments/span_parser.py                    # the WSJ sample
    python experiments/span_parser.py +experiment=craft

A span is described by the gaps at its ends and scored for every label by one hidden layer, as in benepar
(Kitaev and Klein 2018). It learns as a CRF and decodes by minimum risk, as in SuPar (Zhang, Zhou and Li
2020). It is a component in place of the TAG parser's last four, so the two share their word vectors, BiLSTM,
tagger, batches, optimizer, number of passes, choice of the best pass and scoring.
"""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import runs
import torch
from nltk import Tree
from torch import Tensor, nn

from tagstruct import cli
from tagstruct.charts import CKY
from tagstruct.components.words.tagger import best_tags
from tagstruct.grammar import extract
from tagstruct.pipeline import Batch, Component, Request
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.component import Setup
from tagstruct.treebank import TOP, Sentence, bottom_up, is_tag
from tagstruct.treebank.trees import tree_of

Chain = tuple[str, ...]
"""A span's label: the phrases that cover just its words, from the bottom up."""

PARSERS = {
    "tag": [],
    "span": [
        *(f"model.components.{name}=null" for name in ("spines", "arcs", "labels", "full")),
        "+model.components.spans={_target_: span_parser.SpanParser, settings: model}",
    ],
}


def phrases(tree: Tree) -> dict[tuple[int, int], Chain]:
    """The label of each span that is a phrase."""
    chains: dict[tuple[int, int], Chain] = {}
    starts, end = [], 0  # The starts of the nodes whose parent is yet to come.
    for node in bottom_up(tree):
        if is_tag(node):
            starts.append(end)
            end += 1
        elif node.label() != TOP:
            del starts[len(starts) - len(node) + 1 :]
            chains[starts[-1], end] = (*chains.get((starts[-1], end), ()), node.label())
    return chains


@dataclass(frozen=True)
class Spans:
    """A batch's labelled spans, as a learner's `Example`.

    A span that is no phrase scores 0. So all the ways to make the gold tree binary score alike, and none
    needs to be chosen.
    """

    table: Tensor  # [span, label]
    is_span: Tensor  # [batch, start, end]
    lengths: Tensor
    gold: Tensor

    @property
    def cost(self) -> Tensor:
        return 1 - self.gold

    def scores(self) -> Tensor:
        return self.table.flatten()

    def marginals(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Labels are summed out first, so that padding and the chart's empty half have no axis for them."""
        table = nn.functional.pad(scores.view_as(self.table), (1, 0))
        chart = CKY(self.as_chart(table.logsumexp(1)), self.lengths)
        marginals = chart.marginals[self.is_span][:, None] * table.softmax(1)[:, 1:]
        return chart.log_partition.sum(), marginals.flatten()

    def as_chart(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.is_span.shape).masked_scatter(self.is_span, values)


class SpanParser(Component):
    """Its trees are read as derivations, like any other parser's, so it gives spines too."""

    needs, gives = frozenset({"vectors", "tags"}), frozenset({"spines", ANALYSES})

    def __init__(self, setup: Setup, chains: Sequence[Sequence[str]] = (), size: int = 256) -> None:
        super().__init__(setup)
        self.chains = [tuple(chain) for chain in chains]
        self.number = {chain: number for number, chain in enumerate(self.chains)}
        self.ends = nn.Linear(2 * setup.vector_size, 2 * size)
        self.labels = nn.Sequential(nn.LayerNorm(size), nn.ReLU(), nn.Linear(size, len(chains)))
        nn.init.constant_(self.labels[-1].bias, -math.log(len(chains)))  # Half the spans start as phrases.

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        return {**options, "chains": sorted({chain for s in sentences for chain in phrases(s.tree).values()})}

    def place(self, device: torch.device, chart_device: torch.device, backend: str) -> None:
        self.to(device)

    def spans(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of `Spans`, but for the gold labels. Gap g lies between tokens g and g + 1."""
        vectors, lengths = batch.vectors, batch.tokens.lengths.to(batch.vectors.device)
        is_word = (batch.tokens.position > 0).to(vectors.device)
        following = (vectors * is_word[:, None]).roll(-1, 0)
        as_start, as_end = self.ends(torch.cat([vectors, following], 1)).chunk(2, 1)

        gap = torch.arange(int(lengths.max()) + 1, device=vectors.device)
        is_span = (gap[:, None] < gap) & (gap <= lengths[:, None, None])
        sentence, start, end = is_span.nonzero().T
        root = (~is_word).nonzero()[sentence, 0]
        hidden = as_start.index_select(0, root + start) + as_end.index_select(0, root + end)
        return self.labels(hidden), is_span, lengths

    def example(self, batch: Batch, request: Request) -> Spans:
        table, is_span, lengths = self.spans(batch)
        rows = [
            (b, start, end, self.number[chain])
            for b, sentence in enumerate(batch.sentences)
            for (start, end), chain in phrases(sentence.tree).items()
        ]
        b, start, end, label = torch.tensor(rows, dtype=torch.long).view(-1, 4).T
        row_of_span = is_span.flatten().cumsum(0).view_as(is_span) - 1
        gold = torch.zeros_like(table)
        gold[row_of_span[b, start, end], label] = 1
        return Spans(table, is_span, lengths, gold.flatten())

    def annotate(self, batch: Batch, request: Request) -> Batch:
        """The tree with the fewest expected mistakes: a span gains its best label's marginal over none's."""
        spans = Spans(*self.spans(batch), gold=torch.empty(0))
        marginals = spans.marginals(spans.scores())[1].view_as(spans.table)
        best, label = marginals.max(1)
        gain = (best - (1 - marginals.sum(1))).clamp(min=0)
        found = CKY(spans.as_chart(gain), spans.lengths).argmax.tolist()
        labels = spans.as_chart(label.where(gain > 0, -1)).tolist()

        all_tags = batch.by_sentence([self.setup.inventory.tags[tag] for tag in best_tags(batch).tolist()])
        chains, analyses = [*self.chains, ()], []
        for sentence, tags, pairs, label_of in zip(batch.sentences, all_tags, found, labels, strict=True):
            outer_first = sorted((pair for pair in pairs if pair[1]), key=lambda pair: (pair[0], -pair[1]))
            labelled = [(name, i, j) for i, j in outer_first for name in chains[label_of[i][j]][::-1]]
            tree = tree_of(TOP, list(zip(sentence.words, tags, strict=True)), labelled)
            analyses.append([Analysis(extract(tree, self.setup.formalism.rules))])
        return batch.with_annotation(ANALYSES, analyses)


def main() -> None:
    parser = runs.arguments(__doc__, "span_parser")
    parser.add_argument("--parsers", nargs="+", choices=PARSERS, default=list(PARSERS))
    args = parser.parse_args()
    has_data = any(setting.startswith(("+experiment=", "data=")) for setting in args.settings)
    settings = [*([] if has_data else ["+experiment=wsj_sample"]), "encoder=pretrained", *args.settings]

    rows = []
    for name in args.parsers:
        output = args.output / name
        if status := cli.main(["train", *PARSERS[name], *settings, f"output={output}", "overwrite=true"]):
            sys.exit(status)
        metrics = json.loads((output / "metrics.json").read_bytes())
        test = [metrics.get("test", {}).get(key, "–") for key in ("f1", "precision", "recall")]
        rows.append([name, metrics["dev"]["f1"], *test])
    runs.table(["Parser", "Dev F1", "Test F1", "Precision", "Recall"], rows)


if __name__ == "__main__":
    main()
