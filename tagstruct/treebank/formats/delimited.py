"""Rows of cells, as scripts and spreadsheets save them: between tabs, spaces, commas or semicolons."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from typing import NamedTuple

from tagstruct.errors import UserError

TAB, SPACES = "\t", " "
_INNER_SPACE = re.compile(r"[^\s,;] +\S")
_CALLS_FOR_QUOTES = re.compile(r'[",; ]')
_LINES_ABOVE_A_HEADER = 10


class Record(NamedTuple):
    """A row, with the number and the text of the line that it starts on. A blank one has only empty cells."""

    number: int
    line: str
    cells: list[str]


class Dialect(NamedTuple):
    """How a file is written.

    Attributes:
        delimiter: With `SPACES`, a line that has a tab is still cut at tabs.
        quotes_all: Whether cells are in quotes even if they need none. If not, `"yes"` is a word with quotes.
    """

    delimiter: str
    quotes_all: bool = False

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Dialect":
        """That of most of these lines."""
        lines = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
        [(delimiter, _)] = Counter(map(_delimiter_in, lines)).most_common(1) or [(SPACES, 0)]
        return cls(delimiter, 2 * sum(line[0] == '"' for line in lines) > len(lines))

    def records(self, lines: Iterable[str], name: str) -> Iterator[Record]:
        if self.delimiter in (TAB, SPACES):
            for number, line in enumerate(lines, 1):
                yield Record(number, line.rstrip("\r\n"), self._cells_of(line.rstrip("\r\n")))
            return
        to_parse, written = tee(lines)
        reader = csv.reader(to_parse, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        number = 1
        try:
            for cells in reader:
                first, *_ = [next(written) for _ in range(number, reader.line_num + 1)]
                yield Record(number, first.rstrip("\r\n"), [cell.strip(" \t") for cell in cells])
                number = reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f'{name}, line {number}: its quotes do not pair; the word " is written """"'
            ) from error

    def _cells_of(self, line: str) -> list[str]:
        """A spreadsheet puts quotes around a cell that has a quotation mark, and a script leaves it bare."""
        if TAB in line or self.delimiter == TAB:
            delimiter, bare = TAB, [cell.strip(" ") for cell in line.split(TAB)]
        else:
            delimiter, bare = SPACES, [cell for cell in line.split(SPACES) if cell]
        if '"' not in line:
            return bare
        try:
            [cells] = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error:
            return bare
        if self.quotes_all:
            return [cell.strip(" ") for cell in cells]
        quoted = [cell for cell in cells if cell not in bare]
        are_whole = all(cell == cell.strip() and TAB not in cell for cell in quoted)
        return cells if are_whole and all(map(_CALLS_FOR_QUOTES.search, quoted)) else bare


def _delimiter_in(line: str) -> str:
    if TAB in line or _INNER_SPACE.search(line):
        return SPACES
    return next((mark for mark in ";," if mark in line.strip(mark)), SPACES)


def find_header(opening: Sequence[str], is_header: Callable[[list[str]], bool]) -> tuple[int, Dialect] | None:
    """The number of the line that names the columns, and the dialect that it is in. Titles may come first."""
    for number, line in enumerate(opening[:_LINES_ABOVE_A_HEADER], 1):
        delimiter = next((mark for mark in "\t;," if mark in line), SPACES)
        if is_header([cell.strip('" \r\n') for cell in line.strip().strip(delimiter).split(delimiter)]):
            return number, Dialect(delimiter, Dialect.of(opening[number - 1 :]).quotes_all)
    return None
