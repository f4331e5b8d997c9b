"""The settings that `init=MODEL` implies, so that the user need not repeat how the model was made."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.models.sources import DESCRIPTION, opened

_SHAPE = "name", "depths", "finetune", "size", "recurrent_layers", "dropout"


def settings_of_network(model: str, typed: Collection[str]) -> list[str]:
    """Nothing for a linear model, and none of the keys that were `typed`. A fault is left for the job."""
    given = {setting.partition("=")[0].lstrip("+") for setting in typed}
    try:
        with opened(model) as read:
            settings = dict(_settings(json.loads(read(DESCRIPTION))))
    except (UserError, OSError, ValueError, LookupError, TypeError):
        return []
    if "encoder" in given and f"encoder={settings.get('encoder')}" not in typed:
        return []  # The job refuses an encoder that is not the model's.
    return [f"{'++' * ('.' in key)}{key}={value}" for key, value in settings.items() if key not in given]


def _settings(description: dict[str, Any]) -> Iterator[tuple[str, str]]:
    saved = {component["name"]: component for component in description.get("components", ())}
    for encoder, name, line in _lines("encoder"):
        if "size" in line and saved.get(name, {}).get("type") == line["type"]:
            options = saved[name]["options"]
            yield "encoder", encoder
            yield from (
                (f"encoder.{key}", json.dumps(options[key], ensure_ascii=False))
                for key in _SHAPE
                if key in options
            )
            break
    else:
        return
    formalism = description["formalism"]["name"]
    for model, name, line in _lines("model"):
        is_its_last = line.get("settings") == "model" and saved.get(name, {}).get("type") == line["type"]
        if is_its_last and _section("model", model)["formalism"] == formalism:
            yield "model", model
    for name, component in saved.items():
        if component["options"].get("optional") and formalism != "none":  # a column of another corpus
            yield f"model.components.{name}", f"{{type:chain,layer:{name},optional:true,before:full}}"
    if description["lexicon"]["given"]:
        yield "tags", "given"


def _lines(group: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each option of a config group, with the name and the keys of each component that it has."""
    for path in sorted((CONF / group).glob("*.yaml")):
        for name, line in _section(group, path.stem).get("components", {}).items():
            yield path.stem, name, line


def _section(group: str, option: str) -> dict[str, Any]:
    """What that file says of the model."""
    keys = yaml.safe_load((CONF / group / f"{option}.yaml").read_bytes()) or {}
    return keys.get("model", keys)
