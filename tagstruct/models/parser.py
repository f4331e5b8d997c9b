"""The parser as its users meet it: sentences in, results out, lazily and in order."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import cast

from tagstruct.errors import UserError
from tagstruct.models.decoding import predict
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.pipeline.batch import RANKED
from tagstruct.pipeline.component import Request
from tagstruct.pipeline.given import imposing, is_constrained
from tagstruct.pipeline.inventory import FIRST_TAG
from tagstruct.pipeline.pipeline import ModelSpec, Pipeline
from tagstruct.pipeline.protocols import Encodes
from tagstruct.pipeline.result import PHRASES, Result
from tagstruct.runtime import threads as pool
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.treebank import Sentence
from tagstruct.treebank.arrivals import pauses
from tagstruct.treebank.formats.columns import needed_columns
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.sentence import MAX_WORDS, PLACE, in_chunks

log = logging.getLogger(__name__)

_WINDOW_TOKENS = 8_000  # A thread takes this much of the input at a time, and sorts it by length.
_SLOW_WINDOW_TOKENS = 1_500  # With a transformer on a CPU, so that a short file has work for every core.
_MOST_TREES = 1_000


class Parser:
    """A trained parser, as `tagstruct.load` returns it. Threads may share it, and it can be pickled."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    @cached_property
    def tokenisation(self) -> Tokeniser:
        """Its learned tokeniser, or else its rules for raw text. `tagstruct.treebank.read` takes this."""
        learned = (c for c in self._pipeline.components.values() if isinstance(c, Tokeniser))
        return next(learned, self._pipeline.spec.tokenisation)

    @cached_property
    def _has_transformer(self) -> bool:
        return any(isinstance(component, Encodes) for component in self._pipeline.components.values())

    @property
    def output(self) -> str:
        """The format that holds its results: `trees`, `conllu` or `columns`."""
        return "columns" if self.columns else self._pipeline.spec.formalism.output

    @property
    def columns(self) -> Sequence[str] | None:
        """Their names, if it learned from a file in columns. `tagstruct.treebank.read` takes this."""
        return self._pipeline.spec.columns or None

    @property
    def tag_column(self) -> str:
        """The field of a `Sentence` to which its tags belong: `tags` or `fine_tags`."""
        return self._pipeline.spec.tag_column

    def parse_text(
        self,
        texts: str | Iterable[str],
        *,
        threads: int | None = None,
        setting: str = "accurate",
        k: int = 1,
        probabilities: bool = False,
        skip_bad: bool = False,
    ) -> Iterator[Result]:
        """One result for each sentence of a string of running text, or of many strings, lazily and in order.

        A result's `offsets` are in its own string, whose number is its `document`. The options are `parse`'s.
        """
        return self.parse(
            read_text(texts, self.tokenisation, skip_bad),
            threads=threads,
            setting=setting,
            k=k,
            probabilities=probabilities,
            skip_bad=skip_bad,
        )

    def parse(
        self,
        sentences: Iterable[Sentence | Sequence[str]],
        *,
        keep_tags: bool = False,
        keep_arcs: bool = False,
        keep_brackets: bool = False,
        threads: int | None = None,
        setting: str = "accurate",
        k: int = 1,
        probabilities: bool = False,
        skip_bad: bool = False,
    ) -> Iterator[Result]:
        """One result for each sentence. The input is read a few thousand words ahead of the output.

        Args:
            sentences: Each a list of words, or a `tagstruct.treebank.Sentence`.
            keep_tags: Use the tags, lemmas and morphology of the sentences in place of the tagger.
                A tag `_` is filled in.
            keep_arcs: Keep their `heads` and `relations`, and fill in those that are None.
            keep_brackets: Keep the phrases of their trees, and add others. A label `_` is filled in.
            threads: How many cores to use. By default, all.
            setting: `accurate`, or `fast` to prune harder.
            k: Find up to this many distinct trees. `mst1` finds only one.
            probabilities: Give the probability of each head, relation and phrase, and of the whole parse.
            skip_bad: Warn of a sentence that would be refused, and give a result with no words in its place.
        """
        if isinstance(sentences, str):
            raise UserError("parse takes sentences, each a list of words; for raw text, use parse_text.")
        prunings = self._pipeline.spec.prunings
        if setting not in prunings:
            raise UserError(f"The setting must be {' or '.join(prunings)}, not {setting!r}.")
        if threads is not None and threads < 1:
            raise UserError(f"threads must be at least 1, not {threads}.")
        if not 1 <= k <= _MOST_TREES:
            raise UserError(f"k must be from 1 to {_MOST_TREES}, not {k}.")
        spec = self._pipeline.spec
        if keep_brackets and not (spec.phrases or spec.formalism).has_phrases:
            raise UserError("A dependency model builds no phrases, so it can keep arcs but not brackets.")
        request = Request(prunings[setting], keep_tags, k, probabilities, fast=setting == "fast")
        request = request._replace(keep_arcs=keep_arcs, keep_brackets=keep_brackets)
        is_unranked = (k > 1 or probabilities) and RANKED not in self._pipeline.last[1].gives
        if not self._pipeline.parses and (is_unranked or keep_arcs):
            raise UserError(
                "This model has no parser, so it has no k best, no probabilities and no arcs to keep."
            )
        self._pipeline.last[1].check(request)
        if self._pipeline.spec.lexicon.given and not keep_tags:
            log.warning("this model was trained with tags=given, and is less accurate unless tags are kept")
        return self._stream(sentences, request, threads or pool.cores(), skip_bad)

    def _stream(
        self, sentences: Iterable[Sentence | Sequence[str]], request: Request, threads: int, skip_bad: bool
    ) -> Iterator[Result]:
        """A bad sentence is refused only after the results of those before it."""
        faults: list[UserError] = []
        numbered, has_paused = enumerate(sentences, 1), True

        def checked(sentence: Sentence | Sequence[str], number: int) -> Sentence:
            try:
                return _checked(sentence, number, request, self._pipeline.spec)
            except UserError as error:
                if not skip_bad:
                    raise
                log.warning("skipping %s", error)
                place = {name: getattr(sentence, name) for name in PLACE if isinstance(sentence, Sentence)}
                return Sentence((), fault=str(error), **place)

        def until_pause_or_fault() -> Iterator[Sentence]:
            nonlocal has_paused
            has_paused = False
            try:
                for number, sentence in numbered:
                    yield checked(sentence, number)
                    if has_paused := pauses(sentences):
                        return
            except UserError as error:
                faults.append(error)

        watching_tags = request.keep_tags
        work = partial(self._parse_window, request=request)
        slow = self._has_transformer and self._pipeline.device.type == "cpu"
        while has_paused:
            windows = in_chunks(until_pause_or_fault(), _SLOW_WINDOW_TOKENS if slow else _WINDOW_TOKENS)
            for results in pool.imap(work, windows, threads):
                watching_tags = watching_tags and not self._warn_of_unknown_tags(results)
                results.reverse()
                while results:  # Each is let go at once, so that its tree does not burden the collector.
                    yield results.pop()
        if faults:
            raise faults[0]

    def _parse_window(self, sentences: list[Sentence], request: Request) -> list[Result]:
        spec = self._pipeline.spec
        if spec.phrases and request.keep_brackets:
            return self._with_kept_phrases(sentences, request)
        results = predict(self._pipeline, sentences, request)
        if request.keep_arcs or request.keep_brackets:
            results = [imposing.imposed(result, request, spec) for result in results]
        parses = [parse for result in results if result.words for parse in (result, *result.alternatives)]
        for component in self._pipeline.components.values():
            parses = component.revise(parses)
        if request.keep_brackets:
            parses = list(map(imposing.with_given_functions, parses))
        in_order = iter(parses)
        for number, result in enumerate(results):
            if result.words:
                best, *others = islice(in_order, 1 + len(result.alternatives))
                results[number] = replace(best, alternatives=tuple(others)) if others else best
        return results

    def _with_kept_phrases(self, sentences: list[Sentence], request: Request) -> list[Result]:
        """In a model with both layers of trees, brackets bind the phrases, and arcs the dependencies."""
        results = self._parse_window(sentences, request._replace(keep_brackets=False))
        of_phrases = Parser(self._pipeline.of_phrases())
        found = of_phrases._parse_window(sentences, request._replace(k=1, keep_arcs=False))
        for result, kept in zip(results, found, strict=True):
            for parse in (result, *result.alternatives) if result.words else ():
                cast(dict, parse._values)[PHRASES] = kept._values[PHRASES]
        return results

    def _warn_of_unknown_tags(self, results: Sequence[Result]) -> bool:
        """If most of the kept tags are from another tag set. Says whether it has warned."""
        inventory = self._pipeline.inventory
        tags = [tag for result in results for tag in result.tags]
        unknown = len(tags) - inventory.count_known(tags)
        if 2 * unknown <= len(tags):
            return False
        log.warning(
            "%d of %d given tags, such as %s, are unknown to this model, whose tags are %s and the like; "
            "it will parse better if tags are not kept",
            unknown,
            len(tags),
            next(tag for tag in tags if not inventory.count_known([tag])),
            ", ".join(inventory.tags[FIRST_TAG:][:3]),
        )
        return True


def _checked(sentence: Sentence | Sequence[str], number: int, request: Request, spec: ModelSpec) -> Sentence:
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
    for name in spec.lexicon.inputs if count else ():
        if len((sentence.columns or {}).get(name, ())) != count:
            wanted = " ".join(needed_columns(spec.columns))
            raise UserError(f"{where}: this model reads each word's {name}; give the columns {wanted}.")
    tags = sentence.tags or sentence.fine_tags or ()
    if request.keep_tags and len(tags) != count and not sentence.conll_lines:  # A table has `_` for each.
        raise UserError(f"{where}: tags are to be kept, but it does not have one for each word.")
    if count > WHOLE_WORDS and is_constrained(sentence, request):
        raise UserError(
            f"{where}: {count:,} words, and the limit with arcs or brackets to keep is {WHOLE_WORDS}."
        )
    if count and (request.keep_arcs or request.keep_brackets):
        imposing.refuse_impossible(sentence, where, request, spec.formalism)
    return sentence
