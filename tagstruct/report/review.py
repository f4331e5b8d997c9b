"""What a review has found: as records, as text, and as a page with the trees drawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tagstruct.grammar.pictures import Arcs, Row, between_arcs, tree_picture
from tagstruct.models.annotation_errors import LEMMAS, TAGS, TREE, LikelyError
from tagstruct.models.review import Unsure
from tagstruct.pipeline.result import Result
from tagstruct.report.page import templates
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import comment
from tagstruct.treebank.sentence import UNKNOWN, Bracket

_WORDS_SHOWN = 3
_WORDS_OF_A_PHRASE = 6
_OF_A_WORD = {TAGS: "tag", LEMMAS: "lemma"}


class _Picture(NamedTuple):
    """`focus` is how many pixels from its left it opens."""

    caption: str
    svg: str | None
    focus: int = 0


def as_records(errors: Sequence[LikelyError], unsure: Sequence[Unsure]) -> dict[str, Any]:
    return {
        "suspects": [
            {
                **_place(entry.where),
                "sent_id": _sent_id(entry.result),
                "layer": entry.layer,
                "words": entry.result.words,
                "annotated": _record(entry, entry.annotated, entry.result.sentence),
                "probability": entry.probability,
                "alternative": _record(entry, entry.alternative, entry.result._as_sentence()),
                "alternative_probability": entry.alternative_probability,
            }
            for entry in errors
        ],
        "unsure": [
            {
                **_place(entry.result.sentence.where),
                "sent_id": _sent_id(entry.result),
                "words": entry.result.words,
                "probability": entry.probability,
                "least_sure": entry.words,
                "word_probabilities": entry.result.relation_probabilities,
            }
            for entry in unsure
        ],
    }


def as_text(errors: Sequence[LikelyError], unsure: Sequence[Unsure]) -> str:
    lines = [f"{entry.where}: {_complaint(entry)}" for entry in errors]
    for entry in unsure:
        lines.append(f"{entry.result.sentence.where}: {_doubt(entry)}: {' '.join(entry.result.words)}")
    return "".join(f"{line}\n" for line in lines)


def as_page(errors: Sequence[LikelyError], unsure: Sequence[Unsure], title: str) -> str:
    """It has no script, and no link to any other file."""
    sections = {
        "Annotations that may be wrong": [
            (_sent_id(entry.result), entry.where, entry.result.words, _complaint(entry), _dispute(entry))
            for entry in errors
        ],
        "The least sure parses": [
            (_sent_id(e.result), e.result.sentence.where, e.result.words, _doubt(e), [_parse(e)])
            for e in unsure
        ],
    }
    return templates().get_template("review.html").render(title=title, sections=sections)


def _place(where: str) -> dict[str, Any]:
    file, _, line = where.rpartition(", line ")
    return {"file": file, "line": int(line)}


def _sent_id(result: Result) -> str | None:
    return comment(result.sentence.conll_lines or (), "sent_id")


def _record(entry: LikelyError, item: Bracket | None, sentence: Sentence) -> dict[str, Any] | None:
    """A tag or a lemma has the keys of its word's arc too, so that a program can read all entries alike."""
    if item and entry.layer != TREE and not entry.result.derivation:
        value, i, word = item
        relation = sentence.relations[i] if sentence.relations else UNKNOWN
        head = (sentence.heads or ())[i]
        return {"relation": relation, "head": head, "word": word, _OF_A_WORD[entry.layer]: value}
    names = ("label", "start", "end") if entry.result.derivation else ("relation", "head", "word")
    return dict(zip(names, item, strict=True)) if item else None


def _complaint(entry: LikelyError) -> str:
    result, chances = entry.result, (entry.probability, entry.alternative_probability)
    word = entry.annotated and _word(result, entry.annotated[2])
    if entry.layer == TREE:
        annotated, alternative = (_in_words(item, result) for item in (entry.annotated, entry.alternative))
        annotated = f"annotated {annotated}" if result.derivation else f"{word} is annotated {annotated}"
    else:
        assert entry.annotated and entry.alternative
        annotated = f"{word} has the {_OF_A_WORD[entry.layer]} {entry.annotated[0]}"
        alternative = entry.alternative[0]
    if entry.layer == LEMMAS:
        return f"{annotated}; the model has {alternative}"
    return f"{annotated} (probability {chances[0]:.2g}); the model has {alternative} ({chances[1]:.2g})"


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


def _dispute(entry: LikelyError) -> list[_Picture]:
    """Dependencies share one row of words. Phrases are two trees."""
    result, annotated, parsed = entry.result, entry.result.sentence, entry.result._as_sentence()
    if result.derivation:
        sides = ("annotated", annotated, entry.annotated), ("the model's parse", parsed, entry.alternative)
        return [
            _Picture(name, tree_picture(parse.tree, [item] if item else [])) for name, parse, item in sides
        ]
    assert entry.annotated and entry.alternative and annotated.heads
    word = entry.annotated[2]
    marked = {layer: [word] * (entry.layer == layer) for layer in (TREE, TAGS, LEMMAS)}

    def rows(sentence: Sentence) -> list[Row]:
        """From the words outwards."""
        columns = {LEMMAS: marked[LEMMAS] and sentence.lemmas, TAGS: sentence.tags, TREE: sentence.relations}
        return [Row(column, marked[layer]) for layer, column in columns.items() if column]

    every = [*reversed(rows(annotated)), Row(result.words, [word], is_words=True), *rows(parsed)]
    drawn = between_arcs(every, Arcs(annotated.heads, marked[TREE]), Arcs(result.heads, marked[TREE]))
    caption = "the annotation is above the words, and the model's parse below"
    return [_Picture(caption, drawn.svg, drawn.middles[word])] if drawn else []


def _parse(entry: Unsure) -> _Picture:
    result, marked, caption = entry.result, entry.words[:_WORDS_SHOWN], "the model's parse"
    if result.tree:
        return _Picture(caption, tree_picture(result.tree))
    rows = [Row(row, marked) for row in (result.relations, result.tags) if row]
    drawn = between_arcs([Row(result.words, is_words=True), *rows], Arcs(result.heads, marked))
    return _Picture(caption, drawn.svg, drawn.middles[marked[0]]) if drawn else _Picture(caption, None)
