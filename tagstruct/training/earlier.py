"""The config of a run that version 0.1 made, in today's terms, so that the same command is the same job."""

from dataclasses import asdict
from typing import Any

import hydra

from tagstruct.training.config import checked

_SECTIONS_WITH_NEW_KEYS = "data", "features", "model", "tagger", "pruner"
_SCHEDULED = "tagger", "pruner", "model"
_SMALL, _LARGE = 0, -1


def is_from_version_0_1(settings: dict[str, Any]) -> bool:
    model = settings.get("model")
    return (
        isinstance(model, dict) and model.get("name") in ("tag", "mst1", "mst2") and "components" not in model
    )


def as_of_today(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """`old` with the default of each key that did not exist yet. `new` are the running job's settings."""
    defaults = asdict(checked(hydra.compose("train", [f"model={old['model']['name']}"])))
    today = {key: value for key, value in defaults.items() if key in new} | old
    for section in _SECTIONS_WITH_NEW_KEYS:
        # The defaults are those of the demo treebank, whose own keys other data lack.
        shared = {key: value for key, value in defaults[section].items() if key in new[section]}
        today[section] = shared | (old.get(section) or {})

    # A schedule was one number: that for small treebanks, or in some recipes that for large ones.
    lists = [
        (section, key, by_size)
        for section in _SCHEDULED
        for key, by_size in new[section].items()
        if isinstance(by_size, list) and by_size == defaults[section][key]
    ]
    for size in (_SMALL, _LARGE):
        if all(today[section][key] == by_size[size] for section, key, by_size in lists):
            for section, key, by_size in lists:
                today[section][key] = by_size
    return today
