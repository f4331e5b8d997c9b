"""The components of one group, as a single model for a learner."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from tagstruct.optim.example import Example, Joint
from tagstruct.pipeline import Batch, Component, Request, Scorer
from tagstruct.pipeline.pipeline import ComponentSpec
from tagstruct.training.config.recipe import Member
from tagstruct.training.sampling import learns_from


class JointModel(nn.Module):
    """Each component learns from what those before it leave of the same batch, at the same step."""

    def __init__(
        self, components: Sequence[Component], specs: Sequence[ComponentSpec], members: Sequence[Member]
    ) -> None:
        super().__init__()
        self.components, self.specs, self.members = list(components), specs, members
        self.registered = nn.ModuleList(components)
        self.lr_scales: dict[nn.Parameter, float] = {}  # Inherited weights learn at a share of their rate.

    @property
    def learns(self) -> bool:
        return any(weights.requires_grad for weights in self.parameters())

    @property
    def searches(self) -> bool:
        """Whether making an example needs the current weights."""
        return len(self.components) > 1 or self.components[0].searches

    @property
    def is_linear(self) -> bool:
        scorers = [module for module in self.modules() if isinstance(module, Scorer)]
        has_others = any("vectors" in component.gives for component in self.components)
        return bool(scorers) and not has_others and all(scorer.has_templates for scorer in scorers)

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        for component, spec in zip(self.components, self.specs, strict=True):
            component.prepare(corpus, [n for n in numbers if learns_from(spec, corpus.sentences[n])])

    def example(self, batch: Batch, request: Request, progress: float) -> Example | None:
        """The sum of the examples of those that have joined, when this share of the passes has gone by."""
        joined = [i for i, member in enumerate(self.members) if member.joins_at <= progress]
        examples, costs = [], []
        for i, component in enumerate(self.components[: joined[-1] + 1] if joined else []):
            if i in joined and (example := self._example(i, batch, request)) is not None:
                examples.append(example)
                costs.append(self.members[i].cost)
            is_second_tree = component.setup.formalism.name != self.components[-1].setup.formalism.name
            if i < joined[-1] and not is_second_tree:
                batch = component.annotate(batch, request)
        if costs == [1.0]:
            return examples[0]
        return Joint(examples, costs) if examples else None

    def _example(self, i: int, batch: Batch, request: Request) -> Example | None:
        """From those of the sentences that have what this component learns."""
        numbers = [n for n, s in enumerate(batch.sentences) if s._is_entry or self.specs[i].learns_from(s)]
        if len(numbers) < len(batch.sentences):
            return self.components[i].example(batch.select(numbers), request) if numbers else None
        return self.components[i].example(batch, request)

    def annotate(self, batch: Batch, request: Request) -> Batch:
        for component in self.components:
            batch = component.annotate(batch, request)
        return batch

    def parameter_groups(self) -> list[Any]:
        """Plain tensors, unless some need settings of their own. Frozen ones are left out."""
        settings: dict[nn.Parameter, Mapping[str, Any]] = {}
        for component, member in zip(self.components, self.members, strict=True):
            usual = {} if member.lr is None else {"lr": member.lr}
            settings |= dict.fromkeys(component.parameters(), usual)
            for group in component.parameter_groups():
                special = {key: value for key, value in group.items() if key != "params"}
                settings |= dict.fromkeys(group["params"], special)
        groups: dict[str, dict[str, Any]] = {}
        for weights, setting in settings.items():
            if weights in self.lr_scales:
                settings[weights] = setting = {
                    **setting,
                    "lr_scale": self.lr_scales[weights],
                    "weight_decay": 0.0,
                }
            if weights.requires_grad:
                groups.setdefault(repr(setting), {**setting, "params": []})["params"].append(weights)
        return list(groups.values()) if any(settings.values()) else groups["{}"]["params"]
