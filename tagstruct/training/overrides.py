"""What users type, turned into what Hydra's grammar takes, and Hydra's complaints turned into a line or two."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import MissingConfigException, OverrideParseException

from tagstruct.errors import UserError

_SPLITS = {"data.train", "data.dev", "data.test"}
_PATHS = {"output", "cache", "grammar.heads", "data.root", *_SPLITS}
_LEARNERS = {"tagger.optimizer", "pruner.optimizer"}


def for_hydra(argv: Sequence[str]) -> list[str]:
    """Quote paths, pick the earlier stages' learners by name, and name a sweep's jobs by what varies."""
    sweep = not {"-m", "--multirun"}.isdisjoint(argv)
    options, settings = [], []
    for before, argument in zip(["", *argv], argv, strict=False):
        if argument.startswith("-") or (
            before.startswith("-") and before not in ("-m", "--multirun", "--resolve")
        ):
            options.append(argument)
        else:
            settings.append(_setting(argument, sweep))
    parsed = []
    for setting in settings:
        try:
            parsed += OverridesParser.create().parse_overrides([setting])
        except OverrideParseException as error:
            remedy = "write KEY=VALUE, with quotes around a value that has special characters"
            raise UserError(f"cannot read the setting {setting!r}; {remedy}") from error
    if sweep:
        fixed = [repr(setting.key_or_group) for setting in parsed if not setting.is_sweep_override()]
        settings.append(f"hydra.job.config.override_dirname.exclude_keys=[{','.join(fixed)}]")
    return [*settings, *options]


def _setting(argument: str, sweep: bool) -> str:
    key, equals, value = argument.partition("=")
    if key in _LEARNERS and not value.startswith("{"):
        return f"optimizer@{argument}"
    if not equals or key.lstrip("+") not in _PATHS or value in ("null", "") or "${" in value:
        return argument
    if Path(value).exists():
        return f"{key}={_quoted(value)}"
    if value[0] in "'\"":
        return argument
    if value[0] == "[" and value[-1] == "]":
        return f"{key}=[{_each_quoted(value[1:-1])}]"
    return f"{key}={_each_quoted(value) if sweep else _quoted(value)}"


def _each_quoted(values: str) -> str:
    if "'" in values or '"' in values:
        return values
    return ",".join(_quoted(value.strip()) for value in values.split(","))


def _quoted(path: str) -> str:
    return QuotedString(path, Quote.single).with_quotes()


def complaint(error: Exception) -> str:
    """The gist of an error in composing the config."""
    text = str(error).strip()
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
