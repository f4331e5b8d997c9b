"""The format of a file that the user has not named one for."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee

from tagstruct.errors import UserError
from tagstruct.treebank.arrivals import pauses
from tagstruct.treebank.brackets import Comments, Notation, read_trees
from tagstruct.treebank.columns import is_like_a_label, widths_of
from tagstruct.treebank.conll import cells_of, read_conll
from tagstruct.treebank.files import expand, read_lines, suffix
from tagstruct.treebank.sentence import ALL_LINES, MAX_CHARACTERS, Sentence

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
_HEAD = re.compile(r"[0-9]+|_")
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


def guess_format(name: str, lines: Iterator[str], notation: Notation) -> tuple[str, Iterator[str]]:
    """The format that the content shows, and all the lines again.

    A file holds trees or tables if its first sentence is wholly valid as such. It does too if most of its
    first lines look like them, so that a treebank with a title or a faulty first row is refused at that
    line and not taken for plain text.
    """
    seen, content = _opening(lines)
    lines = chain(seen, lines)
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


def holds_columns(lines: Iterator[str], names: Sequence[str]) -> tuple[bool, Iterator[str]]:
    """Whether most of the first lines have the cells for these names; and the lines again.

    With no `names`, they must agree on a number of cells, end in a label, and have no column of heads.
    """
    seen, content = _opening(lines)
    rows = [cells_of(line) for line in content if not _look(line)]
    if not names:
        rows = [row for row in rows if row[-1][0].isalpha() and is_like_a_label(row[-1])]
        rows = [row for row in rows if not any(map(_HEAD.fullmatch, row[1:]))]
    widths = Counter(map(len, rows))
    fitting = [widths[width] for width in (widths_of(names) or widths.keys() - {1})]
    return max(fitting, default=0) > len(content) / 2, chain(seen, lines)


def holds_conll(path: str) -> bool:
    """Whether the first file of a path, folder or pattern is CoNLL. Any fault is left for its reader."""
    try:
        first = expand(path)[0]
        if suffix(first) in SUFFIXES:
            return SUFFIXES[suffix(first)] == "conll"
        # A pipe can be read only once. Bytes that are not UTF-8 say nothing of the format.
        lines = (line.removeprefix(_MARK_AS_LATIN_1) for line in read_lines(first, "latin-1"))
        return os.path.isfile(first) and guess_format(first, lines, Notation())[0] == "conll"
    except UserError:
        return False


def _opening(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """The first lines, and what they hold but for comments."""
    seen, content = [], []
    comments, size = Comments(), 0
    for line in islice(lines, _LINES_TO_GUESS_FROM):
        seen.append(line)
        size += len(line)
        if rest := comments.removed(line).strip():
            content.append(rest)
        if len(content) == _LINES_THAT_VOTE or size > MAX_CHARACTERS or (content and pauses(lines)):
            break
    return seen, content


def _look(line: str) -> str | None:
    return next((format for format, typical in _TYPICAL_LINES.items() if typical.match(line)), None)


def _starts_well(format: str, lines: Iterator[str], name: str, notation: Notation) -> bool:
    if format == "trees":
        entries = read_trees(lines, name, ALL_LINES, notation)
    else:
        entries = read_conll(lines, name, ALL_LINES, keep_heads=True)
    return any(isinstance(first, Sentence) for _, first in islice(entries, 1))
