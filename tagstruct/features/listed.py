"""What a user's word list says of each form.

No weight is learned for this. The list may have been made from the training sentences, where it would look
complete and always right. So a listed tag or reading gets a fixed bonus, which the context can outweigh.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

import torch
from torch import Tensor

_BONUS = {False: 3.0, True: 6.0}  # A network of a few sentences is far surer of itself than a linear model.

Listed = Mapping[str, Sequence[Sequence[str | None]]]
"""For each form, its tags, each with a fine tag and features. None stands for any.

The lemmas of a list are kept likewise, as pairs of a tag and a lemma.
"""


def readings_listed(listed: Listed, form: str) -> Sequence[Sequence[str | None]]:
    """A capital may be the sentence's, so `Rose` may be `rose`, but not the reverse."""
    return [
        reading for spelling in dict.fromkeys((form, form.lower())) for reading in listed.get(spelling, ())
    ]


def lemmas_listed(lemmas: Listed, form: str, tag: str) -> list[str]:
    """Those for that very form and tag, or else for it with any tag, or else likewise in lower case."""
    for spelling, wanted in product((form, form.lower()), (tag, None)):
        if found := [str(lemma) for its_tag, lemma in lemmas.get(spelling, ()) if its_tag == wanted]:
            return found
    return []


def bonuses(
    sentences: Iterable[Sequence[str]],
    symbols_of: Callable[[str], Sequence[int]],
    token: Tensor,
    symbol: Tensor,
    is_network: bool,
) -> Tensor:
    """For each pair of a token and a symbol. `symbols_of` gives the numbers of those listed for a form."""
    forms = (form for words in sentences for form in ("", *words))
    pairs = [
        number << 32 | number_listed
        for number, form in enumerate(forms)
        for number_listed in symbols_of(form)
    ]
    return _BONUS[is_network] * torch.isin(token << 32 | symbol, token.new_tensor(pairs))
