"""The stage that gives each word a reading, from those of the tags that survive.

Most readings are rare, so a reading scores as the sum of parts that it shares with others: one for itself,
and one for each of its values, such as `Case=Dat` (as in Müller, Schmid and Schütze 2013).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest import choices
from tagstruct.components.words.readings import Readings, readings_of
from tagstruct.components.words.tag_dictionary import TagDictionary
from tagstruct.components.words.tagger import Tagger, runners_up, tag_columns
from tagstruct.features.hashing import hash_texts
from tagstruct.features.inflection import INFLECTION, Inflections, values_of
from tagstruct.features.lexicon import ranked_inflections
from tagstruct.features.parts import TOKEN, Symbols, Table
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import ONLY_THE_BEST, Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.inventory import FIRST_TAG, UNKNOWN_TAG
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import Stage
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import UNKNOWN

_USUAL_READINGS = 6  # Whatever its spelling, a word may have so many of its tag's most frequent readings,
_USUAL_READINGS_IF_DENSE = 150  # or so many for a network.
_NO_VALUE = 0
_ATTRIBUTES_OF = {"fine_tags": ("fine",), "morphology": ("morphology", "feature1", "feature2", "feature3")}


class Morphology(Stage):
    """Chooses among the readings of the tags that survive, and so has the last word on the tags too.

    Args:
        readings: Those of the treebank, the most frequent first.
        inflections: The values of its features, as `ranked_inflections` orders them.
    """

    needs, gives = frozenset({"tags"}), frozenset({"tags", "readings", "fine_tags", "morphology"})
    attributes = (*Tagger.attributes, *INFLECTION, "reading", "rival")
    roles = {  # noqa: RUF012
        "reading": {"token": TOKEN, "reading": "reading"},
        "value": {"token": TOKEN, "value": "value"},
    }
    decides = "readings"
    tag_of: Tensor  # [reading]
    values: Tensor  # [reading, slot], padded with _NO_VALUE
    usual: Tensor  # [tag, reading]
    names: Tensor  # [reading], as hashes

    def __init__(
        self, setup: Setup, readings: Sequence[Sequence[str]] = (), inflections: Sequence[str] = ()
    ) -> None:
        self.readings = Readings(setup, readings)
        values = [UNKNOWN, *inflections]
        tag, fine_tag, _ = zip(*self.readings, strict=True)
        super().__init__(
            setup,
            reading=Symbols(self.readings, tag=hash_texts(tag), fine=hash_texts(fine_tag)),
            value=Symbols(values),
        )
        self.value_count = len(values)
        self.inflections = Inflections(inflections)
        self.layers = self.readings.layers
        self.gives = frozenset({"tags", "readings", *(layer.name for layer in self.layers)})
        self.guesser = TagDictionary(len(self.readings))
        self._register_tables({value: number for number, value in enumerate(values)})
        if not self.usual[FIRST_TAG:].any(1).all():
            raise ValueError("a tag has no reading")

    def _register_tables(self, value_numbers: dict[str, int]) -> None:
        tag_of = self.inventory.number_tags([[reading.tag for reading in self.readings[1:]]]).cpu()
        values = [[value_numbers[value] for value in values_of(r.features)] for r in self.readings]
        slots = max(map(len, values))
        padded = torch.tensor([row + [_NO_VALUE] * (slots - len(row)) for row in values], dtype=torch.int64)
        of_tag = torch.arange(len(self.inventory.tags))[:, None] == tag_of
        usual = of_tag & (
            of_tag.cumsum(1) <= (_USUAL_READINGS_IF_DENSE if self.scorer.dense else _USUAL_READINGS)
        )
        names = hash_texts(" ".join(reading) for reading in self.readings)
        for name, table in {"tag_of": tag_of, "values": padded, "usual": usual, "names": names}.items():
            self.register_buffer(name, table, persistent=False)

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        readings, inflections = readings_of(sentences), ranked_inflections(sentences)
        if not inflections and all(fine_tag == UNKNOWN for _, fine_tag, _ in readings):
            return None
        return {**options, "readings": readings, "inflections": inflections}

    @staticmethod
    def reads(entry: Sentence) -> bool:
        return entry.morphology is not None

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        training = corpus.select(numbers)
        self.guesser.fit(training.tokens.columns, training.gold["tag"], self.gold(training))

    def gold(self, batch: Batch) -> Tensor:
        return self.tag_of.new_tensor(self.readings.gold(batch))

    def options(self, batch: Batch) -> Candidates:
        """The lists of each surviving tag."""
        tags = batch.candidates["tags"]
        known = tags.value.where(tags.value != UNKNOWN_TAG, FIRST_TAG)  # A kept tag may be new to the model.
        return self.guesser.options(batch.tokens.columns, tags.token, known, self.usual, self.scorer.dense)

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        size, options = len(batch.tokens), self.options(batch)
        if training:
            gold = self.gold(batch)
            options = options.including(Candidates.one_each(gold), size)
        # A token has one part for each value that any of its options has. `part` is [option, slot].
        cell = options.token[:, None] * self.value_count + self.values.index_select(0, options.value)
        is_used = cell.new_zeros(size * self.value_count, dtype=torch.bool).index_fill_(
            0, cell.flatten(), True
        )
        is_used[_NO_VALUE :: self.value_count] = False
        used = ragged.where(is_used)
        part = torch.zeros_like(is_used, dtype=torch.int64)
        part[used] = torch.arange(1, len(used) + 1, device=used.device)
        part = part.index_select(0, cell.flatten())
        parts = {
            "reading": {"token": options.token, "reading": options.value},
            "value": {"token": used // self.value_count, "value": used % self.value_count},
        }
        forest = choices(options.token, size, self.backend)

        def chart(scores: Table, maximum: bool) -> Tensor:
            values = torch.nn.functional.pad(scores["value"], (1, 0)).index_select(0, part)
            totals = scores["reading"] + values.view(cell.shape).sum(1)
            return forest.max(totals) if maximum else forest.log_partition(totals)

        problem = Problem(self.scorer, batch, parts, chart, options)
        if not training and self.setup.lexicon.listed:
            bonuses = self.readings.bonuses(batch, options, self.scorer.dense)
            return replace(problem, prior=problem.vector(reading=bonuses))
        if not training:
            return problem
        right = options.value == gold[options.token]
        right_values = part.view(cell.shape)[right].flatten().bincount(minlength=len(used) + 1)[1:]
        marks = problem.vector(reading=right, value=right_values)
        return replace(problem, gold=marks, cost=problem.vector(reading=~right))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        if request.keep_tags:  # The tagger has filled in any that were missing.
            batch = batch.with_candidates("tags", batch.within("tags", ONLY_THE_BEST))
        size, problem = len(batch.tokens), self.problem(batch, request.pruning)
        scores = problem.scores()
        if request.keep_tags:
            scores += problem.vector(reading=self.readings.penalties(batch, problem.candidates))
        marginals = problem.by_type(problem.marginals(scores)[1])["reading"]
        readings = problem.candidates._replace(score=marginals.log()).within(request.pruning.of("tags"), size)
        batch = batch.with_candidates(self.decides, readings)
        readings_of_tag = readings
        if not request.keep_tags:
            tags = self._tags(readings, size)
            batch = batch.with_candidates("tags", tags).with_columns(tag_columns(self.inventory, batch, tags))
            readings_of_tag = readings.where(self.tag_of[readings.value] == tags.best(size)[readings.token])
        best = readings_of_tag.best(size)
        rival = runners_up(readings, best, missing=0)
        batch = batch.with_columns({"reading": self.names[best], "rival": self.names[rival]})
        return self._with_names(batch, best)

    def texts(self, batch: Batch) -> Iterator[str]:
        for reading in self.readings:
            yield " ".join(reading)
            yield from self.inflections.texts(reading.fine_tag, reading.features)

    def _tags(self, readings: Candidates, size: int) -> Candidates:
        """A tag's marginal is the sum of its readings'."""
        count = len(self.inventory.tags)
        pairs, pair = (readings.token * count + self.tag_of[readings.value]).unique(return_inverse=True)
        scores = ragged.log_sums(readings.score, pair, len(pairs))
        return Candidates.of(pairs // count, value=pairs % count)._replace(score=scores)

    def _with_names(self, batch: Batch, best: Tensor) -> Batch:
        """The fine tags and features as text for the output, and as attributes for later components."""
        names = self.readings.columns(batch, best.tolist())
        columns = self.inflections.columns(names["fine_tags"], names["morphology"], best.device)
        for name, attributes in _ATTRIBUTES_OF.items():
            if name in self.gives:
                batch = batch.with_annotation(name, names[name])
            else:
                columns = {key: column for key, column in columns.items() if key not in attributes}
        return batch.with_columns(columns)
