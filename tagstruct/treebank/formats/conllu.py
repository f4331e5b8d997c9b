"""Writing CoNLL-U."""

import re
import unicodedata
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tagstruct.text.characters import on_one_line
from tagstruct.text.tokens import Surface, Token
from tagstruct.treebank.formats.conll import COLUMN_OF, CONLLU, DEPS, ID, MISC, comment
from tagstruct.treebank.sentence import UNKNOWN, Sentence
from tagstruct.treebank.surface import NO_SPACE, PARAGRAPH_START, surface_of

Columns = Mapping[str, Sequence[object] | None]

_ANNOTATIONS = ("lemmas", "tags", "fine_tags", "morphology", "heads", "relations")
_BREAKS = re.compile("[\t\r\n]")
# What an earlier parse said of itself.
_STALE_COMMENT = re.compile(r"#\s*(?:rank|log_probability|fallback|copied)\s*=")
_STALE_ENTRIES = "HeadProbability=", "RelationProbability="
_NEW_DOCUMENT, _GLOBAL_COLUMNS = re.compile(r"#\s*newdoc\b"), re.compile(r"#\s*global\.columns.*\n")
_SENT_ID = re.compile(r"#\s*sent_id\s*=")


def format_conllu(
    sentence: Sentence,
    predicted: Columns | None = None,
    comments: Sequence[str] = (),
    misc: Sequence[str] | None = None,
) -> str:
    """The sentence's rows and the blank line after them.

    A sentence read from CoNLL is written as it was read, with its comments, multiword ranges and empty
    nodes, but for the columns in `predicted`, whose keys are the names of `Sentence`'s fields. Any other
    gets `# sent_id` and `# text`, and the paragraph start, ranges and `SpaceAfter=No` of its surface.
    `misc` has one or more `Name=value` for each word, to join its last column in place of any of that name.
    """
    if not sentence.conll_lines:
        return _new_table(sentence, predicted or {}, comments, misc)
    lines = list(sentence.conll_lines)
    rows = _word_rows(lines)
    for name, values in (predicted or {}).items():
        for row, cell in zip(rows.values(), _cells(values, len(rows)), strict=True):
            row[COLUMN_OF[name]] = cell
    for row, entry in zip(rows.values(), misc or (), strict=False):
        names = tuple(pair[: pair.index("=") + 1] for pair in entry.split("|"))
        row[MISC] = "|".join([*_entries_but(names, row[MISC]), entry])
    for i, row in rows.items():
        lines[i] = "\t".join(row)
    first_row = _first_row(lines)
    lines[first_row:first_row] = [f"# {comment}" for comment in comments]
    return "\n".join(lines) + "\n\n" if lines else ""


def format_parse(
    sentence: Sentence,
    predicted: Columns,
    comments: Sequence[str] = (),
    misc: Sequence[str] | None = None,
    rank: int = 1,
    partly_copied: Collection[str] = (),
    offsets: bool = False,
) -> str:
    """`format_conllu` for a parser's output, in which nothing of the input may pass for a prediction.

    The columns that it keeps are named in `# copied`. What described an earlier parse is removed, and a
    missing `# sent_id` or `# text` is supplied. A parse of `rank` above 1 gets an ID of its own.
    Any input but a table has its accents composed, as the format demands. The first sentence of one of
    several files gets `# newdoc id`. With `offsets`, each token of raw text gets a `TokenRange`.
    """
    table = _parse_table(sentence, predicted, comments, misc, rank, partly_copied, offsets)
    if sentence.starts_file and rank == 1 and not any(map(_NEW_DOCUMENT.match, sentence.conll_lines or ())):
        first_line = f"# newdoc id = {_one_line(sentence.file)}\n"
        columns = _GLOBAL_COLUMNS.match(table)  # That comment must stay the first.
        return columns[0] + first_line + table[columns.end() :] if columns else first_line + table
    return table


def _parse_table(
    sentence: Sentence,
    predicted: Columns,
    comments: Sequence[str],
    misc: Sequence[str] | None,
    rank: int,
    partly_copied: Collection[str],
    offsets: bool,
) -> str:
    if sentence.fault:
        return _placeholder(sentence)
    if not sentence.words:
        return format_conllu(sentence)
    kept = [name for name in _ANNOTATIONS if name not in predicted or name in partly_copied]
    if not sentence.conll_lines:
        copied = [
            name
            for name in kept
            if (column := getattr(sentence, name)) and set(map(str, column)) - {UNKNOWN, ""}
        ]
        table = _new_table(sentence, predicted, _with_copied(comments, copied), misc, rank, offsets)
        return unicodedata.normalize("NFC", table)
    lines = _with_metadata(
        [line for line in sentence.conll_lines if not _STALE_COMMENT.match(line)], sentence
    )
    if rank > 1:
        lines = [line for line in lines if not PARAGRAPH_START.match(line)]
        lines = [f"{line.rstrip()}-rank{rank}" if _SENT_ID.match(line) else line for line in lines]

    rows = _word_rows(lines)
    copied = [name for name in kept if any(row[COLUMN_OF[name]] != UNKNOWN for row in rows.values())]
    if "heads" in predicted:
        _clear_earlier_parse(list(rows.values()), predicted)
    for i, row in rows.items():
        lines[i] = "\t".join(row)
    return format_conllu(
        replace(sentence, conll_lines=tuple(lines)), predicted, _with_copied(comments, copied), misc
    )


def _with_copied(comments: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    return (
        [f"copied = {' '.join(CONLLU[COLUMN_OF[name]] for name in names)}", *comments] if names else comments
    )


def _clear_earlier_parse(rows: list[list[str]], predicted: Columns) -> None:
    """An enhanced graph gives way to the predicted tree. A valid file with empty nodes must have a graph."""
    heads, relations = (_cells(predicted.get(name), len(rows)) for name in ("heads", "relations"))
    for row, head, relation in zip(rows, heads, relations, strict=True):
        if ":" in row[DEPS]:
            row[DEPS] = UNKNOWN if relation == UNKNOWN else f"{head}:{relation}"
        elif row[DEPS].isdecimal():  # CoNLL-X has a projective head here, and its relation next.
            row[DEPS] = row[MISC] = UNKNOWN
        if "Probability=" in row[MISC]:
            row[MISC] = "|".join(_entries_but(_STALE_ENTRIES, row[MISC])) or UNKNOWN


def _placeholder(sentence: Sentence) -> str:
    """CoNLL-U has no sentence without words, so one that was skipped is the single word `_`."""
    stand_in = Sentence((UNKNOWN,), ("X",), heads=(0,), relations=("root",), identifier=sentence.identifier)
    return format_conllu(stand_in, comments=[f"skipped = {_one_line(sentence.fault)}"])


def _one_line(message: str) -> str:
    """A file's name may hold line breaks, and bytes that are not UTF-8."""
    return _BREAKS.sub(" ", message).encode(errors="replace").decode()


def _with_metadata(lines: list[str], sentence: Sentence) -> list[str]:
    missing = [key for key in ("sent_id", "text") if comment(lines, key) is None]
    if not missing:
        return lines
    surface, first_row = surface_of(sentence), _first_row(lines)
    metadata = _metadata(sentence, surface, surface.spaces())
    return [*lines[:first_row], *(f"# {key} = {metadata[key]}" for key in missing), *lines[first_row:]]


def _metadata(sentence: Sentence, surface: Surface, spaces: Sequence[bool]) -> dict[str, str]:
    """The text is on one line. A sentence from no file is known by the checksum of that."""
    forms: Sequence[str] = sentence.words
    if len(surface.tokens) != len(forms):
        forms = [t.words[0] if len(t.words) == 1 else _form(t, surface.text) for t in surface.tokens]
    pairs = zip(_cells(forms, len(forms)), spaces, strict=True)
    text = "".join([form + " " if space else form for form, space in pairs]).strip()
    return {
        "sent_id": sentence.identifier or f"{zlib.crc32(text.encode(errors='replace')):08x}",
        "text": text,
    }


def _form(token: Token, text: str) -> str:
    """That of a multiword token."""
    return on_one_line(text[token.start : token.end])


def _new_table(
    sentence: Sentence,
    predicted: Columns,
    comments: Sequence[str],
    misc: Sequence[str] | None,
    rank: int = 1,
    offsets: bool = False,
) -> str:
    if not sentence.words:
        return "".join(f"# {comment}\n" for comment in comments) + "\n" * bool(comments)
    surface, n = surface_of(sentence), len(sentence.words)
    spaces = surface.spaces()
    metadata = _metadata(sentence, surface, spaces)
    heading = ["newpar"] * (surface.starts_paragraph and rank == 1)
    heading += [f"sent_id = {metadata['sent_id']}{f'-rank{rank}' * (rank > 1)}", f"text = {metadata['text']}"]

    of_tokens = [UNKNOWN if space else NO_SPACE for space in spaces]
    if offsets and sentence.offsets:
        start = sentence.offsets[0][0]
        stretches = [f"TokenRange={start + i}:{start + j}" for i, j, _ in surface.tokens]
        of_tokens = list(map(_joined_entries, of_tokens, stretches))
    of_words, ranges = (of_tokens, {}) if len(of_tokens) == n else _with_ranges(surface, of_tokens)
    for i, entry in enumerate((misc or ())[:n]):
        of_words[i] = _joined_entries(of_words[i], entry)

    columns = [_cells(predicted.get(name, getattr(sentence, name)), n) for name in COLUMN_OF]
    numbers = map(str, range(1, n + 1))
    rows = list(map("\t".join, zip(numbers, *columns, [UNKNOWN] * n, of_words, strict=True)))
    for first, row in ranges.items():
        rows[first] = f"{row}\n{rows[first]}"
    return "# " + "\n# ".join([*heading, *comments]) + "\n" + "\n".join(rows) + "\n\n"


def _with_ranges(surface: Surface, of_tokens: Sequence[str]) -> tuple[list[str], dict[int, str]]:
    """From each token's last cell to each word's, and the row of each multiword token by its first word."""
    of_words, ranges = list[str](), {}
    for token, cell in zip(surface.tokens, of_tokens, strict=True):
        first, count = len(of_words), len(token.words)
        of_words += [cell] if count == 1 else [UNKNOWN] * count
        if count > 1:
            cells = f"{first + 1}-{first + count}", _form(token, surface.text), *[UNKNOWN] * (MISC - 2), cell
            ranges[first] = "\t".join(cells)
    return of_words, ranges


def _joined_entries(cell: str, entry: str) -> str:
    return entry if cell == UNKNOWN else f"{cell}|{entry}"


def _word_rows(lines: list[str]) -> dict[int, list[str]]:
    """The cells of each word's row, by its place among the lines."""
    rows = {i: line.split("\t") for i, line in enumerate(lines)}
    return {i: row for i, row in rows.items() if row[ID].isdigit()}


def _first_row(lines: list[str]) -> int:
    return next((i for i, line in enumerate(lines) if line[0] != "#"), len(lines))


def _entries_but(name: str | tuple[str, ...], misc: str) -> list[str]:
    return [entry for entry in misc.split("|") if entry != UNKNOWN and not entry.startswith(name)]


def _cells(values: Sequence[Any] | None, n: int) -> Sequence[str]:
    if not values:
        return [UNKNOWN] * n
    cells = list(map(str, values))
    if all(cells) and "".join(cells).isprintable():
        return cells
    return [_BREAKS.sub(" ", cell) or UNKNOWN for cell in cells]
