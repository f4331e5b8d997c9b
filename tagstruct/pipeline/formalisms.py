"""Phrases and dependencies: how each turns gold sentences into analyses, and analyses into results."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules, extract
from tagstruct.grammar.derivation import Derivation, Kind, with_arcs
from tagstruct.grammar.projective import Arcs, arcs_cross, deprojectivize, projectivize
from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.metrics.breakdown import breakdown
from tagstruct.pipeline.analysis import NOTHING, WORD, Analysis, Label, joined
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.deferred import Deferred, now
from tagstruct.pipeline.inventory import FIRST_SPINE, Inventory
from tagstruct.pipeline.layer import Layer, Output
from tagstruct.pipeline.result import DEPENDENCIES, PHRASES, TREES, Result
from tagstruct.treebank import Sentence, format_tree
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN

log = logging.getLogger(__name__)

_STRAY_ROOTS = 0.05  # Several roots in a smaller share of the sentences are taken for errors.


@dataclass(frozen=True)
class Formalism(Layer):
    """The layer of trees.

    Attributes:
        rules: The head rules, if the treebank has brackets.
        labelled, projective, single_root: The trees that the parser can find.
        lifts: Whether the chart is projective though the trees are not. Crossing arcs are then lifted for
            training, with a mark in their labels by which they are lowered after parsing.
        regular_adjunction: Whether a repeated phrase is a copy of a level, or else a level of its own.
    """

    output: ClassVar[str]
    """The file format that holds its results."""
    needs: ClassVar[frozenset[str]] = frozenset()
    """What a parser's components must give, besides analyses."""

    rules: HeadRules | None = field(default=None, repr=False)
    labelled: bool = True
    projective: bool = True
    single_root: bool = True
    lifts: bool = False
    regular_adjunction: bool = True

    @classmethod
    def for_treebank(
        cls, train: Sequence[Sentence], rules: HeadRules | None, asked: Mapping[str, bool], can_cross: bool
    ) -> "Formalism":
        """The attributes that were not `asked` for follow the data. `can_cross` is about the chart."""
        return cls()

    @property
    def has_phrases(self) -> bool:
        return "spines" in self.needs

    def analysis(self, sentence: Sentence) -> Analysis:
        """The gold analysis, or else the nearest that the parser can reach. By default no arc is known."""
        return _dependency_analysis(sentence, (NO_HEAD,) * len(sentence.words), None)

    def to_learn(self, sentence: Sentence) -> Analysis:
        """Nothing is known of a sentence from another kind of corpus."""
        return Formalism.analysis(self, sentence) if sentence._is_aside else self.analysis(sentence)

    def result(self, sentence: Sentence, analysis: Analysis) -> Result:
        """With this layer alone."""
        return Result(sentence, {self.name: analysis}, (self,))

    def lowered(self, analysis: Analysis) -> Analysis:
        """From what a chart has found to what the user gets, with any lifted arcs put back."""
        return analysis

    def tree(self, analysis: Analysis) -> Hashable:
        """A value that is equal for analyses which a user could not tell apart."""
        raise NotImplementedError

    def label_name(self, label: Label) -> str:
        return label.relation

    def write(self, value: Any, output: Output) -> None:
        """Every parser's table has the result's heads and relations."""

    def predicted(self, batch: Batch) -> list[Analysis | None]:
        """Each sentence's best analysis, if any survived pruning."""
        return [analyses[0] if analyses else None for analyses in batch.annotations[ANALYSES]]

    def joined(self, pieces: Sequence[Any]) -> Analysis | Deferred:
        return (
            Deferred(lambda: joined(list(map(now, pieces))))
            if isinstance(pieces[0], Deferred)
            else joined(pieces)
        )

    def gold(self, sentence: Sentence) -> Sentence:
        return with_arcs(sentence, self.rules) if self.rules else sentence

    def pairs(self, results: Sequence[Result]) -> tuple[list[Sentence], list[Sentence]]:
        """The gold and the predicted sentences. A partial table is scored, and a partial tree is not."""
        results = [r for r in results if not (self.rules and r.sentence.tree and r.sentence.is_partial)]
        alone = (
            replace(r, _values={**r._values, **{t: None for t in TREES if t != self.name}}) for r in results
        )
        return [self.gold(r.sentence) for r in results], [r._as_sentence() for r in alone]

    def breakdown(self, results: Sequence[Result]) -> dict[str, Any]:
        return breakdown(*self.pairs([r for r in results if not r.sentence.is_partial]), self.measures[0])

    def suits(self, inventory: Inventory) -> bool:
        """Whether training could have made this formalism together with that inventory."""
        flags = self.labelled, self.projective, self.single_root, self.lifts, self.regular_adjunction
        return all(isinstance(flag, bool) for flag in flags) and inventory.has_trees()

    def to_dict(self) -> dict[str, Any]:
        """All but the head rules."""
        return {"name": self.name} | {key: value for key, value in vars(self).items() if key != "rules"}


class NoTrees(Formalism):
    """For a model with no parser. It is not among the model's layers."""

    name, output = "none", "conllu"

    def suits(self, inventory: Inventory) -> bool:
        return True


class Phrases(Formalism):
    """Constituency trees, as spines and adjunctions."""

    name, output, needs = PHRASES, "trees", frozenset({"spines"})
    measures = "f1", "precision", "recall", "uas"

    @classmethod
    def for_treebank(
        cls, train: Sequence[Sentence], rules: HeadRules | None, asked: Mapping[str, bool], can_cross: bool
    ) -> Formalism:
        if rules is None:
            raise UserError(f"{train[0].where}: this model needs bracketed trees; for CoNLL, use model=mst2")
        phrases = cls(rules, **asked)
        if not (phrases.labelled and phrases.projective and phrases.single_root):
            raise UserError("a parser of phrases is always labelled and projective, with one root")
        return phrases

    def analysis(self, sentence: Sentence) -> Analysis:
        assert self.rules
        if sentence.is_partial:  # Which word heads a phrase depends on the brackets that are missing.
            return super().analysis(sentence)
        return Analysis(extract(sentence.tree, self.rules, self.regular_adjunction))

    def value(self, result: Result) -> Any:
        return result.tree

    def tree(self, analysis: Analysis) -> Hashable:
        return format_tree(analysis.derivation.to_tree())

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        pairs = self.pairs(results)
        return {"uas": score_attachments(*pairs)["uas"], **score_brackets(*pairs)}

    def label_name(self, label: Label) -> str:
        return NOTHING if label.parent == NOTHING else f"{label.parent}/{label.child}/{label.top}"

    def suits(self, inventory: Inventory) -> bool:
        return super().suits(inventory) and self.labelled and self.projective and self.single_root


class Dependencies(Formalism):
    """Dependency trees, from a table or from brackets and head rules."""

    name, output = DEPENDENCIES, "conllu"

    @property
    def measures(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("las", "uas") if self.labelled else ("uas",)

    @classmethod
    def for_treebank(
        cls, train: Sequence[Sentence], rules: HeadRules | None, asked: Mapping[str, bool], can_cross: bool
    ) -> Formalism:
        if not rules and all(max(sentence.heads or [NO_HEAD]) == NO_HEAD for sentence in train):
            raise UserError(
                f"{train[0].where}: no heads and no tree, here or in any other sentence; "
                "to learn only labels, use model=chain"
            )
        labelled = asked.get("labelled", bool(rules) or any(sentence.relations for sentence in train))
        unlabelled = [] if rules else [s for s in train if not s.relations and not s.is_partial]
        if labelled and unlabelled:
            raise UserError(
                f"{unlabelled[0].where}: no relations to learn from; add them, or set model.labelled=false"
            )
        crossing = any(arcs_cross(sentence.heads) for sentence in train if sentence.heads)
        projective = asked.get("projective", not crossing)
        single_root = asked["single_root"] if "single_root" in asked else _has_one_root(train)
        return cls(rules, labelled, projective, single_root, lifts=not projective and not can_cross)

    def analysis(self, sentence: Sentence) -> Analysis:
        sentence, unknown = self.gold(sentence), (UNKNOWN,) * len(sentence.words)
        tags, heads = sentence.tags or unknown, sentence.heads or ()
        relations = (sentence.relations or unknown) if self.labelled else None
        if NO_HEAD in heads:  # No arc can be lifted without the rest of the tree.
            if relations:
                heads = tuple(NO_HEAD if r == UNKNOWN else h for h, r in zip(heads, relations, strict=True))
            return _dependency_analysis(sentence, heads, relations)
        if self.single_root and heads.count(0) > 1:
            heads, relations = _under_the_first_root(heads, relations)
        if self.projective:
            heads, _ = projectivize(heads, None)
        elif self.lifts and relations:
            heads, relations = projectivize(heads, relations)
        elif self.lifts:  # Arcs are lifted as if tags were relations, and only the marks are learned.
            heads, marked = projectivize(heads, tags)
            relations = tuple(map(str.removeprefix, marked or (), tags))
        return _dependency_analysis(sentence, heads, relations)

    def value(self, result: Result) -> Arcs:
        return result.heads, result.relations

    def tree(self, analysis: Analysis) -> Arcs:
        return analysis.derivation.heads, analysis.relations

    def lowered(self, analysis: Analysis) -> Analysis:
        derivation = analysis.derivation
        heads, relations = self.lowered_arcs(derivation.heads, analysis.relations, derivation.tags)
        if (heads, relations) == self.tree(analysis):
            return analysis
        return analysis._replace(derivation=replace(derivation, heads=heads), relations=relations)

    def lowered_arcs(
        self, heads: Sequence[int], relations: Sequence[str] | None, tags: Sequence[str]
    ) -> Arcs:
        if self.labelled:
            return deprojectivize(heads, relations)
        marked = [tag + mark for tag, mark in zip(tags, relations or (), strict=True)]
        return deprojectivize(heads, marked)[0], None

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        return score_attachments(*self.pairs(results))

    def suits(self, inventory: Inventory) -> bool:
        one_spine = inventory.spines[FIRST_SPINE:] == [(WORD,)]
        only_sisters = all(label.kind == Kind.SISTER for label in inventory.labels)
        return super().suits(inventory) and one_spine and only_sisters


FORMALISMS: Mapping[str, type[Formalism]] = {kind.name: kind for kind in (Phrases, Dependencies, NoTrees)}


def _dependency_analysis(
    sentence: Sentence, heads: tuple[int, ...], relations: tuple[str, ...] | None
) -> Analysis:
    n = len(sentence.words)
    tags, spines = sentence.tags or (UNKNOWN,) * n, ((WORD,),) * n
    levels, kinds = (0,) * n, (Kind.SISTER,) * n
    return Analysis(Derivation(sentence.words, tags, spines, heads, levels, kinds), relations)


def _has_one_root(train: Sequence[Sentence]) -> bool:
    """A parser that may give several roots often does, so a few such sentences do not make a convention."""
    several = [sentence for sentence in train if sentence.heads and sentence.heads.count(0) > 1]
    if len(several) >= _STRAY_ROOTS * len(train):
        return False
    if several:
        log.warning(
            "%d of %d training sentences have several roots, first at %s; their later roots are put under "
            "the first, unless model.single_root=false",
            len(several),
            len(train),
            several[0].where,
        )
    return True


def _under_the_first_root(
    heads: Sequence[int], relations: Sequence[str] | None
) -> tuple[tuple[int, ...], tuple[str, ...] | None]:
    """A later root that shares the first one's relation, such as `root`, gets the relation `dep`."""
    first, *later = (m for m, head in enumerate(heads) if head == 0)
    new_heads, new_relations = list(heads), list(relations or ())
    for m in later:
        new_heads[m] = first + 1
        if relations and relations[m] == relations[first]:
            new_relations[m] = "dep"
    return tuple(new_heads), tuple(new_relations) or None
