"""The parser as its users meet it: sentences in, results out, lazily and in order."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from nltk import Tree

from tagstruct import threads as pool
from tagstruct.errors import UserError
from tagstruct.grammar import Derivation
from tagstruct.models import pieces
from tagstruct.models.batch import group_by_length
from tagstruct.models.cascade import Blueprint, Cascade
from tagstruct.models.decoding import Request, analyse
from tagstruct.models.inventory import Analysis
from tagstruct.treebank import MAX_WORDS, Sentence, Tokenisation

log = logging.getLogger(__name__)

_WINDOW_TOKENS = 8_000  # A thread takes this much of the input at a time, and sorts it by length.
BATCH_TOKENS = 2_500
_MOST_TREES = 1_000


@dataclass(frozen=True)
class Result:
    """One parsed sentence.

    Attributes:
        heads: As in CoNLL: words count from 1, and 0 is the root.
        derivation: The spines and adjunctions. None from a dependency model, or if there are no words.
        fallback: Whether the sentence was parsed in pieces, or no analysis survived pruning.
        probabilities: If asked for, the probability that each word has that head.
        alternatives: With `k` above 1, the next best distinct trees, best first.
        log_probability: With `k` above 1, that of this derivation.
    """

    sentence: Sentence
    tags: tuple[str, ...]
    heads: tuple[int, ...]
    derivation: Derivation | None = None
    fallback: bool = False
    probabilities: tuple[float, ...] | None = None
    alternatives: tuple["Result", ...] = ()
    log_probability: float | None = None
    _relations: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def words(self) -> tuple[str, ...]:
        return self.sentence.words

    @property
    def tree(self) -> Tree | None:
        """The constituents under `TOP`, built from the derivation on first use."""
        if "_tree" not in vars(self):
            vars(self)["_tree"] = self.derivation.to_tree() if self.derivation else None
        return vars(self)["_tree"]

    @property
    def relations(self) -> tuple[str, ...] | None:
        """Each arc's label: a relation, or an adjunction's triple. None from an unlabelled model."""
        return self.derivation.relations() if self.derivation else self._relations


class Parser:
    """A trained parser, as `tagstruct.load` returns it. It may be called from several threads at once."""

    def __init__(self, cascade: Cascade) -> None:
        self._cascade = cascade

    @property
    def output(self) -> str:
        """The format that holds its results: `trees` or `conllu`."""
        return "trees" if self._cascade.blueprint.structure.model == "tag" else "conllu"

    @property
    def tag_column(self) -> str:
        """The field of a `Sentence` to which its tags belong: `tags` or `fine_tags`."""
        return self._cascade.blueprint.tag_column

    @property
    def tokenisation(self) -> Tokenisation:
        """How its treebank splits words. `tagstruct.treebank.read` takes this, for raw text."""
        return self._cascade.blueprint.tokenisation

    def parse(
        self,
        sentences: Iterable[Sentence | Sequence[str]],
        *,
        keep_tags: bool = False,
        threads: int | None = None,
        setting: str = "accurate",
        k: int = 1,
        probabilities: bool = False,
    ) -> Iterator[Result]:
        """One result for each sentence. The input is read a few thousand words ahead of the output.

        Args:
            sentences: Each a list of words, or a `tagstruct.treebank.Sentence`.
            keep_tags: Use the tags, lemmas and morphology of the sentences in place of the tagger.
            threads: How many cores to use. By default, all.
            setting: `accurate`, or `fast` for a narrower beam.
            k: Find up to this many distinct trees. `mst1` finds only one.
            probabilities: Give each arc's probability.
        """
        prunings = self._cascade.blueprint.prunings
        if setting not in prunings:
            raise UserError(f"The setting must be {' or '.join(prunings)}, not {setting!r}.")
        if threads is not None and threads < 1:
            raise UserError(f"threads must be at least 1, not {threads}.")
        if not 1 <= k <= _MOST_TREES:
            raise UserError(f"k must be from 1 to {_MOST_TREES}, not {k}.")
        if k > 1 and self._cascade.blueprint.structure.model == "mst1":
            raise UserError("An mst1 model finds only the best tree; train model=mst2 for the k best.")
        if self._cascade.blueprint.lexicon.given and not keep_tags:
            log.warning("this model was trained with tags=given, and is less accurate unless tags are kept")
        work = partial(self._parse_window, request=Request(prunings[setting], keep_tags, k, probabilities))
        checked = (_checked(sentence, number, keep_tags) for number, sentence in enumerate(sentences, 1))

        def results() -> Iterator[Result]:
            """A bad sentence is refused only after the results of those before it."""
            faults: list[UserError] = []

            def until_fault() -> Iterator[Sentence]:
                try:
                    yield from checked
                except UserError as error:
                    faults.append(error)

            for window in pool.imap(work, _windows(until_fault()), threads or pool.cores()):
                yield from window
            if faults:
                raise faults[0]

        return results()

    def _parse_window(self, sentences: list[Sentence], request: Request) -> list[Result]:
        cuts = [pieces.cut(sentence) for sentence in sentences]
        flat = [piece for own in cuts for piece in own]
        found: dict[int, list[Analysis]] = {}
        for group in group_by_length([len(piece.words) for piece in flat], range(len(flat)), BATCH_TOKENS):
            found.update(zip(group, analyse(self._cascade, [flat[i] for i in group], request), strict=True))
        in_order = map(found.__getitem__, range(len(flat)))
        return [
            self._result(s, [next(in_order) for _ in own]) for s, own in zip(sentences, cuts, strict=True)
        ]

    def _result(self, sentence: Sentence, by_piece: list[list[Analysis]]) -> Result:
        if not by_piece:
            return Result(sentence, (), ())
        analyses = by_piece[0] if len(by_piece) == 1 else [pieces.join([own[0] for own in by_piece])]
        best, *others = (result_of(sentence, analysis, self._cascade.blueprint) for analysis in analyses)
        return replace(best, alternatives=tuple(others)) if others else best


def result_of(sentence: Sentence, analysis: Analysis, blueprint: Blueprint) -> Result:
    derivation = analysis.derivation
    extras = analysis.fallback, analysis.probabilities, (), analysis.log_probability
    if blueprint.structure.model == "tag":
        return Result(sentence, derivation.tags, derivation.heads, derivation, *extras)
    heads, relations = analysis.dependencies(blueprint.structure.labelled)
    return Result(sentence, derivation.tags, heads, None, *extras, relations)


def _checked(sentence: Sentence | Sequence[str], number: int, keep_tags: bool) -> Sentence:
    if not isinstance(sentence, Sentence):
        words = tuple(sentence) if isinstance(sentence, Iterable) and not isinstance(sentence, str) else None
        if words is None or not all(isinstance(word, str) and word for word in words):
            raise UserError(
                f"Sentence {number} must be a list of words, none empty, such as ['Mary', 'eats', '.']."
            )
        sentence = Sentence(words)
    where, count = sentence.where or f"Sentence {number}", len(sentence.words)
    if count > MAX_WORDS:
        raise UserError(f"{where}: {count:,} words, and the limit is {MAX_WORDS:,}; split it into sentences.")
    if keep_tags and count and len(sentence.tags or ()) != count:
        raise UserError(f"{where}: tags are to be kept, but it does not have one for each word.")
    return sentence


def _windows(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    window, size = [], 0
    for sentence in sentences:
        window.append(sentence)
        size += len(sentence.words) + 1
        if size >= _WINDOW_TOKENS:
            yield window
            window, size = [], 0
    if window:
        yield window
