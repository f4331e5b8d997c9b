"""A model's card: what it predicts and where it is from, in Markdown for the Hugging Face hub."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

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
_SPLITS = {"dev": "Dev", "dev_text": "Dev, from raw text", "test": "Test", "folds": "Folds"}
# The hub refuses a card with a licence that it does not list, or a language that is no ISO 639 code.
_LISTED_LICENCES = """
    afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bsd bsd-2-clause bsd-3-clause c-uda cc cc0-1.0 cc-by-2.0
    cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0
    cc-by-nd-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0
    cdla-permissive-2.0 cdla-sharing-1.0 epl-2.0 etalab-2.0 eupl-1.2 gfdl gpl gpl-2.0 gpl-3.0 isc lgpl
    lgpl-2.1 lgpl-3.0 lgpl-lr mit mpl-2.0 odbl odc-by openrail pddl unknown unlicense
"""
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3}))*", re.IGNORECASE | re.ASCII)
_VERSIONS_THAT_KEPT_ORDER = "0.1", "0.2", "0.3.0", _UNKNOWN


def markdown(name: str, description: Description, size: int) -> str:
    """`size` is in bytes. A model from before version 0.3 has no `card` in its description."""
    card = description.get("card", {})
    language = _LANGUAGE.fullmatch(card.get("language") or "")
    licence = "-".join((card.get("licence") or "").lower().split())
    heading = {
        "language": language and language[1].lower(),
        "license": licence and (licence if licence in _LISTED_LICENCES.split() else "other"),
        "library_name": "tagstruct",
        "pipeline_tag": "token-classification",
    }
    version = card.get("version") or _VERSION_OF_FORMAT.get(description["format"], _UNKNOWN)
    facts = {
        "Predicts": ", ".join(_predictions(description)),
        "Components": ", ".join(
            component.get("type") or component["class"] for component in description["components"]
        ),
        "Language": card.get("language"),
        "Licence": card.get("licence"),
        "Learned from": card.get("data"),
        "Holds": _contents(description, version),
        "Version of tagstruct": version,
        "Size": f"{size / 1e6:.1f} MB",
    }
    metadata = yaml.safe_dump({key: value for key, value in heading.items() if value}, allow_unicode=True)
    blocks = [
        f"---\n{metadata}---",
        f"# {markdown_text(name)}",
        as_markdown([["", ""], *([fact, value or _UNKNOWN] for fact, value in facts.items())]).rstrip(),
        "## Scores",
        *_scores(card),
    ]
    if card.get("notes"):
        blocks += "## Notes", *_paragraphs(card["notes"])
    for source in card.get("sources", ()):
        credit = f"Licence: {source['licence'] or _UNKNOWN}. Learned from: {source['data'] or _UNKNOWN}."
        blocks += f"## It comes from {markdown_text(source['name'])}", *_paragraphs(credit, source["notes"])
    return "\n\n".join(blocks) + "\n"


def _paragraphs(*texts: str | None) -> list[str]:
    return [markdown_text(line) for text in texts for line in (text or "").splitlines() if line.strip()]


def _contents(description: Description, version: str) -> str:
    """What whoever gets the model can read in it."""
    types = {component.get("type") for component in description["components"]}
    words = "the words that occur several times in its training text"
    if types & {"lemmas", "stems"}:
        words = "the words of its training text, even names that occur once"
    elif "tokeniser" in types:
        words += ", and any with a hyphen, a digit or a mark inside"
    words += "; its word list" * any(map(description["lexicon"].get, ("listed", "lemmas", "headwords")))
    if version in _VERSIONS_THAT_KEPT_ORDER:
        return f"weights; {words}. They are partly in their order there, with any addresses and numbers."
    return (
        f"weights; {words}. It has no sentence, no order of words, no web or mail address and no number of "
        "over four digits as text, though weights can show whether a guessed word was learned."
    )


def _predictions(description: Description) -> Iterator[str]:
    types = [component.get("type") for component in description["components"]]
    if "tokeniser" in types:
        yield from ("sentences", "words")
    layers = description.get("card", {}).get("layers")
    if layers is None:  # These follow from the components of an earlier version.
        layers = [name for name in ("morphology", "lemmas", "functions") if name in types]
        layers = ["tags", *layers, description["formalism"]["name"]]
    yield from (_NAMES.get(name, name) for name in layers)


def _scores(card: Mapping[str, Any]) -> Iterator[str]:
    by_split, unscored = card.get("scores", {}), card.get("unscored", {})
    measures = dict.fromkeys(measure for scores in by_split.values() for measure in scores)
    rows = [
        [name.replace("_", " "), *(scores.get(name) for scores in by_split.values())] for name in measures
    ]
    if rows:
        yield as_markdown([["", *(_title(split) for split in by_split)], *rows]).rstrip()
    elif not unscored:
        yield _NO_SCORES
    yield from _paragraphs(*(f"{_title(split)}: no score, since {why}." for split, why in unscored.items()))


def _title(split: str) -> str:
    """That of a corpus under `data.more` starts with its name."""
    corpus, _, split = split.rpartition(" ")
    title = _SPLITS.get(split, split)
    return f"{corpus} {title.lower()}" if corpus else title
