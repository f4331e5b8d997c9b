"""The format of a file that the user has not named one for."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.treebank.arrivals import pauses
from tagstruct.treebank.files import expand, read_lines, suffix
from tagstruct.treebank.formats.brackets import Comments, Notation, read_trees
from tagstruct.treebank.formats.columns import (
    DOCUMENT_START,
    filled,
    input_columns,
    layout_of,
    learned_column,
    widths_of,
)
from tagstruct.treebank.formats.conll import read_conll
from tagstruct.treebank.formats.delimited import TAB
from tagstruct.treebank.schemes import is_span_label
from tagstruct.treebank.sentence import ALL_LINES, MAX_CHARACTERS, UNKNOWN, Sentence

SUFFIXES = (
    dict.fromkeys([".mrg", ".ptb", ".tree", ".trees", ".penn", ".fid", ".tbf", ".psd"], "trees")
    | dict.fromkeys([".conllu", ".conllup", ".cupt", ".conll", ".conllx", ".conll09", ".dp", ".tab"], "conll")
    | {".tok": "tokens"}
)
_TYPICAL_LINES = {
    "trees": re.compile(r"\([^\s()]*\s*(\(|$)"),
    "conll": re.compile(
        r"[0-9][-.0-9]*\t([^\t]*\t){5}."  # CoNLL's columns
        r"|[0-9]+(-[0-9]+)?( +\S+){5} +([0-9]+|_)( +\S+){3}$"  # the same between spaces
        r"|[^\t]+\t[^\t ]+\t([0-9]+|_)(\t[^\t ]+)?$"  # word, tag, head and perhaps relation
    ),
}
# One line may look like a treebank by chance, unless it has two leaves or a row's tabs.
_UNMISTAKABLE = re.compile(r"(?>.*?\([^\s()]+ [^()]+\)){2}|(?:[^\t]*\t){7}")
_TAG = re.compile(r"[A-Z][^a-z]*")
_COLUMNS_HEADER = re.compile(r"#\s*global\.columns\s*=")
# How the formats that we do not read begin.
_FOREIGN = {
    "the NeGra export format": re.compile(r"(%%.*\s+)*+#(BOS \d|BOT [A-Z]|FORMAT \d)"),
    "XML": re.compile(r"<\?xml|<!DOCTYPE|<\w[^<>]*>\s*<\w"),
    "JSON": re.compile(r'\[?\s*\{\s*"[^"\n]*":'),
}
_MARK_AS_LATIN_1 = "\ufeff".encode().decode("latin-1")
_LINES_TO_GUESS_FROM = 1000
_LINES_THAT_VOTE = 20
_NEARLY_ALL = 0.9
_WITH_OFFSETS = 4  # columns: the word, its start, its end and its label


def guess_format(
    name: str, seen: Sequence[str], lines: Iterator[str], notation: Notation
) -> tuple[str, Iterator[str]]:
    """The format that the content shows, and all the lines again. `seen` are the first of those.

    A file holds trees or tables if its first sentence is wholly valid as such. It does too if most of its
    first lines look like them, so that a treebank with a title or a faulty first row is refused at that
    line and not taken for plain text.
    """
    content = _content(seen)
    if seen and _COLUMNS_HEADER.match(seen[0]):
        return "conll", lines
    # A line such as `(Applause continues)` may be prose or part of a tree, so it has no vote.
    looks = [look for line in content if (look := _look(line)) or not (line[0] == "(" and line[-1] == ")")]
    if looks and looks[0]:
        trial, lines = tee(lines)
        if _starts_well(looks[0], trial, name, notation):
            return looks[0], lines
    for look, count in Counter(looks).items():
        if look and count > len(looks) / 2 and (count > 1 or _UNMISTAKABLE.match(content[0])):
            return look, lines
    for description, start in _FOREIGN.items():
        if start.match("".join(seen).lstrip()):
            raise UserError(
                f"{name}: this looks like {description}, which is no treebank format that tagstruct reads; "
                "convert it to bracketed trees or CoNLL, or name its format with --from"
            )
    return "lines" if suffix(name) == ".txt" else "tokens", lines


def holds_columns(opening: Sequence[str], names: Sequence[str], labels: Collection[str]) -> bool:
    """Whether a file surely has a word and its labels on each line.

    Args:
        names: Those of the columns that a model reads, or none if any will do.
        labels: Those that the model gives. Prose must not lose the last word of each line to one of them.
    """
    table = _Table.of(opening, names)
    if table.is_marked or 2 * table.share <= 1:
        return table.is_marked and (bool(names) or not _most(_content(opening), _look))
    last = table.columns[-1]
    if not names:
        has_spans = any(_most(cells, is_span_label) and set(cells) != {"I"} for cells in table.columns[1:])
        if _most(_content(opening), _look):  # A treebank, unless two columns of offsets look like heads.
            return has_spans and len(table.columns) == _WITH_OFFSETS
        has_heads = any(_most(cells, str.isdecimal) for cells in table.columns[1:])
        has_tags = len(last) > 1 and _most(last, _TAG.fullmatch) and not has_heads
        return has_spans or has_tags
    learned = names.index(str(learned_column(names)))
    if learned >= len(table.columns):  # No column would be replaced.
        is_plain = table.has_tabs or len(table.columns) == 1 or bool(input_columns(names))
        return is_plain or _most(last, _TAG.fullmatch)
    known, cells = {UNKNOWN, *labels}, table.columns[learned]
    return _most(cells, known.__contains__ if labels else _TAG.fullmatch) or _most(cells, is_span_label)


def refuse_if_like_columns(name: str, opening: Sequence[str], names: Sequence[str] | None) -> None:
    """For a file that would be taken for text. `names` are None where a parser expects no columns."""
    table = _Table.of(opening, names or ())
    is_regular = table.share > _NEARLY_ALL and len(table.columns[0]) > 2
    if names:
        may_be = 2 * table.share > 1
    elif names is None:
        has_spans = any(_most(cells, is_span_label) for cells in table.columns[1:])
        may_be = is_regular and (table.has_tabs or has_spans)
    else:
        may_be = is_regular
    if may_be:
        raise UserError(
            f"{name} may have a word and its labels on each line, or a sentence; add --from columns "
            "(in training, data.columns), or for sentences --from lines or --from tokens"
        )


class _Table(NamedTuple):
    """A file's first lines as columns.

    Attributes:
        columns, share: Those of the rows that have the commonest width, and those rows' share of all.
        is_marked: Whether it starts with a header, or with the mark of a new document.
    """

    columns: list[tuple[str, ...]]
    share: float
    has_tabs: bool
    is_marked: bool

    @classmethod
    def of(cls, opening: Sequence[str], names: Sequence[str]) -> "_Table":
        header, dialect = layout_of(opening, names)
        records = []
        with suppress(UserError):  # A quoted cell may go on below.
            for record in dialect.records(opening, ""):
                if record.number > header and any(record.cells) and not record.line.startswith("#"):
                    records.append(record)
        rows = [filled(record.cells) for record in records]
        widths = [len(row) for row in rows if (len(row) in widths_of(names) if names else len(row) > 1)]
        is_marked = bool(rows) and (header > 0 or rows[0][0] == DOCUMENT_START)
        if not widths:
            return cls([], 0.0, False, is_marked)
        [(width, count)] = Counter(widths).most_common(1)
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        has_tabs = _most([record.line.strip() for record in records], lambda line: TAB in line)
        return cls(columns, count / len(rows), has_tabs, is_marked)


def _most(items: Sequence[str], holds: Callable[[str], object]) -> bool:
    return 2 * sum(bool(holds(item)) for item in items) > len(items)


def holds_conll(path: str) -> bool:
    """Whether the first file of a path, folder or pattern is CoNLL. Any fault is left for its reader."""
    try:
        first = expand(path)[0]
        if suffix(first) in SUFFIXES:
            return SUFFIXES[suffix(first)] == "conll"
        # A pipe can be read only once. Bytes that are not UTF-8 say nothing of the format.
        lines = (line.removeprefix(_MARK_AS_LATIN_1) for line in read_lines(first, "latin-1"))
        return os.path.isfile(first) and guess_format(first, *peek(lines), Notation())[0] == "conll"
    except UserError:
        return False


def peek(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """Enough of the first lines to guess from, and all the lines again."""
    seen, comments, size, votes = [], Comments(), 0, 0
    for line in islice(lines, _LINES_TO_GUESS_FROM):
        seen.append(line)
        size += len(line)
        votes += bool(comments.removed(line).strip())
        if votes == _LINES_THAT_VOTE or size > MAX_CHARACTERS or (votes and pauses(lines)):
            break
    return seen, chain(seen, lines)


def _content(lines: Iterable[str]) -> list[str]:
    """What they hold but for comments."""
    comments = Comments()
    return [rest for line in lines if (rest := comments.removed(line).strip())]


def _look(line: str) -> str | None:
    return next((format for format, typical in _TYPICAL_LINES.items() if typical.match(line)), None)


def _starts_well(format: str, lines: Iterator[str], name: str, notation: Notation) -> bool:
    if format == "trees":
        entries = read_trees(lines, name, ALL_LINES, notation)
    else:
        entries = read_conll(lines, name, ALL_LINES, keep_heads=True)
    return any(isinstance(first, Sentence) for _, first in islice(entries, 1))
