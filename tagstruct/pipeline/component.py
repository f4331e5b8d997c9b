"""The one interface between a parser and its components."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features import Schema
from tagstruct.features.lexicon import Lexicon
from tagstruct.features.parts import Table
from tagstruct.features.spans import GUIDE, span_table
from tagstruct.optim import Example
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import Result
from tagstruct.pipeline.scorer import InOneVector, Scorer
from tagstruct.treebank import Sentence

WEIGHTS = "weights.safetensors"
LARGEST = 1e12  # Far above any trained value, and far below where a sum of them overflows.


class Request(NamedTuple):
    """How to parse, and what to find besides the best analysis.

    With `oracle`, the best analysis is the surviving one that agrees most with the batch's gold one.
    With `fast`, a component may give up a little precision for speed.
    """

    pruning: Pruning
    keep_tags: bool = False
    k: int = 1
    probabilities: bool = False
    oracle: bool = False
    fast: bool = False
    keep_arcs: bool = False
    keep_brackets: bool = False


@dataclass(frozen=True)
class Setup:
    """What a component is made with: the treebank's tables, and what the components before it provide."""

    formalism: Formalism
    inventory: Inventory
    lexicon: Lexicon
    attributes: Sequence[str]
    vector_size: int
    make_scorer: Callable[[Schema], nn.Module] | None

    def scorer(self, roles: Mapping[str, Mapping[str, str]], **symbols: Table) -> Scorer:
        """The configured scorer for parts with these roles. `symbols` are tables of the component's own."""
        assert self.make_scorer, "only a component with `roles` is given a scorer"
        tables = {**self.inventory.symbols, "span": span_table(GUIDE in self.attributes), **symbols}
        module = self.make_scorer(Schema(roles, self.attributes, tables, self.vector_size))
        return module if isinstance(module, Scorer) else InOneVector(module)


class Component(nn.Module):
    """One step of a parser. It is made with a `Setup`, and the other keys of its line in the config.

    Every component defines `annotate`, and one that learns defines `example`. The rest is optional.
    """

    needs: ClassVar[frozenset[str]] = frozenset()
    """What earlier components must give."""
    gives: ClassVar[frozenset[str]] = frozenset()
    """The names of the candidates or annotations that it adds to a batch, or `vectors`."""
    attributes: ClassVar[tuple[str, ...]] = ()
    """The columns that it gives tokens, for the features of later components."""
    roles: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """If it has a scorer: for each type of part and each role, the table that the role points into."""
    files: ClassVar[tuple[str, ...]] = (WEIGHTS,)
    """What `save` gives."""
    searches: ClassVar[bool] = False
    """Whether `example` uses the current weights. If not, examples are made ahead, on other threads."""
    crosses_arcs: ClassVar[bool] = True
    """False if its analyses are always projective. Crossing arcs are then lifted for training."""

    vector_size = 0
    """The width of the vectors that it gives."""
    seconds_saved = 0.0
    """How long the work on the dev sentences took that `start` has done ahead. It counts in their speed."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.backend = setup, "tensor"

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        """The config's options, with what the training sentences add. The model saves the result as JSON.

        None leaves the component out, since this treebank has nothing for it to learn.
        """
        return options

    def annotate(self, batch: Batch, request: Request) -> Batch:
        """The batch, with what this component `gives` and its `attributes`."""
        raise NotImplementedError

    def check(self, request: Request) -> None:
        """Refuse a request that it cannot serve."""

    def rescue(self, batch: Batch, request: Request) -> Batch:
        """A chance to give analyses to annotated sentences for which none survived pruning."""
        return batch

    def revise(self, results: list[Result]) -> list[Result]:
        """A last word on parses that are whole: joined from their pieces, and with what was given."""
        return results

    def decisions(self, batch: Batch, request: Request) -> Problem:
        """For `explain`: the problem whose best structure is this component's analysis."""
        raise UserError("This model's last component has no features to name.")

    def contest(self, problem: Problem, request: Request) -> list[tuple[Tensor, Analysis]]:
        """For `explain`: the parts and analysis of one sentence's best structure, and then of any rivals."""
        raise UserError("This model's last component offers no rival.")

    def texts(self, batch: Batch) -> Iterable[str]:
        """For `explain`: the texts whose hashes are its `attributes` in this annotated batch."""
        return ()

    def start(self, corpora: Iterable[Sequence[Sentence]], keep: Callable[..., dict[str, Any]]) -> object:
        """Get ready for a training job, with its training, dev and test sentences.

        `keep(key, make)` gives the dict under that key in the cache, and calls `make` if there is none.
        The result is a digest of anything else that it has read, for the cache's keys.
        """
        return None

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        """Count whatever it needs to know of those sentences, just before it learns from them."""

    def example(self, batch: Batch, request: Request) -> Example | None:
        """What a learner should learn from this batch, which has its `gold` columns."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Torch's groups, for any parameters that need settings of their own, such as `lr`."""
        return []

    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """After learning, adjust to held-out batches, which the earlier components have annotated."""

    def place(self, device: torch.device, chart_device: torch.device, backend: str) -> None:
        """Networks go to `device`. All else goes where the batches and the charts are."""
        self.backend = backend
        self.to(chart_device)
        for module in self.children():
            if isinstance(module, Scorer):
                module.backend = backend
                module.to(device if module.dense else chart_device)

    def is_sound(self) -> bool:
        """Whether the weights are such that no chart can overflow."""
        return all(weights.detach().float().norm() < LARGEST for weights in self.parameters())

    def save(self) -> dict[str, bytes]:
        """The contents of its folder in a model, by file."""
        return {WEIGHTS: serialised(self)}

    def load(self, files: Mapping[str, bytes]) -> None:
        self.load_state_dict(safetensors.torch.load(files[WEIGHTS]))


def serialised(module: nn.Module) -> bytes:
    """Safetensors refuses tensors that share memory, so weights that are tied are written once a name."""
    tensors, seen = {}, set()
    for name, tensor in module.state_dict().items():
        memory = tensor.untyped_storage().data_ptr()
        tensors[name] = tensor.to("cpu", copy=memory in seen).contiguous()
        seen.add(memory)
    return safetensors.torch.save(tensors)
