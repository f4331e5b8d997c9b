"""What users type, turned into what Hydra's grammar takes, and Hydra's complaints turned into a line."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.runtime import writing
from tagstruct.training.config.implied import settings_of_network

_SPLITS = {"data.train", "data.dev", "data.test"}
_FOLDERS = {"output", "cache"}
_SOURCES = {
    "grammar.heads",
    "data.root",
    "data.unlabelled",
    "data.related",
    "data.lexicon",
    "teacher",
    "init",
}
_PATHS = _SOURCES | _FOLDERS | _SPLITS
_ABSENT_UNLESS_GIVEN = re.compile(
    r"data\.(unlabelled|folds|columns|related|lexicon|more\.\w+\.\w+)"
    r"|model\.components\.\w+\.(passes|batch_tokens|folds|optimizer|scorer|group|cost|settings)(\..*)?"
)
_IN_A_CORPUS = re.compile(r"^data\.more\.\w+\.")
_LEARNERS = {"tagger.optimizer", "pruner.optimizer"}
_WITH_VALUE = {
    *("--cfg", "--package", "--info", "--config-dir", "--config-name", "--config-path"),
    *("-c", "-p", "-i", "-cd", "-cn", "-cp"),
}


def for_hydra(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The settings, with paths quoted and the earlier stages' learners picked by name; and the options."""
    sweep = not {"-m", "--multirun"}.isdisjoint(argv)
    settings, options = [], []
    for before, argument in zip(["", *argv], argv, strict=False):
        if argument.startswith("-") or before in _WITH_VALUE:
            options.append(argument)
            continue
        settings.append(_setting(argument, sweep))
        try:
            OverridesParser.create().parse_overrides(settings[-1:])
        except HydraException as error:
            remedy = "write KEY=VALUE, with quotes around a value that has special characters"
            raise UserError(f"cannot read the setting {argument!r}; {remedy}") from error
    return settings, options


def implied(settings: Sequence[str], options: Sequence[str]) -> list[str]:
    """The settings that follow from others. They decide which keys the config has, so they come first."""
    given = {o.key_or_group: o for o in OverridesParser.create().parse_overrides(list(settings))}
    found = []
    is_transfer = "data.related" in given or given.keys() >= {"init", "data.train"}
    if is_transfer and not given.keys() & {"data", "experiment"}:
        found.append("data=files")
    if "init" in given and not given["init"].is_sweep_override() and given["init"].value() is not None:
        found += settings_of_network(_text(given["init"].value()), settings)
    has_model = any(setting.startswith("model=") for setting in found)
    return found if has_model else found + _model_for_data(given, options)


def _text(value: Any) -> str:
    return value.text if isinstance(value, QuotedString) else str(value)


def _model_for_data(given: Mapping[str, Override], options: Sequence[str]) -> list[str]:
    """`model=mst2` for CoNLL files or `model=chain` for columns, if nothing else chooses the model."""
    has_users_config = any(option.partition("=")[0] in ("--config-name", "-cn") for option in options)
    if (
        "model" in given
        or has_users_config
        or not given.keys() & {"data.train", "data.related", "experiment"}
    ):
        return []
    from tagstruct.treebank.corpora import is_ud_name  # `--help` need not wait for these imports.
    from tagstruct.treebank.formats.guessing import holds_conll

    values: list[Any] = []
    has_columns = "data.columns" in given and given["data.columns"].value() is not None
    if "experiment" in given:
        chooses_a_model, data = _in_experiment(str(given["experiment"].input_line), options)
        if chooses_a_model:
            return []
        values, has_columns = [data.get("train") or []], has_columns or bool(data.get("columns"))
    if has_columns:
        return ["model=chain"]
    for files in filter(None, map(given.get, ("data.related", "data.train"))):
        swept = list(files.sweep_iterator()) if files.is_discrete_sweep() else [files.value()]
        values = [value for value in swept if value is not None] or values
    paths = [path for value in values for path in (value if isinstance(value, list) else [value])]
    are_conll = [holds_conll(name) or is_ud_name(name) for name in map(_text, paths)]
    return ["model=mst2"] if paths and all(are_conll) else []


def _in_experiment(setting: str, options: Sequence[str]) -> tuple[bool, Any]:
    """Whether an experiment chooses the model, and its `data`. A fault is left for Hydra to report."""
    words = [word for option in options for word in option.split("=", 1)]
    folders = [os.path.abspath(folder) for key, folder in pairwise(words) if key in ("--config-dir", "-cd")]
    settings = [setting, f"hydra.searchpath=[{','.join(_quoted(f'file://{path}') for path in folders)}]"]
    with (
        suppress(HydraException, OmegaConfBaseException, YAMLError),
        initialize_config_dir(str(CONF), version_base="1.3"),
    ):
        data = OmegaConf.to_container(compose("train", settings).data, resolve=True)
        defaults = (
            GlobalHydra.instance().config_loader().compute_defaults_list("train", settings, RunMode.RUN)
        )
        return "model" in defaults.overrides.override_choices, data
    return True, {}


def _setting(argument: str, sweep: bool) -> str:
    key, equals, value = argument.partition("=")
    if _ABSENT_UNLESS_GIVEN.fullmatch(key):
        return _setting(f"++{argument}", sweep)
    if key in _LEARNERS and not value.startswith("{"):
        return f"optimizer@{argument}"
    is_a_path = _IN_A_CORPUS.sub("data.", key.lstrip("+")) in _PATHS
    if not equals or not is_a_path or value in ("null", "") or "${" in value:
        return argument
    value = os.path.expanduser(value)
    if os.path.exists(value):
        return f"{key}={_quoted(value)}"
    if value[0] in "'\"":
        return argument
    if key.lstrip("+") in _FOLDERS:  # Never a list or a sweep, whatever its commas and brackets.
        return f"{key}={_quoted(value)}"
    if value[0] == "[" and value[-1] == "]":
        return f"{key}=[{_each_quoted(value[1:-1])}]"
    return f"{key}={_each_quoted(value) if sweep else _quoted(value)}"


def _each_quoted(values: str) -> str:
    if re.search("(^|,) *['\"]", values):
        return values
    return ",".join(_quoted(value.strip()) for value in values.split(","))


def _quoted(path: str) -> str:
    return QuotedString(path, Quote.single).with_quotes()


class SweepRefused(BaseException):
    """Carries a message out of a callback, where Hydra would turn any `Exception` into a warning."""


class SweepStart(Callback):
    """What comes before Hydra writes the sweep's config to `multirun.yaml` and launches the jobs."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        # The default `output` refers to `${hydra:...}`, which Hydra itself resolves only within a job.
        HydraConfig.instance().set_config(deepcopy(config))
        record = Path(config.hydra.sweep.dir, "multirun.yaml")
        from_our_sweep = re.search(r"_target_: tagstruct\.[\w.]+\.SweepStart", writing.text_of(record))
        if os.path.lexists(record) and not from_our_sweep:
            raise SweepRefused(writing.in_the_way(record))


def complaint(error: Exception) -> str | None:
    """The gist of an error in composing the config or launching jobs, or None for any other error."""
    text = str(error).strip()
    if isinstance(error, BrokenExecutor):
        return "a job was killed, perhaps for lack of memory; the same command continues the sweep"
    if type(error).__module__.startswith("submitit"):
        gist = text.partition("\n")[0] or "a job could not be submitted"
        return f"{gist} (submitit's logs are in OUTPUT/.submitit)"
    if 'Could not detect "srun"' in text:
        return "there is no Slurm here; on one machine, use hydra/launcher=joblib or submitit_local"
    if isinstance(error, MissingConfigException) and re.search(
        "launcher/(joblib|submitit_(local|slurm))", text
    ):
        return "this launcher is not installed; pip install hydra-joblib-launcher hydra-submitit-launcher"
    if isinstance(error, YAMLError):
        return " ".join(text.split())
    if not isinstance(error, HydraException | OmegaConfBaseException):
        return None
    if isinstance(error, MissingConfigException) and error.options:
        return f"there is no {error.missing_cfg_file}; the options are {', '.join(error.options)}"
    if match := re.match("Could not override '(.*?)'", text):
        if match[1] == "experiment":
            return "name an experiment with a plus, as in +experiment=wsj_sample"
        remedy = "add data=files" if match[1] in _SPLITS else "--cfg job lists the keys"
        return f"the config has no key '{match[1]}'; {remedy}"
    if match := re.match("Ambiguous value for argument '(.*)'", text):
        return f"'{match[1]}' has several values; add -m to sweep over them, or quote them if they are one"
    return " ".join(text.splitlines()[:2])
