"""A word list, as a spreadsheet saves it: a header, and then a row for each reading of a form."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.text.characters import visible
from tagstruct.treebank.files import Paths, expand, read_lines, suffix
from tagstruct.treebank.formats.delimited import SPACES, TAB, find_header
from tagstruct.treebank.sentence import UNKNOWN

log = logging.getLogger(__name__)

MOST_ROWS = 300_000

_COLUMNS = "FORM", "LEMMA", "UPOS", "XPOS", "FEATS"
_WORKBOOKS = ".xlsx", ".xls", ".ods", ".numbers"
_OPENING_LINES = 20
_BREAK = re.compile(r'[\r\n]|\S\t+\S|^"[^"]*\w[^"]*$')
# What a spreadsheet shows for a formula that failed, and what R and pandas write for a missing value.
_ERROR = re.compile(r"#(N/[AD]|NV|[A-ZÀ-Ý¡¿]{3,}(/0)?[!?])|Err:\d+")
_MISSING = "NA", "N/A", "<NA>", "NaN", "nan", "NULL", "None"
_NAMED_FEATURES = re.compile(r"(?:(?:^|\|)[^\s=|,;]+=[^\s=|,;]+(?:,[^\s=|,;]+)*)+")


class Row(NamedTuple):
    """None stands for what the list does not say. In a list of lemmas, the form is empty."""

    form: str
    lemma: str | None
    tag: str | None
    fine_tag: str | None
    features: str | None
    where: str


def read_word_list(paths: Paths, encoding: str = "utf-8") -> list[Row]:
    rows: list[Row] = []
    for path in expand(paths):
        before = len(rows)
        for row in _rows(path, encoding):
            rows.append(row)
            if len(rows) > MOST_ROWS:
                raise UserError(f"{row.where}: over the limit of {MOST_ROWS:,} rows; keep the commoner words")
        if len(rows) == before:
            raise UserError(f"{path}: no words; a word list has a header, and then a row for each")
    return rows


def _rows(path: str, encoding: str) -> Iterator[Row]:
    if suffix(path) in _WORKBOOKS:
        raise UserError(f"{path} is a spreadsheet's own file; save it as CSV in UTF-8")
    lines = read_lines(path, encoding)
    opening = list(islice(lines, _OPENING_LINES))
    found = find_header(opening, lambda cells: "FORM" in map(str.upper, cells))
    if not (found := found or find_header(opening, _lists_lemmas)):
        raise UserError(
            f"{path}: a word list needs a header that names FORM, and any of {', '.join(_COLUMNS[1:])}"
        )
    start, dialect = found
    if any(map(str.isalnum, "".join(opening[: start - 1]))):
        log.warning("%s, line %d: this is the header, and what is above it is not read", path, start)
    if dialect.delimiter == SPACES and len(opening[start - 1].split()) == 1:  # A form may hold a space.
        dialect = dialect._replace(delimiter=TAB)
    header: list[str] = []
    for line, _, written in dialect.records(chain([""] * (start - 1), opening[start - 1 :], lines), path):
        where, cells = f"{path}, line {line}", [visible(cell).strip() for cell in written]
        if not any(cells):
            continue
        if not header:
            header = _checked([cell.upper() for cell in cells], where)
            continue
        if any(cells[len(header) :]):
            raise UserError(f'{where}: more cells than the header has; a cell with a comma goes in "quotes"')
        for name, cell in zip(header, written, strict=False):
            if _BREAK.search(cell) and (name in _COLUMNS or dialect.delimiter == TAB):
                raise UserError(f'{where}: a cell has a tab or a line break; the form " is written """"')
        named = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
        if (needed := "FORM" if "FORM" in header else "LEMMA") not in named:
            raise UserError(f"{where}: no {needed}; write it in each of its rows")
        yield _row(named, where)


def _lists_lemmas(header: Sequence[str]) -> bool:
    return {cell.upper() for cell in header if cell} in ({"LEMMA"}, {"LEMMA", "UPOS"}, {"LEMMA", "XPOS"})


def _row(cells: dict[str, str], where: str) -> Row:
    form = cells.get("FORM", "")
    if "FEATS" in cells:
        cells["FEATS"] = re.sub(r"\s*([|=])\s*", r"\1", cells["FEATS"])
    for name in _COLUMNS:
        if name in cells and (remedy := _remedy(name, cells[name], form or cells["LEMMA"])):
            raise UserError(f"{where}: the {name} is {cells[name][:60]!r}; {remedy}")
    lemma, tag, fine_tag = (None if cells.get(name) == UNKNOWN else cells.get(name) for name in _COLUMNS[1:4])
    return Row(form, lemma, tag, fine_tag, cells.get("FEATS"), where)


def _remedy(column: str, cell: str, form: str) -> str | None:
    """For a cell that would come out as a false lemma, or as invalid CoNLL-U."""
    if _ERROR.fullmatch(cell):
        return "that is a spreadsheet's error, so mend the cell or empty it"
    if cell in _MISSING and column in ("LEMMA", "FEATS") and not form.casefold().startswith(cell.casefold()):
        return "leave a cell empty if its value is not known"
    if column in ("UPOS", "XPOS") and len(cell.split()) > 1:
        return "a tag has no space, so give each reading a row of its own"
    if column == "FEATS" and ("=" in cell or " " in cell):
        names = [value.partition("=")[0] for value in dict.fromkeys(cell.split("|"))]
        if not _NAMED_FEATURES.fullmatch(cell) or len(set(names)) < len(names):
            return "write features like Gender=Masc|Number=Sing, each once, and two values like Case=Acc,Nom"
    return None


def _checked(header: list[str], where: str) -> list[str]:
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise UserError(f"{where}: the header names {twice[0]} twice")
    if others := [name for name in header if name and name not in _COLUMNS]:
        log.warning("%s: only %s are read, and not %s", where, ", ".join(_COLUMNS), ", ".join(others))
    return header
