"""Files with a word on each line and its labels in columns, as the CoNLL tasks of 2000 to 2003 have."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tagstruct.errors import UserError
from tagstruct.treebank.conll import blocks, cells_of
from tagstruct.treebank.schemes import SPAN_LABEL
from tagstruct.treebank.sentence import Entry, Sentence

_NAME = re.compile(r"[A-Za-z]\w*|_\d*", re.ASCII)
_DOCUMENT_START = "-DOCSTART-"


def checked_names(names: Sequence[str]) -> tuple[str, ...]:
    """A column `_` is not read. It gets its number, so that the names differ."""
    if isinstance(names, str) or len(names) < 2 or not all(_NAME.fullmatch(str(name)) for name in names):
        raise UserError(f"name two or more columns, as in data.columns=[word,pos,chunk], not {names}")
    named = tuple(f"_{number}" if name == "_" else name for number, name in enumerate(names, 1))
    if len(set(named)) < len(named) or learned_column(named) in (None, word_column(named)):
        raise UserError(
            f"the columns {', '.join(names)} need different names, and the last is the one to learn"
        )
    return named


def word_column(names: Sequence[str]) -> str:
    return next((name for name in names if name.lower() in ("word", "form", "token")), names[0])


def learned_column(names: Iterable[str]) -> str | None:
    return next((name for name in reversed(list(names)) if name[0] != "_"), None)


def input_columns(names: Sequence[str]) -> list[str]:
    """Those that a model reads beside the words."""
    return [
        name for name in names if name[0] != "_" and name not in (word_column(names), learned_column(names))
    ]


def needed_columns(names: Sequence[str]) -> Sequence[str]:
    """A model's input may end after these."""
    return names[: 1 + max(map(names.index, [word_column(names), *input_columns(names)]))]


def widths_of(names: Sequence[str]) -> range:
    return range(len(needed_columns(names)), len(names) + 1) if names else range(0)


def is_row(line: str, widths: range) -> bool:
    """A line that starts with `#` is about the word `#` only if it ends as a row does."""
    cells = cells_of(line)
    if cells[0] == _DOCUMENT_START or (cells[0][0] == "#" and len(cells) not in widths):
        return False
    return not line.startswith("# ") or (is_like_a_label(cells[-1]) and "=" not in cells)


def is_like_a_label(cell: str) -> bool:
    return cell.upper() == cell or bool(SPAN_LABEL.fullmatch(cell))


def read_columns(lines: Iterable[str], name: str, wanted: range, names: Sequence[str]) -> Iterator[Entry]:
    """With no `names`, the first column is `word` and the last `label`."""
    notes: list[str] = []
    for block in blocks(lines, name, is_row=lambda line: True):
        if not names and (first := next((line for _, line in block if is_row(line, range(0))), None)):
            names = checked_names(["word", *"_" * (len(cells_of(first)) - 2), "label"])
        widths = widths_of(names)
        rows = {number: cells_of(line) for number, line in block if is_row(line, widths)}
        notes += [line for number, line in block if number not in rows] + [""] * (not rows)
        if not rows:
            continue
        start, width = min(rows), len(rows[min(rows)])
        odd = [number for number, row in rows.items() if len(row) != width or width not in widths]
        if start in wanted and odd:
            cause = f"{len(rows[odd[0]])} column(s) where there should be {len(names)}: {' '.join(names)}"
            yield start, UserError(f"{name}, line {odd[0]}: {cause}")
        elif start in wanted:
            columns = dict(zip(names, zip(*rows.values(), strict=True), strict=False))
            words, where = columns[word_column(names)], f"{name}, line {start}"
            yield start, Sentence(words, where=where, columns=columns, notes=tuple(notes))
        notes = []


def format_columns(columns: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    """The rows and a blank line. Spaces part the columns, unless some word has one."""
    rows = list(zip(*columns, strict=True))
    separator = "\t" if any(" " in cell for row in rows for cell in row) else " "
    return "".join(line + "\n" for line in (*notes, *map(separator.join, rows), ""))
