"""A warm start from a source model: one that the user names, or one of related treebanks."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from tagstruct.features.lexicon import normal
from tagstruct.models.parser import Parser
from tagstruct.optim.example import Example
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.inheriting import inherit
from tagstruct.pipeline.layer import Column
from tagstruct.pipeline.pipeline import ComponentSpec, ModelSpec, Pipeline
from tagstruct.runtime import threads
from tagstruct.training.joint import JointModel
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import OTHER_COLUMNS

log = logging.getLogger(__name__)

_KNOWN_WORDS, _KNOWN_SYMBOLS = 0.5, 0.9
_LR_SCALE, _WORDS_FOR_THAT_SCALE = 0.5, 2_000_000
_LINEAR_LR_SCALE = 0.05
_INTERPOLATION_WEIGHTS = 0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0


@dataclass(frozen=True)
class SourceModel:
    """A trained model, whose weights a new one starts from.

    Attributes:
        name, identity: For messages, and to tell it from any other model.
        extends: Whether the new model keeps all of its labels and words. If not, it has only the user's.
        lr_scale: The share of its learning rate at which a network goes on. A few sentences would soon make
            one forget the rest of their language. The outputs for symbols keep up, so as to learn new ones.
    """

    pipeline: Pipeline
    name: str
    identity: object
    extends: bool = False
    lr_scale: float = _LR_SCALE

    def suited_to(self, sentences: Sequence[Sentence], analyses: Sequence[Analysis]) -> "SourceModel":
        """It is extended only by sentences of its own language and scheme."""
        spec = self.pipeline.spec
        words = {
            normal(word) for sentence in sentences for word in spec.lexicon.spell(sentence) if word.isalpha()
        }
        tags = [tag for analysis in analyses for tag in analysis.derivation.tags]
        known = set(spec.inventory.labels)
        labelled = [label in known for analysis in analyses for label in analysis.labels() if label]
        for layer in self.pipeline.layers:  # A labeller's.
            if isinstance(layer, Column) and layer.labels and not self.pipeline.parses:
                golds = (layer.gold(sentence) or [""] * len(sentence.words) for sentence in sentences)
                labelled = [label in layer.labels for gold in golds for label in gold]
        extends = (
            self.extends
            and len(words & spec.lexicon.counts.keys()) >= _KNOWN_WORDS * len(words)
            and spec.inventory.count_known(tags) >= _KNOWN_SYMBOLS * len(tags)
            and sum(labelled) >= _KNOWN_SYMBOLS * len(labelled)
        )
        kept = "with its labels and words" if extends else "with only the labels and words of your data"
        log.info("going on from %s, %s", self.name, kept)
        share = min(1.0, len(tags) / _WORDS_FOR_THAT_SCALE) if extends else 1.0
        return replace(self, extends=extends, lr_scale=_LR_SCALE * share**0.5)

    def completed(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        """A model that is extended labels any of its columns that the user's data lacks, so as to keep it."""
        columns = {layer.name for layer in self.pipeline.layers} & set(OTHER_COLUMNS)
        lacking = sorted(
            name for name in columns if not any(getattr(sentence, name) for sentence in sentences)
        )
        if not (self.extends and lacking):
            return sentences
        log.info("your data has no %s, so %s labels them", " or ".join(lacking).replace("_", " "), self.name)
        results = Parser(self.pipeline).parse(sentences, keep_tags=True, threads=threads.count())
        mark: dict[str, Any] = {"_has_guessed_lemmas": True} if "lemmas" in lacking else {}
        return [replace(r.sentence, **{name: r._values[name] for name in lacking}, **mark) for r in results]

    def followed_by(self, spec: ModelSpec, recipe: Mapping[str, ComponentSpec]) -> ModelSpec:
        """The new model's description, with room for what it inherits."""
        source, components = self.pipeline.spec, {}
        for name, planned in recipe.items():
            ours, theirs = spec.components.get(name), source.components.get(name)
            if theirs and theirs.type is planned.type:
                # What has nothing to learn from the user's data, as a tokeniser may, stays as it was.
                ours = ours or (theirs if self.extends and theirs.scorer else None)
                ours = ours and ComponentSpec(*map(self._after, ours, theirs))
            if ours:
                components[name] = ours
        if not self.extends:
            return replace(spec, components=components)
        inventory = source.inventory.extended(spec.inventory)
        lexicon = source.lexicon.extended(spec.lexicon)
        return replace(spec, components=components, inventory=inventory, lexicon=lexicon)

    def _after(self, ours: Any, theirs: Any) -> Any:
        """A component's or a scorer's class with its options. Those that are lists hold its symbols."""
        if not (ours and theirs and ours.func is theirs.func):
            return ours
        options = dict(ours.keywords)
        for key, items in theirs.keywords.items():
            if self.extends and isinstance(items, list):
                options[key] = list({repr(item): item for item in (*items, *options.get(key, ()))}.values())
        if hasattr(ours.func, "options_after"):
            options = ours.func.options_after(options, theirs.keywords)
        return partial(ours.func, **options)

    def warm_start(self, names: Sequence[str], model: JointModel, examples: Iterable[Example]) -> None:
        """Start a group from the components of the same names. `examples` are of the user's sentences."""
        components = dict(zip(names, model.components, strict=True))
        shared = [name for name in components if name in self.pipeline.components]
        for name in shared:
            if not inherit(components[name], self.pipeline.components[name], self.extends):
                log.warning(
                    "%s: its like in %s has another shape, so some of it starts afresh", name, self.name
                )
            elif not model.is_linear:
                for module in components[name].modules():
                    for key, weights in module.named_parameters(recurse=False):
                        model.lr_scales[weights] = (
                            _LR_SCALE if key in getattr(module, "axes", ()) else self.lr_scale
                        )
        if shared and model.is_linear and self.extends:  # It knows this language already.
            model.lr_scales |= dict.fromkeys(model.parameters(), max(self.lr_scale, _LINEAR_LR_SCALE))
        elif shared and model.is_linear:
            factor = _interpolation_weight(examples)
            for weights in (weights for name in shared for weights in components[name].parameters()):
                weights.detach().mul_(factor)


@torch.no_grad()
def _interpolation_weight(examples: Iterable[Example]) -> float:
    """The factor on linear weights that makes the examples likeliest. For a distant language it is small."""
    losses = dict.fromkeys(reversed(_INTERPOLATION_WEIGHTS), 0.0)
    for example in examples:
        scores = example.scores()
        for weight in losses:
            losses[weight] += float(example.log_partition(weight * scores) - weight * (example.gold @ scores))
    return min(losses, key=losses.__getitem__)
