"""The keys of a training config, their checks, and the recipe that they describe."""

import difflib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import hydra.utils
import torch
from hydra.errors import InstantiationException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException
from torch import nn
from torch.optim import Optimizer

from tagstruct.errors import UserError
from tagstruct.models.batch import Width
from tagstruct.models.cascade import STAGES, usable_device
from tagstruct.models.stage import Pruning
from tagstruct.optim import Learner, Likelihood
from tagstruct.training.loop import Schedule
from tagstruct.training.pipeline import Recipe
from tagstruct.training.supervision import Choices

_LOSS_KEYS = "cost", "floor", "average"


@dataclass
class Caps:
    spines: int = MISSING
    arcs: int = MISSING
    labels: int = MISSING


@dataclass
class Beam:
    alpha: float = MISSING
    caps: Caps = field(default_factory=Caps)


@dataclass
class Jackknifed:
    optimizer: dict[str, Any] = MISSING
    passes: int = MISSING
    batch_tokens: int = MISSING
    folds: int = MISSING


@dataclass
class Tagger(Jackknifed):
    alpha: float = MISSING
    cap: int = MISSING


@dataclass
class Pruner(Jackknifed, Beam):
    floor: float = MISSING
    widen: float = MISSING
    fast: Beam = field(default_factory=Beam)


@dataclass
class Model:
    name: str = MISSING
    passes: int = MISSING
    batch_tokens: int = MISSING
    mix: float = MISSING
    scorer: dict[str, Any] | None = None
    labelled: bool | None = None
    projective: bool | None = None
    single_root: bool | None = None
    regular_adjunction: bool = True


@dataclass
class Grammar:
    heads: str = MISSING


@dataclass
class Config:
    """The values are in `conf/`, and docs/config.md says what they mean."""

    output: str = MISSING
    overwrite: bool = MISSING
    cache: str | None = MISSING
    seed: int = MISSING
    threads: int | None = MISSING
    device: str = MISSING
    backend: str | None = MISSING
    tags: str = MISSING
    data: dict[str, Any] = MISSING
    features: dict[str, Any] = MISSING
    optimizer: dict[str, Any] = MISSING
    logger: dict[str, Any] = MISSING
    grammar: Grammar = field(default_factory=Grammar)
    tagger: Tagger = field(default_factory=Tagger)
    pruner: Pruner = field(default_factory=Pruner)
    model: Model = field(default_factory=Model)


def checked(composed: DictConfig) -> Config:
    """Refuse unknown keys, missing values, wrong types and values out of range."""
    try:
        values = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        config = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Config), values))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is needed; add {error.full_key}=...") from error
    except ConfigKeyError as error:
        raise _unknown(str(error.full_key), error.object_type) from error
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    assert isinstance(config, Config)

    def require(keys: str, holds: Callable[[Any], bool], rule: str) -> None:
        for key in keys.split():
            if not holds(value := attrgetter(key)(config)):
                raise UserError(f"{key} must be {rule}, not {value}")

    for stage in ("tagger", "pruner", "model"):
        require(f"{stage}.passes {stage}.batch_tokens", lambda n: n >= 1, "at least 1")
    for caps in ("pruner.caps", "pruner.fast.caps"):
        require(f"{caps}.spines {caps}.arcs {caps}.labels tagger.cap", lambda n: n >= 1, "at least 1")
    require("threads", lambda n: n is None or n >= 1, "at least 1")
    require("tagger.folds pruner.folds model.mix", lambda n: 0 <= n < math.inf, "at least 0")
    require(
        "tagger.alpha pruner.alpha pruner.floor pruner.fast.alpha",
        lambda a: 0 < a <= 1,
        "above 0 and at most 1",
    )
    require("pruner.widen", lambda factor: factor >= 1, "at least 1")
    require("tags", ("predicted", "given").__contains__, "predicted or given")
    require("backend", (None, "numba", "tensor").__contains__, "numba or tensor")
    require("model.name", STAGES.__contains__, " or ".join(STAGES))
    require("output", bool, "a folder")
    return config


def recipe(config: Config) -> Recipe:
    model, tagger, pruner = config.model, config.tagger, config.pruner
    device = usable_device(config.device)
    if config.backend == "numba" and device.type != "cpu":
        raise UserError(f"backend=numba runs only on the CPU, not on {device}")
    scorer = None if model.scorer is None else target("model.scorer", model.scorer, nn.Module)
    full = Schedule(_learner("optimizer", config.optimizer), model.passes, model.batch_tokens)
    if scorer and partial(full.learner).func.needs_linear_scorer:  # type: ignore[attr-defined]
        raise UserError("this optimizer needs the linear scorer; with model.scorer, use optimizer=adam")
    if scorer:
        try:
            inspect.signature(scorer.func).bind("schema", **scorer.keywords)
        except TypeError as error:
            raise UserError(f"model.scorer is called with a schema and its other keys: {error}") from error

    def schedule(name: str, stage: Jackknifed) -> Schedule:
        return Schedule(
            _learner(f"{name}.optimizer", stage.optimizer), stage.passes, stage.batch_tokens, stage.folds
        )

    def pruning(alpha: float, caps: Caps) -> Pruning:
        spines, arcs, labels = (Width(alpha, cap) for cap in (caps.spines, caps.arcs, caps.labels))
        return Pruning(Width(tagger.alpha, tagger.cap), spines, arcs, labels, model.mix)

    floor = min(pruner.alpha, pruner.floor)
    return Recipe(
        Choices(model.name, model.labelled, model.projective, model.single_root, model.regular_adjunction),
        _features(config.features, model.name),
        schedule("tagger", tagger),
        schedule("pruner", pruner),
        full,
        {
            "accurate": pruning(pruner.alpha, pruner.caps),
            "fast": pruning(max(pruner.alpha, pruner.fast.alpha), pruner.fast.caps),
        },
        pruning(floor, pruner.caps)._replace(mix=0.0),
        pruning(max(floor, pruner.alpha / pruner.widen), pruner.caps),
        config.tags == "given",
        scorer,
        config.seed,
        str(device),
        config.backend,
    )


def target(key: str, node: Mapping[str, Any], base: type | None = None) -> partial:
    """The class or function that `_target_` names, with the other keys as its arguments."""
    try:
        made = hydra.utils.instantiate(node, _partial_=True, _convert_="all")
    except InstantiationException as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise UserError(f"{key}._target_: cannot import {node['_target_']} ({cause})") from error
    if not isinstance(made, partial):
        raise UserError(f"{key} needs a _target_, the name of a class")
    if base and not (inspect.isclass(made.func) and issubclass(made.func, base)):
        raise UserError(f"{key}._target_ must be a subclass of {base.__module__}.{base.__name__}")
    return partial(made.func, **made.keywords)


def _learner(key: str, node: Mapping[str, Any]) -> partial:
    """One of our learners, or else log-likelihood under a stock optimizer."""
    made = target(key, node, Optimizer)
    if not issubclass(made.func, Learner):  # type: ignore[arg-type]
        loss = {name: made.keywords.pop(name) for name in _LOSS_KEYS if name in made.keywords}
        made = partial(Likelihood, optimizer=made, **loss)
    try:
        made([nn.Parameter(torch.zeros(1, 1))])
    except (TypeError, ValueError) as error:
        raise UserError(f"{key}: {error}") from error
    return made


def _features(features: Mapping[str, Any], model: str) -> dict[str, Any]:
    """Join each part's named groups of templates into one list."""
    keys = ["tag_classes", "lexicon", *STAGES[model]]
    if odd := set(keys) ^ set(features):
        raise UserError(
            f"features.{min(odd)} is {'unknown' if odd - set(keys) else 'missing'} for model={model}"
        )
    if odd := set(features["lexicon"]) ^ {"common", "frequent"}:
        raise UserError(f"features.lexicon takes common and frequent; check features.lexicon.{min(odd)}")
    joined = dict(features)
    for stage in STAGES[model]:
        parts, templates = dict(features[stage]), {}
        if not isinstance(bits := parts.pop("bits", None), int):
            raise UserError(f"features.{stage}.bits must be a whole number, not {bits}")
        for part, groups in parts.items():
            if not isinstance(groups, dict) or not all(isinstance(group, list) for group in groups.values()):
                raise UserError(f"features.{stage}.{part} must map names to lists of templates")
            templates[part] = [str(template) for group in groups.values() for template in group]
        joined[stage] = {"bits": bits, "templates": templates}
    return joined


def _unknown(key: str, section: Any) -> UserError:
    known = [own.name for own in fields(section)] if is_dataclass(section) else []
    close = difflib.get_close_matches(key.rpartition(".")[2], known, 1)
    return UserError(
        f"the config has no key '{key}'; "
        + (f"did you mean {close[0]}?" if close else "--cfg job lists the keys")
    )
