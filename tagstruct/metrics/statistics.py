"""What a treebank holds: the figures of the CoNLL 2007 table (Nivre et al. 2007), and counts of spines."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.grammar.projective import nonprojective
from tagstruct.metrics.alignment import percent
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.spelling import is_punctuation


def describe_sentences(sentences: Iterable[Sentence]) -> dict[str, float]:
    """Sizes, the number of distinct values in each column, and the shape of any arcs."""
    n: Counter[str] = Counter()
    distinct: defaultdict[str, set[str]] = defaultdict(set)
    longest = 0
    for sentence in sentences:
        if not sentence.words:
            continue
        n.update(sentences=1, tokens=len(sentence.words))
        longest = max(longest, len(sentence.words))
        for name, values in _inventories(sentence).items():
            distinct[name].update(values or ())
        if heads := sentence.heads:
            crossing = len(nonprojective(heads))
            marks = [head for word, head in zip(sentence.words, heads, strict=True) if is_punctuation(word)]
            n.update(
                parsed=1,
                arcs=len(heads),
                roots=heads.count(0),
                right=sum(h > m for m, h in enumerate(heads, 1)),
                crossing=crossing,
                crossed=int(crossing > 0),
                punctuation=len(marks),
                punctuation_on_root=marks.count(0),
            )
    figures = {
        "sentences": n["sentences"],
        "tokens": n["tokens"],
        "tokens_per_sentence": n["tokens"] / max(n["sentences"], 1),
        "longest_sentence": longest,
    } | {name: len(values - {"_"}) for name, values in distinct.items() if values}
    if n["arcs"]:
        figures |= {
            "percent_on_root": percent(n["roots"], n["arcs"]),
            "percent_head_left": percent(n["arcs"] - n["roots"] - n["right"], n["arcs"]),
            "percent_head_right": percent(n["right"], n["arcs"]),
            "roots_per_sentence": n["roots"] / n["parsed"],
            "percent_nonprojective_arcs": percent(n["crossing"], n["arcs"]),
            "percent_nonprojective_sentences": percent(n["crossed"], n["parsed"]),
            "percent_punctuation_on_root": percent(n["punctuation_on_root"], n["punctuation"]),
        }
    return figures


def _inventories(sentence: Sentence) -> dict[str, Iterable[str] | None]:
    arcs = list(zip(sentence.words, sentence.heads or (), sentence.relations or (), strict=False))
    return {
        "word_types": sentence.words,
        "lemmas": sentence.lemmas,
        "tags": sentence.tags,
        "fine_tags": sentence.fine_tags,
        "morphological_features": sentence.morphology and "|".join(sentence.morphology).split("|"),
        "relations": sentence.relations,
        "root_relations": (relation for _, head, relation in arcs if head == 0),
        "punctuation_relations": (relation for word, _, relation in arcs if is_punctuation(word)),
    }


def describe_derivations(derivations: Iterable[Derivation]) -> dict[str, float]:
    """The size of the grammar. `spines_per_token` is the mean number of spines seen with a token's tag."""
    tags: Counter[str] = Counter()
    kinds: Counter[Kind] = Counter()
    spines_of: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    relations: set[str] = set()
    for derivation in derivations:
        tags.update(derivation.tags)
        kinds.update(kind for kind, head in zip(derivation.kinds, derivation.heads, strict=True) if head)
        relations.update(derivation.relations())
        for tag, spine in zip(derivation.tags, derivation.spines, strict=True):
            spines_of[tag].add(spine)
    spines = set().union(*spines_of.values())
    return {
        "phrase_labels": len({label for spine in spines for label in spine} - {TOP}),
        "spines": len(spines),
        "spines_per_token": sum(n * len(spines_of[tag]) for tag, n in tags.items()) / max(tags.total(), 1),
        "adjunction_labels": len(relations - {"root"}),
        "percent_regular_adjunctions": percent(kinds.total() - kinds[Kind.SISTER], kinds.total()),
    }
