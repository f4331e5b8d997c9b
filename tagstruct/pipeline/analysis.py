"""What every parser finds: a derivation, whose adjunctions have labels.

A dependency tree is treated as a derivation in which every word has the same one-level spine and the
labels carry relations. Both formalisms then share their components and their chart.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.grammar.projective import plain_relation
from tagstruct.treebank.sentence import NO_HEAD, Bracket

# No treebank can use these names, since they hold brackets.
ROOT, BARE, WORD, NOTHING = "(root)", "(bare)", "(word)", "(nothing)"

Spine = tuple[str, ...]


class Label(NamedTuple):
    """An adjunction's triple (parent, head child, top of the modifier), kind and direction.

    A word with no phrase is `BARE` whatever its tag, so that a wrong tag does not rule a label out.
    """

    parent: str
    child: str
    top: str
    kind: int
    rightward: bool
    relation: str = ""

    def lowered(self) -> tuple["Label", "Label"]:
        """What it becomes if its arc was lifted and is put back: to the left, and to the right."""
        if (plain := plain_relation(self.relation)) == self.relation:
            return self, self
        leftward = self._replace(parent=WORD, rightward=False, relation=plain)
        return leftward, leftward._replace(rightward=True)


class Analysis(NamedTuple):
    """One parse of a sentence. Only dependency trees have `relations`, in which lifted arcs are marked.

    In the gold analysis of a partial annotation, a word whose attachment is not wholly known has the head -1.
    """

    derivation: Derivation
    relations: tuple[str, ...] | None = None
    probabilities: tuple[float, ...] | None = None
    log_probability: float | None = None
    fallback: bool = False
    relation_probabilities: tuple[float, ...] | None = None
    phrase_probabilities: Mapping[Bracket, float] | None = None

    def spines(self) -> list[Spine | None]:
        """Each word's spine, if it is known."""
        derivation = self.derivation
        return [None if h == NO_HEAD else s for s, h in zip(derivation.spines, derivation.heads, strict=True)]

    def labels(self) -> list[Label | None]:
        """The label of each word's adjunction, if it is known."""
        spines, labels = self.derivation.spines, list[Label | None]()
        attachments = zip(self.derivation.heads, self.derivation.levels, self.derivation.kinds, strict=True)
        for m, (head, level, kind) in enumerate(attachments):
            if head == NO_HEAD:
                labels.append(None)
                continue
            parent, child = site_of(spines[head - 1] if head else (ROOT,), level, kind)
            relation = self.relations[m] if self.relations else ""
            labels.append(Label(parent, child, top_of(spines[m]), int(kind), m >= head, relation))
        return labels


class Prediction(NamedTuple):
    """All that a pipeline has found for one sentence: its layers' values, and any analyses, best first."""

    values: Mapping[str, Any]
    analyses: list[Analysis]


def top_of(spine: Spine) -> str:
    return spine[-1] if spine else BARE


def site_of(spine: Spine, level: int, kind: int) -> tuple[str, str]:
    """The phrase that a modifier joins, and its head child. The head child of a copy is the level itself."""
    below = spine[:level] if kind == Kind.SISTER else spine[: level + 1]
    return spine[level], top_of(below)
