"""Import paths and keys that a stored config may hold, and what they are now."""

from typing import Any

_RENAMED = {
    "tagstruct.treebank.prose.financial": "tagstruct.treebank.corpora.unlabelled.financial",
    "tagstruct.treebank.prose.varied": "tagstruct.treebank.corpora.unlabelled.varied",
}
_OF_A_NETWORK = ("group", "network"), ("cost", 0.0)


def with_todays_names(record: dict[str, Any]) -> dict[str, Any]:
    """For `json.loads`, as its `object_hook`."""
    if isinstance(target := record.get("_target_"), str):
        record["_target_"] = _RENAMED.get(target, target)
    if isinstance(model := record.get("model"), dict) and isinstance(model.get("each"), dict):
        _without_each(record, model.pop("each"))
    return record


def _without_each(config: dict[str, Any], each: dict[str, Any]) -> None:
    """`model.each` had the default keys of the taggers', pruners' and parser's lines."""
    if config.get("encoder"):
        config["encoder"]["scorer"] = each.pop("scorer", None)
        each = {key: value for key, value in each.items() if (key, value) not in _OF_A_NETWORK}
    lines = config["model"].get("components", {})
    for name, line in lines.items():
        if line and line.get("settings", "tagger") in ("tagger", "pruner", "model"):
            lines[name] = each | line
