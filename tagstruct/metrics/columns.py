"""Which column of labels to score. `parse` copies every column but one, and a copy would score 100."""

from collections.abc import Mapping, Sequence

from tagstruct.errors import UserError
from tagstruct.metrics.alignment import align
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.columns import word_column
from tagstruct.treebank.formats.conll import COLUMN_OF, CONLLU, misc_column
from tagstruct.treebank.sentence import OTHER_COLUMNS, UNKNOWN

Labels = list[Sequence[str]]
"""One column of a file, by sentence."""

_FIELDS = {CONLLU[COLUMN_OF[field]]: field for field in ("tags", *OTHER_COLUMNS)}
_ASK = "name it with --column NAME_OR_NUMBER"


def scored_column(
    gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], asked: str | None
) -> tuple[str, Labels, list[Labels]]:
    """The column's name or number, the gold labels, and each system's."""
    if not gold[0].columns:
        return _of_conllu(gold, systems, str(asked))
    names = list(gold[0].columns)
    place = _place_of(asked, names) if asked else None
    guesses = []
    for system in systems:
        place, predicted = _places(gold, system, place)
        guesses.append([_column(sentence, predicted) for sentence in system])
    assert place is not None
    return str(place + 1), [_column(sentence, place) for sentence in gold], guesses


def _place_of(asked: str, names: Sequence[str]) -> int:
    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {str(place + 1): place for place in range(len(names))}
    if asked.casefold() not in places or names[places[asked.casefold()]] == word_column(names):
        raise UserError(
            f"--column {asked} is no column of labels in the gold, which has {len(names)}; "
            "give its number, counting from 1, or its name in the file's header"
        )
    return places[asked.casefold()]


def _places(gold: Sequence[Sentence], system: Sequence[Sentence], asked: int | None) -> tuple[int, int]:
    """The place of the column in the gold, and in the predictions."""
    pairs = [(truth, guess) for truth, guess in align(gold, system) if guess.words]
    names, their_names = (list(sentence.columns or ()) for sentence in (pairs or [(gold[0], gold[0])])[0])
    truths, guesses = (
        _label_columns([t for t, _ in pairs], names),
        _label_columns([g for _, g in pairs], their_names),
    )
    predicted = [place for place, labels in guesses.items() if labels != truths.get(place)]
    if not guesses:
        raise UserError(f"{system[0].where}: no column of labels; write predictions with --to columns")
    if len(their_names) != len(names):
        place = (predicted or list(guesses))[-1]
        return _most_alike(guesses[place], truths) if asked is None else asked, place
    if asked is None and not predicted and len(truths) > 1:
        raise UserError(
            f"every column is the same as the gold's, so which was predicted is not known; {_ASK}"
        )
    if asked is not None and predicted and asked not in predicted:
        raise UserError(
            f"column {asked + 1} is the gold's in every row, so it was only copied; "
            f"the predictions are in column {predicted[-1] + 1}"
        )
    place = (predicted or list(truths))[-1] if asked is None else asked
    return place, place


def _label_columns(sentences: Sequence[Sentence], names: Sequence[str]) -> dict[int, list[str]]:
    """Those after the words, by their places."""
    places = range(names.index(word_column(names)) + 1, len(names))
    return {place: [label for s in sentences for label in _column(s, place)] for place in places}


def _column(sentence: Sentence, place: int) -> Sequence[str]:
    columns = list((sentence.columns or {}).values())
    return columns[place] if place < len(columns) else (UNKNOWN,) * len(sentence.words)


def _most_alike(guesses: Sequence[str], truths: Mapping[int, Sequence[str]]) -> int:
    """The one gold column that has most of the predicted labels."""
    alike = [
        place
        for place, labels in truths.items()
        if 2 * sum(map(set(labels).__contains__, guesses)) > len(guesses)
    ]
    if len(truths) > 1 and len(alike) != 1:
        raise UserError(f"the files have different columns, so which was predicted is not known; {_ASK}")
    return (alike or list(truths))[0]


def _of_conllu(
    gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], asked: str
) -> tuple[str, Labels, list[Labels]]:
    name = CONLLU[int(asked) - 1] if asked.isdecimal() and 0 < int(asked) <= len(CONLLU) else asked
    field = _FIELDS.get(name.upper(), name)

    def labels(sentences: Sequence[Sentence]) -> Labels:
        columns = [
            getattr(s, field) if field in _FIELDS.values() else misc_column(s, name) for s in sentences
        ]
        if not any(label != UNKNOWN for column in columns for label in column or ()):
            raise UserError(
                f"{sentences[0].file} has no {name} to score; --column takes a column of labels, "
                f"or in CoNLL-U one of {', '.join(_FIELDS)} or a key of MISC"
            )
        return [column or (UNKNOWN,) * len(s.words) for column, s in zip(columns, sentences, strict=True)]

    truths, guesses = labels(gold), list(map(labels, systems))
    for system, predicted in zip(systems, guesses, strict=True):
        is_in_misc = field not in _FIELDS.values()
        if any(field in sentence.copied for sentence in system) or (is_in_misc and predicted == truths):
            raise UserError(
                f"{system[0].file}: its {name} was only copied from the input, so it has no score"
            )
    return name, truths, guesses
