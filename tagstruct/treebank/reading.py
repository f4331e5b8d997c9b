"""Sentences from files of any format."""

import gc
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from tagstruct.errors import UserError
from tagstruct.treebank.brackets import NOT_A_TREE, read_trees, without_markup
from tagstruct.treebank.conll import read_conll
from tagstruct.treebank.files import Paths, display_name, expand, read_lines, share_of_lines
from tagstruct.treebank.sentence import MAX_CHARACTERS, MAX_WORDS, Sentence
from tagstruct.treebank.text import PENN, Tokenisation, read_raw_lines, read_raw_text, read_tokens

log = logging.getLogger(__name__)

_SUFFIXES = (
    dict.fromkeys([".mrg", ".ptb", ".tree", ".trees", ".penn", ".fid", ".tbf"], "trees")
    | dict.fromkeys([".conllu", ".conll", ".conllx", ".dp", ".tab"], "conll")
    | {".tok": "tokens"}
)
_TYPICAL_LINES = {
    "trees": re.compile(r"\([^\s()]*\s*(\(|$)|\([^\s()]+ [^\s()]+\)$"),
    "conll": re.compile(
        r"[0-9][-.0-9]*\t([^\t]*\t){5}."  # CoNLL's columns
        r"|[0-9]+(-[0-9]+)?( +\S+){5} +([0-9]+|_)( +\S+){3}$"  # the same between spaces
        r"|[^\t]+\t[^\t]+\t([0-9]+|_)(\t[^\t]+)?$"  # word, tag, head and perhaps relation
    ),
}
_LINES_TO_GUESS_FROM = 1000
_LINES_THAT_VOTE = 20
_SKIPS_SHOWN = 10


def read(
    paths: Paths,
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    skip_bad: bool = False,
    lemma_leaves: bool = False,
    keep_heads: bool = True,
    tokenisation: Tokenisation = PENN,
    shard: tuple[int, int] | None = None,
) -> Iterator[Sentence]:
    """The sentences of files, folders, glob patterns or `-` (standard input), lazily and in order.

    Args:
        format: `trees`, `conll`, `tokens`, `text` (raw) or `lines` (raw, one sentence a line).
            By default each file's suffix and first lines decide.
        skip_bad: warn of a malformed sentence and leave it out, instead of raising `UserError`.
        lemma_leaves: the leaves of trees are `(tag word lemma)`.
        keep_heads: when false, CoNLL's heads and relations are neither checked nor kept.
        tokenisation: how raw text is split into words.
        shard: `(i, n)` keeps the sentences that start in the ith of n equal runs of lines, counted from 1.
    """
    skipped, files = 0, expand(paths)
    shares = (
        share_of_lines(files, encoding, *shard) if shard else [(path, range(sys.maxsize)) for path in files]
    )
    for path, wanted in shares:
        for item in _read_file(path, wanted, format, encoding, lemma_leaves, keep_heads, tokenisation):
            if isinstance(item, Sentence) and len(item.words) > MAX_WORDS:
                item = UserError(
                    f"{item.where}: {len(item.words):,} words, over the limit of {MAX_WORDS:,}; split it"
                )
            if isinstance(item, Sentence):
                yield item
            elif not skip_bad:
                raise item
            elif (skipped := skipped + 1) <= _SKIPS_SHOWN:
                log.warning("skipping %s", item)
    if skipped:
        log.warning("skipped %d bad sentence(s)", skipped)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Trees hold no cycles, and Python's search for them would double the time to load a treebank."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_garbage_collection()
def read_treebank(
    paths: Paths, encoding: str = "utf-8", skip_bad: bool = False, lemma_leaves: bool = False
) -> list[Sentence]:
    """Training data, checked in full: every sentence has words, and all have trees or all have heads."""
    files = expand(paths)
    sentences: list[Sentence] = []
    unannotated = []
    for sentence in read(files, encoding=encoding, skip_bad=skip_bad, lemma_leaves=lemma_leaves):
        if not sentence.words:
            log.warning("%s: no words, so it is left out", sentence.where)
        elif sentence.tree is None and sentence.heads is None:
            if not skip_bad:
                raise UserError(
                    f"{sentence.where}: no heads and no tree; training needs bracketed trees or CoNLL heads"
                )
            unannotated.append(sentence.where)
        elif sentences and (sentence.tree is None) != (sentences[0].tree is None):
            raise UserError(
                f"{sentence.where}: trees and CoNLL cannot be mixed (compare {sentences[0].where})"
            )
        else:
            sentences.append(sentence)
    if unannotated:
        log.warning(
            "skipped %d sentence(s) with no heads and no tree, first at %s", len(unannotated), unannotated[0]
        )
    if not sentences:
        raise UserError(f"{', '.join(files[:3]) or 'no files'}: no annotated sentences to read")
    return sentences


def _read_file(
    path: str,
    wanted: range,
    format: str | None,
    encoding: str,
    lemma_leaves: bool,
    keep_heads: bool,
    tokenisation: Tokenisation,
) -> Iterator[Sentence | UserError]:
    """The readers pass cheaply over any sentence that does not start on a `wanted` line."""
    name, lines = display_name(path), read_lines(path, encoding)
    if format is None:
        format, lines = _guess_format(path, lines)
    match format:
        case "trees":
            return read_trees(lines, name, wanted, lemma_leaves)
        case "conll":
            return read_conll(lines, name, wanted, keep_heads)
        case "tokens":
            return read_tokens(lines, name, wanted)
        case "lines":
            return read_raw_lines(lines, name, wanted, tokenisation)
        case "text":
            return read_raw_text(lines, name, wanted, tokenisation)
    raise UserError(f"unknown format {format!r}; choose trees, conll, tokens, text or lines")


def _guess_format(path: str, lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The format by suffix, or else by content; and all the lines again.

    The first line that is not a comment decides, or failing that most of the next few, so that a treebank
    with a title or a faulty first row is refused at that line and not taken for plain text.
    """
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix], lines
    plain = "lines" if suffix == ".txt" else "tokens"
    seen, size = [], 0
    votes: Counter[str] = Counter()
    for line in islice(lines, _LINES_TO_GUESS_FROM):
        seen.append(line)
        size, line = size + len(line), without_markup(line).strip()
        if line and not line.startswith(NOT_A_TREE):
            votes[next((name for name, start in _TYPICAL_LINES.items() if start.match(line)), plain)] += 1
        if (votes and plain not in votes) or votes.total() == _LINES_THAT_VOTE or size > MAX_CHARACTERS:
            break
    format = max(votes, key=votes.__getitem__, default=plain)
    if format == "lines":
        log.info("%s: read as raw text with one sentence a line; --from text or tokens says otherwise", path)
    return format, chain(seen, lines)
