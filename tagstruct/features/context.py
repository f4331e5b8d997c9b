"""Attributes that look beyond a token's neighbours, once the sentence has tags."""

import torch
from torch import Tensor

from tagstruct.charts.devices import send
from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Table, Tokens

CONTEXT = "verb_before", "verb_word_before", "verb_after", "marker_before", "verbs_around", "depth"
_OTHER, _VERB = 0, 1  # Two values of the column `class`.
_OPENING, _CLOSING = hash_texts(["(", "[", "{", "``"]), hash_texts([")", "]", "}", "''"])
_MOST_VERBS = 2


def context(tokens: Tokens) -> Table:
    """The columns of `CONTEXT`, which docs/features.md defines. A root stands in for a missing token."""
    columns = tokens.columns
    is_verb = columns["class"] == _VERB
    verb_before = _nearest_before(tokens, is_verb)
    marker_before = _nearest_before(tokens, columns["class"] != _OTHER)

    verbs_so_far = _count_so_far(tokens, is_verb)
    verbs_left = (verbs_so_far - is_verb.long()).clamp(max=_MOST_VERBS)
    verbs_right = (verbs_so_far[tokens.root + tokens.length] - verbs_so_far).clamp(max=_MOST_VERBS)

    opens = torch.isin(columns["word"], send(_OPENING, is_verb.device)).int()
    closes = torch.isin(columns["word"], send(_CLOSING, is_verb.device)).int()
    return {
        "verb_before": columns["tag"][verb_before],
        "verb_word_before": columns["word"][verb_before],
        "verb_after": columns["tag"][_nearest_after(tokens, is_verb)],
        "marker_before": columns["coarse"][marker_before],
        "verbs_around": ((_MOST_VERBS + 1) * verbs_left + verbs_right).int(),
        "depth": (_count_so_far(tokens, opens - closes) + closes).int(),  # A bracket is inside its own pair.
    }


def _count_so_far(tokens: Tokens, counts: Tensor) -> Tensor:
    """The sum over each token's sentence, from the first word through that token."""
    through = counts.cumsum(0)
    return through - through[tokens.root]


def _nearest_before(tokens: Tokens, marked: Tensor) -> Tensor:
    """For each token, the last marked one before it, or else its sentence's root."""
    rows, is_root = tokens.number, tokens.position == 0
    here_or_before = rows.where(marked | is_root, 0).cummax(0).values
    return torch.where(is_root, rows, here_or_before.roll(1))


def _nearest_after(tokens: Tokens, marked: Tensor) -> Tensor:
    """For each token, the first marked one after it, or else the next root. The first follows the last."""
    rows, is_root = tokens.number, tokens.position == 0
    here_or_after = rows.where(marked | is_root, len(rows)).flip(0).cummin(0).values.flip(0)
    return here_or_after.roll(-1) % len(rows)
