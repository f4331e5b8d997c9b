"""A model's card: what it predicts and where it is from, in Markdown for the Hugging Face hub."""

from collections.abc import Iterator, Mapping

import yaml

from tagstruct.models.description import Description
from tagstruct.tables import as_markdown, markdown_text

_VERSION_OF_FORMAT = {1: "0.1", 2: "0.2"}
_UNKNOWN = "not recorded"
_NO_SCORES = "They are not recorded here; see the run's metrics.json."
_NAMES = {
    "tags": "parts of speech",
    "fine_tags": "fine tags",
    "morphology": "features",
    "functions": "function tags",
}
_SPLITS = {"dev": "Dev", "dev_text": "Dev, from raw text", "test": "Test"}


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
        f"# {markdown_text(name)}",
        as_markdown([["", ""], *([fact, value or _UNKNOWN] for fact, value in facts.items())]).rstrip(),
        "## Scores",
        _scores(card["scores"]) if card.get("scores") else _NO_SCORES,
    ]
    if notes := card.get("notes"):
        blocks += "## Notes", *map(markdown_text, filter(str.strip, notes.splitlines()))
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
    rows = [[name.replace("_", " "), *(own.get(name) for own in by_split.values())] for name in measures]
    return as_markdown([["", *(_SPLITS.get(split, split) for split in by_split)], *rows]).rstrip()
