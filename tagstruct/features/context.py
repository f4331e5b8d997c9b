"""Attributes that look beyond a token's neighbours, once the sentence has tags."""

import torch
from torch import Tensor

from tagstruct.features.hashing import hash_texts
from tagstruct.features.parts import Table, Tokens

CONTEXT = "verb_before", "verb_word_before", "verb_after", "marker_before", "verbs_around", "depth"
_VERB = 1
_OPENING, _CLOSING = hash_texts(["(", "[", "{", "``"]), hash_texts([")", "]", "}", "''"])


def context(tokens: Tokens) -> Table:
    """The tag and word of the nearest verb before each token, and the tag of the nearest after it; the
    word of the last verb, comma or conjunction before it; the number of verbs on each side, up to 2;
    and the number of brackets and quotes open around it, its own pair included.
    """
    columns, root = tokens.columns, tokens.position == 0
    verb, rows = columns["class"] == _VERB, torch.arange(len(tokens), device=root.device)

    def before(marked: Tensor) -> Tensor:
        return (rows * (marked | root)).cummax(0).values.roll(1).where(~root, rows)

    after = rows.where(verb | root, len(rows)).flip(0).cummin(0).values.flip(0).roll(-1)
    after[-1] = 0
    through = verb.cumsum(0)
    first = rows - tokens.position
    left, right = through - verb.long() - through[first], through[first + tokens.length] - through
    last_verb = before(verb)
    opens, closes = (
        torch.isin(columns["word"], marks.to(root.device)).int() for marks in (_OPENING, _CLOSING)
    )
    depth = (opens - closes).cumsum(0)
    values = (
        columns["tag"][last_verb],
        columns["word"][last_verb],
        columns["tag"][after % len(rows)],
        columns["coarse"][before(columns["class"] > 0)],
        (3 * left.clamp(max=2) + right.clamp(max=2)).int(),
        (depth - depth[first] + closes).int(),
    )
    return dict(zip(CONTEXT, values, strict=True))
