"""The stage that prunes each word's spines."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.charts.devices import send
from tagstruct.components.words.tagger import best_tags, right_and_guessed_tags
from tagstruct.features.parts import TOKEN, Table
from tagstruct.optim.example import Example
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.inventory import FIRST_SPINE, ROOT_SPINE, ROOT_TAG
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import WordClassifier, options_by_key

_SPINES_BY_ALPHA = 0.25


class SpinePruner(WordClassifier):
    """Ranks the spines that were `seen` with a word's tag, right or mistaken, in training."""

    needs, gives = frozenset({"tags"}), frozenset({"spines"})
    attributes = "spine", "top"
    roles = {"spine": {"token": TOKEN, "spine": "spine"}}  # noqa: RUF012
    decides = "spines"
    seen: Tensor

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        shape = len(self.inventory.tags), len(self.inventory.spines)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        self.seen[ROOT_TAG, ROOT_SPINE] = True
        if not self.scorer.dense:
            training = corpus.select(numbers)
            spines = training.gold["spine"]
            for tags in right_and_guessed_tags(training):
                self.seen[tags[spines >= 0], spines[spines >= 0]] = True
        self.seen[~self.seen.any(1), FIRST_SPINE:] = True  # A tag that was never seen may have any spine.

    def example(self, batch: Batch, request: Request) -> Example | None:
        """A partial tree does not tell any word's spine."""
        whole = batch.whole_sentences()
        return super().example(whole, request) if whole else None

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        return {"spine": constraints.spine(problem.parts["spine"])}

    def options(self, batch: Batch, pruning: Pruning, training: bool) -> Candidates:
        """The harder the pruning, the fewer of a tag's rarest spines are worth a linear scorer's time.

        Spines are numbered by frequency. At `alpha` 1e-2, each tag's first 25 are scored.
        """
        allowed = self.seen
        if not self.scorer.dense:
            most = max(pruning.of("spines").cap, _SPINES_BY_ALPHA / pruning.of("spines").alpha)
            rank_for_tag = allowed.cumsum(1)
            allowed = allowed & (rank_for_tag <= most)
        return options_by_key(allowed, best_tags(batch))

    def columns(self, batch: Batch, candidates: Candidates) -> Table:
        best = candidates.best(len(batch.tokens))
        return {"spine": best.int(), "top": send(self.inventory.symbols["spine"]["top"], best.device)[best]}


def surviving_spines(batch: Batch, pruning: Pruning, training: bool) -> Candidates:
    """The spine ranker's survivors, in training with the gold ones.

    A dependency parser has no such stage, and gives every word its one spine.
    """
    size = len(batch.tokens)
    if "spines" not in batch.candidates:
        return Candidates.one_each(torch.where(batch.tokens.position > 0, FIRST_SPINE, ROOT_SPINE))
    spines = batch.within("spines", pruning.of("spines"))
    return spines.including(Candidates.one_each(batch.gold["spine"]), size) if training else spines
