"""The one interface between a parser and its components."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from tagstruct.features import Schema
from tagstruct.features.lexicon import Lexicon
from tagstruct.features.parts import Table
from tagstruct.features.spans import GUIDE, span_table
from tagstruct.optim.example import Example
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.layer import Layer
from tagstruct.pipeline.result import Result
from tagstruct.pipeline.scorer import InOneVector, Scorer
from tagstruct.treebank import Sentence

WEIGHTS = "weights.safetensors"
_WORTH_NARROWING = 1_000  # weights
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
    """One step of a model. It is made with a `Setup`, and the other keys of its line in the config.

    Most define `annotate`, and those that learn define `example`. Every member has a default.
    """

    needs: frozenset[str] = frozenset()
    """What earlier components must give."""
    gives: frozenset[str] = frozenset()
    """The candidates or annotations that it adds to a batch, or `vectors`. Its options may narrow this."""
    layers: Sequence[Layer] = ()
    """What it predicts for the user."""
    attributes: ClassVar[tuple[str, ...]] = ()
    """The columns that it gives tokens, for the features of later components."""
    roles: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """If it has a scorer: for each type of part and each role, the table that the role points into."""
    files: ClassVar[tuple[str, ...]] = (WEIGHTS,)
    """What `save` gives."""
    vector_size = 0
    """The width of the `vectors`, if it gives them."""
    searches = False
    """Whether it searches in place of a chart. Its examples then depend on the weights."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.backend = setup, "tensor"

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        """The config's options with what the training sentences add, as JSON; or None to be left out."""
        return options

    def annotate(self, batch: Batch, request: Request) -> Batch:
        """The batch, with what this component `gives`, its `layers` and its `attributes`."""
        return batch

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        """Count whatever it needs to know of those sentences, just before it learns from them."""

    def example(self, batch: Batch, request: Request) -> Example | None:
        """What a learner should learn from this batch."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Torch's groups, for any parameters that need settings of their own, such as `lr`."""
        return []

    def save(self) -> dict[str, bytes]:
        """The contents of its folder in a model, by file."""
        return {WEIGHTS: serialised(self)}

    def load(self, files: Mapping[str, bytes]) -> None:
        tensors = safetensors.torch.load(files[WEIGHTS])
        self.load_state_dict({name: _widened(tensor) for name, tensor in tensors.items()})

    # What only a few do.

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        """By default, only if it has the treebank's kind of annotation. Other corpora may have others."""
        return not sentence._is_aside

    @staticmethod
    def reads(entry: Sentence) -> bool:
        """Whether it can learn from this entry of a word list, which is a sentence of one word."""
        return False

    @classmethod
    def options_after(cls, options: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
        """Its options in a warm start, given those of its like in the source model."""
        return options

    def calibrate(self, batches: Iterable[Batch], request: Request) -> None:
        """As the last component, adjust to held-out batches, which the others have annotated."""

    def check(self, request: Request) -> None:
        """As the last component, refuse a request that it cannot serve."""

    def rescue(self, batch: Batch, request: Request) -> Batch:
        """Give analyses to annotated sentences for which none survived pruning."""
        return batch

    def revise(self, results: list[Result]) -> list[Result]:
        """A last word on parses that are whole: joined from their pieces, and with what was given."""
        return results

    def texts(self, batch: Batch) -> Iterable[str]:
        """For `explain`: the texts whose hashes are its attributes and symbols in this annotated batch."""
        return ()


def is_sound(module: nn.Module) -> bool:
    """Whether the weights are such that no chart can overflow."""
    return all(weights.detach().float().norm() < LARGEST for weights in module.parameters())


def serialised(module: nn.Module) -> bytes:
    """Each tensor in the narrowest type that holds it exactly.

    Safetensors refuses tensors that share memory, so weights that are tied are written once a name.
    """
    tensors, seen = {}, set()
    for name, tensor in module.state_dict().items():
        memory = tensor.untyped_storage().data_ptr()
        tensors[name] = _narrowest(tensor.to("cpu", copy=memory in seen).contiguous())
        seen.add(memory)
    return safetensors.torch.save(tensors)


def _narrowest(tensor: Tensor) -> Tensor:
    if tensor.dtype == torch.float32 and tensor.numel() >= _WORTH_NARROWING:
        for dtype in torch.float8_e4m3fn, torch.float16:
            if torch.equal((narrow := tensor.to(dtype)).float(), tensor):
                return narrow
    return tensor


def _widened(tensor: Tensor) -> Tensor:
    """Looking up a byte's value is several times as fast as torch's own conversion."""
    if tensor.dtype != torch.float8_e4m3fn:
        return tensor
    values = torch.arange(256, dtype=torch.uint8, device="cpu").view(tensor.dtype).float()
    return torch.from_numpy(values.numpy()[tensor.view(torch.uint8).numpy()])
