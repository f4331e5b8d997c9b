"""Import paths that a stored config may hold, and where they lead now."""

from typing import Any

_RENAMED = {
    "tagstruct.treebank.prose.financial": "tagstruct.treebank.corpora.unlabelled.financial",
    "tagstruct.treebank.prose.varied": "tagstruct.treebank.corpora.unlabelled.varied",
}


def with_todays_names(record: dict[str, Any]) -> dict[str, Any]:
    """For `json.loads`, as its `object_hook`."""
    target = record.get("_target_")
    return record | {"_target_": _RENAMED.get(target, target)} if isinstance(target, str) else record
