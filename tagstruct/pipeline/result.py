"""An analysed sentence, as users meet it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tagstruct.errors import UserError
from tagstruct.grammar.derivation import Derivation
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.deferred import now
from tagstruct.pipeline.layer import Layer, Output
from tagstruct.text.tokens import Span
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conllu import format_parse
from tagstruct.treebank.sentence import OTHER_COLUMNS, PLACE, TOP, UNKNOWN, Bracket
from tagstruct.treebank.surface import surface_of
from tagstruct.treebank.trees import phrase_spans, tree_of, with_functions

if TYPE_CHECKING:
    from nltk import Tree

# As Universal Dependencies escapes them.
_IN_MISC = str.maketrans({"|": r"\p", " ": r"\s", "\t": r"\t", "\n": r"\n"})
_RECORD_KEYS = {"lemmas": "lemma", "tags": "upos", "fine_tags": "xpos", "morphology": "feats"}
TREES = DEPENDENCIES, PHRASES = "dependencies", "phrases"
"""The layers of trees, whose values are analyses. A model may have either, or both."""
FUNCTIONS = "functions"
"""The layer of function tags, which a tree shows in its labels."""
_NO_TREE = Analysis(Derivation((), (), (), (), (), ()))


class Phrase(NamedTuple):
    """A constituent: the words `[start, end)` of its sentence, and from raw text its characters too.

    Its `label` includes any function tags. It has a `probability` if the parser was asked for those.
    """

    label: str
    text: str
    offsets: Span | None
    start: int
    end: int
    probability: float | None = None


class Certainty(NamedTuple):
    """Of a structure that is no tree: its own, and if asked for, that of each word's part in it."""

    log_probability: float
    probabilities: tuple[float, ...] | None


@dataclass(frozen=True, repr=False)
class Result:
    """One parsed sentence: a view of the values that the model's layers have for it.

    Attributes:
        alternatives: With `k` above 1, the next best distinct trees, best first.
    """

    sentence: Sentence
    _values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    _layers: Sequence[Layer] = field(default=(), compare=False)
    _tag_column: str = field(default="tags", compare=False)
    _kept_tags: bool = field(default=False, compare=False)
    alternatives: tuple["Result", ...] = ()
    _certainty: Certainty | None = None

    def __repr__(self) -> str:
        return f"Result(words={self.words}, layers={self.layers})"

    @property
    def layers(self) -> dict[str, Any]:
        """All that the model predicts, by name."""
        return {layer.name: layer.value(self) for layer in self._layers}

    def _tree_of(self, layer: str) -> Analysis | None:
        value = now(self._values.get(layer))
        return value if isinstance(value, Analysis) else None  # A user's column may have that name too.

    @property
    def _analysis(self) -> Analysis:
        """That of the arcs. Phrases give them if the model has no dependencies."""
        return self._tree_of(DEPENDENCIES) or self._tree_of(PHRASES) or _NO_TREE

    @property
    def _functions(self) -> Mapping[Bracket, str] | None:
        return self._values.get(FUNCTIONS)

    @property
    def words(self) -> tuple[str, ...]:
        return self.sentence.words

    @property
    def text(self) -> str:
        """The sentence as it was written. Words that came with no text are joined by spaces."""
        return surface_of(self.sentence).text

    @property
    def offsets(self) -> tuple[Span, ...] | None:
        """From raw text, each word's characters `[start, end)` in its string or file."""
        return self.sentence.offsets

    @property
    def document(self) -> int:
        """Which of several strings or files it is from, counting from 0."""
        return self.sentence.document

    @property
    def tree(self) -> Tree | None:
        """The constituents under `TOP`, built from the derivation on first use."""
        if "_tree" not in vars(self):
            tree = self.derivation.to_tree() if self.derivation else None
            if self._functions:
                phrases = with_functions(phrase_spans(tree), self._functions)
                tree = tree_of(TOP, list(zip(self.words, self.tags, strict=True)), phrases)
            vars(self)["_tree"] = tree
        return vars(self)["_tree"]

    @property
    def tags(self) -> tuple[str, ...]:
        """Empty if the model has no tagger."""
        return self._values.get("tags") or self._analysis.derivation.tags

    @property
    def fine_tags(self) -> tuple[str, ...] | None:
        """CoNLL-U's XPOS, if the model has learned it. So too LEMMA and FEATS, below."""
        return self._values.get("fine_tags")

    @property
    def lemmas(self) -> tuple[str, ...] | None:
        return self._values.get("lemmas")

    @property
    def features(self) -> tuple[str, ...] | None:
        return self._values.get("morphology")

    @property
    def heads(self) -> tuple[int, ...]:
        """Words count from 1, and 0 is the root. Empty if the model has no parser."""
        return self._analysis.derivation.heads

    @property
    def relations(self) -> tuple[str, ...] | None:
        """Each arc's label: a relation, or an adjunction's triple. None from an unlabelled model."""
        analysis = self._analysis
        is_of_phrases = not (analysis.relations or self._tree_of(DEPENDENCIES)) and self._tree_of(PHRASES)
        return analysis.derivation.relations() if is_of_phrases else analysis.relations

    @property
    def derivation(self) -> Derivation | None:
        """The spines and adjunctions. None from a dependency model, or if there are no words."""
        return phrases.derivation if (phrases := self._tree_of(PHRASES)) else None

    @property
    def fallback(self) -> bool:
        """Whether the sentence was parsed in pieces, or no analysis survived pruning."""
        return self._analysis.fallback

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        """If asked for, the probability that each word has that head, or with no parser, its part."""
        return (self._certainty or self._analysis).probabilities

    @property
    def relation_probabilities(self) -> tuple[float, ...] | None:
        """Likewise, that it has both that head and that relation."""
        return self._analysis.relation_probabilities

    @property
    def log_probability(self) -> float | None:
        """With `k` above 1 or with probabilities, that of this derivation."""
        return (self._certainty or self._analysis).log_probability

    def phrases(self, label: str | None = None) -> list[Phrase]:
        """The constituents with that label, or all. They go from left to right, each before those in it.

        `NP` finds `NP-SBJ` too.
        """
        if not self.words:
            return []
        if not (analysis := self._tree_of(PHRASES)):
            raise UserError("This model builds no phrases; use its heads or its layers, or model=tag.")
        surface, offsets = surface_of(self.sentence), self.offsets
        in_text = [span for token in surface.tokens for span in token.word_spans(surface.text)]
        phrases, plain = [], phrase_spans(analysis.derivation.to_tree())
        chances = analysis.phrase_probabilities
        labelled = with_functions(plain, self._functions or {})
        for bracket, (full_label, start, end) in zip(plain, labelled, strict=True):
            if label in (None, full_label, bracket[0]):
                text = surface.text[in_text[start][0] : in_text[end - 1][1]]
                characters = (offsets[start][0], offsets[end - 1][1]) if offsets else None
                probability = None if chances is None else chances.get(bracket, 0.0)
                phrases.append(Phrase(full_label, text, characters, start, end, probability))
        return phrases

    def to_conllu(self, scores: bool = False, offsets: bool = False) -> str:
        """The table and the blank line after it.

        `scores` adds any probabilities and alternatives, and `offsets` each token's place in any raw text.
        """
        parses = (self, *self.alternatives) if scores else (self,)
        return "".join(parse._table(rank, scores, offsets) for rank, parse in enumerate(parses, 1))

    def records(self) -> list[dict[str, Any]]:
        """A row for each word, as for `pandas.DataFrame`. docs/corpus.md has the columns."""
        sentence, n = self.sentence, len(self.words)
        columns: dict[str, Any] = {"tags": None, self._tag_column: self.tags}
        columns |= {name: column for name, column in self._output().columns.items() if name != "tags"}
        starts, ends = zip(*self.offsets, strict=True) if self.offsets else (None, None)
        table = {
            "id": range(1, n + 1),
            "form": self.words,
            **{key: columns.pop(name, None) for name, key in _RECORD_KEYS.items()},
            "head": self.heads,
            "deprel": self.relations,
            "start": starts,
            "end": ends,
        }
        if self.probabilities and not self.heads:
            table["probability"] = self.probabilities
        elif self.probabilities:
            table["head_probability"] = self.probabilities
            table["relation_probability"] = self.relation_probabilities
        table |= {name: column for name, column in columns.items() if name not in table}
        place = {"file": sentence.file or None, "document": sentence.document}
        place["sent_id"] = sentence.identifier or None
        rows = zip(*(column or [None] * n for column in table.values()), strict=True)
        return [place | dict(zip(table, row, strict=True)) for row in rows]

    def _as_sentence(self) -> Sentence:
        """The parse as a treebank would hold it."""
        tree = self.derivation.to_tree() if self.derivation and self._functions else self.tree
        arcs: dict[str, Any] = {"heads": self.heads, "relations": self.relations}
        return Sentence(self.words, self.tags, tree=tree, functions=self._functions, **arcs)

    def _output(self, rank: int | None = None) -> Output:
        """With a `rank`, any log-probability too."""
        output = Output(comments=["fallback = yes"] if self.fallback else [])
        for layer in self._layers:
            if layer.name in self._values:
                layer.write(self._values[layer.name], output)
        if rank and self.log_probability is not None:
            output.comments += [f"rank = {rank}", f"log_probability = {self.log_probability:.4f}"]
        return output

    def _table(self, rank: int, scores: bool, offsets: bool) -> str:
        sentence, output = self.sentence, self._output(rank if scores else None)
        tags: dict[str, Any] = {self._tag_column: self.tags} if self.tags else {}
        if sentence.tree is not None and not sentence.conll_lines:
            # It has no columns to keep, and its tags belong in the model's.
            place = {name: getattr(sentence, name) for name in PLACE}
            sentence = Sentence(sentence.words, **place, **tags)
        predicted: dict[str, Any] = {"heads": self.heads, "relations": self.relations} if self.heads else {}
        columns = tags | {name: column for name, column in output.columns.items() if name in OTHER_COLUMNS}
        kept = [name for name in columns if self._kept_tags and getattr(self.sentence, name)]
        unchanged = [name for name in kept if UNKNOWN not in getattr(self.sentence, name)]
        if self._kept_tags and UNKNOWN not in (self.sentence.tags or (UNKNOWN,)):
            unchanged += tags
        predicted |= {name: column for name, column in columns.items() if name not in unchanged}
        in_misc = {
            name: column for name, column in output.columns.items() if name not in ("tags", *OTHER_COLUMNS)
        }
        if scores and self.probabilities:
            in_misc["HeadProbability" if self.heads else "Probability"] = [
                f"{p:.4f}" for p in self.probabilities
            ]
            if self.relations and self.relation_probabilities:
                in_misc["RelationProbability"] = [f"{p:.4f}" for p in self.relation_probabilities]
        entries = (
            [f"{name}={str(cell).translate(_IN_MISC)}" for cell in column] for name, column in in_misc.items()
        )
        misc = list(map("|".join, zip(*entries, strict=True)))
        return format_parse(sentence, predicted, output.comments, misc, rank, kept, offsets)

    def _repr_svg_(self) -> str | None:
        """What a notebook shows."""
        from tagstruct.grammar.pictures import arc_picture, tree_picture  # Parsing need not wait for svgling.

        if not self._tree_of(DEPENDENCIES) and self.tree is not None:
            return tree_picture(self.tree)
        return arc_picture(self.words, self.heads, self.relations, self.tags) if self.heads else None


def with_analyses(result: Result, layer: str, analyses: Sequence[Analysis]) -> Result:
    """The result with the first of these as its tree, and with the others as its alternatives."""
    parses = [
        replace(result, _values={**result._values, layer: analysis}, alternatives=()) for analysis in analyses
    ]
    return _with_alternatives(result, parses)


def with_ranking(result: Result, ranking: Sequence[tuple[dict[str, Any], Certainty]]) -> Result:
    """Likewise, for the values of other layers."""
    ranked = [replace(result, _values={**result._values, **values}, _certainty=c) for values, c in ranking]
    return _with_alternatives(result, ranked)


def _with_alternatives(result: Result, ranked: Sequence[Result]) -> Result:
    return replace(ranked[0], alternatives=tuple(ranked[1:])) if ranked else result
