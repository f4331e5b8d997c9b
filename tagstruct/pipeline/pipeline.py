"""A parser's components in order, and the description from which they are made."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import torch

from tagstruct.charts import backends
from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.pipeline.batch import ANALYSES, K_BEST, RANKED, Batch
from tagstruct.pipeline.candidates import Pruning
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.deferred import Deferred, deferred
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.given import GIVEN_TAGS, given_tags
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.layer import Column, Layer
from tagstruct.pipeline.result import PHRASES, Result, with_analyses, with_ranking
from tagstruct.pipeline.scorer import Scorer
from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import OTHER_COLUMNS

CPU = torch.device("cpu")
_REMEDIES = {
    K_BEST: "; give the parser before it a `shortlist`",
    "vectors": "; add encoder=compact, or encoder=pretrained",
}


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

    @property
    def builds_phrases(self) -> bool:
        return {"spines", ANALYSES} <= self.type.gives

    def learns_from(self, sentence: Sentence) -> bool:
        return self.type.learns_from(sentence, self.make.keywords)

    @property
    def has_templates(self) -> bool:
        return getattr(self.scorer and self.scorer.func, "has_templates", False)


@dataclass(frozen=True)
class ModelSpec:
    """All that defines a parser but its weights.

    Attributes:
        prunings: The named settings at which the parser can run.
        tag_column: The field of `Sentence` that the tagger learnt.
        repeats_tags: Whether the treebank's fine tags are its tags again, so that results have both.
        columns: The names of the columns, if it learned from a file of such.
        tokenisation: How the treebank splits words, for raw text to follow.
        phrases: The second layer of trees, if a model of dependencies has one.
    """

    formalism: Formalism
    inventory: Inventory
    lexicon: Lexicon
    components: Mapping[str, ComponentSpec]
    prunings: Mapping[str, Pruning]
    tag_column: str = "tags"
    tokenisation: Tokenisation = field(default_factory=Tokenisation)
    repeats_tags: bool = False
    columns: Sequence[str] = ()
    phrases: Formalism | None = None

    def formalism_of(self, name: str) -> Formalism:
        """That of a component."""
        return self.phrases if self.phrases and self.components[name].builds_phrases else self.formalism


def check_order(
    components: Mapping[str, ComponentSpec], gives: Mapping[str, frozenset[str]], formalism: type[Formalism]
) -> None:
    """Refuse a list in which a component comes before what it needs, or which prunes for no parser."""
    given: set[str] = set()
    for name, component in components.items():
        if missing := component.needs - given:
            hint = "".join(text for need, text in _REMEDIES.items() if need in missing)
            raise UserError(f"the component '{name}' needs {min(missing)}, which none before it gives{hint}")
        given |= gives[name]
    if given & {ANALYSES, "arcs", "spines"} and (missing := (formalism.needs | {ANALYSES}) - given):
        raise UserError(f"a parser of {formalism.name} needs a component that gives {min(missing)}")


class Pipeline:
    """Runs the components one after another. Each is in torch's eval mode, except while it learns."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec, self.inventory = spec, spec.inventory
        self.device, self.chart_device, self.backend = CPU, CPU, "numba"
        self.components: dict[str, Component] = {}
        self.card: dict[str, Any] = {}  # What its training recorded, for `tagstruct info`.
        for name in spec.components:
            self.components[name] = self.make(name)
        check_order(
            spec.components,
            {name: component.gives for name, component in self.components.items()},
            type(spec.formalism),
        )
        if not self.layers:
            raise UserError("this model predicts nothing; it needs a parser, or a component with a layer")
        if read := [layer.name for layer in self.layers if layer.name in spec.lexicon.inputs]:
            raise UserError(f"the column '{read[0]}' is an input; to learn it, name the columns after it _")

    def make(self, name: str) -> Component:
        """A new, untrained copy of that component."""
        attributes, vector_size = list(self.spec.lexicon.names), 0
        for earlier in self.before(name):
            attributes += [column for column in earlier.attributes if column not in attributes]
            vector_size = earlier.vector_size or vector_size
        spec, component_spec = self.spec, self.spec.components[name]
        setup = Setup(
            spec.formalism_of(name),
            spec.inventory,
            spec.lexicon,
            attributes,
            vector_size,
            component_spec.scorer,
        )
        component = component_spec.make(setup)
        if not component.layers:  # Trees and CoNLL-U's own columns need only be given.
            columns = [Column(name) for name in OTHER_COLUMNS if name in component.gives]
            component.layers = [*columns, *[setup.formalism] * (ANALYSES in component.gives)]
        return self._placed(component).eval()

    def _placed(self, component: Component) -> Component:
        """An encoder and all that reads its vectors go to `device`. All else goes where the charts are."""
        component.backend = self.backend
        component.to(self.device if "vectors" in component.needs | component.gives else self.chart_device)
        for module in component.children():
            if isinstance(module, Scorer):
                module.backend = self.backend
                module.to(self.device if "vectors" in module.needs else self.chart_device)
        return component

    @property
    def last(self) -> tuple[str, Component]:
        """The last parser, or else the last component with a layer; and its name."""
        predicting = [(name, component) for name, component in self.components.items() if component.layers]
        return sorted(predicting, key=lambda pair: ANALYSES in pair[1].gives)[-1]

    @property
    def layers(self) -> list[Layer]:
        """In the order in which they are first predicted."""
        layers = {layer.name: layer for component in self.components.values() for layer in component.layers}
        if self.spec.repeats_tags and "tags" in layers:
            layers.setdefault("fine_tags", copy.copy(layers["tags"])).name = "fine_tags"
        return list(layers.values())

    @property
    def parses(self) -> bool:
        return any(ANALYSES in component.gives for component in self.components.values())

    def before(self, name: str) -> list[Component]:
        names = list(self.spec.components)
        return [self.components[earlier] for earlier in names[: names.index(name)]]

    def through(self, name: str) -> "Pipeline":
        """The parser that ends with that component. It shares this one's weights."""
        names = list(self.components)
        shorter = copy.copy(self)
        shorter.components = {kept: self.components[kept] for kept in names[: names.index(name) + 1]}
        return shorter

    def of_phrases(self) -> "Pipeline":
        """The parser of its second layer of trees, as if there were no first, with the same weights."""
        assert self.spec.phrases
        name = next(name for name, spec in self.spec.components.items() if spec.builds_phrases)
        parser = self.through(name)
        parser.spec = replace(self.spec, formalism=self.spec.phrases, phrases=None)
        return parser

    @property
    def has_networks(self) -> bool:
        return any("vectors" in component.gives for component in self.components.values())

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
            self._placed(component)
        return self

    def batch(self, sentences: Sequence[Sentence], keep_tags: bool = False, gold: bool = False) -> Batch:
        """The sentences before any component has seen them. `gold` adds their trees, as numbers."""
        batch = Batch(sentences, self.spec.lexicon.tokens(sentences, keep_tags, self.chart_device))
        if keep_tags:
            batch = batch.with_annotation(GIVEN_TAGS, [given_tags(s, self.inventory) for s in sentences])
        if not gold:
            return batch
        analyses = [self.spec.formalism.to_learn(sentence) for sentence in sentences]
        return replace(batch, gold=self.inventory.number(analyses))

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request, until: str | None = None) -> Batch:
        """Run every component, or those before the one named. A second layer of trees is left for later."""
        # A parser that another follows gives just its best.
        plain = request._replace(k=1, probabilities=False)
        parsers = [component for component in self.components.values() if ANALYSES in component.gives]
        for component in self.components.values() if until is None else self.before(until):
            if component.setup.formalism is not self.spec.phrases:
                batch = component.annotate(batch, plain if component in parsers[:-1] else request)
        return batch

    def results(self, batch: Batch, request: Request) -> list[Result]:
        """For each sentence of an annotated batch. A tree's value is None if no analysis survived pruning."""
        layers = self.layers
        table = {layer.name: values for layer in layers if (values := layer.predicted(batch)) is not None}
        if self.spec.phrases and PHRASES in table:
            table[PHRASES] = self._deferred_phrases(batch, request)
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        results = [
            Result(sentence, values, layers, self.spec.tag_column, request.keep_tags)
            for sentence, values in zip(batch.sentences, rows, strict=True)
        ]
        if RANKED in batch.annotations and not self.parses:
            return list(map(with_ranking, results, batch.annotations[RANKED]))
        if request.k == 1:
            return results
        ranked = zip(results, batch.annotations[ANALYSES], strict=True)
        return [with_analyses(result, self.spec.formalism.name, analyses) for result, analyses in ranked]

    def _deferred_phrases(self, batch: Batch, request: Request) -> list[Deferred]:
        request = request._replace(k=1, keep_arcs=False)

        def encode(sentences: list[Sentence]) -> Batch:
            name, _ = self.of_phrases().last
            return self.annotate(self.batch(sentences, request.keep_tags), request, until=name)

        return deferred(batch, lambda encoded: self.of_phrases().last[1].annotate(encoded, request), encode)


def usable_device(name: str | torch.device) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().new_empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise UserError(f"The device '{name}' cannot be used: {str(error).splitlines()[0][:120]}") from error
