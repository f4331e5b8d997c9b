"""A parsed sentence, as users meet it."""

from dataclasses import dataclass, field

from nltk import Tree

from tagstruct.grammar import Derivation
from tagstruct.treebank import Sentence


@dataclass(frozen=True)
class Result:
    """One parsed sentence.

    Attributes:
        heads: As in CoNLL: words count from 1, and 0 is the root.
        derivation: The spines and adjunctions. None from a dependency model, or if there are no words.
        fallback: Whether the sentence was parsed in pieces, or no analysis survived pruning.
        probabilities: If asked for, the probability that each word has that head.
        alternatives: With `k` above 1, the next best distinct trees, best first.
        log_probability: With `k` above 1, that of this derivation.
        fine_tags, lemmas, features: CoNLL-U's XPOS, LEMMA and FEATS, such as `Case=Nom|Number=Sing` or `_`.
            Each is None unless the model has learned that column.
    """

    sentence: Sentence
    tags: tuple[str, ...]
    heads: tuple[int, ...]
    derivation: Derivation | None = None
    fallback: bool = False
    probabilities: tuple[float, ...] | None = None
    alternatives: tuple["Result", ...] = ()
    log_probability: float | None = None
    fine_tags: tuple[str, ...] | None = None
    lemmas: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    _relations: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def words(self) -> tuple[str, ...]:
        return self.sentence.words

    @property
    def _columns(self) -> dict[str, tuple[str, ...]]:
        """Those of `fine_tags`, `lemmas` and `features` that it has, by their names in a `Sentence`."""
        columns = {"fine_tags": self.fine_tags, "lemmas": self.lemmas, "morphology": self.features}
        return {name: column for name, column in columns.items() if column is not None}

    @property
    def tree(self) -> Tree | None:
        """The constituents under `TOP`, built from the derivation on first use."""
        if "_tree" not in vars(self):
            vars(self)["_tree"] = self.derivation.to_tree() if self.derivation else None
        return vars(self)["_tree"]

    @property
    def relations(self) -> tuple[str, ...] | None:
        """Each arc's label: a relation, or an adjunction's triple. None from an unlabelled model."""
        return self.derivation.relations() if self.derivation else self._relations
