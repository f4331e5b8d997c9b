"""Unannotated input: lines of tokens, and raw text split by NLTK in the Penn Treebank's way."""

import re
from collections.abc import Iterable, Iterator

from tagstruct.treebank.sentence import Sentence

_TOKEN = re.compile(r"\S+", re.ASCII)


def read_tokens(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """One sentence a line, split at ASCII white space: a no-break space is part of its word."""
    for number, line in enumerate(lines, 1):
        words = () if line.isspace() else tuple(_TOKEN.findall(line))
        yield Sentence(words, where=f"{name}, line {number}")
