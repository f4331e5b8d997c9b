"""The keys of a training config, and their checks."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import hydra.utils
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import InstantiationException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.pipeline.formalisms import FORMALISMS
from tagstruct.sizes import SIZES
from tagstruct.training.transfer.variants import VARIANTS

BySize = Any
"""A whole number, or a list with one for each size of treebank, whose last serves all larger sizes."""

_SECTIONS_THAT_GREW = "features", "model", "tagger", "pruner"  # since version 0.1, which had no components
_DENSE_MODELS = "span", "biaffine"
_LARGEST_MIX = 1_000
_HEAVIEST = 100
_FORMATS = "text", "lines", "tokens", "trees", "conll"
_LARGEST_SEED = 2**63 - 1


@dataclass
class Caps:
    spines: int = MISSING
    arcs: int = MISSING
    labels: int = MISSING


@dataclass
class Thresholds:
    alpha: float = MISSING
    caps: Caps = field(default_factory=Caps)


@dataclass
class Section:
    passes: BySize = MISSING
    batch_tokens: BySize = MISSING


@dataclass
class Jackknifed(Section):
    optimizer: dict[str, Any] = MISSING
    folds: BySize = MISSING


@dataclass
class Tagger(Jackknifed):
    alpha: float = MISSING
    cap: int = MISSING


@dataclass
class Pruner(Jackknifed, Thresholds):
    floor: float = MISSING
    widen: float = MISSING
    fast: Thresholds = field(default_factory=Thresholds)


@dataclass
class Model(Section):
    name: str = MISSING
    formalism: str = MISSING
    components: dict[str, Any] = MISSING
    mix: float = MISSING
    beam: int | None = None
    layer: str | None = None
    joins_at: float | None = None
    scorer: dict[str, Any] | None = None
    labelled: bool | None = None
    projective: bool | None = None
    single_root: bool | None = None
    regular_adjunction: bool = True
    function_tags: bool = False


@dataclass
class Grammar:
    heads: str = MISSING


@dataclass
class Student:
    format: str | None = None
    parsed: bool = False
    gold_weight: int = 1
    variants: dict[str, float] = field(default_factory=dict)
    teacher_settings: list[str] = field(default_factory=list)


@dataclass
class Card:
    language: str | None = None
    licence: str | None = None
    notes: str | None = None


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
    pretrained: str = MISSING
    init: str | None = None
    teacher: Any = None
    student: Student = field(default_factory=Student)
    card: Card = field(default_factory=Card)
    encoder: dict[str, Any] = field(default_factory=dict)
    rerank: dict[str, Any] = field(default_factory=dict)
    stack: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = MISSING
    features: dict[str, Any] = field(default_factory=dict)
    optimizer: dict[str, Any] = MISSING
    logger: dict[str, Any] = MISSING
    grammar: Grammar = field(default_factory=Grammar)
    tokeniser: Section = field(default_factory=Section)
    functions: Section = field(default_factory=Section)
    tagger: Tagger = field(default_factory=Tagger)
    pruner: Pruner = field(default_factory=Pruner)
    model: Model = field(default_factory=Model)

    def names(self, key: str) -> list[str]:
        """The files or treebanks under that key of `data`, which may be one, a list or null."""
        return _as_list(self.data.get(key))

    def teachers(self) -> list[str]:
        return _as_list(self.teacher)

    def more(self) -> dict[str, dict[str, Any]]:
        """The keys of each corpus under `data.more`."""
        more = self.data.get("more") or {}
        if not isinstance(more, dict) or not all(isinstance(keys or {}, dict) for keys in more.values()):
            raise UserError("data.more has a name for each corpus, as in data.more.news.train=FILE")
        return {str(name): keys for name, keys in more.items() if keys}


def _as_list(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)] * (value is not None)


def checked(given: DictConfig) -> Config:
    """Refuse unknown keys, missing values, wrong types and values out of range."""
    has, name = partial(OmegaConf.select, given), OmegaConf.select(given, "model.name")
    if has("rerank") and has("model.formalism") == "none":
        raise UserError("only a parser can have a reranker; leave out rerank")
    if has("rerank") and name in _DENSE_MODELS:
        raise UserError("a reranker needs a pruner's candidates, which this model lacks; leave out rerank")
    if name in _DENSE_MODELS and not has("encoder"):
        raise UserError(f"model={name} needs vectors; add encoder=compact, or encoder=pretrained")
    if has("data.related") and OmegaConf.is_missing(given.data, "train"):
        given.data.train = None
    try:
        values: Any = OmegaConf.to_container(given, resolve=True, throw_on_missing=True)
        # The templates are most of a config, and slow to merge. They are checked when the job is planned.
        features = values.pop("features") if isinstance(values.get("features"), dict) else None
        config = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Config), values))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is needed; add {error.full_key}=...") from error
    except ConfigKeyError as error:
        raise _unknown(str(error.full_key), error.object_type) from error
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    assert isinstance(config, Config)
    config.features = features or {}

    def require(keys: str, holds: Callable[[Any], bool], rule: str) -> None:
        for key in keys.split():
            if not holds(value := attrgetter(key)(config)):
                raise UserError(f"{key} must be {rule}, not {value}")

    for stage in ("tagger", "pruner", "model"):
        require(f"{stage}.passes {stage}.batch_tokens", partial(is_by_size, least=1), by_size_rule(1))
    require("tagger.folds pruner.folds", partial(is_by_size, least=0), by_size_rule(0))
    for caps in ("pruner.caps", "pruner.fast.caps"):
        require(f"{caps}.spines {caps}.arcs {caps}.labels tagger.cap", lambda n: n >= 1, "at least 1")
    require("threads", lambda n: n is None or n >= 1, "at least 1")
    require("model.mix", lambda weight: 0 <= weight <= _LARGEST_MIX, f"from 0 to {_LARGEST_MIX}")
    require("seed", lambda seed: abs(seed) <= _LARGEST_SEED, "a whole number that fits in 64 bits")
    alphas = "tagger.alpha pruner.alpha pruner.floor pruner.fast.alpha"
    require(alphas, lambda alpha: 0 < alpha <= 1, "above 0 and at most 1")
    require("pruner.widen", lambda factor: factor >= 1, "at least 1")
    require("tags", ("predicted", "given").__contains__, "predicted or given")
    require("backend", (None, "numba", "tensor", "triton").__contains__, "numba, tensor or triton")
    require("student.gold_weight", lambda n: 1 <= n <= _HEAVIEST, f"from 1 to {_HEAVIEST}")
    require(
        "student.variants",
        lambda shares: shares.keys() <= set(VARIANTS) and all(0 <= share <= 1 for share in shares.values()),
        f"shares from 0 to 1, for {', '.join(VARIANTS)}",
    )
    require("student.format", (None, *_FORMATS).__contains__, " or ".join(_FORMATS))
    if config.teacher is not None and (config.student.parsed or not config.data.get("unlabelled")):
        raise UserError("a teacher needs text to parse: add data.unlabelled=FILES, without student.parsed")
    folds = config.data.get("folds")
    if folds is not None and (type(folds) is not int or folds < 2):
        raise UserError(f"data.folds must be a whole number from 2 up, or null, not {folds}")
    if folds and config.data.get("unlabelled") and (config.teacher or config.student.parsed):
        raise UserError(
            "data.folds cannot score a student whose teacher may have learned from every fold; leave out "
            "data.folds, or leave out teacher and student.parsed, so that each fold trains its own teacher"
        )
    if config.data.get("train", True) is None and not config.data.get("related"):
        raise UserError("data.train is needed; add data.train=..., or for a first draft, data.related=...")
    require("output", bool, "a folder")
    require("model.formalism", FORMALISMS.__contains__, " or ".join(FORMALISMS))
    return config


def of_settings(settings: Mapping[str, Any]) -> Config:
    """A run's config, from its config.json. A key that this lacks has today's default for that model."""
    name = settings["model"].get("name")
    defaults = composed([f"model={name}"] if (CONF / f"model/{name}.yaml").is_file() else [])
    defaults.output = "."
    values: Any = OmegaConf.to_container(defaults, resolve=True)
    grown = () if "components" in settings["model"] else _SECTIONS_THAT_GREW
    for key, value in settings.items():
        values[key] = values[key] | value if key in grown else value
    return checked(OmegaConf.create(values | {"teacher": None, "student": {}}))


def composed(settings: list[str]) -> DictConfig:
    """Only the process that reads the command line has a Hydra already."""
    is_ready = GlobalHydra.instance().is_initialized()
    with nullcontext() if is_ready else hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("train", settings)


def is_by_size(value: BySize, least: int) -> bool:
    values = value if isinstance(value, list) else [value]
    return 1 <= len(values) <= len(SIZES) + 1 and all(type(n) is int and n >= least for n in values)


def by_size_rule(least: int) -> str:
    return f"at least {least} and whole, or a list of up to {len(SIZES) + 1} such numbers"


def target(key: str, node: Mapping[str, Any], base: type | None = None) -> partial:
    """The class or function that `_target_` names, with the other keys as its arguments."""
    try:
        made = hydra.utils.instantiate(node, _partial_=True, _convert_="all")
    except InstantiationException as error:
        root: BaseException = error
        while root.__cause__:  # Hydra's own messages do not say what went wrong inside the user's module.
            root = root.__cause__
        cause = f"{type(root).__name__}: {root}".splitlines()[0]
        raise UserError(f"{key}._target_: cannot import {node['_target_']} ({cause})") from error
    if not isinstance(made, partial):
        raise UserError(f"{key} needs a _target_, the name of a class")
    if base and not (inspect.isclass(made.func) and issubclass(made.func, base)):
        raise UserError(f"{key}._target_ must be a subclass of {base.__module__}.{base.__name__}")
    return partial(made.func, **made.keywords)


def _unknown(key: str, section: Any) -> UserError:
    known = [known_field.name for known_field in fields(section)] if is_dataclass(section) else []
    close = difflib.get_close_matches(key.rpartition(".")[2], known, 1)
    remedy = f"did you mean {close[0]}?" if close else "--cfg job lists the keys"
    return UserError(f"the config has no key '{key}'; {remedy}")
