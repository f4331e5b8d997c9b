"""What every parser finds: a derivation, whose adjunctions have labels.

A dependency tree is treated as a derivation in which every word has the same one-level spine and the
labels carry relations. Both formalisms then share their components and their chart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import accumulate
from typing import Any, NamedTuple

from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.grammar.projective import plain_relation
from tagstruct.treebank.sentence import NO_HEAD, TOP, Bracket

# No treebank can use these names, since they hold brackets.
ROOT, BARE, WORD, NOTHING = "(root)", "(bare)", "(word)", "(nothing)"

_OF_A_JOINING_ARC = {"relations": "dep", "probabilities": 0.0, "relation_probabilities": 0.0}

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
    """One parse of a sentence. A phrase parser's has no `relations`, unless they were given.

    In a gold analysis, the relations of lifted arcs are marked, and a word whose attachment is not wholly
    known has the head -1.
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


def top_of(spine: Spine) -> str:
    return spine[-1] if spine else BARE


def site_of(spine: Spine, level: int, kind: int) -> tuple[str, str]:
    """The phrase that a modifier joins, and its head child. The head child of a copy is the level itself."""
    below = spine[:level] if kind == Kind.SISTER else spine[: level + 1]
    return spine[level], top_of(below)


def joined(pieces: Sequence[Analysis]) -> Analysis:
    """One analysis, in which the later pieces hang from the first one's root, at a new level `TOP`."""

    def in_a_row(name: str, owners: Sequence[object] = pieces) -> list[Any]:
        return [value for owner in owners for value in getattr(owner, name) or ()]

    derivations = [piece.derivation for piece in pieces]
    words = {field.name: in_a_row(field.name, derivations) for field in fields(Derivation)}
    arcs = {name: values for name in _OF_A_JOINING_ARC if (values := in_a_row(name))}
    starts = list(accumulate((len(derivation.words) for derivation in derivations[:-1]), initial=0))
    heads = [head and head + start for d, start in zip(derivations, starts, strict=True) for head in d.heads]
    root, *later_roots = (m for m, head in enumerate(heads) if head == 0)
    words["heads"], top = heads, len(words["spines"][root])
    words["spines"][root] += (TOP,)
    for m in later_roots:
        heads[m], words["levels"][m], words["kinds"][m] = root + 1, top, Kind.SISTER
        for name, column in arcs.items():
            column[m] = _OF_A_JOINING_ARC[name]
    of_phrases = {
        (label, start + first, start + end): probability
        for piece, start in zip(pieces, starts, strict=True)
        for (label, first, end), probability in (piece.phrase_probabilities or {}).items()
    }
    known = [piece.log_probability for piece in pieces if piece.log_probability is not None]
    return Analysis(
        Derivation(**{name: tuple(column) for name, column in words.items()}),
        log_probability=sum(known) if len(known) == len(pieces) else None,
        fallback=True,
        phrase_probabilities=of_phrases or None,
        **{name: tuple(column) for name, column in arcs.items()},  # type: ignore[arg-type]
    )
