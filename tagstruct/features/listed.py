"""What a user's word list says of each form.

No weight is learned for this. The list may have been made from the training sentences, where it would look
complete and always right. So a listed tag or reading gets a fixed bonus, which the context can outweigh.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, product

import numpy as np
import torch
from torch import Tensor

_LINEAR_BONUS, NETWORK_BONUS = 3.0, 6.0  # A network of a few sentences is far surer of itself.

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


def listed_symbols(
    sentences: Iterable[Sequence[str]], symbols_of: Callable[[str], Sequence[int]]
) -> tuple[Tensor, Tensor]:
    """Each token with each symbol that is listed for it. `symbols_of` gives their numbers for a form."""
    by_token = list(map(symbols_of, chain.from_iterable(("", *words) for words in sentences)))
    token = np.arange(len(by_token)).repeat(list(map(len, by_token)))
    return torch.from_numpy(token), torch.from_numpy(np.fromiter(chain.from_iterable(by_token), np.int64))


def bonuses(listed: tuple[Tensor, Tensor], token: Tensor, symbol: Tensor, is_network: bool) -> Tensor:
    """For each pair of a token and a symbol, by whether it is among the `listed_symbols`."""
    is_listed = torch.isin(token << 32 | symbol, (listed[0] << 32 | listed[1]).to(token.device))
    return (NETWORK_BONUS if is_network else _LINEAR_BONUS) * is_listed
