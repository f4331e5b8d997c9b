"""A word list beside a treebank: its rows in the treebank's columns, as entries that components learn from.

A row that only repeats a training word is left out. So a list that was made from the training sentences does
not make their words look easier than those of new text.
"""

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import product, repeat
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.features.inflection import in_order, values_of
from tagstruct.features.listed import Listed
from tagstruct.text.private import is_private
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN
from tagstruct.treebank.spelling import normal_words
from tagstruct.treebank.word_lists import Row

log = logging.getLogger(__name__)

_TAGS_SHOWN = 5


class WordList(NamedTuple):
    """An entry is a sentence of one word with no head. It has `morphology` only if its reading is whole."""

    entries: Sequence[Sentence] = ()
    listed: Listed | None = None
    lemmas: Listed | None = None
    headwords: Mapping[str, Sequence[str]] | None = None


def fitted(rows: Sequence[Row], sentences: Sequence[Sentence]) -> WordList:
    if not rows:
        return WordList()
    words = set(_words(sentences))
    if private := {row.where for row in rows if is_private(row.form) or is_private(row.lemma or "")}:
        log.warning("the list's %d address(es) and long number(s) are never stored in a model", len(private))
        rows = [row for row in rows if row.where not in private]
    has_fine_tags = any(word.fine_tag not in (word.tag, UNKNOWN) for word in words)
    has_features = any(word.features != UNKNOWN for word in words)
    rows = _as_spelt(rows, {tag for word in words for tag in (word.tag, word.fine_tag) if tag})
    rows = _in_the_same_columns(rows, {word.tag for word in words}, has_fine_tags, has_features)
    rows = _with_features_as_spelt(
        rows, {value for word in words for value in values_of(word.features or UNKNOWN)}
    )
    headwords: dict[str, set[str]] = {}
    for row in rows:
        if not row.form:
            headwords.setdefault(row.tag or UNKNOWN, set()).add(_spelt(str(row.lemma)).lower())
    rows = [row for row in rows if row.form]
    repeats = {
        (word.form, *cells) for word in words for cells in product(*((cell, None) for cell in word[1:5]))
    }
    new = list({row[:5]: row for row in rows if row[:5] not in repeats}.values())
    log.info("the word list has %d row(s), of which %d add to the training sentences", len(rows), len(new))

    listed: dict[str, dict[tuple[str | None, ...], None]] = {}
    for row in new:
        listed.setdefault(_spelt(row.form), {})[row[2:5]] = None
    for word in sorted(words):  # A list need not have every reading of a form.
        if (readings := listed.get(_spelt(word.form))) and any(map(any, readings)):
            readings[word.tag, word.fine_tag if has_fine_tags else None, word.features] = None
    entries = list(_entries(new, words, has_fine_tags))
    lemmas: dict[str, dict[tuple[str | None, ...], None]] = {}
    for row in filter(lambda row: row.lemma, rows):
        lemmas.setdefault(_spelt(row.form), {})[row.tag, row.lemma] = None
    readings_by_form, lemmas_by_form = (
        {form: list(found) for form, found in table.items()} for table in (listed, lemmas)
    )
    return WordList(entries, readings_by_form, lemmas_by_form, {t: sorted(w) for t, w in headwords.items()})


def _words(sentences: Sequence[Sentence]) -> Iterator[Row]:
    for s in sentences:
        lemmas = None if s._has_guessed_lemmas else s.lemmas
        columns = (column or repeat(UNKNOWN) for column in (lemmas, s.tags, s.fine_tags, s.morphology))
        for form, lemma, tag, fine_tag, features in zip(s.words, *columns, strict=False):
            yield Row(form, lemma, tag, fine_tag, in_order(features), "")


def _spelt(form: str) -> str:
    return normal_words(Sentence((form,)))[0]


def _as_spelt(rows: Sequence[Row], tags: set[str]) -> list[Row]:
    """`Noun` or `noun.` is the treebank's `NOUN`."""

    def letters(tag: str) -> str:
        return unicodedata.normalize("NFKC", tag).casefold().rstrip(".") or tag

    by_letters = {letters(tag): tag for tag in sorted(tags)}

    def spelt(tag: str | None) -> str | None:
        return by_letters.get(letters(tag), tag) if tag and tag not in tags else tag

    return [row._replace(tag=spelt(row.tag), fine_tag=spelt(row.fine_tag)) for row in rows]


def _with_features_as_spelt(rows: Sequence[Row], values: set[str]) -> list[Row]:
    """`gender=masc` is the treebank's `Gender=Masc`, and a bare `Masc` is refused."""
    by_letters = {value.casefold(): value for value in sorted(values)}
    are_named = all("=" in value for value in values)

    def spelt(row: Row) -> Row:
        listed = values_of(row.features or UNKNOWN)
        if are_named and not all("=" in value for value in listed):
            raise UserError(f"{row.where}: the FEATS is {row.features!r}; write features like {min(values)}")
        listed = [value if value in values else by_letters.get(value.casefold(), value) for value in listed]
        return row._replace(features=in_order("|".join(listed))) if listed else row

    return list(map(spelt, rows))


def _in_the_same_columns(
    rows: Sequence[Row], tags: set[str | None], has_fine_tags: bool, has_features: bool
) -> list[Row]:
    """If the treebank has one column of tags, the list's is that which holds more of them."""
    if not has_fine_tags:
        if sum(row.fine_tag in tags for row in rows) > sum(row.tag in tags for row in rows):
            rows = [row._replace(tag=row.fine_tag, fine_tag=row.tag) for row in rows]
        if any(row.fine_tag not in (None, row.tag) for row in rows):
            log.warning("the word list has a column of tags that the treebank lacks, and it is not used")
    if (gives_features := any(row.features not in (None, UNKNOWN) for row in rows)) and not has_features:
        log.warning("the treebank has no features, so the word list's are not used")
    tagged = [row for row in rows if row.tag]
    if strange := [row for row in tagged if row.tag not in tags]:
        names = ", ".join(list(dict.fromkeys(str(row.tag) for row in strange))[:_TAGS_SHOWN])
        if 2 * len(strange) > len(tagged):
            raise UserError(
                f"{strange[0].where}: most of the list's tags are not the treebank's, such as {names}"
            )
        log.warning(
            "%s: the list has tags that the training sentences lack, such as %s", strange[0].where, names
        )
    return [
        row._replace(
            fine_tag=row.fine_tag if has_fine_tags else None,
            features=in_order(row.features) if row.features and gives_features and has_features else None,
        )
        for row in rows
    ]


def _entries(rows: Sequence[Row], words: set[Row], has_fine_tags: bool) -> Iterator[Sentence]:
    """A cell that a row lacks is filled in if the treebank has only one value for it, with that tag."""
    fine_tags: dict[str | None, set[str | None]] = {}
    features: dict[str | None, set[str | None]] = {}
    for word in words:
        fine_tags.setdefault(word.tag, set()).add(word.fine_tag)
        features.setdefault(word.tag, set()).add(word.features)

    def filled(cell: str | None, values: set[str | None]) -> str | None:
        return cell or (next(iter(values)) if len(values) == 1 else None)

    for row in rows:
        fine_tag = filled(row.fine_tag, fine_tags.get(row.tag, {UNKNOWN})) if has_fine_tags else row.tag
        its_features = filled(row.features, features.get(row.tag, {UNKNOWN}))
        whole = (fine_tag, its_features) if row.tag and fine_tag and its_features else None
        yield Sentence(
            (row.form,),
            (row.tag,) if row.tag else None,
            fine_tags=(whole[0],) if whole and has_fine_tags else None,
            lemmas=(row.lemma,) if row.lemma else None,
            morphology=(whole[1],) if whole else None,
            heads=(NO_HEAD,),
            where=row.where,
            _is_entry=True,
        )
