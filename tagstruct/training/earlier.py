"""The config of a run that an earlier version made, so that the same command is still the same job."""

from dataclasses import asdict
from typing import Any

from tagstruct.errors import UserError
from tagstruct.training.config import checked, composed, of_settings
from tagstruct.training.lines import lines_of

_SECTIONS_WITH_NEW_KEYS = "data", "features", "model", "tagger", "pruner"
_ONLY_THROUGH_LINES = "tokeniser", "functions", "rerank", "stack"
_SCHEDULED = "tagger", "pruner", "model"
_SMALL, _LARGE = 0, -1


def comparable(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A finished run's settings and the running job's, in the same terms."""
    model = old.get("model")
    if "tokeniser" in old or not isinstance(model, dict):
        return old, new
    if "components" not in model:
        return (_as_of_today(old, new) if model.get("name") in ("tag", "mst1", "mst2") else old), new
    try:
        return _by_line(old), _by_line(new)
    except UserError:
        return old, new


def _by_line(settings: dict[str, Any]) -> dict[str, Any]:
    """Version 0.2 wrote in a component's line some values that now stand in its section."""
    lines = lines_of(of_settings(settings))
    lines[-1].folds = None  # Nothing follows it.
    for line in lines:
        line.scorer, line.settings, line.before, line.homes = line.scorer or {"type": "linear"}, "", None, {}
        if line.name not in settings["features"]:  # It learns nothing.
            line.passes = line.batch_tokens = line.folds = line.optimizer = None
    components = {line.name: asdict(line) for line in lines}
    rest = {key: value for key, value in settings.items() if key not in _ONLY_THROUGH_LINES}
    return rest | {"model": settings["model"] | {"components": components, "layer": None}}


def _as_of_today(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The settings of version 0.1, with the default of each key that did not exist yet."""
    defaults = asdict(checked(composed([f"model={old['model']['name']}", "output=."])))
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
