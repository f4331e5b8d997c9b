"""Sentences from files of any format."""

import io
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

from tagstruct.errors import UserError
from tagstruct.runtime.garbage import uncollected
from tagstruct.text.rule_tokeniser import PENN
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.treebank.arrivals import Arrivals, is_live
from tagstruct.treebank.files import (
    Paths,
    Unreadable,
    count_lines,
    display_name,
    expand,
    read_lines,
    share_of_lines,
    suffix,
)
from tagstruct.treebank.formats.brackets import Notation, read_trees
from tagstruct.treebank.formats.columns import checked_names, learned_column, read_columns
from tagstruct.treebank.formats.conll import read_conll
from tagstruct.treebank.formats.guessing import (
    SUFFIXES,
    guess_format,
    holds_columns,
    peek,
    refuse_if_like_columns,
)
from tagstruct.treebank.formats.text import (
    Passage,
    passages,
    read_raw_lines,
    read_raw_text,
    read_tokens,
    split_passages,
)
from tagstruct.treebank.schemes import spelling_of
from tagstruct.treebank.sentence import ALL_LINES, MAX_WORDS, NO_HEAD, UNKNOWN, Entry, Sentence

log = logging.getLogger(__name__)

_GUESSES = {
    "trees": "bracketed trees",
    "conll": "CoNLL tables",
    "tokens": "one sentence of tokens a line",
    "lines": "raw text with one sentence a line",
}
_SKIPS_SHOWN = 10


def read(
    paths: Paths,
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    skip_bad: bool = False,
    keep_places: bool = False,
    lemma_leaves: bool = False,
    spaced_words: bool = False,
    function_separator: str | None = None,
    keep_heads: bool = True,
    partial: bool = False,
    tokenisation: Tokeniser = PENN,
    shard: tuple[int, int] | None = None,
    columns: Sequence[str] | None = None,
    labels: Collection[str] = (),
) -> Iterator[Sentence]:
    """The sentences of files, folders, glob patterns or `-` (standard input), lazily and in order.

    Args:
        format: `trees`, `conll`, `columns`, `tokens`, `text` (raw) or `lines` (raw, one sentence a line).
            By default each file's suffix and first lines decide.
        skip_bad: warn of a malformed sentence and leave it out, instead of raising `UserError`.
            Among several files, likewise the rest of one that cannot be read.
        keep_places: with `skip_bad`, put in its place a sentence with no words and with its `fault`.
        lemma_leaves: the leaves of trees are `(tag word lemma)`, or `(tag word-lemma)` in `.psd` files.
        spaced_words: a word in a tree may hold spaces.
        function_separator: labels and tags end here, as at the `*` of `NP*SUJ`.
        keep_heads: when false, CoNLL's heads and relations are neither checked nor kept.
        partial: accept a table in which only some words have a head. The others get -1.
        tokenisation: how raw text is split into sentences and words.
        shard: `(i, n)` keeps the sentences that start in the ith of n equal runs of lines, counted from 1.
        columns: the names of the columns, if a file may be in such. With an empty list, any number will do.
        labels: those that are known in the last of the `columns`, by which such a file is told from prose.
    """
    notation = Notation(lemma_leaves, spaced_words, function_separator)
    columns = checked_names(columns) if columns else columns
    files = expand(paths)
    several, guesses = len(files) > 1, set[tuple[str, str]]()
    shares = (
        share_of_lines(files, encoding, *shard, skip_bad and several) if shard else [ALL_LINES] * len(files)
    )

    def entries_of(path: str, wanted: range) -> Iterator[Entry]:
        name, lines, live = display_name(path), read_lines(path, encoding), is_live(path)
        its_format = format or SUFFIXES.get(suffix(path))
        opening: list[str] = []
        # Files in columns often end in `.conll`.
        is_open = not format and its_format in (None, "conll")
        if its_format in (None, "columns") or (is_open and columns is not None):
            opening, lines = peek(Arrivals(lines) if live else lines)
        if is_open and columns is not None and holds_columns(opening, columns, labels):
            its_format = "columns"
        if its_format is None:
            its_format, lines = guess_format(name, opening, lines, notation)
            if its_format in ("lines", "tokens"):
                refuse_if_like_columns(name, opening, columns)
            if (its_format, suffix(path)) not in guesses:  # A folder of like files needs one message.
                guesses.add((its_format, suffix(path)))
                description = _GUESSES[its_format]
                log.info("%s: guessed to be %s, and read as --from %s", name, description, its_format)
        # The readers pass cheaply over any sentence that does not start on a `wanted` line.
        match its_format:
            case "trees":
                return read_trees(lines, name, wanted, notation)
            case "conll":
                return read_conll(lines, name, wanted, keep_heads, partial)
            case "columns":
                return read_columns(lines, opening, name, wanted, columns or ())
            case "tokens":
                return read_tokens(lines, name, wanted)
            case "lines":
                return read_raw_lines(lines, name, wanted, tokenisation, live)
            case "text":
                return read_raw_text(lines, name, wanted, tokenisation, live)
            case _:
                raise UserError(
                    f"unknown format {format!r}; choose trees, conll, columns, tokens, text or lines"
                )

    def as_far_as_readable(path: str, wanted: range) -> Iterator[Entry]:
        try:
            yield from entries_of(path, wanted)
        except Unreadable as error:
            if not (skip_bad and several):
                raise
            line = 0 if is_live(path) else count_lines(path, encoding, skip_bad=True)
            if line in wanted:
                yield line, UserError(f"the rest of the file: {error}")

    skipped = 0
    for document, (path, wanted) in enumerate(zip(files, shares, strict=True)):
        if not wanted:
            continue
        is_first = several and (wanted.start <= 1 or _starts_with_blanks(path, encoding, wanted.start - 1))
        for sentence in _placed(
            as_far_as_readable(path, wanted), display_name(path), document, several, skip_bad
        ):
            if sentence.fault and skip_bad and (skipped := skipped + 1) <= _SKIPS_SHOWN:
                log.warning("skipping %s", sentence.fault)
            if keep_places or not (sentence.fault and skip_bad):
                if is_first and (sentence.words or sentence.fault):
                    sentence, is_first = replace(sentence, starts_file=True), False
                yield sentence
    if skipped:
        log.warning("skipped %d bad sentence(s)", skipped)


def _starts_with_blanks(path: str, encoding: str, lines: int) -> bool:
    return all(map(str.isspace, islice(read_lines(path, encoding), lines)))


def read_text(
    texts: str | Iterable[str], tokenisation: Tokeniser = PENN, skip_bad: bool = False
) -> Iterator[Sentence]:
    """The sentences of one or more strings of running text, each with its offsets in its own string.

    With `skip_bad`, one that is too long keeps its place, with no words and with its `fault`.
    """
    several = isinstance(texts, Iterable) and not isinstance(texts, str | bytes)

    def name(document: int) -> str:
        return f"text {document + 1}" if several else "the text"

    def all_passages() -> Iterator[Passage]:
        for document, text in enumerate(texts if several else [texts]):
            if not isinstance(text, str):
                raise UserError(f"{name(document)} must be a string, not {type(text).__name__}")
            yield from passages(io.StringIO(text, newline=""), name(document), document)

    for document, found in groupby(split_passages(all_passages(), tokenisation), key=itemgetter(0)):
        for sentence in _placed(map(itemgetter(1), found), name(document), document, several, skip_bad):
            if sentence.fault:
                log.warning("skipping %s", sentence.fault)
            yield sentence


def _placed(
    entries: Iterable[Entry], name: str, document: int, several: bool, skip_bad: bool
) -> Iterator[Sentence]:
    """Each sentence with its file and an identifier, which is the same in whichever shard it is read.

    That is the number of its line, with `.2` for the second sentence that starts there, and so on.
    If there are `several` documents, the number of this one comes first.
    """
    prefix = f"{document + 1}-" if several else ""
    for line, on_the_line in groupby(entries, key=itemgetter(0)):
        for count, (_, item) in enumerate(on_the_line, 1):
            if isinstance(item, Sentence) and len(item.words) > MAX_WORDS:
                item = UserError(
                    f"{item.where}: {len(item.words):,} words, over the limit of {MAX_WORDS:,}; split it"
                )
            if isinstance(item, UserError):
                if not skip_bad:
                    raise item
                item = Sentence((), where=f"{name}, line {line}", fault=str(item))
            identifier = f"{prefix}{line}.{count}" if count > 1 else f"{prefix}{line}"
            vars(item).update(file=name, document=document, identifier=identifier)  # It is not yet shared.
            yield item


@uncollected()
def read_treebank(
    paths: Paths,
    encoding: str = "utf-8",
    skip_bad: bool = False,
    lemma_leaves: bool = False,
    *,
    spaced_words: bool = False,
    function_separator: str | None = None,
    columns: Sequence[str] | None = None,
) -> list[Sentence]:
    """Training data, checked in full: every sentence has words, and all have trees or all are tables.

    A table with tags and no heads is a partial annotation, from which only the words' columns are learned.
    """
    files = expand(paths)
    sentences: list[Sentence] = []
    wordless, unannotated = [], []
    for sentence in read(
        files,
        "columns" if columns else None,
        columns=columns,
        encoding=encoding,
        skip_bad=skip_bad,
        lemma_leaves=lemma_leaves,
        spaced_words=spaced_words,
        function_separator=function_separator,
        partial=True,
    ):
        if sentence.conll_lines and sentence.heads is None and UNKNOWN not in (sentence.tags or [UNKNOWN]):
            sentence = replace(sentence, heads=(NO_HEAD,) * len(sentence.words))
        if not sentence.words:
            wordless.append(sentence.where)
        elif columns and learned_column(columns) not in (sentence.columns or ()):
            raise UserError(
                f"{sentence.where}: the last column is missing; data.columns names {len(columns)}"
            )
        elif not columns and sentence.tree is None and sentence.heads is None:
            if not skip_bad:
                raise UserError(
                    f"{sentence.where}: no heads and no tree; training needs bracketed trees or CoNLL heads, "
                    "or for labels in columns, data.columns"
                )
            unannotated.append(sentence.where)
        elif sentences and (sentence.tree is None) != (sentences[0].tree is None):
            raise UserError(
                f"{sentence.where}: trees and CoNLL cannot be mixed (compare {sentences[0].where})"
            )
        else:
            sentences.append(sentence)
    for where in wordless[:_SKIPS_SHOWN]:
        log.warning("%s: no words, so it is left out", where)
    if len(wordless) > _SKIPS_SHOWN:
        log.warning("left out %d sentences with no words", len(wordless))
    if unannotated:
        log.warning(
            "skipped %d sentence(s) with no heads and no tree, first at %s", len(unannotated), unannotated[0]
        )
    if not sentences:
        raise UserError(f"{', '.join(files[:3]) or 'no files'}: no annotated sentences to read")
    if columns:  # A mistyped label is refused now, and not after a pass.
        spelling_of(sentences, [(s.columns or {})[str(learned_column(columns))] for s in sentences])
    return sentences
