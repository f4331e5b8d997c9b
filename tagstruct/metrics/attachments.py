"""Attachment scores: the share of words with the right head (UAS), and the right relation too (LAS)."""

from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from tagstruct.errors import UserError
from tagstruct.metrics.alignment import align, percent, total
from tagstruct.metrics.brackets import PENN_PUNCTUATION
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import NO_HEAD

_SUBTYPED = regex.compile(r"([a-z]+):.+")
_PUNCTUATION = regex.compile(r"\p{P}+")


def score_attachments(
    gold: Iterable[Sentence],
    predicted: Iterable[Sentence],
    punctuation: str = "keep",
    whole_relations: bool = False,
) -> dict[str, float]:
    """`uas`, with `las`, `tag_accuracy` and `fine_tag_accuracy` where both sides have the column, in percent.

    A column that the parser only copied from its input gets no score.

    Args:
        punctuation: `keep` scores every word. `by-tag` leaves out those whose gold tag is `PUNCT` or one
            of the five that EVALB deletes, and `by-form` those made only of Unicode punctuation (CoNLL-X).
        whole_relations: tell `comp:obj` from `comp:aux`. By default relations match on their universal
            part, as in the CoNLL 2018 shared task: `nmod:poss` is `nmod`.
    """
    return summarise_attachments(count_attachments(gold, predicted, punctuation, whole_relations))


def count_attachments(
    gold: Iterable[Sentence],
    predicted: Iterable[Sentence],
    punctuation: str = "keep",
    whole_relations: bool = False,
) -> list[Counter[str]]:
    """For each sentence, the words scored and how many are right by each measure that applies to it."""
    return [_count(truth, guess, punctuation, whole_relations) for truth, guess in align(gold, predicted)]


def summarise_attachments(counts: Sequence[Counter[str]]) -> dict[str, float]:
    n = total(counts)
    optional = ("las", "tag_accuracy", "fine_tag_accuracy")
    measures = ["uas", *(key for key in optional if n[f"gold has {key}"] and n[f"predicted has {key}"])]
    measures = [measure for measure in measures if not n[f"copied {measure}"]]
    return {"sentences": len(counts), "tokens": n["tokens"]} | {
        measure: percent(n[measure], n["tokens"]) for measure in measures
    }


def _count(truth: Sentence, guess: Sentence, punctuation: str, whole_relations: bool) -> Counter[str]:
    for sentence in (truth, guess):
        if sentence.words and sentence.heads is None:
            raise UserError(
                f"{sentence.where}: no heads to score; give CoNLL with heads, or trees with --heads"
            )
    scored = _annotated_words(truth, punctuation)
    counts = Counter(tokens=len(scored))
    counts["copied tag_accuracy"] = "tags" in guess.copied
    counts["copied fine_tag_accuracy"] = "fine_tags" in guess.copied
    for measure, gold, predicted in (
        ("uas", truth.heads, guess.heads),
        ("las", labelled_arcs(truth, whole_relations), labelled_arcs(guess, whole_relations)),
        ("tag_accuracy", truth.tags, guess.tags),
        ("fine_tag_accuracy", truth.fine_tags, guess.fine_tags),
    ):
        counts.update({f"gold has {measure}": bool(gold), f"predicted has {measure}": bool(predicted)})
        if gold and predicted:
            counts[measure] = sum(gold[i] == predicted[i] for i in scored)
        elif guess.words and measure.endswith("tag_accuracy"):  # a missing column is all "_"
            column = gold or predicted
            counts[measure] = sum(not column or column[i] == "_" for i in scored)
    return counts


def labelled_arcs(sentence: Sentence, whole_relations: bool = False) -> list[tuple[int, str]] | None:
    if not sentence.heads or not sentence.relations:
        return None
    if whole_relations:
        return list(zip(sentence.heads, sentence.relations, strict=True))
    universal = (match[1] if (match := _SUBTYPED.fullmatch(name)) else name for name in sentence.relations)
    return list(zip(sentence.heads, universal, strict=True))


def scored_arcs(
    sentence: Sentence, gold: Sentence, punctuation: str, whole_relations: bool
) -> list[tuple[str, tuple[int, int]]]:
    """Each as its relation, and its word and head. A failed parse has none."""
    arcs = labelled_arcs(sentence, whole_relations)
    return [(arcs[i][1], (i, arcs[i][0])) for i in _annotated_words(gold, punctuation)] if arcs else []


def _annotated_words(truth: Sentence, punctuation: str) -> Sequence[int]:
    scored = _scored_words(truth, punctuation)
    return (
        [i for i in scored if truth.heads[i] != NO_HEAD] if truth.heads and NO_HEAD in truth.heads else scored
    )


def _scored_words(truth: Sentence, punctuation: str) -> Sequence[int]:
    match punctuation:
        case "keep":
            return range(len(truth.words))
        case "by-form":
            return [i for i, word in enumerate(truth.words) if not _PUNCTUATION.fullmatch(word)]
        case "by-tag" if truth.tags:
            return [i for i, tag in enumerate(truth.tags) if tag != "PUNCT" and tag not in PENN_PUNCTUATION]
        case "by-tag":
            raise UserError(f"{truth.where}: no gold tags to tell punctuation by; leave it out by-form")
    raise UserError(f"punctuation must be keep, by-tag or by-form, not {punctuation!r}")
