"""A word list, as a spreadsheet saves it: a header, and then a row for each reading of a form."""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.treebank.characters import visible
from tagstruct.treebank.files import Paths, expand, read_lines, suffix
from tagstruct.treebank.sentence import UNKNOWN

log = logging.getLogger(__name__)

MOST_ROWS = 300_000

_COLUMNS = "FORM", "LEMMA", "UPOS", "XPOS", "FEATS"
_WORKBOOKS = ".xlsx", ".xls", ".ods", ".numbers"
_HEADER, _TITLE_LINES = re.compile(r'(?:^|[\t;,])[\s"]*FORM[\s"]*(?:[\t;,]|$)', re.IGNORECASE), 10
_BREAK = re.compile(r"[\r\n]|\S\t+\S")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Row(NamedTuple):
    """None stands for what the list does not say."""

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
    header: list[str] = []
    for line, written in _records(path, encoding):
        where, cells = f"{path}, line {line}", [visible(cell).strip() for cell in written]
        if not any(cells):
            continue
        if not header:
            header = _checked([cell.upper() for cell in cells], where)
            continue
        if any(cells[len(header) :]):
            raise UserError(f'{where}: more cells than the header has; a cell with a comma goes in "quotes"')
        by_column = dict(zip(header, cells, strict=False))
        form, lemma, tag, fine_tag, features = (by_column.get(name) or None for name in _COLUMNS)
        if not form:
            raise UserError(f"{where}: no FORM; write it in each of its rows")
        if any(_BREAK.search(cell) for name, cell in zip(header, written, strict=False) if name in _COLUMNS):
            raise UserError(f'{where}: a cell has a tab or a line break; the form " is written """"')
        lemma, tag, fine_tag = (None if cell == UNKNOWN else cell for cell in (lemma, tag, fine_tag))
        yield Row(form, lemma, tag, fine_tag, features and re.sub(r"\s*([|=])\s*", r"\1", features), where)


def _checked(header: list[str], where: str) -> list[str]:
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise UserError(f"{where}: the header names {twice[0]} twice")
    if others := [name for name in header if name and name not in _COLUMNS]:
        log.warning("%s: only %s are read, and not %s", where, ", ".join(_COLUMNS), ", ".join(others))
    return header


def _records(path: str, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Each record from the header on, with its first line. The header tells what parts the cells."""
    lines = read_lines(path, encoding)
    titles = []
    for header in islice(lines, _TITLE_LINES):
        if _HEADER.search(header):
            break
        titles.append(header)
    else:
        raise UserError(
            f"{path}: a word list needs a header that names FORM, and any of {', '.join(_COLUMNS[1:])}"
        )
    start = 1 + len(titles)
    if any(map(str.isalnum, "".join(titles))):
        log.warning("%s, line %d: this is the header, and what is above it is not read", path, start)
    delimiter = next((mark for mark in "\t;," if mark in header), "\t")
    lines, number = chain([header], lines), start
    if delimiter == "\t":
        for number, line in enumerate(lines, start):
            cells = line.rstrip("\r\n").split("\t")
            yield number, [_unquoted(cell, f"{path}, line {number}") for cell in cells]
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        raise UserError(
            f'{path}, line {number}: its quotes do not pair; the form " is written """"'
        ) from error


def _unquoted(cell: str, where: str) -> str:
    """Between tabs, a spreadsheet quotes a cell that has a quotation mark, and a script leaves it bare."""
    if quoted := _QUOTED.fullmatch(cell):
        return quoted[1].replace('""', '"')
    if cell.startswith('"') and cell.count('"') == 1 and any(map(str.isalnum, cell)):
        raise UserError(f"{where}: a quoted cell does not end on its line; take out the line break")
    return cell
