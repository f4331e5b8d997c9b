"""Models as format 1 saved them, trained on the demo treebank. Every later version must parse the same.

Never make these files again: a change that fails here needs a new format and a migration.
"""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("model", ["tag", "mst1", "mst2"])
def test_the_parses_are_those_of_the_release(tagstruct, model):
    parses = tagstruct("parse", FOLDER / model, FOLDER / "sentences.tok", "--to", "json")
    expected = (FOLDER / f"{model}.jsonl").read_text("utf-8")
    for found, saved in zip(
        *(map(json.loads, text.splitlines()) for text in (parses, expected)), strict=True
    ):
        assert {key: found[key] for key in saved} == saved
