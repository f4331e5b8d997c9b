"""Files with a word on each line and its labels in columns, as the CoNLL tasks of 2000 to 2003 have."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from tagstruct.errors import UserError
from tagstruct.treebank.formats.delimited import SPACES, TAB, Dialect, Record, find_header
from tagstruct.treebank.schemes import is_span_label
from tagstruct.treebank.sentence import MAX_CHARACTERS, UNKNOWN, Entry, Sentence

log = logging.getLogger(__name__)

DOCUMENT_START = "-DOCSTART-"
_NAME = re.compile(r"[A-Za-z]\w*|_\d*", re.ASCII)
_WORD_NAME = re.compile(r"(word|form|token)s?", re.IGNORECASE)
_LABEL_NAME = re.compile(
    r"(.*[ _-])?(label|tag|ner?|entity|entities|chunk|[ux]?pos|class|bio|iob2?)s?", re.IGNORECASE
)
_START_OF_A_SPAN = re.compile(r"[\s,;\"][BbI]-\w")
_TAG = re.compile(r"[^a-z0-9]+")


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
    return next((name for name in names if _WORD_NAME.fullmatch(name)), names[0])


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


def layout_of(opening: Sequence[str], names: Sequence[str]) -> tuple[int, Dialect]:
    """From a file's first lines: the number of its header's line, or 0 if it has none; and its dialect."""
    has_spans = any(map(_START_OF_A_SPAN.search, opening))
    header, dialect = find_header(opening, partial(_is_header, names, has_spans)) or (0, Dialect.of(opening))
    return header, dialect._replace(delimiter=SPACES) if dialect.delimiter == TAB else dialect


def _is_header(names: Sequence[str], has_spans: bool, cells: Sequence[str]) -> bool:
    """It names the words and another column, as `names` do or as people usually do.

    Among rows with spans, any name will do for the others. Elsewhere most must be known, or it may be prose.
    """
    given = [name.casefold() for name in names]
    words = [cell for cell in cells if _WORD_NAME.fullmatch(cell) or cell.casefold() in ("text", *given[:1])]
    others = [cell for cell in cells if _LABEL_NAME.fullmatch(cell) or cell.casefold() in given[1:]]
    is_a_row = not cells or cells[0].startswith("# ") or cells[0] == "#" or any(map(is_span_label, cells))
    is_named = has_spans or (bool(set(others) - set(words)) and 2 * len({*words, *others}) >= len(cells))
    return bool(words) and len(cells) > 1 and is_named and not is_a_row


def filled(cells: Sequence[str]) -> list[str]:
    """Without the empty cells at the end, and with `_` for any other."""
    if all(cells):
        return list(cells)
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return [cell or UNKNOWN for cell in cells[:width]]


def read_columns(
    lines: Iterable[str], opening: Sequence[str], name: str, wanted: range, names: Sequence[str]
) -> Iterator[Entry]:
    """`opening` has the first of the `lines`. With no `names`, the file's header or its first row decides."""
    header, dialect = layout_of(opening, names)
    records = dialect.records(lines, name)
    notes: list[str] = []
    if header:
        *titles, heading = [next(records) for _ in range(header)]
        cells, where = filled(heading.cells), f"{name}, line {header}"
        notes = [*_as_comments(titles, where), _as_header(cells, names, where)]
        names = names or _distinct(cells)
    labels: set[str] = set()
    for block in _blocks(records, name):
        plain = [filled(record.cells) for record in block if not _may_be_a_note(record)]
        names = names or (_usual_names(plain) if plain else ())
        labels.update(cells[-1] for cells in plain if len(cells) > 1)
        rows: list[Record] = []
        for record in block:
            if not _may_be_a_note(record) or _is_row(record, names, labels, starts_sentence=not rows):
                rows.append(record)
            else:
                notes.append(record.line if dialect.delimiter == SPACES else " ".join(filled(record.cells)))
        if not rows:
            notes.append("")
            continue
        if rows[0].number in wanted:
            yield rows[0].number, _sentence(rows, names, tuple(notes), name)
        notes = []


def _as_comments(titles: Sequence[Record], where: str) -> list[str]:
    texts = [" ".join(filled(title.cells)) for title in titles if any(title.cells)]
    if not all(text.startswith(("#", "sep=")) for text in texts):
        log.warning("%s: this is the header, and what is above it is not read", where)
    return [text if text.startswith("#") else f"# {text}" for text in texts]


def _as_header(cells: list[str], names: Sequence[str], where: str) -> str:
    """The header for a model's output, which may have one column more."""
    given = [name.casefold() for name in names]
    for place, cell in enumerate(cells):
        if cell.casefold() in given and given.index(cell.casefold()) != place:
            raise UserError(f"{where}: the header has {' '.join(cells)}, and not {' '.join(names)} in order")
    if (learned := learned_column(names)) in names[len(cells) :]:
        cells = [*cells, str(learned)]
    return format_columns([[cell] for cell in cells]).rstrip()


def _distinct(header: Sequence[str]) -> list[str]:
    return [f"_{n + 1}" if name in header[:n] else name for n, name in enumerate(header)]


def _usual_names(rows: Sequence[Sequence[str]]) -> Sequence[str]:
    """The words come first, or after their numbers, and the last column is `label`."""
    is_numbered = len(rows[0]) > 2 and rows[0][0] in ("0", "1") and all(row[0].isdecimal() for row in rows)
    start = ["_"] * is_numbered + ["word"]
    return checked_names([*start, *"_" * (len(rows[0]) - len(start) - 1), "label"])


def _blocks(records: Iterable[Record], name: str) -> Iterator[list[Record]]:
    """Those between blank rows."""
    block: list[Record] = []
    size = 0
    for record in records:
        if "".join(record.cells).strip():
            block.append(record)
            if (size := size + len(record.line)) > MAX_CHARACTERS:
                raise UserError(f"{name}, line {block[0].number}: no blank line ends this sentence")
        elif block:
            yield block
            block, size = [], 0
    yield from [block] if block else []


def _may_be_a_note(record: Record) -> bool:
    return record.cells[0] == DOCUMENT_START or record.cells[0].startswith("#")


def _is_row(record: Record, names: Sequence[str], labels: Collection[str], starts_sentence: bool) -> bool:
    """Whether a line that starts with `#` is about that word. `labels` have ended the other rows so far."""
    cells = filled(record.cells)
    if cells[0] == DOCUMENT_START or len(cells) not in widths_of(names) or word_column(names) != names[0]:
        return False
    if not starts_sentence or len(cells) == 1 or cells[0].strip("#"):  # The last may be a hashtag.
        return " " not in cells[0]
    is_a_tag = _TAG.fullmatch(cells[-1]) and not (labels and all(map(is_span_label, labels)))
    return "=" not in cells and bool(cells[-1] in labels or is_span_label(cells[-1]) or is_a_tag)


def _sentence(
    rows: Sequence[Record], names: Sequence[str], notes: tuple[str, ...], name: str
) -> Sentence | UserError:
    table = [filled(row.cells) for row in rows]
    width = min(len(names), max(map(len, table)))
    word, fits = names.index(word_column(names)), width in widths_of(names)
    for row, cells in zip(rows, table, strict=True):
        if len(cells) < width <= len(row.cells) and not learned_column(names[len(cells) : width]):
            cells += [UNKNOWN] * (width - len(cells))  # Columns that are not read may be empty.
        if len(cells) != width or not fits:
            cause = f"{len(cells)} column(s) where there should be {len(names)}: {' '.join(names)}"
        elif not row.cells[word]:
            cause = "the cell for the word is empty"
        elif '"' in row.line and any("\n" in cell for cell in cells):
            cause = 'a cell has a line break; the word " is written """"'
        else:
            continue
        return UserError(f"{name}, line {row.number}: {cause}")
    columns = dict(zip(names, zip(*table, strict=True), strict=False))
    where, lines = f"{name}, line {rows[0].number}", tuple(row.number for row in rows)
    return Sentence(columns[names[word]], where=where, columns=columns, notes=notes, lines=lines)


def format_columns(columns: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    """The rows and a blank line. Spaces part the columns, unless some word has one."""
    rows = list(zip(*columns, strict=True))
    separator = "\t" if any(" " in cell for row in rows for cell in row) else " "
    return "".join(line + "\n" for line in (*notes, *map(separator.join, rows), ""))
