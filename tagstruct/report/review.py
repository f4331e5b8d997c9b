"""What a review has found: as records, as text, and as a page with the trees drawn."""

from collections.abc import Sequence
from typing import Any

from tagstruct.grammar.pictures import arc_picture, tree_picture
from tagstruct.models.review import Suspect, Unsure
from tagstruct.pipeline.result import Result
from tagstruct.report.page import templates
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket

_WORDS_SHOWN = 3
_WORDS_OF_A_PHRASE = 6


def as_records(suspects: Sequence[Suspect], unsure: Sequence[Unsure]) -> dict[str, Any]:
    return {
        "suspects": [
            {
                **_place(entry.where),
                "words": entry.result.words,
                "annotated": _record(entry.annotated, entry.result),
                "probability": entry.probability,
                "alternative": _record(entry.alternative, entry.result),
                "alternative_probability": entry.alternative_probability,
            }
            for entry in suspects
        ],
        "unsure": [
            {
                **_place(entry.result.sentence.where),
                "words": entry.result.words,
                "probability": entry.probability,
                "least_sure": entry.words,
                "word_probabilities": entry.result.relation_probabilities,
            }
            for entry in unsure
        ],
    }


def as_text(suspects: Sequence[Suspect], unsure: Sequence[Unsure]) -> str:
    lines = [f"{entry.where}: {_complaint(entry)}" for entry in suspects]
    for entry in unsure:
        lines.append(f"{entry.result.sentence.where}: {_doubt(entry)}: {' '.join(entry.result.words)}")
    return "".join(f"{line}\n" for line in lines)


def as_page(suspects: Sequence[Suspect], unsure: Sequence[Unsure], title: str) -> str:
    """It has no script, and no link to any other file."""
    sections: dict[str, list[tuple[Any, ...]]] = {
        "Annotations that may be wrong": [],
        "The least sure parses": [],
    }
    of_suspects, of_unsure = sections.values()
    for suspect in suspects:
        pictures = {
            "annotated": _picture(suspect.result.sentence, suspect.annotated, suspect.result),
            "the model's parse": _picture(suspect.result._as_sentence(), suspect.alternative, suspect.result),
        }
        of_suspects.append((suspect.where, suspect.result.words, _complaint(suspect), pictures))
    for entry in unsure:
        result, marked = entry.result, entry.words[:_WORDS_SHOWN]
        picture = (
            tree_picture(result.tree)
            if result.tree
            else arc_picture(result.words, result.heads, result.relations, wrong=marked)
        )
        of_unsure.append((result.sentence.where, result.words, _doubt(entry), {"the model's parse": picture}))
    return templates().get_template("review.html").render(title=title, sections=sections)


def _place(where: str) -> dict[str, Any]:
    file, _, line = where.rpartition(", line ")
    return {"file": file, "line": int(line)}


def _record(item: Bracket | None, result: Result) -> dict[str, Any] | None:
    names = ("label", "start", "end") if result.derivation else ("relation", "head", "word")
    return dict(zip(names, item, strict=True)) if item else None


def _complaint(entry: Suspect) -> str:
    annotated, alternative = (_in_words(item, entry.result) for item in (entry.annotated, entry.alternative))
    subject = (
        ""
        if entry.result.derivation or not entry.annotated
        else f"{_word(entry.result, entry.annotated[2])} "
    )
    return (
        f"{subject}is annotated {annotated} (probability {entry.probability:.2g}); "
        f"the model has {alternative} ({entry.alternative_probability:.2g})"
    ).removeprefix("is ")


def _doubt(entry: Unsure) -> str:
    words = ", ".join(_word(entry.result, position) for position in entry.words[:_WORDS_SHOWN])
    return f"probability {entry.probability:.2f} a word, least sure of {words}"


def _in_words(item: Bracket | None, result: Result) -> str:
    if item is None:
        return "no phrase"
    if not result.derivation:
        relation, head, _ = item
        return f"{'under' if relation == UNKNOWN else f'{relation} of'} {_word(result, head)}"
    label, start, end = item
    words, half = list(result.words[start:end]), _WORDS_OF_A_PHRASE // 2
    if len(words) > _WORDS_OF_A_PHRASE:
        words[half:-half] = ["…"]
    return f"({label} {' '.join(words)})"


def _word(result: Result, position: int) -> str:
    return f"{result.words[position - 1]} [{position}]" if position else "the root"


def _picture(sentence: Sentence, marked: Bracket | None, result: Result) -> str | None:
    if result.derivation:
        return tree_picture(sentence.tree, [marked] if marked else [])
    heads = sentence.heads or (NO_HEAD,) * len(sentence.words)
    return arc_picture(sentence.words, heads, sentence.relations, wrong=marked[2:] if marked else ())
