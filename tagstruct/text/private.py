"""The words that a model never stores as text, since one alone may identify a person."""

import re

from tagstruct.text.addresses import addresses

_MOST_DIGITS = 4
_HANDLE = re.compile(r"@\w")


def is_private(word: str) -> bool:
    """A web or mail address, a handle, or a long number. One whose digits are all 0 says nothing."""
    if word.isalpha():
        return False
    digits = [character for character in word if character.isdigit()]
    is_a_long_number = len(digits) > _MOST_DIGITS and set(digits) != {"0"}
    return is_a_long_number or bool(_HANDLE.search(word) or addresses(word))
