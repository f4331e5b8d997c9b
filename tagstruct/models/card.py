"""A model's card: what it predicts and where it is from, in Markdown for the Hugging Face hub."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from tagstruct.models.description import Description

_VERSION_OF_FORMAT = {1: "0.1", 2: "0.2"}
_UNKNOWN = "not recorded"
_NAMES = {
    "tags": "parts of speech",
    "fine_tags": "fine tags",
    "morphology": "features",
    "functions": "function tags",
}
_SPLITS = {"dev": "Dev", "dev_text": "Dev, from raw text", "test": "Test"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]|^[-+=]|(?<=\d)[.)](?= |$)")


def markdown(name: str, description: Description, size: int) -> str:
    """`size` is in bytes. A model from before version 0.3 has no `card` in its description."""
    card = description.get("card", {})
    heading = {
        "language": card.get("language"),
        "license": card.get("licence") and "-".join(card["licence"].lower().split()),  # as the hub has them
        "library_name": "tagstruct",
        "pipeline_tag": "token-classification",
    }
    version = card.get("version") or _VERSION_OF_FORMAT.get(description["format"], _UNKNOWN)
    facts = {
        "Predicts": ", ".join(_predictions(description)),
        "Components": ", ".join(own.get("type") or own["class"] for own in description["components"]),
        "Language": card.get("language"),
        "Licence": card.get("licence"),
        "Learned from": card.get("data"),
        "Version of tagstruct": version,
        "Size": f"{size / 1e6:.1f} MB",
    }
    metadata = yaml.safe_dump({key: value for key, value in heading.items() if value}, allow_unicode=True)
    blocks = [
        f"---\n{metadata}---",
        f"# {_text(name)}",
        _table(["", ""], [[fact, value or _UNKNOWN] for fact, value in facts.items()]),
        "## Scores",
        _scores(card["scores"])
        if card.get("scores")
        else "They are not recorded here; see the run's metrics.json.",
    ]
    if notes := card.get("notes"):
        blocks += "## Notes", *map(_text, filter(str.strip, notes.splitlines()))
    return "\n\n".join(blocks) + "\n"


def _predictions(description: Description) -> Iterator[str]:
    types = [component.get("type") for component in description["components"]]
    if "tokeniser" in types:
        yield from ("sentences", "words")
    layers = description.get("card", {}).get("layers")
    if layers is None:  # These follow from the components of an earlier version.
        layers = [name for name in ("morphology", "lemmas", "functions") if name in types]
        layers = ["tags", *layers, description["formalism"]["name"]]
    yield from (_NAMES.get(name, name) for name in layers)


def _scores(by_split: Mapping[str, Mapping[str, float]]) -> str:
    measures = dict.fromkeys(measure for scores in by_split.values() for measure in scores)
    rows = [
        [
            measure.replace("_", " "),
            *(f"{own[measure]:.2f}" if measure in own else "" for own in by_split.values()),
        ]
        for measure in measures
    ]
    return _table(["", *(_SPLITS.get(split, split) for split in by_split)], rows)


def _table(header: list[str], rows: list[list[Any]]) -> str:
    lines = [map(_text, header), ["---"] * len(header), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: object) -> str:
    """On one line, and with nothing that Markdown would take for its own."""
    visible = "".join(c if c.isprintable() else " " for c in str(value))
    return _MARKUP.sub(lambda mark: "\\" + mark[0], " ".join(visible.split()))
