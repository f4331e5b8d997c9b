"""The scores of the CoNLL 2018 shared task (Zeman et al. 2018), for parses of raw text.

Each is an F1 over tokens, sentences or words, since the two sides need not have the same ones.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tagstruct.errors import UserError
from tagstruct.metrics.alignment import percent, total
from tagstruct.metrics.words import Text, match_words
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import coarse_tags
from tagstruct.treebank.sentence import UNKNOWN

# Each measure of words, and what a predicted word must share with its gold one to count.
_NEEDS = {
    "Words": set(),
    "UPOS": {"tags"},
    "XPOS": {"fine_tags"},
    "UFeats": {"morphology"},
    "AllTags": {"tags", "fine_tags", "morphology"},
    "Lemmas": {"lemmas"},
    "UAS": {"heads"},
    "LAS": {"heads", "relations"},
    "CLAS": {"heads", "relations"},
    "MLAS": {"heads", "relations", "tags", "morphology", "function words"},
    "BLEX": {"heads", "relations", "lemmas"},
}
_COLUMNS = {"UPOS": "tags", "XPOS": "fine_tags", "UFeats": "morphology", "Lemmas": "lemmas"}
_OF_CONTENT_WORDS = ("CLAS", "MLAS", "BLEX")
MEASURES = ("Tokens", "Sentences", *_NEEDS)

_FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
_CONTENT_RELATIONS = frozenset(
    """
    acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed flat goeswith
    iobj list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative xcomp
    """.split()  # noqa: SIM905
)
_UNIVERSAL_FEATURES = frozenset(
    """
    Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood Number NumType Person Polarity
    Polite Poss PronType Reflex Tense VerbForm Voice
    """.split()  # noqa: SIM905
)
_ROOT = -1


@dataclass
class _Annotation:
    """What is scored of a word. Words are numbered from 0 through the whole text."""

    tag: str
    fine_tag: str
    features: list[str]
    lemma: str
    head: int
    relation: str
    function_words: list[int] = field(default_factory=list)

    @property
    def is_content(self) -> bool:
        return _universal(self.relation) in _CONTENT_RELATIONS


def score_conll18(
    gold: Iterable[Sentence], predicted: Iterable[Sentence], whole_relations: bool = False
) -> dict[str, float]:
    """The F1 in percent of each of `MEASURES`, as the official scorer gives it.

    Spaces aside, the tokens of both sides must spell the same text. A measure is left out if it rests on
    a column that the parser only copied, and so is that of a column which the gold lacks.
    `whole_relations` is as in `score_attachments`.
    """
    return summarise_conll18(count_conll18(gold, predicted, whole_relations))


def count_conll18(
    gold: Iterable[Sentence], predicted: Iterable[Sentence], whole_relations: bool = False
) -> list[Counter[str]]:
    """For each gold sentence and measure: the gold, predicted and right items that start in it."""
    gold_text, predicted_text = Text.of(gold), Text.of(predicted)
    truths, guesses = (_annotations(text.sentences, whole_relations) for text in (gold_text, predicted_text))
    matches = match_words(gold_text, predicted_text) | {_ROOT: _ROOT}
    counts = [Counter[str]() for _ in gold_text.sentences]

    def count(kind: str, measures: Iterable[str], start: int) -> None:
        counts[gold_text.sentence_at(start)].update(f"{kind} {measure}" for measure in measures)

    for measure, gold_spans, predicted_spans in (
        ("Tokens", gold_text.token_spans, predicted_text.token_spans),
        ("Sentences", gold_text.sentence_spans, predicted_text.sentence_spans),
    ):
        right = set(gold_spans) & set(predicted_spans)
        for kind, spans in (("gold", gold_spans), ("predicted", predicted_spans), ("right", right)):
            for start, _ in spans:
                count(kind, [measure], start)
    for word, truth in zip(gold_text.words, truths, strict=True):
        count("gold", _measures_of(truth), word.start)
    for p, (word, guess) in enumerate(zip(predicted_text.words, guesses, strict=True)):
        count("predicted", _measures_of(guess), word.start)
        if p in matches:
            shared = _shared(matches[p], p, truths, guesses, matches)
            count("right", (m for m in _measures_of(truths[matches[p]]) if _NEEDS[m] <= shared), word.start)
    for sentence, (start, _) in zip(predicted_text.sentences, predicted_text.sentence_spans, strict=True):
        count("unscored", (measure for measure, needs in _NEEDS.items() if needs & sentence.copied), start)
    for measure, field_name in _COLUMNS.items():
        cells = (cell for sentence in gold_text.sentences for cell in getattr(sentence, field_name) or ())
        if counts and all(cell == UNKNOWN for cell in cells):
            counts[0][f"unscored {measure}"] += 1
    return counts


def summarise_conll18(counts: Sequence[Counter[str]]) -> dict[str, float]:
    n = total(counts)
    return {measure: percent(*terms(n, measure)) for measure in MEASURES if not n[f"unscored {measure}"]}


def terms(n: Counter[str], measure: str) -> tuple[int, int]:
    """The numerator and denominator of a measure."""
    return 2 * n[f"right {measure}"], n[f"gold {measure}"] + n[f"predicted {measure}"]


def is_universal(sentences: Iterable[Sentence]) -> bool:
    """Whether most relations are those of Universal Dependencies, which the measures are made for."""
    known = _CONTENT_RELATIONS | _FUNCTION_RELATIONS | {"punct"}
    votes = Counter(_universal(name) in known for sentence in sentences for name in sentence.relations or ())
    return votes[True] > votes[False]


def _universal(relation: str) -> str:
    return relation.partition(":")[0]


def _measures_of(word: _Annotation) -> Iterator[str]:
    is_content = word.is_content
    return (measure for measure in _NEEDS if is_content or measure not in _OF_CONTENT_WORDS)


def _shared(
    g: int, p: int, truths: list[_Annotation], guesses: list[_Annotation], matches: dict[int, int]
) -> set[str]:
    """What is right about predicted word `p`, whose gold word is `g`."""

    def described(word: _Annotation) -> tuple[object, ...]:
        return word.relation, word.tag, word.features

    truth, guess = truths[g], guesses[p]
    gold_function_words = [(i, described(truths[i])) for i in truth.function_words]
    predicted_function_words = [(matches.get(i), described(guesses[i])) for i in guess.function_words]
    is_right = {
        "tags": truth.tag == guess.tag,
        "fine_tags": truth.fine_tag == guess.fine_tag,
        "morphology": truth.features == guess.features,
        "lemmas": truth.lemma in (guess.lemma, UNKNOWN),
        "heads": truth.head == matches.get(guess.head),
        "relations": truth.relation == guess.relation,
        "function words": gold_function_words == predicted_function_words,
    }
    return {name for name, right in is_right.items() if right}


def _annotations(sentences: Iterable[Sentence], whole_relations: bool) -> list[_Annotation]:
    words: list[_Annotation] = []
    for sentence in sentences:
        if sentence.heads is None:
            raise UserError(f"{sentence.where}: no heads to score; give CoNLL with heads")
        first, blank = len(words), (UNKNOWN,) * len(sentence.words)
        columns = coarse_tags(sentence), sentence.fine_tags, sentence.morphology, sentence.lemmas
        rows = zip(*(column or blank for column in columns), strict=True)
        arcs = zip(sentence.heads, sentence.relations or blank, strict=True)
        for (tag, fine_tag, morphology, lemma), (head, relation) in zip(rows, arcs, strict=True):
            features = sorted(f for f in morphology.split("|") if f.partition("=")[0] in _UNIVERSAL_FEATURES)
            relation = relation if whole_relations else _universal(relation)
            words.append(
                _Annotation(tag, fine_tag, features, lemma, first + head - 1 if head else _ROOT, relation)
            )
    for i, word in enumerate(words):
        if word.head != _ROOT and _universal(word.relation) in _FUNCTION_RELATIONS:
            words[word.head].function_words.append(i)
    return words
