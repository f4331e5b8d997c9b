"""What `tagstruct evaluate --by-label` adds."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from tagstruct.cli.options import print_table
from tagstruct.errors import UserError
from tagstruct.metrics.alignment import align
from tagstruct.metrics.attachments import scored_arcs
from tagstruct.metrics.brackets import scored_brackets
from tagstruct.metrics.by_label import Items, scores_by_label
from tagstruct.treebank import Sentence
from tagstruct.treebank.schemes import spans_of

_COLUMNS = "gold", "predicted", "precision", "recall", "f1"


def scores(
    gold: Sequence[Sentence],
    system: Sequence[Sentence],
    totals: Mapping[str, float],
    args: argparse.Namespace,
) -> dict[str, list[dict[str, Any]]]:
    """Of the items that the system's `totals` count."""
    if "words_f1" in totals:
        raise UserError(
            "--by-label needs the gold words and sentences; parse the gold file, not its raw text"
        )
    if "uas" in totals and "las" not in totals:
        raise UserError("--by-label needs relations in both files")

    def items(own: Sentence, truth: Sentence) -> Items:
        if own.columns:
            labels = own.columns["label"]
            spans = spans_of(labels) if "f1" in totals else [(label, i, i) for i, label in enumerate(labels)]
            return [(label, (start, end)) for label, start, end in spans]
        if "las" in totals:
            return scored_arcs(own, truth, args.punctuation or "keep", args.whole_relations)
        return scored_brackets(own, truth)

    return scores_by_label((items(truth, truth), items(guess, truth)) for truth, guess in align(gold, system))


def show(name: str, found: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    print(f"By label, in {name}:")
    print_table(
        *({"": key} | {row["label"]: row[key] for row in found["by_label"]} for key in _COLUMNS), spaced=False
    )
    if found["confusions"]:
        print("The commonest wrong labels in the right place:")
    for row in found["confusions"]:
        print("{count:7}  {gold} taken for {predicted}".format(**row))
