"""Format 2, of version 0.2, translated into format 3 as it is read."""

from tagstruct.models.description import Description
from tagstruct.pipeline.inventory import FIRST_TAG

_UNIVERSAL_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def translate(old: Description) -> Description:
    """It learned quotation marks as written, and took tags that fill both columns for XPOS alone."""
    are_universal = set(old["inventory"]["tags"][FIRST_TAG:]) <= set(_UNIVERSAL_TAGS.split())
    repeats_tags = are_universal and old["tag_column"] == "fine_tags" and not old["heads"]
    return {
        **old,
        "lexicon": {**old["lexicon"], "folds_quotes": False},
        "tag_column": "tags" if repeats_tags else old["tag_column"],
        "repeats_tags": repeats_tags,
        "columns": [],
    }
