"""A parser's stages in order, from words to one analysis a sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import nn

from tagstruct.charts import backends
from tagstruct.features import LinearScorer
from tagstruct.features.lexicon import ATTRIBUTES, Lexicon
from tagstruct.grammar import Derivation, Kind
from tagstruct.models.batch import Batch
from tagstruct.models.classifiers import Labeller, Retagger, SpineRanker, Tagger, surviving_spines
from tagstruct.models.first_order import ArcPruner, FinalStage, FirstOrderParser
from tagstruct.models.inventory import Analysis, Inventory
from tagstruct.models.second_order import SecondOrderParser
from tagstruct.models.stage import Pruning, Scorer, Setting, Stage
from tagstruct.treebank import TOP, Sentence

_TAGGERS = {"tagger": Tagger, "retagger": Retagger}
_ARCS = {"arcs": ArcPruner, "labels": Labeller}
STAGES: Mapping[str, Mapping[str, type[Stage]]] = {
    "tag": {**_TAGGERS, "spines": SpineRanker, **_ARCS, "full": SecondOrderParser},
    "mst1": {**_TAGGERS, **_ARCS, "full": FirstOrderParser},
    "mst2": {**_TAGGERS, **_ARCS, "full": SecondOrderParser},
}
_KINDS = tuple(Kind)


@dataclass(frozen=True)
class Blueprint:
    """All that defines a parser but its weights.

    Attributes:
        model: `tag`, `mst1` or `mst2`.
        features: For each stage, the `templates` and `bits` of its linear scorer.
        prunings: The named settings at which the parser can run.
        heads: The head rules, if the treebank had brackets.
        tag_column: The field of `Sentence` that the tagger learnt.
    """

    model: str
    inventory: Inventory
    lexicon: Lexicon
    features: Mapping[str, Mapping[str, Any]]
    prunings: Mapping[str, Pruning]
    projective: bool = True
    single_root: bool = True
    labelled: bool = True
    heads: Mapping[str, Any] | None = field(default=None, repr=False)
    tag_column: str = "tags"


class Cascade(nn.Module):
    """`scorer`, if given, stands in for the last stage's linear scorer."""

    def __init__(self, blueprint: Blueprint, scorer: Scorer | None = None) -> None:
        super().__init__()
        self.blueprint, self.inventory, self._scorer = blueprint, blueprint.inventory, scorer
        self.device, self.backend = torch.device("cpu"), "numba"
        self.stages: dict[str, Stage] = {name: self.new_stage(name) for name in STAGES[blueprint.model]}
        for name, stage in self.stages.items():
            self.add_module(name, stage)

    def new_stage(self, name: str) -> Stage:
        """An untrained stage."""
        blueprint, stages = self.blueprint, STAGES[self.blueprint.model]
        earlier = list(stages.values())[: list(stages).index(name)]
        attributes = [*ATTRIBUTES, *dict.fromkeys(attribute for stage in earlier for attribute in stage.adds)]
        scorer = self._scorer if name == "full" and self._scorer else partial(LinearScorer, **blueprint.features[name])
        # The second-order chart is projective, and reaches crossing arcs through its labels.
        projective = blueprint.projective or blueprint.model != "mst1"
        stage = stages[name](Setting(self.inventory, projective, blueprint.single_root), attributes, scorer)
        stage.backend = self.backend
        return stage.to(self.device)

    def place(self, device: torch.device, backend: str | None = None) -> "Cascade":
        """Move to a device. The back end follows it unless one is named."""
        self.device, self.backend = device, backends.choose(backend, ("numba", "tensor"), device)
        for stage in self.stages.values():
            stage.backend = self.backend
        return self.to(device)

    @property
    def final(self) -> FinalStage:
        stage = self.stages["full"]
        assert isinstance(stage, FinalStage)
        return stage

    def encode(self, sentences: Sequence[Sentence]) -> Batch:
        return Batch(self.blueprint.lexicon.tokens([sentence.words for sentence in sentences], self.device))

    def keep_tags(self, batch: Batch, sentences: Sequence[Sentence]) -> Batch:
        """Do the taggers' work by taking the sentences' own tags."""
        tagger = self.stages["tagger"]
        assert isinstance(tagger, Tagger)
        return tagger.given(batch, self.inventory.number_tags(sentence.tags or () for sentence in sentences))

    def prune(self, sentences: Sequence[Sentence], keep_tags: bool, pruning: Pruning) -> Batch:
        """Run every stage but the last."""
        batch = self.encode(sentences)
        if keep_tags:
            batch = self.keep_tags(batch, sentences)
        for stage in self.stages.values():
            if stage is not self.final and not (keep_tags and stage.decides == "tags"):
                batch = stage.advance(batch, pruning)
        return batch

    def analyse(
        self, sentences: Sequence[Sentence], keep_tags: bool, pruning: Pruning, retries: int = 1
    ) -> list[tuple[Analysis, bool]]:
        """Each sentence's analysis, and whether it is a last resort.

        Where no analysis survives pruning, the sentence is tried again with a wider beam.
        """
        batch = self.prune(sentences, keep_tags, pruning)
        found = self.read(batch, self.final.decode(batch, pruning), sentences, keep_tags)
        failed = [i for i, analysis in enumerate(found) if analysis is None]
        others = []
        if failed and retries:
            others = self.analyse([sentences[i] for i in failed], keep_tags, pruning.widened(100, 2), retries - 1)
        elif failed:
            (rest,) = batch.split([failed])
            others = [(analysis, True) for analysis in self._last_resort(rest, [sentences[i] for i in failed], keep_tags, pruning)]
        replacements = iter(others)
        return [next(replacements) if analysis is None else (analysis, False) for analysis in found]

    def read(
        self, batch: Batch, columns: Mapping[str, torch.Tensor], sentences: Sequence[Sentence], keep_tags: bool
    ) -> list[Analysis | None]:
        """The analyses that `FinalStage.decode` gave as columns."""
        inventory, tokens = self.inventory, batch.tokens
        tag = batch.candidates["tags"].best(len(tokens))
        table = torch.stack([tag, *(columns[name] for name in ("spine", "head", "label", "level"))])
        table = torch.cat([table, inventory.kinds[table[3]][None]])
        rows = [iter(row) for row in table[:, tokens.position > 0].tolist()]
        related = self.blueprint.labelled and self.blueprint.model != "tag"
        analyses: list[Analysis | None] = []
        for sentence in sentences:
            tags, spines, heads, labels, levels, kinds = (tuple(islice(row, len(sentence.words))) for row in rows)
            derivation = Derivation(
                sentence.words,
                sentence.tags if keep_tags and sentence.tags else tuple(map(inventory.tags.__getitem__, tags)),
                tuple(map(inventory.spines.__getitem__, spines)),
                heads,
                levels,
                tuple(map(_KINDS.__getitem__, kinds)),
            )
            relations = tuple([inventory.labels[label].relation for label in labels]) if related else None
            analyses.append(Analysis(derivation, relations) if labels[0] else None)
        return analyses

    @torch.no_grad()
    def _last_resort(
        self, batch: Batch, sentences: Sequence[Sentence], keep_tags: bool, pruning: Pruning
    ) -> list[Analysis]:
        """The arc pruner's best tree, with each word's best spine and label, and all modifiers at the top."""
        size, inventory = len(batch.tokens), self.inventory
        problem = self.stages["arcs"].problem(batch, pruning)
        arcs = problem.candidates.take(problem.best(problem.scores()).nonzero()[:, 0])
        head = torch.zeros_like(batch.tokens.position).index_copy_(0, arcs.token, arcs.head)
        labels = batch.candidates["labels"]
        label = labels.take((labels.head == head[labels.token]).nonzero()[:, 0]).best(size, missing=2)
        spine = surviving_spines(batch, pruning, training=False).best(size)
        columns = {"spine": spine, "head": head, "label": label, "level": head * 0}
        phrase = next((spine for spine in inventory.spines[1:] if spine), (TOP,))
        analyses = []
        for analysis in self.read(batch, columns, sentences, keep_tags):
            assert analysis is not None
            d, governors = analysis.derivation, set(analysis.derivation.heads)
            spines = tuple(spine or (phrase if h in governors else ()) for h, spine in enumerate(d.spines, 1))
            levels = tuple(len(spines[h - 1]) - 1 if h else 0 for h in d.heads)
            derivation = replace(d, spines=spines, levels=levels, kinds=(Kind.SISTER,) * len(spines))
            analyses.append(analysis._replace(derivation=derivation))
        return analyses
