"""A parser's result as text, in each output format."""

import json
import re
from typing import TYPE_CHECKING

from nltk.tree import TreePrettyPrinter

from tagstruct.grammar.drawing import draw_arcs
from tagstruct.treebank import Sentence, format_conllu, format_tree

if TYPE_CHECKING:
    from tagstruct.models.parser import Result

_LONGEST_DRAWING = 100  # words; NLTK's drawing recurses, and its cost grows faster than the square
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # Some readers end a line at these, which JSON leaves bare.


def format_result(result: "Result", to: str, tag_column: str, scores: bool = False) -> str:
    """All but CoNLL-U give a sentence with no words a line too, so that output stays aligned with input.

    With `scores`, the result's alternatives are written too, and its probabilities where the format has room.
    """
    parses = (result, *result.alternatives) if scores else (result,)
    match to:
        case "trees":
            return "\t".join(format_tree(parse.tree) for parse in parses if parse.words) + "\n"
        case "conllu":
            ranked = enumerate(parses, 1)
            return "".join(_conllu(parse, tag_column, rank if scores else None) for rank, parse in ranked)
        case "json":
            return _json(result, scores) + "\n"
    return "\n".join(map(_drawing, parses)) + "\n"


def _conllu(result: "Result", tag_column: str, rank: int | None) -> str:
    sentence = result.sentence
    if sentence.tree is not None:  # its tags are not a column to keep
        sentence = Sentence(sentence.words)
    predicted = {tag_column: result.tags, "heads": result.heads, "relations": result.relations}
    comments = ["fallback = yes"] if result.fallback else []
    if rank and result.log_probability is not None:
        comments += [f"rank = {rank}", f"log_probability = {result.log_probability:.4f}"]
    misc = None
    if rank and result.probabilities:
        misc = [f"HeadProbability={p:.4f}" for p in result.probabilities]
    return format_conllu(sentence, predicted, comments, misc)


def _json(result: "Result", scores: bool) -> str:
    record = {"words": result.words} | _analysis(result, scores)
    if result.sentence.offsets is not None:
        record["offsets"] = result.sentence.offsets
    if scores:
        record["alternatives"] = [_analysis(parse, scores) for parse in result.alternatives]
    return _LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False))


def _analysis(result: "Result", scores: bool) -> dict[str, object]:
    record: dict[str, object] = {
        "tags": result.tags,
        "heads": result.heads,
        "relations": result.relations,
        "tree": None if result.tree is None else format_tree(result.tree),
        "fallback": bool(result.fallback),
    }
    if scores:
        record |= {"probabilities": result.probabilities, "log_probability": result.log_probability}
    return record


def _drawing(result: "Result") -> str:
    if not result.words:
        return ""
    note = "(fallback parse)\n" if result.fallback else ""
    if len(result.words) > _LONGEST_DRAWING:
        return f"{note}(not drawn: over {_LONGEST_DRAWING} words) {' '.join(result.words)}\n"
    if result.tree is None:
        return note + draw_arcs(result.words, result.tags, result.heads, result.relations)
    return note + TreePrettyPrinter(result.tree).text(unicodelines=True, maxwidth=None)
