"""A parser's result as text, in each output format."""

import json
import re

from tagstruct.grammar.drawing import draw_arcs
from tagstruct.pipeline.result import DEPENDENCIES, FUNCTIONS, Result
from tagstruct.treebank import format_tree
from tagstruct.treebank.formats.columns import format_columns
from tagstruct.treebank.sentence import OTHER_COLUMNS

_LONGEST_DRAWING = 100  # words; NLTK's drawing recurses, and its cost grows faster than the square
_FAILED_TREE = "(())"
# JSON leaves these bare: characters at which some readers end a line, and a file name's undecoded bytes.
_UNSAFE = re.compile("[\x85\u2028\u2029\udc80-\udcff]")


def format_result(
    result: Result, to: str, scores: bool = False, name_file: bool = False, offsets: bool = False
) -> str:
    """All but tables give a sentence with no words a line too, so that output stays aligned with input.

    Args:
        scores: write the result's alternatives too, and its probabilities where the format has room.
        name_file: say in JSON which file the sentence is from.
        offsets: give each token's place in CoNLL-U. JSON always has any that there are.
    """
    parses = (result, *result.alternatives) if scores else (result,)
    match to:
        case "trees" if result.sentence.fault:
            return _FAILED_TREE + "\n"
        case "trees":
            return "\t".join(format_tree(parse.tree) for parse in parses if parse.words) + "\n"
        case "conllu":
            return result.to_conllu(scores, offsets)
        case "columns":
            return "".join(_columns(parse, rank if scores else None) for rank, parse in enumerate(parses, 1))
        case "json":
            return _json(result, scores, name_file) + "\n"
    return "\n".join(map(_drawing, parses)) + "\n"


def _columns(result: Result, rank: int | None = None) -> str:
    """The input's columns, with each prediction in the place of its own or after them."""
    sentence, output = result.sentence, result._output(rank)
    if sentence.fault:
        return f"# skipped = {' '.join(sentence.fault.split())}\n\n"
    columns = dict(sentence.columns or {"word": result.words}) | output.columns
    if rank and result.probabilities:
        columns["(probability)"] = [f"{p:.4f}" for p in result.probabilities]
    notes = [*sentence.notes, *(f"# {comment}" for comment in output.comments)]
    return format_columns(list(columns.values()), notes) if result.words else ""


def _json(result: Result, scores: bool, name_file: bool) -> str:
    sentence = result.sentence
    record = {"words": result.words} | _analysis(result, scores)
    for name in ("fine_tags", "lemmas", "features"):
        if (column := getattr(result, name)) is not None:
            record[name] = column
    record |= _other_layers(result)
    if sentence.offsets is not None:
        record["offsets"] = sentence.offsets
    if name_file:
        record["file"] = sentence.file
    if sentence.fault:
        record["skipped"] = sentence.fault
    if scores:
        record["alternatives"] = [
            _analysis(parse, scores) | ({} if parse.heads else _other_layers(parse))
            for parse in result.alternatives
        ]
    return _UNSAFE.sub(
        lambda match: f"\\u{ord(match[0]):04x}", json.dumps(record, ensure_ascii=False, default=str)
    )


def _other_layers(result: Result) -> dict[str, object]:
    in_fields = ["tags", *OTHER_COLUMNS, *[FUNCTIONS] * (result.tree is not None)]
    in_fields += filter(result._tree_of, result._values)
    layers = {name: value for name, value in result._values.items() if name not in in_fields}
    return {"layers": layers} if layers else {}


def _analysis(result: Result, scores: bool) -> dict[str, object]:
    record: dict[str, object] = {
        "tags": result.tags,
        "heads": result.heads,
        "relations": result.relations,
        "tree": None if result.tree is None else format_tree(result.tree),
        "fallback": bool(result.fallback),
    }
    if scores:
        record |= {"probabilities": result.probabilities, "log_probability": result.log_probability}
    if scores and result.probabilities:
        record["relation_probabilities"] = result.relations and result.relation_probabilities
        if result.tree is not None:
            fields = "label", "start", "end", "probability"
            record["phrases"] = [{name: getattr(p, name) for name in fields} for p in result.phrases()]
    return record


def _drawing(result: Result) -> str:
    if result.sentence.fault:
        return f"(skipped: {result.sentence.fault})\n"
    if not result.words:
        return ""
    if not result.heads:
        return _columns(result)
    note = "(fallback parse)\n" if result.fallback else ""
    if len(result.words) > _LONGEST_DRAWING:
        return f"{note}(not drawn: over {_LONGEST_DRAWING} words) {' '.join(result.words)}\n"
    if result._tree_of(DEPENDENCIES) or result.tree is None:
        return note + draw_arcs(result.words, result.tags, result.heads, result.relations)
    from nltk.tree import TreePrettyPrinter  # It is slow to import.

    return note + TreePrettyPrinter(result.tree).text(unicodelines=True, maxwidth=None)
