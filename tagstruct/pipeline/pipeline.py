"""A parser's components in order, and the description from which they are made."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import torch

from tagstruct.charts import backends
from tagstruct.errors import UserError
from tagstruct.features.lexicon import ATTRIBUTES, Lexicon
from tagstruct.pipeline.batch import ANALYSES, Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.scorer import Scorer
from tagstruct.treebank import Sentence, Tokenisation

CPU = torch.device("cpu")


class ComponentSpec(NamedTuple):
    """A component's class with its options, and likewise its scorer's, if it has one."""

    make: partial
    scorer: partial | None = None

    @property
    def type(self) -> type[Component]:
        return self.make.func  # type: ignore[return-value]

    @property
    def needs(self) -> frozenset[str]:
        return self.type.needs | getattr(self.scorer and self.scorer.func, "needs", frozenset())


@dataclass(frozen=True)
class ModelSpec:
    """All that defines a parser but its weights.

    Attributes:
        prunings: The named settings at which the parser can run.
        tag_column: The field of `Sentence` that the tagger learnt.
        repeats_tags: Whether the treebank's fine tags are its tags again, so that results have both.
        tokenisation: How the treebank splits words, for raw text to follow.
    """

    formalism: Formalism
    inventory: Inventory
    lexicon: Lexicon
    components: Mapping[str, ComponentSpec]
    prunings: Mapping[str, Pruning]
    tag_column: str = "tags"
    tokenisation: Tokenisation = field(default_factory=Tokenisation)
    repeats_tags: bool = False


def check_order(components: Mapping[str, ComponentSpec], formalism: type[Formalism]) -> None:
    """Refuse a list in which a component comes before what it needs, or which gives no analyses."""
    given: set[str] = set()
    for name, component in components.items():
        if missing := component.needs - given:
            raise UserError(f"the component '{name}' needs {min(missing)}, which none before it gives")
        given |= component.type.gives
    if missing := (formalism.needs | {ANALYSES}) - given:
        raise UserError(f"a parser of {formalism.name} needs a component that gives {min(missing)}")


class Pipeline:
    """Runs the components one after another. Each is in torch's eval mode, except while it learns."""

    def __init__(self, spec: ModelSpec) -> None:
        check_order(spec.components, type(spec.formalism))
        self.spec, self.inventory = spec, spec.inventory
        self.device, self.chart_device, self.backend = CPU, CPU, "numba"
        self.components: dict[str, Component] = {}
        for name in spec.components:
            self.components[name] = self.make(name)

    def make(self, name: str) -> Component:
        """A new, untrained copy of that component."""
        attributes, vector_size = list(ATTRIBUTES), 0
        for earlier in self.before(name):
            attributes += [column for column in earlier.attributes if column not in attributes]
            vector_size = earlier.vector_size or vector_size
        spec, component_spec = self.spec, self.spec.components[name]
        setup = Setup(
            spec.formalism, spec.inventory, spec.lexicon, attributes, vector_size, component_spec.scorer
        )
        component: Component = component_spec.make(setup)
        component.place(self.device, self.chart_device, self.backend)
        return component.eval()

    def before(self, name: str) -> list[Component]:
        names = list(self.spec.components)
        return [self.components[earlier] for earlier in names[: names.index(name)]]

    def through(self, name: str) -> "Pipeline":
        """The parser that ends with that component. It shares this one's weights."""
        names = list(self.components)
        shorter = copy.copy(self)
        shorter.components = {kept: self.components[kept] for kept in names[: names.index(name) + 1]}
        return shorter

    @property
    def scorers(self) -> list[Scorer]:
        modules = (module for component in self.components.values() for module in component.modules())
        return [module for module in modules if isinstance(module, Scorer)]

    @property
    def has_networks(self) -> bool:
        return any(scorer.dense for scorer in self.scorers)

    def place(self, device: torch.device, backend: str | None = None) -> "Pipeline":
        """Move to a device. With the back end `numba` only networks go there, and charts stay on the CPU.

        That is the default for a parser with networks, whose pruned charts are small and irregular.
        """
        if backend is None and self.has_networks:
            backend = "numba"
        self.device, self.backend = device, backends.choose(backend, backends.NAMES, device)
        self.chart_device = CPU if self.backend == "numba" else device
        self.inventory.to(self.chart_device)
        for component in self.components.values():
            component.place(self.device, self.chart_device, self.backend)
        return self

    def batch(self, sentences: Sequence[Sentence], keep_tags: bool = False, gold: bool = False) -> Batch:
        """The sentences before any component has seen them. `gold` adds their trees, as numbers."""
        batch = Batch(sentences, self.spec.lexicon.tokens(sentences, keep_tags, self.chart_device))
        if not gold:
            return batch
        analyses = [self.spec.formalism.analysis(sentence) for sentence in sentences]
        return replace(batch, gold=self.inventory.number(analyses))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request, until: str | None = None) -> Batch:
        """Run every component, or those before the one named."""
        for component in self.components.values() if until is None else self.before(until):
            batch = component.annotate(batch, request)
        return batch

    @torch.no_grad()
    def rescue(self, batch: Batch, request: Request) -> Batch:
        """The last resort, for an annotated batch in which no sentence has an analysis."""
        for component in self.components.values():
            batch = component.rescue(batch, request)
        return batch


def usable_device(name: str | torch.device) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().new_empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise UserError(f"The device '{name}' cannot be used: {str(error).splitlines()[0][:120]}") from error
