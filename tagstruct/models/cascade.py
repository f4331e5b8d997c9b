"""A parser's stages in order, and the way from sentences to tensors and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import nn

from tagstruct.charts import backends
from tagstruct.errors import UserError
from tagstruct.features import LinearScorer
from tagstruct.features.lexicon import ATTRIBUTES, Lexicon
from tagstruct.grammar import Derivation, Kind
from tagstruct.models.batch import Batch
from tagstruct.models.classifiers import Labeller, Retagger, SpineRanker, Tagger
from tagstruct.models.first_order import ArcPruner, FinalStage, FirstOrderParser
from tagstruct.models.inventory import Analysis, Inventory
from tagstruct.models.second_order import SecondOrderParser
from tagstruct.models.stage import Pruning, Scorer, Setting, Stage
from tagstruct.treebank import Sentence, Tokenisation

_TAGGERS = {"tagger": Tagger, "retagger": Retagger}
_ARCS = {"arcs": ArcPruner, "labels": Labeller}
STAGES: Mapping[str, Mapping[str, type[Stage]]] = {
    "tag": {**_TAGGERS, "spines": SpineRanker, **_ARCS, "full": SecondOrderParser},
    "mst1": {**_TAGGERS, **_ARCS, "full": FirstOrderParser},
    "mst2": {**_TAGGERS, **_ARCS, "full": SecondOrderParser},
}
_KINDS = tuple(Kind)


class Structure(NamedTuple):
    """The trees that a parser can find. `model` is `tag`, `mst1` or `mst2`."""

    model: str
    labelled: bool = True
    projective: bool = True
    single_root: bool = True

    @property
    def lifts(self) -> bool:
        """The second-order chart is projective, and reaches crossing arcs through its labels."""
        return self.model == "mst2" and not self.projective


@dataclass(frozen=True)
class Blueprint:
    """All that defines a parser but its weights.

    Attributes:
        features: For each stage, the `templates` and `bits` of its linear scorer.
        prunings: The named settings at which the parser can run.
        heads: The head rules, if the treebank had brackets.
        tag_column: The field of `Sentence` that the tagger learnt.
        tokenisation: How the treebank splits words, for raw text to follow.
    """

    structure: Structure
    inventory: Inventory
    lexicon: Lexicon
    features: Mapping[str, Mapping[str, Any]]
    prunings: Mapping[str, Pruning]
    heads: Mapping[str, Any] | None = field(default=None, repr=False)
    tag_column: str = "tags"
    tokenisation: Tokenisation = field(default_factory=Tokenisation)


class Cascade(nn.Module):
    """`scorer`, if given, stands in for the last stage's linear scorer."""

    def __init__(self, blueprint: Blueprint, scorer: Scorer | None = None) -> None:
        super().__init__()
        self.blueprint, self.inventory, self.scorer = blueprint, blueprint.inventory, scorer
        self.device, self.backend = torch.device("cpu"), "numba"
        self.stages: dict[str, Stage] = {
            name: self.new_stage(name) for name in STAGES[blueprint.structure.model]
        }
        for name, stage in self.stages.items():
            self.add_module(name, stage)

    def new_stage(self, name: str) -> Stage:
        """An untrained stage."""
        blueprint, stages = self.blueprint, STAGES[self.blueprint.structure.model]
        earlier = list(stages.values())[: list(stages).index(name)]
        attributes = [*ATTRIBUTES, *dict.fromkeys(attribute for stage in earlier for attribute in stage.adds)]
        scorer = (
            self.scorer
            if name == "full" and self.scorer
            else partial(LinearScorer, **blueprint.features[name])
        )
        structure = blueprint.structure
        setting = Setting(self.inventory, structure.projective or structure.lifts, structure.single_root)
        stage = stages[name](setting, attributes, scorer)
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

    def encode(self, sentences: Sequence[Sentence], given: bool = False) -> Batch:
        return Batch(self.blueprint.lexicon.tokens(sentences, given, self.device))

    def keep_tags(self, batch: Batch, sentences: Sequence[Sentence]) -> Batch:
        """Do the taggers' work by taking the sentences' own tags."""
        tagger = self.stages["tagger"]
        assert isinstance(tagger, Tagger)
        return tagger.given(batch, self.inventory.number_tags(sentence.tags or () for sentence in sentences))

    def prune(self, sentences: Sequence[Sentence], keep_tags: bool, pruning: Pruning) -> Batch:
        """Run every stage but the last."""
        batch = self.encode(sentences, keep_tags)
        if keep_tags:
            batch = self.keep_tags(batch, sentences)
        for stage in self.stages.values():
            if stage is not self.final and not (keep_tags and stage.decides == "tags"):
                batch = stage.after(batch, stage.candidates(batch, pruning))
        return batch

    def read(
        self,
        batch: Batch,
        columns: Mapping[str, torch.Tensor],
        sentences: Sequence[Sentence],
        keep_tags: bool,
    ) -> list[Analysis | None]:
        """The analyses that `FinalStage.read` gave as columns."""
        inventory, tokens = self.inventory, batch.tokens
        tag = batch.candidates["tags"].best(len(tokens))
        table = torch.stack([tag, *(columns[name] for name in ("spine", "head", "label", "level"))])
        table = torch.cat([table, inventory.kinds[table[3]][None]])
        rows = [iter(row) for row in table[:, tokens.position > 0].tolist()]
        related = self.blueprint.structure.model != "tag"
        analyses: list[Analysis | None] = []
        for sentence in sentences:
            tags, spines, heads, labels, levels, kinds = (
                tuple(islice(row, len(sentence.words))) for row in rows
            )
            derivation = Derivation(
                sentence.words,
                sentence.tags
                if keep_tags and sentence.tags
                else tuple(map(inventory.tags.__getitem__, tags)),
                tuple(map(inventory.spines.__getitem__, spines)),
                heads,
                levels,
                tuple(map(_KINDS.__getitem__, kinds)),
            )
            relations = tuple([inventory.labels[label].relation for label in labels]) if related else None
            analyses.append(Analysis(derivation, relations) if labels[0] else None)
        return analyses


def usable_device(name: str | torch.device) -> torch.device:
    try:
        return torch.zeros(1, dtype=torch.float64, device=name).cpu().new_empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise UserError(f"The device '{name}' cannot be used: {str(error).splitlines()[0][:120]}") from error
