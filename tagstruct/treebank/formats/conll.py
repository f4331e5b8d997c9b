"""Reading dependency tables: CoNLL-U and its Plus, CoNLL-X, 2007 and 2009, and three or four columns."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_CHARACTERS, NO_HEAD, UNKNOWN, Entry, Sentence

log = logging.getLogger(__name__)

Layout = tuple[str, ...]
"""The names of a table's columns, in order."""

CONLLU: Layout = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
COLUMN_OF = {
    "words": FORM,
    "lemmas": LEMMA,
    "tags": UPOS,
    "fine_tags": XPOS,
    "morphology": FEATS,
    "heads": HEAD,
    "relations": DEPREL,
}

UNIVERSAL_RELATIONS = """
    acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated
    expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root
    vocative xcomp
"""

_SHORT: Layout = ("FORM", "XPOS", "HEAD", "DEPREL")
_CONLL_2009: Layout = (
    *("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS"),
    *("FEATS", "PFEAT", "HEAD", "PHEAD", "DEPREL", "PDEPREL"),
)
_OTHER_NAMES = {"UPOSTAG": "UPOS", "CPOSTAG": "UPOS", "XPOSTAG": "XPOS", "POSTAG": "XPOS"}

_SPACES = re.compile(" +")
_TAB = re.compile(" *\t *")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_HEAD = re.compile(r"[0-9]{1,9}|_")
# A short row whose word starts with "#", as opposed to a comment.
_HASH_ROW = re.compile(r"#[^\t ]*\t[^\t]+\t([0-9]+|_)(\t[^\t]*)?|# +# +[0-9]+( +[^ ]+)?")


def read_conll(
    lines: Iterable[str], name: str, wanted: range, keep_heads: bool, partial: bool = False
) -> Iterator[Entry]:
    """One sentence for each block of rows, or the reason why it cannot be read."""
    declared: Layout | None = None
    warned = False
    for block in _blocks(lines, name):
        start, first_line = block[0]
        if header := comment([first_line], "global.columns"):  # CoNLL-U Plus
            declared, block = _declared(header, f"{name}, line {start}"), block[1:]
        if start not in wanted or not block:
            continue
        rows = {number: _cells_of(line) for number, line in block if not _is_comment(line)}
        layout = declared or _wide_layout(list(rows.values()))
        if layout and not warned and not set(layout) <= set(CONLLU):
            known = " ".join(column if column in CONLLU else UNKNOWN for column in layout)
            log.warning("%s: its columns are read as %s; those shown as _ are not kept", name, known)
            warned = True
        try:
            yield start, _parse(block, rows, layout, name, keep_heads, partial)
        except UserError as error:
            yield start, error


def comment(lines: Iterable[str], key: str) -> str | None:
    """The value of the first `# key = value` among the lines."""
    for line in lines:
        if line[0] == "#" and key in line:
            name, equals, value = line[1:].partition("=")
            if equals and name.strip() == key:
                return value.strip()
    return None


def coarse_tags(sentence: Sentence) -> tuple[str, ...] | None:
    """A tree's tags are fine ones. So are a table's `tags` if its UPOS is empty."""
    if sentence.tree is not None:
        return None
    if sentence.conll_lines and sentence.tags == sentence.fine_tags:
        rows = (line.split("\t") for line in sentence.conll_lines if line[0] != "#")
        return sentence.tags if any(row[UPOS] != UNKNOWN for row in rows) else None
    return sentence.tags


def misc_column(sentence: Sentence, name: str) -> tuple[str, ...] | None:
    """Each word's value for `Name=value` in a table's last column, or `_`."""
    rows = [line.split("\t") for line in sentence.conll_lines or ()]
    entries = [
        dict(entry.partition("=")[::2] for entry in row[MISC].split("|"))
        for row in rows
        if row[ID].isdecimal()
    ]
    return tuple(of_word.get(name, UNKNOWN) for of_word in entries) or None


def place_of_word(sentence: Sentence, position: int) -> str:
    """The file and line of the word at that position, from 1. A tree has one line for all its words."""
    name, _, line = sentence.where.rpartition(", line ")
    if sentence.lines:
        return f"{name}, line {sentence.lines[position - 1]}"
    if not (sentence.conll_lines and line.isdecimal()):
        return sentence.where
    rows = [i for i, row in enumerate(sentence.conll_lines) if row.partition("\t")[0].isdecimal()]
    return f"{name}, line {int(line) + rows[position - 1] - rows[0]}"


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


def _declared(header: str, where: str) -> Layout:
    layout = tuple(_OTHER_NAMES.get(column, column) for column in header.upper().split())
    if "FORM" not in layout:
        raise UserError(f"{where}: global.columns names no FORM, so there are no words to read")
    return layout


def _wide_layout(rows: list[list[str]]) -> Layout | None:
    """The layout of a sentence that has over ten columns and no header, by where its heads stand."""
    width = len(rows[0]) if rows else 0
    if width <= len(CONLLU):
        return None

    def holds_heads(layout: Layout) -> bool:
        if any(len(row) != width for row in rows) or width < len(layout):
            return False
        heads = [i for i, column in enumerate(layout) if column in ("HEAD", "PHEAD")]
        labels = [i for i, column in enumerate(layout) if column in ("FEATS", "DEPREL")]
        return all(
            all(_HEAD.fullmatch(row[i]) for i in heads) and not any(row[i].isdecimal() for i in labels)
            for row in rows
        )

    for layout in (_CONLL_2009, CONLLU):
        if holds_heads(layout):
            return layout + (UNKNOWN,) * (width - len(layout))
    return None


def _parse(
    block: list[tuple[int, str]],
    cells: dict[int, list[str]],
    layout: Layout | None,
    name: str,
    keep_heads: bool,
    partial: bool,
) -> Sentence:
    kept: list[str] = []
    rows: list[list[str]] = []
    numbers: list[int] = []
    for number, line in block:
        if number not in cells:
            kept.append(line)
            continue
        position = str(len(rows) + 1)
        row = _ten_columns(cells[number], layout, position)
        if row is None:
            raise UserError(f"{name}, line {number}: {_wrong_width(line, layout)}")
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

    where = f"{name}, line {numbers[0]}"
    columns = list(zip(*rows, strict=True))
    if columns[FORM] == (UNKNOWN,) and (fault := comment(kept, "skipped")):  # what `parse --skip-bad` writes
        return Sentence((), where=where, fault=fault)
    if columns[FORM] == columns[ID] and len(set(columns[XPOS])) > 2:
        raise UserError(
            f"{where}: the words are their own numbers; "
            "a file of three or four columns starts with the word, with no ID before it"
        )
    given = [None if column.count(UNKNOWN) == len(rows) else column for column in columns]
    has_arcs = given[HEAD] or (partial and given[DEPREL])
    heads = _tree(columns[HEAD], numbers, name, partial) if keep_heads and has_arcs else None
    tag_column = UPOS if given[UPOS] else XPOS
    copied = (comment(kept, "copied") or "").split()
    sources = COLUMN_OF | {"tags": tag_column}
    return Sentence(
        words=columns[FORM],
        tags=given[tag_column],
        fine_tags=given[XPOS],
        lemmas=given[LEMMA],
        morphology=given[FEATS],
        heads=heads,
        relations=given[DEPREL] if heads else None,
        where=where,
        conll_lines=tuple(kept),
        copied=frozenset(field for field, column in sources.items() if CONLLU[column] in copied),
    )


def _cells_of(line: str) -> list[str]:
    line = line.rstrip(" \t")
    if "\t" not in line:
        row = _SPACES.split(line)
    else:
        row = _TAB.split(line) if " \t" in line or "\t " in line else line.split("\t")
    return [cell or UNKNOWN for cell in row] if "" in row else row


def _ten_columns(cells: list[str], layout: Layout | None, position: str) -> list[str] | None:
    """A row as CoNLL-U has it, or None if it has the wrong number of cells."""
    if layout is None and DEPREL <= len(cells) <= len(CONLLU):  # Only the columns after HEAD may be missing.
        return cells + [UNKNOWN] * (len(CONLLU) - len(cells))
    layout = layout or _SHORT[: max(len(cells), 3)]
    if len(cells) != len(layout):
        return None
    named = {"ID": position} | dict(zip(layout, cells, strict=True))
    return [named.get(column, UNKNOWN) for column in CONLLU]


def _wrong_width(line: str, layout: Layout | None) -> str:
    found = f"{len(_cells_of(line))} column(s)"
    if layout:
        return f"{found} where global.columns names {len(layout)}"
    remedy = "separate them with tabs, or for labels give --from columns, or in training data.columns"
    if "\t" in line:
        remedy = "mend the row, or name the columns in a first line such as '# global.columns = ID FORM HEAD'"
    return f"{found} in place of CoNLL's ten, or word, tag, head and perhaps relation; {remedy}"


def _tree(column: Sequence[str], numbers: list[int], name: str, partial: bool) -> tuple[int, ...]:
    if UNKNOWN in column and not partial:
        raise UserError(
            f"{name}, line {numbers[column.index(UNKNOWN)]}: this word has no head, but others have"
        )
    heads = tuple(NO_HEAD if head == UNKNOWN else int(head) for head in column)
    if (head := max(heads)) > len(heads):
        raise UserError(
            f"{name}, line {numbers[heads.index(head)]}: head {head} in a sentence of {len(heads)} word(s), "
            f"which ends at line {numbers[-1]}"
        )
    if word := word_on_a_cycle(heads):
        raise UserError(f"{name}, line {numbers[word - 1]}: the heads form a cycle through word {word}")
    return heads


def word_on_a_cycle(heads: Sequence[int]) -> int | None:
    """None if every word leads up to the root, or to a word whose head is unknown."""
    visitor = [-1] + [0] * len(heads)  # the first word whose path to the root came this way
    for start in range(1, len(heads) + 1):
        word = start
        while not visitor[word]:
            visitor[word] = start
            word = max(0, heads[word - 1])
        if visitor[word] == start:
            return word
    return None
