"""Phrases and dependencies: how each turns gold sentences into analyses, and analyses into results."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from tagstruct.errors import UserError
from tagstruct.grammar import (
    Derivation,
    HeadRules,
    Kind,
    deprojectivize,
    extract,
    projectivize,
)
from tagstruct.grammar.projective import Arcs, arcs_cross
from tagstruct.metrics import score_attachments, score_brackets
from tagstruct.metrics.functions import score_functions
from tagstruct.pipeline.analysis import NOTHING, WORD, Analysis, Label
from tagstruct.pipeline.inventory import FIRST_SPINE, Inventory
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence, format_tree
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN

log = logging.getLogger(__name__)

_STRAY_ROOTS = 0.05  # Several roots in a smaller share of the sentences are taken for slips.


@dataclass(frozen=True)
class Formalism:
    """What the two have in common.

    Attributes:
        rules: The head rules, if the treebank has brackets.
        labelled, projective, single_root: The trees that the parser can find.
        lifts: Whether the chart is projective though the trees are not. Crossing arcs are then lifted for
            training, with a mark in their labels by which they are lowered after parsing.
        regular_adjunction: Whether a repeated phrase is a copy of a level, or else a level of its own.
    """

    name: ClassVar[str]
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
        raise NotImplementedError

    @property
    def has_phrases(self) -> bool:
        return "spines" in self.needs

    def analysis(self, sentence: Sentence) -> Analysis:
        """The gold analysis, or else the nearest that the parser can reach."""
        raise NotImplementedError

    def relations(self, labels: Sequence[Label], numbers: Sequence[int]) -> tuple[str, ...] | None:
        """An analysis's `relations`, given the number of each word's label."""
        raise NotImplementedError

    def result(self, sentence: Sentence, analysis: Analysis) -> Result:
        raise NotImplementedError

    def tree(self, analysis: Analysis) -> Hashable:
        """A value that is equal for analyses which a user could not tell apart."""
        raise NotImplementedError

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        raise NotImplementedError

    def label_name(self, label: Label) -> str:
        raise NotImplementedError

    def suits(self, inventory: Inventory) -> bool:
        """Whether training could have made this formalism together with that inventory."""
        flags = self.labelled, self.projective, self.single_root, self.lifts, self.regular_adjunction
        return all(isinstance(flag, bool) for flag in flags)

    def with_arcs(self, sentence: Sentence) -> Sentence:
        """A bracketed tree's dependencies are those of its derivation."""
        if self.rules is None or sentence.tree is None:
            return sentence
        if sentence.is_partial:
            return replace(sentence, heads=(NO_HEAD,) * len(sentence.words))
        derivation = extract(sentence.tree, self.rules)
        return replace(sentence, heads=derivation.heads, relations=derivation.relations())

    def to_dict(self) -> dict[str, Any]:
        """All but the head rules."""
        return {"name": self.name} | {key: value for key, value in vars(self).items() if key != "rules"}


class Phrases(Formalism):
    """Constituency trees, as spines and adjunctions."""

    name, output, needs = "phrases", "trees", frozenset({"spines"})

    @classmethod
    def for_treebank(
        cls, train: Sequence[Sentence], rules: HeadRules | None, asked: Mapping[str, bool], can_cross: bool
    ) -> Formalism:
        if rules is None:
            raise UserError(f"{train[0].where}: model=tag needs bracketed trees; for CoNLL, use model=mst2")
        phrases = cls(rules, **asked)
        if not (phrases.labelled and phrases.projective and phrases.single_root):
            raise UserError("model=tag is always labelled and projective, with one root")
        return phrases

    def analysis(self, sentence: Sentence) -> Analysis:
        assert self.rules
        if sentence.is_partial:  # Which word heads a phrase depends on the brackets that are missing.
            return _dependency_analysis(sentence, (NO_HEAD,) * len(sentence.words), None)
        return Analysis(extract(sentence.tree, self.rules, self.regular_adjunction))

    def relations(self, labels: Sequence[Label], numbers: Sequence[int]) -> None:
        return None

    def result(self, sentence: Sentence, analysis: Analysis) -> Result:
        derivation = analysis.derivation
        return _result(sentence, analysis, heads=derivation.heads, derivation=derivation)

    def tree(self, analysis: Analysis) -> Hashable:
        return format_tree(analysis.derivation.to_tree())

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        uas = score_attachments(gold, predicted)["uas"]
        return {"uas": uas, **score_brackets(gold, predicted), **score_functions(gold, predicted)}

    def label_name(self, label: Label) -> str:
        return NOTHING if label.parent == NOTHING else f"{label.parent}/{label.child}/{label.top}"

    def suits(self, inventory: Inventory) -> bool:
        return super().suits(inventory) and self.labelled and self.projective and self.single_root


class Dependencies(Formalism):
    """Dependency trees, from a table or from brackets and head rules."""

    name, output = "dependencies", "conllu"

    @classmethod
    def for_treebank(
        cls, train: Sequence[Sentence], rules: HeadRules | None, asked: Mapping[str, bool], can_cross: bool
    ) -> Formalism:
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
        sentence, unknown = self.with_arcs(sentence), (UNKNOWN,) * len(sentence.words)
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

    def relations(self, labels: Sequence[Label], numbers: Sequence[int]) -> tuple[str, ...]:
        return tuple([labels[number].relation for number in numbers])

    def result(self, sentence: Sentence, analysis: Analysis) -> Result:
        heads, relations = self.tree(analysis)
        return _result(sentence, analysis, heads=heads, _relations=relations)

    def tree(self, analysis: Analysis) -> Arcs:
        """The heads and relations, with lifted arcs put back."""
        return self.lowered(analysis.derivation.heads, analysis.relations, analysis.derivation.tags)

    def lowered(self, heads: Sequence[int], relations: Sequence[str] | None, tags: Sequence[str]) -> Arcs:
        if self.labelled:
            return deprojectivize(heads, relations)
        marked = [tag + mark for tag, mark in zip(tags, relations or (), strict=True)]
        return deprojectivize(heads, marked)[0], None

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        return score_attachments(gold, predicted)

    def label_name(self, label: Label) -> str:
        return label.relation

    def suits(self, inventory: Inventory) -> bool:
        one_spine = inventory.spines[FIRST_SPINE:] == [(WORD,)]
        only_sisters = all(label.kind == Kind.SISTER for label in inventory.labels)
        return super().suits(inventory) and one_spine and only_sisters


FORMALISMS: Mapping[str, type[Formalism]] = {Phrases.name: Phrases, Dependencies.name: Dependencies}


def _dependency_analysis(
    sentence: Sentence, heads: tuple[int, ...], relations: tuple[str, ...] | None
) -> Analysis:
    n = len(sentence.words)
    tags, spines, levels, kinds = (
        sentence.tags or (UNKNOWN,) * n,
        ((WORD,),) * n,
        (0,) * n,
        (Kind.SISTER,) * n,
    )
    return Analysis(Derivation(sentence.words, tags, spines, heads, levels, kinds), relations)


def _result(sentence: Sentence, analysis: Analysis, **tree: Any) -> Result:
    return Result(
        sentence,
        analysis.derivation.tags,
        fallback=analysis.fallback,
        probabilities=analysis.probabilities,
        relation_probabilities=analysis.relation_probabilities,
        _phrase_probabilities=analysis.phrase_probabilities,
        log_probability=analysis.log_probability,
        fine_tags=analysis.columns.get("fine_tags"),
        lemmas=analysis.columns.get("lemmas"),
        features=analysis.columns.get("morphology"),
        **tree,
    )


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
