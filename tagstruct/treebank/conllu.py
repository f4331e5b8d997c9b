"""Writing CoNLL-U."""

import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tagstruct.treebank.characters import has_space, on_one_line
from tagstruct.treebank.conll import COLUMN_OF, CONLLU, DEPS, EMPTY, ID, MISC, comment
from tagstruct.treebank.sentence import Sentence, Surface, Token
from tagstruct.treebank.surface import NO_SPACE, PARAGRAPH_START, surface_of

Columns = Mapping[str, Sequence[object] | None]

_ANNOTATIONS = ("lemmas", "tags", "fine_tags", "morphology", "heads", "relations")
_BREAKS = re.compile("[\t\r\n]")
# What an earlier parse said of itself.
_STALE_COMMENT = re.compile(r"#\s*(?:rank|log_probability|fallback|copied)\s*=")
_STALE_ENTRIES = "HeadProbability=", "RelationProbability="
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
    lines = list(sentence.conll_lines or _new_lines(sentence))
    rows = _word_rows(lines)
    for name, values in (predicted or {}).items():
        for row, cell in zip(rows.values(), _cells(values, len(rows)), strict=True):
            row[COLUMN_OF[name]] = cell
    for row, entry in zip(rows.values(), misc or (), strict=False):
        names = tuple(own[: own.index("=") + 1] for own in entry.split("|"))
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
) -> str:
    """`format_conllu` for a parser's output, in which nothing of the input may pass for a prediction.

    The columns that it keeps are named in `# copied`. What described an earlier parse is removed, and a
    missing `# sent_id` or `# text` is supplied. A parse of `rank` above 1 gets an ID of its own.
    Any input but a table has its accents composed, as the format demands.
    """
    if sentence.fault:
        return _placeholder(sentence)
    if not sentence.words:
        return format_conllu(sentence)
    lines = [line for line in sentence.conll_lines or _new_lines(sentence) if not _STALE_COMMENT.match(line)]
    if sentence.conll_lines:
        lines = _with_metadata(lines, sentence)
    if rank > 1:
        lines = [line for line in lines if not PARAGRAPH_START.match(line)]
        lines = [f"{line.rstrip()}-rank{rank}" if _SENT_ID.match(line) else line for line in lines]

    rows = _word_rows(lines)
    kept = [COLUMN_OF[name] for name in _ANNOTATIONS if name not in predicted or name in partly_copied]
    copied = [CONLLU[column] for column in kept if any(row[column] != EMPTY for row in rows.values())]
    if copied:
        comments = [f"copied = {' '.join(copied)}", *comments]
    if "heads" in predicted:
        _clear_earlier_parse(list(rows.values()), predicted)
    for i, row in rows.items():
        lines[i] = "\t".join(row)
    table = format_conllu(replace(sentence, conll_lines=tuple(lines)), predicted, comments, misc)
    return table if sentence.conll_lines else unicodedata.normalize("NFC", table)


def _clear_earlier_parse(rows: list[list[str]], predicted: Columns) -> None:
    """An enhanced graph gives way to the predicted tree. A valid file with empty nodes must have a graph."""
    heads, relations = (_cells(predicted.get(name), len(rows)) for name in ("heads", "relations"))
    for row, head, relation in zip(rows, heads, relations, strict=True):
        if ":" in row[DEPS]:
            row[DEPS] = EMPTY if relation == EMPTY else f"{head}:{relation}"
        elif row[DEPS].isdecimal():  # CoNLL-X has a projective head here, and its relation next.
            row[DEPS] = row[MISC] = EMPTY
        if "Probability=" in row[MISC]:
            row[MISC] = "|".join(_entries_but(_STALE_ENTRIES, row[MISC])) or EMPTY


def _placeholder(sentence: Sentence) -> str:
    """CoNLL-U has no sentence without words, so one that was skipped is the single word `_`."""
    stand_in = Sentence((EMPTY,), ("X",), heads=(0,), relations=("root",), identifier=sentence.identifier)
    return format_conllu(stand_in, comments=[f"skipped = {_one_line(sentence.fault)}"])


def _one_line(message: str) -> str:
    """A file's name may hold line breaks, and bytes that are not UTF-8."""
    return _BREAKS.sub(" ", message).encode(errors="replace").decode()


def _with_metadata(lines: list[str], sentence: Sentence) -> list[str]:
    missing = [key for key in ("sent_id", "text") if comment(lines, key) is None]
    if not missing:
        return lines
    metadata, first_row = _metadata(sentence, surface_of(sentence)), _first_row(lines)
    return [*lines[:first_row], *(f"# {key} = {metadata[key]}" for key in missing), *lines[first_row:]]


def _metadata(sentence: Sentence, surface: Surface) -> dict[str, str]:
    """The text is on one line. A sentence from no file is known by the checksum of that."""
    forms = _cells([_form(token, surface.text) for token in surface.tokens], len(surface.tokens))
    spaces = _spaces_after(surface)
    text = "".join(form + " " * space for form, space in zip(forms, spaces, strict=True)).strip()
    return {
        "sent_id": sentence.identifier or f"{zlib.crc32(text.encode(errors='replace')):08x}",
        "text": text,
    }


def _form(token: Token, text: str) -> str:
    return token.words[0] if len(token.words) == 1 else on_one_line(text[token.start : token.end])


def _spaces_after(surface: Surface) -> list[bool]:
    return [has_space(surface.text, a.end, b.start) for a, b in pairwise(surface.tokens)] + [
        surface.space_after
    ]


def _new_lines(sentence: Sentence) -> Iterator[str]:
    if not sentence.words:
        return
    surface = surface_of(sentence)
    if surface.starts_paragraph:
        yield "# newpar"
    for key, value in _metadata(sentence, surface).items():
        yield f"# {key} = {value}"
    columns = [_cells(getattr(sentence, name), len(sentence.words)) for name in COLUMN_OF]
    annotations = list(zip(*columns, strict=True))
    last = 0
    for token, space_after in zip(surface.tokens, _spaces_after(surface), strict=True):
        first, last = last + 1, last + len(token.words)
        misc = EMPTY if space_after else NO_SPACE
        if first < last:
            yield "\t".join([f"{first}-{last}", _form(token, surface.text), *[EMPTY] * (MISC - 2), misc])
            misc = EMPTY
        for number in range(first, last + 1):
            yield "\t".join([str(number), *annotations[number - 1], EMPTY, misc])


def _word_rows(lines: list[str]) -> dict[int, list[str]]:
    """The cells of each word's row, by its place among the lines."""
    rows = {i: line.split("\t") for i, line in enumerate(lines)}
    return {i: row for i, row in rows.items() if row[ID].isdigit()}


def _first_row(lines: list[str]) -> int:
    return next((i for i, line in enumerate(lines) if line[0] != "#"), len(lines))


def _entries_but(name: str | tuple[str, ...], misc: str) -> list[str]:
    return [entry for entry in misc.split("|") if entry != EMPTY and not entry.startswith(name)]


def _cells(values: Sequence[object] | None, n: int) -> list[str]:
    if values is None:
        return [EMPTY] * n
    cells = list(map(str, values))
    if "" in cells or _BREAKS.search("".join(cells)):
        return [_BREAKS.sub(" ", cell) or EMPTY for cell in cells]
    return cells
