"""Layers: the things that a model predicts, such as tags, lemmas, entities and trees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from tagstruct.metrics.breakdown import breakdown_of_spans
from tagstruct.metrics.labels import count_labels, items_of, summarise_labels
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import COLUMN_OF, misc_column
from tagstruct.treebank.schemes import labels_of, spelling_of
from tagstruct.treebank.sentence import UNKNOWN, Bracket

if TYPE_CHECKING:
    from tagstruct.pipeline.batch import Batch
    from tagstruct.pipeline.result import Result


@dataclass
class Output:
    """What layers add to a sentence's table: a label for each word by the column's name, and comments."""

    columns: dict[str, Sequence[Any]] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)


class Layer:
    """A component has one for each thing that it predicts, and gives an annotation of the same `name`."""

    name: str
    measures: tuple[str, ...] = ()
    """The scores that training prints. If there is no parser, the last layer's first picks the best pass."""

    def gold(self, sentence: Sentence) -> Any:
        """The right value, or None if the sentence does not have it."""
        raise NotImplementedError

    def scores(self, results: Sequence["Result"]) -> dict[str, float]:
        """Each result has the gold `sentence`, and the prediction among its `layers`."""
        raise NotImplementedError

    def write(self, value: Any, output: Output) -> None:
        """By default as a comment."""
        output.comments.append(f"{self.name} = {value}")

    def predicted(self, batch: "Batch") -> Sequence[Any] | None:
        """Each sentence's value, from a batch that all components have annotated."""
        return batch.annotations[self.name]

    def joined(self, pieces: Sequence[Any]) -> Any:
        """The value for a long line that a parser has taken in pieces. By default the first piece's."""
        return pieces[0]

    def value(self, result: "Result") -> Any:
        return result._values.get(self.name)

    def breakdown(self, results: Sequence["Result"]) -> dict[str, Any]:
        """Where the errors are, for the report."""
        return breakdown_of_spans([], self.measures[0])


class Column(Layer):
    """A label for each word, scored by accuracy. In CoNLL-U, a new column is `Name=label` in MISC."""

    labels: Sequence[str] = ()
    """Those that the model may give, if its component says."""

    def __init__(self, name: str, measure: str | None = None) -> None:
        self.name, self.measures = name, (measure or f"{name}_accuracy",)

    def gold(self, sentence: Sentence) -> Sequence[str] | None:
        if self.name in (columns := sentence.columns or {}):
            return columns[self.name]
        return getattr(sentence, self.name) if self.name in COLUMN_OF else misc_column(sentence, self.name)

    def scores(self, results: Sequence["Result"]) -> dict[str, float]:
        counts = [count_labels(gold, predicted, False) for gold, predicted in self.pairs(results)]
        return {self.measures[0]: summarise_labels(counts)["accuracy"]}

    def pairs(self, results: Sequence["Result"]) -> list[tuple[Sequence[str], Sequence[str]]]:
        """The gold and the predicted labels of each sentence."""
        return [(self.gold(r.sentence) or (UNKNOWN,) * len(r.words), self.value(r)) for r in results]

    def write(self, value: Sequence[str], output: Output) -> None:
        output.columns[self.name] = value

    def joined(self, pieces: Sequence[Sequence[str]]) -> tuple[str, ...]:
        return tuple(chain.from_iterable(pieces))

    def items(self, labels: Sequence[str]) -> list[Bracket]:
        """What is right or wrong as a whole."""
        return items_of(labels, are_spans=False)

    def breakdown(self, results: Sequence["Result"]) -> dict[str, Any]:
        pairs = zip(results, self.pairs(results), strict=True)
        spans = [(r.sentence, self.items(gold), self.items(predicted)) for r, (gold, predicted) in pairs]
        return breakdown_of_spans(spans, self.measures[0])


class Spans(Column):
    """Labels such as `B-NP` and `I-NP`, which are scored by the spans that they mark."""

    def __init__(self, name: str) -> None:
        self.name, self.measures = name, ("f1", "precision", "recall", "accuracy")

    def scores(self, results: Sequence["Result"]) -> dict[str, float]:
        pairs = self.pairs(results)
        spelling_of([result.sentence for result in results], [gold for gold, _ in pairs])  # Or a refusal.
        return summarise_labels([count_labels(*pair, are_spans=True) for pair in pairs])

    def items(self, labels: Sequence[str]) -> list[Bracket]:
        """Each span's type, with the gaps where it starts and ends."""
        return items_of(labels, are_spans=True)

    def labels_of(self, spans: Iterable[Bracket], words: int) -> tuple[str, ...]:
        """The inverse of `items`, in the scheme IOB2."""
        return labels_of(sorted(spans, key=lambda span: span[1]), words, "IOB2")
