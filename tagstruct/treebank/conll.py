"""Dependency tables: CoNLL-U, CoNLL-X and 2007, and three or four columns of word, tag, head and relation."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_CHARACTERS, Sentence

Columns = Mapping[str, Sequence[object] | None]

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
EMPTY = "_"
_COLUMN_OF = {
    "words": FORM,
    "lemmas": LEMMA,
    "tags": UPOS,
    "fine_tags": XPOS,
    "morphology": FEATS,
    "heads": HEAD,
    "relations": DEPREL,
}

_SPACES = re.compile(" +")
_TAB = re.compile(" *\t *")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_HEAD = re.compile(r"[0-9]{1,9}|_")
# A short row whose word starts with "#", as opposed to a comment.
_HASH_ROW = re.compile(r"#[^\t ]*\t[^\t]+\t([0-9]+|_)(\t[^\t]*)?|# +# +[0-9]+( +[^ ]+)?")
_BREAKS = re.compile("[\t\r\n]")


def read_conll(
    lines: Iterable[str], name: str, wanted: range, keep_heads: bool
) -> Iterator[Sentence | UserError]:
    """One sentence for each block of rows, or the reason why it cannot be read."""
    for block in _blocks(lines, name):
        try:
            if block[0][0] in wanted:
                yield _parse(block, name, keep_heads)
        except UserError as error:
            yield error


def _is_comment(line: str) -> bool:
    return line[0] == "#" and not _HASH_ROW.fullmatch(line)


def _blocks(lines: Iterable[str], name: str) -> Iterator[list[tuple[int, str]]]:
    """Numbered lines between blank ones. Comments that stand alone go with the next sentence."""
    block: list[tuple[int, str]] = []
    size, has_rows = 0, False
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r\n").lstrip(" ")
        if line.strip():
            block.append((number, line))
            has_rows = has_rows or not _is_comment(line)
            size += len(line)
            if size > MAX_CHARACTERS:
                raise UserError(f"{name}, line {block[0][0]}: no blank line ends this sentence")
        elif has_rows:
            yield block
            block, size, has_rows = [], 0, False
    if block:
        yield block


def _parse(block: list[tuple[int, str]], name: str, keep_heads: bool) -> Sentence:
    kept: list[str] = []
    rows: list[list[str]] = []
    numbers: list[int] = []
    for number, line in block:
        if _is_comment(line):
            kept.append(line)
            continue
        position = str(len(rows) + 1)
        row = _columns(line, position)
        if len(row) != 10:
            raise UserError(
                f"{name}, line {number}: {len(row)} column(s) in place of CoNLL's ten, "
                "or word, tag, head and perhaps relation; separate them with tabs"
            )
        kept.append("\t".join(row))
        if row[ID] != position:
            if _RANGE_OR_EMPTY_NODE.fullmatch(row[ID]):
                continue
            raise UserError(
                f"{name}, line {number}: the ID is {row[ID][:40]!r} where {position} is due; "
                "number words from 1, with a blank line between sentences"
            )
        if not _HEAD.fullmatch(row[HEAD]):
            raise UserError(
                f"{name}, line {number}: the head {row[HEAD][:40]!r} is not a word's number, 0 or _"
            )
        rows.append(row)
        numbers.append(number)
    if not rows:
        return Sentence((), where=f"{name}, line {block[0][0]}", conll_lines=tuple(kept))

    columns = list(zip(*rows, strict=True))
    if columns[FORM] == columns[ID] and len(set(columns[XPOS])) > 2:
        raise UserError(
            f"{name}, line {numbers[0]}: the words are their own numbers; "
            "a file of three or four columns starts with the word, with no ID before it"
        )
    given = [None if column.count(EMPTY) == len(rows) else column for column in columns]
    heads = _tree(columns[HEAD], numbers, name) if keep_heads and given[HEAD] else None
    return Sentence(
        words=columns[FORM],
        tags=given[UPOS] or given[XPOS],
        fine_tags=given[XPOS],
        lemmas=given[LEMMA],
        morphology=given[FEATS],
        heads=heads,
        relations=given[DEPREL] if heads else None,
        where=f"{name}, line {numbers[0]}",
        conll_lines=tuple(kept),
    )


def _columns(line: str, position: str) -> list[str]:
    """The row's fields, widened to ten if it has a shorter layout that we know."""
    line = line.rstrip(" \t")
    if "\t" not in line:
        row = _SPACES.split(line)
    else:
        row = _TAB.split(line) if " \t" in line or "\t " in line else line.split("\t")
    if "" in row:
        row = [field or EMPTY for field in row]
    if len(row) in (3, 4):
        word, tag, head, relation = [*row, EMPTY][:4]
        return [position, word, EMPTY, EMPTY, tag, EMPTY, head, relation, EMPTY, EMPTY]
    if 7 <= len(row) < 10:
        row += [EMPTY] * (10 - len(row))
    return row


def _tree(column: Sequence[str], numbers: list[int], name: str) -> tuple[int, ...]:
    """The heads, once it is known that every word reaches the root."""
    if EMPTY in column:
        raise UserError(
            f"{name}, line {numbers[column.index(EMPTY)]}: this word has no head, but others have"
        )
    heads = tuple(map(int, column))
    if (head := max(heads)) > len(heads):
        raise UserError(
            f"{name}, line {numbers[heads.index(head)]}: head {head} in a sentence of {len(heads)} word(s), "
            f"which ends at line {numbers[-1]}"
        )
    visitor = [-1] + [0] * len(heads)  # the first word whose path to the root came this way
    for start in range(1, len(heads) + 1):
        word = start
        while not visitor[word]:
            visitor[word] = start
            word = heads[word - 1]
        if visitor[word] == start:
            raise UserError(f"{name}, line {numbers[word - 1]}: the heads form a cycle through word {word}")
    return heads


def format_conllu(
    sentence: Sentence,
    predicted: Columns | None = None,
    comments: Sequence[str] = (),
    misc: Sequence[str] | None = None,
) -> str:
    """The sentence's rows and the blank line after them.

    A sentence read from CoNLL is written as it was read, with its comments, multiword ranges and empty
    nodes, but for the columns in `predicted`, whose keys are the names of `Sentence`'s fields.
    `misc` has a `Name=value` for each word, to join its last column in place of any of that name.
    """
    n = len(sentence.words)
    lines = list(sentence.conll_lines or _new_rows(sentence, predicted or {}))
    if n and (misc or (predicted and sentence.conll_lines)):
        places = [i for i, line in enumerate(lines) if line.partition("\t")[0].isdigit()]
        cells = "\t".join([lines[i] for i in places]).split("\t")
        for name, values in (predicted or {}).items():
            cells[_COLUMN_OF[name] :: 10] = _fields(values, n)
        if misc:
            cells[MISC::10] = map(_with_entry, cells[MISC::10], misc)
        for i, start in zip(places, range(0, len(cells), 10), strict=True):
            lines[i] = "\t".join(cells[start : start + 10])
    first_row = next((i for i, line in enumerate(lines) if line[0] != "#"), len(lines))
    lines[first_row:first_row] = [f"# {comment}" for comment in comments]
    return "\n".join(lines) + "\n\n" if lines else ""


def _with_entry(misc: str, entry: str) -> str:
    name = entry[: entry.index("=") + 1]
    return "|".join([*(old for old in misc.split("|") if old != EMPTY and not old.startswith(name)), entry])


def _new_rows(sentence: Sentence, predicted: Columns) -> Iterator[str]:
    n = len(sentence.words)
    columns = [_fields(predicted.get(name, getattr(sentence, name)), n) for name in _COLUMN_OF]
    misc = [EMPTY] * n
    for i, ((_, end), (start, _)) in enumerate(pairwise(sentence.offsets or ())):
        if end == start:
            misc[i] = "SpaceAfter=No"
    return map("\t".join, zip(map(str, range(1, n + 1)), *columns, [EMPTY] * n, misc, strict=True))


def _fields(values: Sequence[object] | None, n: int) -> list[str]:
    if values is None:
        return [EMPTY] * n
    fields = list(map(str, values))
    if "" in fields or _BREAKS.search("".join(fields)):
        return [_BREAKS.sub(" ", field) or EMPTY for field in fields]
    return fields
