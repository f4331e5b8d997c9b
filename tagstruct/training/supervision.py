"""From a treebank to the analyses that a model can learn, and the choices that follow the data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.grammar import Derivation, HeadRules, Kind, extract, nonprojective, projectivize
from tagstruct.models.cascade import Structure
from tagstruct.models.inventory import WORD, Analysis, marks_only
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.treebank import Sentence

log = logging.getLogger(__name__)

_NO_TAG = "_"


@dataclass(frozen=True)
class Choices:
    """What the user asked of the model. None follows the training data."""

    model: str
    labelled: bool | None = None
    projective: bool | None = None
    single_root: bool | None = None
    regular_adjunction: bool = True


class Supervision(NamedTuple):
    """Turns gold sentences into a model's terms. `rules` are None for a dependency treebank."""

    structure: Structure
    rules: HeadRules | None
    regular_adjunction: bool

    @classmethod
    def choose(cls, choices: Choices, rules: HeadRules | None, train: Sequence[Sentence]) -> "Supervision":
        if choices.model == "tag" and rules is None:
            raise UserError(f"{train[0].where}: model=tag needs bracketed trees; for CoNLL, use model=mst2")
        trees = [sentence.heads for sentence in train if sentence.heads]
        found = {
            "labelled": rules is not None or all(sentence.relations for sentence in train),
            "projective": not any(map(nonprojective, trees)),
            "single_root": all(heads.count(0) == 1 for heads in trees),
        }
        wanted = (
            any(sentence.relations for sentence in train) if choices.labelled is None else choices.labelled
        )
        if wanted and not found["labelled"]:
            where = next(sentence.where for sentence in train if not sentence.relations)
            raise UserError(f"{where}: no relations to learn from; add them, or set model.labelled=false")
        asked = {name: value for name in found if (value := getattr(choices, name)) is not None}
        if choices.model == "tag" and not all(asked.values()):
            raise UserError("model=tag is always labelled and projective, with one root")
        structure = Structure(choices.model, **(found | asked))
        log.info(
            "model %s: %s, %s, %s",
            structure.model,
            "labelled" if structure.labelled else "unlabelled",
            "projective" if structure.projective else "non-projective",
            "one root" if structure.single_root else "several roots",
        )
        return cls(structure, rules, choices.regular_adjunction)

    def with_dependencies(self, sentence: Sentence) -> Sentence:
        """A bracketed tree's dependencies are those of its derivation."""
        if self.rules is None:
            return sentence
        derivation = extract(sentence.tree, self.rules)
        return replace(sentence, heads=derivation.heads, relations=derivation.relations())

    def analysis(self, sentence: Sentence) -> Analysis:
        """The gold analysis, or else the nearest that the model can reach."""
        if self.structure.model == "tag":
            assert self.rules
            return Analysis(extract(sentence.tree, self.rules, self.regular_adjunction))
        sentence, n = self.with_dependencies(sentence), len(sentence.words)
        tags, heads = sentence.tags or (_NO_TAG,) * n, sentence.heads or ()
        relations = sentence.relations if self.structure.labelled else None
        if self.structure.single_root:
            first = heads.index(0) + 1
            heads = tuple(first if head == 0 and m != first else head for m, head in enumerate(heads, 1))
        if self.structure.projective:
            heads = projectivize(heads, None)[0]
        elif self.structure.lifts:
            heads, marked = projectivize(heads, relations or tags)
            relations = marked if relations else marks_only(marked or (), tags)
        return Analysis(
            Derivation(sentence.words, tags, ((WORD,),) * n, heads, (0,) * n, (Kind.SISTER,) * n), relations
        )

    def examples(self, train: Sequence[Sentence]) -> tuple[list[Sentence], list[Analysis]]:
        """The sentences to train on and their analyses. The log counts what is left out or changed."""
        kept = [sentence for sentence in train if len(sentence.words) <= WHOLE_WORDS]
        if len(kept) < len(train):
            where = next(sentence.where for sentence in train if len(sentence.words) > WHOLE_WORDS)
            message = (
                f"{len(train) - len(kept)} training sentence(s) of over {WHOLE_WORDS} words, first at {where}"
            )
            if not kept:
                raise UserError(f"there is nothing to train on but {message}")
            log.warning("left out %s", message)
        analyses = list(map(self.analysis, kept))
        pairs = zip(kept, analyses, strict=True)
        if changed := sum(s.heads not in (None, analysis.derivation.heads) for s, analysis in pairs):
            how = ", with marks on lifted arcs" if self.structure.lifts else ""
            log.info(
                "%d gold tree(s) are beyond the chart; it learns the nearest that are not%s", changed, how
            )
        return kept, analyses
