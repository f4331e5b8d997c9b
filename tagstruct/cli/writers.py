"""A parser's result as text, in each output format."""

import json
import re
from typing import TYPE_CHECKING, Any

from nltk.tree import TreePrettyPrinter

from tagstruct.grammar.drawing import draw_arcs
from tagstruct.treebank import Sentence, format_tree
from tagstruct.treebank.conllu import format_parse

if TYPE_CHECKING:
    from tagstruct.pipeline.result import Result

_LONGEST_DRAWING = 100  # words; NLTK's drawing recurses, and its cost grows faster than the square
_FAILED_TREE = "(())"
# JSON leaves these bare: characters at which some readers end a line, and a file name's undecoded bytes.
_UNSAFE = re.compile("[\x85\u2028\u2029\udc80-\udcff]")


def format_result(
    result: "Result",
    to: str,
    tag_column: str,
    scores: bool = False,
    *,
    kept_tags: bool = False,
    name_file: bool = False,
) -> str:
    """All but CoNLL-U give a sentence with no words a line too, so that output stays aligned with input.

    Args:
        scores: write the result's alternatives too, and its probabilities where the format has room.
        kept_tags: the tags are the input's, and not predictions.
        name_file: say in JSON which file the sentence is from.
    """
    parses = (result, *result.alternatives) if scores else (result,)
    match to:
        case "trees" if result.sentence.fault:
            return _FAILED_TREE + "\n"
        case "trees":
            return "\t".join(format_tree(parse.tree) for parse in parses if parse.words) + "\n"
        case "conllu":
            ranked = enumerate(parses, 1)
            return "".join(_conllu(parse, tag_column, kept_tags, rank, scores) for rank, parse in ranked)
        case "json":
            return _json(result, scores, name_file) + "\n"
    return "\n".join(map(_drawing, parses)) + "\n"


def _conllu(result: "Result", tag_column: str, kept_tags: bool, rank: int, scores: bool) -> str:
    sentence = result.sentence
    if sentence.tree is not None:  # It has no columns to keep, and its tags belong in the model's.
        tags: dict[str, Any] = {tag_column: result.tags}
        sentence = Sentence(sentence.words, identifier=sentence.identifier, **tags)
    predicted: dict[str, Any] = {"heads": result.heads, "relations": result.relations}
    if not kept_tags:
        predicted[tag_column] = result.tags
    for name, column in result._columns.items():
        if not (kept_tags and getattr(sentence, name)):
            predicted[name] = column
    comments = ["fallback = yes"] if result.fallback else []
    if scores and result.log_probability is not None:
        comments += [f"rank = {rank}", f"log_probability = {result.log_probability:.4f}"]
    misc = None
    if scores and result.probabilities:
        misc = [f"HeadProbability={p:.4f}" for p in result.probabilities]
    return format_parse(sentence, predicted, comments, misc, rank)


def _json(result: "Result", scores: bool, name_file: bool) -> str:
    sentence = result.sentence
    record = {"words": result.words} | _analysis(result, scores)
    for name in ("fine_tags", "lemmas", "features"):
        if (column := getattr(result, name)) is not None:
            record[name] = column
    if sentence.offsets is not None:
        record["offsets"] = sentence.offsets
    if name_file:
        record["file"] = sentence.file
    if sentence.fault:
        record["skipped"] = sentence.fault
    if scores:
        record["alternatives"] = [_analysis(parse, scores) for parse in result.alternatives]
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False))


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
    if result.sentence.fault:
        return f"(skipped: {result.sentence.fault})\n"
    if not result.words:
        return ""
    note = "(fallback parse)\n" if result.fallback else ""
    if len(result.words) > _LONGEST_DRAWING:
        return f"{note}(not drawn: over {_LONGEST_DRAWING} words) {' '.join(result.words)}\n"
    if result.tree is None:
        return note + draw_arcs(result.words, result.tags, result.heads, result.relations)
    return note + TreePrettyPrinter(result.tree).text(unicodelines=True, maxwidth=None)
