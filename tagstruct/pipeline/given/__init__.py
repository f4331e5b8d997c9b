"""Given annotation: the tags, columns, arcs and brackets of the input that a request keeps.

Components read it through this module. A tagger's options are narrowed to the given tags. Arcs and brackets
steer a chart by `constraints.py`, and `imposing.py` then adds any that the chart could not hold.
"""

from collections.abc import Sequence

from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.inventory import Inventory
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN, Bracket
from tagstruct.treebank.trees import phrase_spans

GIVEN_TAGS = "given tags"
"""If tags are kept, a batch starts with this annotation, which has each sentence's `given_tags`."""

Cells = Sequence[str | None]
"""A column of one sentence, with None for a gap."""


def given_tags(sentence: Sentence, inventory: Inventory) -> Cells:
    """Of a sentence's two columns of tags, the one that holds more of this model's."""
    coarse, fine, known = sentence.tags or (), sentence.fine_tags or (), inventory.count_known
    tags = fine if fine and (not coarse or known(fine) > known(coarse)) else coarse
    tags = tags or (UNKNOWN,) * len(sentence.words)
    if UNKNOWN not in tags or known([UNKNOWN]):
        return tags
    return [None if tag == UNKNOWN else tag for tag in tags]


def given_column(batch: Batch, field: str) -> list[Cells]:
    """That field of each sentence.

    Under FEATS, `_` may mean none. It is taken so if the word has a tag, and a fine tag or a lemma too.
    """
    columns: list[Cells] = []
    for sentence, tags in zip(batch.sentences, batch.annotations[GIVEN_TAGS], strict=True):
        blank = (UNKNOWN,) * len(tags)
        others = zip(tags, sentence.fine_tags or blank, sentence.lemmas or blank, strict=True)
        is_whole = [tag and not {fine_tag, lemma} <= {UNKNOWN, tag} for tag, fine_tag, lemma in others]
        may_be_none = field == "morphology" and sentence.morphology
        cells = zip(getattr(sentence, field) or blank, is_whole, strict=True)
        columns.append(
            [cell if cell != UNKNOWN or (may_be_none and whole) else None for cell, whole in cells]
        )
    return columns


def filled_in(batch: Batch, field: str, guesses: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Each sentence's guesses for a field, with any given cells in their place."""
    if GIVEN_TAGS not in batch.annotations:
        return guesses
    given = batch.annotations[GIVEN_TAGS] if field == "tags" else given_column(batch, field)
    return [
        tuple([guess if cell is None else cell for cell, guess in zip(cells, guessed, strict=True)])
        for cells, guessed in zip(given, guesses, strict=True)
    ]


def has_all_tags(batch: Batch) -> bool:
    return not any(None in tags for tags in batch.annotations.get(GIVEN_TAGS, [[None]]))


def given_heads(sentence: Sentence, request: Request) -> tuple[int, ...]:
    return (request.keep_arcs and sentence.heads) or (NO_HEAD,) * len(sentence.words)


def given_relations(sentence: Sentence, request: Request) -> tuple[str, ...]:
    return (request.keep_arcs and sentence.relations) or (UNKNOWN,) * len(sentence.words)


def given_brackets(sentence: Sentence, request: Request) -> list[Bracket]:
    return phrase_spans(sentence.tree) if request.keep_brackets and sentence.tree else []


def is_constrained(sentence: Sentence, request: Request) -> bool:
    has_arcs = request.keep_arcs and (sentence.heads or sentence.relations)
    return bool(sentence.words and (has_arcs or (request.keep_brackets and sentence.tree)))
