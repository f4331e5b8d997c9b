"""From a checked config to its recipe: the components in order, their scorers, and how each group learns."""

import inspect
from collections.abc import Mapping
from functools import partial
from itertools import groupby
from pkgutil import resolve_name
from typing import Any

from torch import nn

from tagstruct.components import COMPONENTS
from tagstruct.errors import UserError
from tagstruct.pipeline import Component
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.candidates import Pruning, Threshold
from tagstruct.pipeline.formalisms import FORMALISMS, NoTrees
from tagstruct.pipeline.pipeline import ComponentSpec, check_order, usable_device
from tagstruct.scorers import SCORERS
from tagstruct.sizes import for_each_size
from tagstruct.training.config.components import SCHEDULE, ComponentConfig, component_configs
from tagstruct.training.config.learners import learner
from tagstruct.training.config.recipe import Group, Member, Recipe, Schedule
from tagstruct.training.config.schema import Caps, Config, by_size_rule, is_by_size, target

_BY_SIZE = "lr", "weight_decay"  # The keys of an optimizer that may be lists.


def plan(config: Config) -> Recipe:
    model, pruner, lines = config.model, config.pruner, component_configs(config)
    _check_stack(config)
    _check_features(config)
    parser = next((line for line in reversed(lines) if line.settings == "model"), None)  # not its guide
    components = {line.name: _component(config, line, line is parser) for line in lines}
    gives = {name: component.type.gives for name, component in components.items()}
    check_order(components, gives, formalism := FORMALISMS[model.formalism])
    components = {name: _with_templates(config, name, spec) for name, spec in components.items()}
    if not any(ANALYSES in given for given in gives.values()):
        formalism = NoTrees
        if config.data.get("unlabelled"):
            raise UserError("only a parser can learn from a teacher; leave out data.unlabelled")
    device = usable_device(config.device)
    groups = groupby(lines, lambda line: line.group or line.name)
    flags = "labelled", "projective", "single_root", "regular_adjunction"
    return Recipe(
        formalism,
        {name: getattr(model, name) for name in flags if getattr(model, name) is not None},
        components,
        _distinct([_group(config, name, list(members), components) for name, members in groups]),
        {
            "accurate": _pruning(config, pruner.alpha, pruner.caps),
            "fast": _pruning(config, max(pruner.alpha, pruner.fast.alpha), pruner.fast.caps),
        },
        config.features["tag_classes"],
        config.features["lexicon"],
        config.tags == "given",
        config.seed,
        str(device),
        config.backend,
        config.student.gold_weight,
    )


def unread_keys(config: Config) -> dict[str, str]:
    """The keys and sections that nothing reads, each with the reason."""
    lines, unread = component_configs(config), {}
    groups = [list(members) for _, members in groupby(lines, lambda line: line.group or line.name)]
    for section in "tagger", "pruner":
        if not any(line.settings == section for line in lines):
            unread[section] = f"this model has no {section}"
        for key in SCHEDULE:
            if not any(last.schedule[key].key == f"{section}.{key}" for *_, last in groups):
                unread[f"{section}.{key}"] = f"the {section} learns in a group, by the keys under model"
    for *others, last in groups:
        reason = f"its group learns by the settings of {last.name}"
        unread |= {f"{line.key}.{key}": reason for line in others for key in SCHEDULE}
    if config.model.beam and not any("beam" in line.options and line.settings == "model" for line in lines):
        unread["model.beam"] = "only a transition parser has a beam"
    if config.model.layer and not any("layer" in line.options for line in lines):
        unread["model.layer"] = "only a sequence labeller has one"
    if config.rerank:
        unused = set(FORMALISMS) - {config.model.formalism}
        unread |= {f"rerank.{name}": f"this is a parser of {config.model.formalism}" for name in unused}
    return unread


def _component(config: Config, line: ComponentConfig, is_the_parser: bool) -> ComponentSpec:
    keys = {"type": line.type, "_target_": line._target_, **line.options}
    make = _class_with_options(line.key, keys, COMPONENTS, Component)
    _check_arguments(line.key, make, "a setup")
    if not ComponentSpec(make).type.roles:
        return ComponentSpec(make)
    key, given = f"{line.key}.scorer", line.scorer or {"type": "linear"}
    if is_the_parser and config.model.scorer is not None:
        key, given = "model.scorer", config.model.scorer
    return ComponentSpec(make, _class_with_options(key, given, SCORERS, nn.Module))


def _with_templates(config: Config, name: str, spec: ComponentSpec) -> ComponentSpec:
    if not (spec.scorer and spec.has_templates):
        return spec
    return spec._replace(scorer=partial(spec.scorer.func, **_templates(config, name) | spec.scorer.keywords))


def _class_with_options(key: str, node: Any, registry: Mapping[str, str], base: type) -> partial:
    """One of ours by its `type`, or the user's by its `_target_`, with the other keys as arguments."""
    if not isinstance(node, dict):
        raise UserError(f"{key} must have keys, such as {{type: {next(iter(registry))}}}")
    options = dict(node)
    name, class_name = options.pop("type", None), options.pop("_target_", None)
    if class_name:
        return target(key, {**options, "_target_": class_name} | ({"type": name} if name else {}), base)
    if name not in list(registry):
        raise UserError(f"{key} needs a _target_, the name of a class, or a type: {', '.join(registry)}")
    return partial(resolve_name(registry[name]), **options)


def _check_arguments(key: str, make: partial, first: str) -> None:
    try:
        inspect.signature(make.func).bind(first, **make.keywords)
    except TypeError as error:
        raise UserError(f"{key} is called with {first} and its other keys: {error}") from error


def _group(
    config: Config, name: str, lines: list[ComponentConfig], components: Mapping[str, ComponentSpec]
) -> Group:
    """A group has the schedule and the thresholds of its last component."""
    last = lines[-1]
    learners = _learners(*last.schedule["optimizer"])
    kind = learners[0].func
    has_encoder = any("vectors" in components[line.name].type.gives for line in lines)
    for line in lines:
        component = components[line.name]
        if "vectors" in component.needs and not has_encoder:
            raise UserError(f"{line.key} needs an encoder's vectors, so it must be in the encoder's group")
        if component.type.searches and kind.needs_fixed_parts:
            raise UserError(
                f"this optimizer needs the same parts in every pass, and {line.key} searches for them"
            )
        if component.scorer:
            if not component.has_templates and kind.needs_linear_scorer:
                raise UserError("this optimizer needs the linear scorer; with another, use optimizer=adam")
            key = "model.scorer" if config.model.scorer else line.key
            _check_arguments(key, component.scorer, "a schema")

    def by_size(key: str, least: int) -> list[int]:
        home, value = last.schedule[key]
        if not is_by_size(value, least):
            raise UserError(f"{home} must be {by_size_rule(least)}, not {value}")
        return for_each_size(value)

    columns = learners, by_size("passes", 1), by_size("batch_tokens", 1), by_size("folds", 0)
    schedules = [Schedule(*row) for row in zip(*columns, strict=True)]
    members = {line.name: _member(line) for line in lines}
    if all(member.joins_at for member in members.values()):
        raise UserError(f"{last.key}.joins_at is for a component that joins others in a group")
    return Group(
        name, members, schedules, _training_pruning(config, last.settings), last.schedule["passes"].key
    )


def _learners(home: str, optimizer: Any) -> list[Any]:
    """One for each size of treebank."""
    given = optimizer if isinstance(optimizer, dict) else {}
    lists = {key: for_each_size(given[key]) for key in _BY_SIZE if isinstance(given.get(key), list)}
    if not lists:
        return for_each_size(learner(home, optimizer))
    changes = (dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True))
    return [learner(home, given | change) for change in changes]


def _member(line: ComponentConfig) -> Member:
    numbers = [line.cost, line.joins_at, 0 if line.lr is None else line.lr]
    if not all(isinstance(number, int | float) and number >= 0 for number in numbers) or line.joins_at >= 1:
        raise UserError(f"{line.key}: lr, cost and joins_at must be at least 0, and joins_at below 1")
    return Member(line.lr, line.cost, line.joins_at)


def _distinct(groups: list[Group]) -> list[Group]:
    names = [group.name for group in groups]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"the components of the group '{repeated[0]}' must follow one another")
    return groups


def _pruning(config: Config, alpha: float, caps: Caps) -> Pruning:
    thresholds = {name: Threshold(alpha, cap) for name, cap in vars(caps).items()}
    return Pruning(
        {"tags": Threshold(config.tagger.alpha, config.tagger.cap), **thresholds}, config.model.mix
    )


def _training_pruning(config: Config, section: str) -> Pruning:
    """Each section sees only the settings that bear on it, so a change to others keeps it in the cache."""
    pruner = config.pruner
    floor = min(pruner.alpha, pruner.floor)
    if section in ("pruner", "rerank.pruner"):
        return _pruning(config, floor, pruner.caps)._replace(mix=0.0)
    if section in ("model", "stack"):
        return _pruning(config, max(floor, pruner.alpha / pruner.widen), pruner.caps)
    return Pruning({"tags": Threshold(config.tagger.alpha, config.tagger.cap)})


def _check_stack(config: Config) -> None:
    if config.stack and config.encoder:
        raise UserError("stacking gives features to linear templates; leave out either stack or encoder")
    if (guides := config.stack.get("guides")) and config.model.name not in guides:
        raise UserError(
            f"stack={config.stack.get('name')} is for model={' or '.join(guides)}, not {config.model.name}"
        )


def _check_features(config: Config) -> None:
    features = config.features
    if unknown := set(features) - {"tag_classes", "lexicon", *config.model.components}:
        raise UserError(f"features.{min(unknown)} is unknown for model={config.model.name}")
    sections = {
        "lexicon": (("common", "frequent"), int),
        "tag_classes": (("verb", "comma", "conjunction"), str),
    }
    for section, (keys, kind) in sections.items():
        values = features.get(section)
        if not isinstance(values, dict):
            raise UserError(f"features.{section} is missing for model={config.model.name}")
        if odd := set(values) ^ set(keys):
            raise UserError(
                f"features.{section} takes {', '.join(keys)}; check features.{section}.{min(odd)}"
            )
        for key, value in values.items():
            if type(value) is not kind:
                wanted = "a whole number" if kind is int else "a regular expression in quotes"
                raise UserError(f"features.{section}.{key} must be {wanted}, not {value}")


def _templates(config: Config, name: str) -> dict[str, Any]:
    """The linear scorer's arguments, with each part's named lists of templates joined into one."""
    if not isinstance(config.features.get(name), dict):
        raise UserError(f"features.{name} is missing for model={config.model.name}")
    parts, templates = dict(config.features[name]), {}
    if not isinstance(bits := parts.pop("bits", None), int):
        raise UserError(f"features.{name}.bits must be a whole number, not {bits}")
    for part, lists in parts.items():
        if not isinstance(lists, dict) or not all(isinstance(listed, list) for listed in lists.values()):
            raise UserError(f"features.{name}.{part} must map names to lists of templates")
        templates[part] = [str(template) for listed in lists.values() for template in listed]
    return {"bits": bits, "templates": templates}
