"""A tag dictionary, so that the time for a word does not grow with the size of the tag set."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.features.parts import Table
from tagstruct.pipeline.candidates import Candidates
from tagstruct.runtime.jit import kernel

_LENGTHS = {"word": 32, "suffix5": 4, "suffix4": 6, "suffix3": 8, "suffix2": 12, "suffix1": 12, "shape": 4}
"""The attributes that have lists, and how long each list may be."""
_GROUPS = 1 << 24


class TagDictionary(nn.Module):
    """For each word, ending and shape, the tags that the most words with it had in training.

    Lists are kept apart by *group*, such as the part of speech to which finer tags belong.
    The table has a column for each entry, sorted by key: the list's key above, the tag below.
    Tags are numbers below `size`.
    """

    table: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("table", torch.zeros((2, 0), dtype=torch.int64), persistent=False)

    def fit(self, columns: Table, group: Tensor, tag: Tensor) -> None:
        """Count tokens with these attributes. A word counts once for each tag, since new words are rare."""
        size = self.size
        kinds, kind = (columns["form"].long() * size + tag).unique(return_inverse=True)
        token = torch.empty_like(kinds).scatter_(0, kind, torch.arange(len(tag), device=tag.device))
        lists = []
        for name, key in _keys(columns, token, group[token]).items():
            keys, owner = key.unique(return_inverse=True)
            entry, count = (owner * size + tag[token]).unique(return_counts=True)
            entries = Candidates.of(entry // size, value=entry % size)._replace(score=count.float())
            entries = entries.where(entries.ranks(len(keys)) < _LENGTHS[name])
            lists.append(torch.stack([keys[entries.token], entries.value]))
        table = torch.cat(lists, 1)
        self.table = table[:, table[0].argsort(stable=True)]

    def options(
        self, columns: Table, token: Tensor, group: Tensor, usual: Tensor, for_all: bool
    ) -> Candidates:
        """The tags of each `group[i]` that `token[i]` may have.

        A frequent word has those that it had in training. Any other, or every word if `for_all`, also has the
        lists of its endings and its shape, and the tags that are `usual[group]`.
        """
        is_open = (columns["word"] != columns["frequent"])[token] | for_all
        keys = torch.stack(list(_keys(columns, token, group).values()), 1)
        arrays = (tensor.numpy(force=True) for tensor in (self.table, token, group, keys, is_open, usual))
        tokens, tags = (torch.from_numpy(column).to(token.device) for column in _listed(*arrays))
        return Candidates.of(tokens, value=tags)

    def get_extra_state(self) -> Tensor:
        """Torch loads a buffer only into one of the same size, and the table's is not known beforehand."""
        return self.table

    def set_extra_state(self, state: Tensor) -> None:
        self.table = state.to(self.table.device, torch.int64).view(2, -1)
        if ((self.table[1] < 0) | (self.table[1] >= self.size)).any():
            raise ValueError("a list has an unknown tag")


def _keys(columns: Table, token: Tensor, group: Tensor) -> Mapping[str, Tensor]:
    """The key of each of a token's lists holds the attribute's hash, the group and the attribute's number."""
    return {
        name: (columns[name].index_select(0, token).long() * _GROUPS + group) * len(_LENGTHS) + number
        for number, name in enumerate(_LENGTHS)
    }


@kernel
def _listed(
    table: np.ndarray,
    token: np.ndarray,
    group: np.ndarray,
    keys: np.ndarray,
    is_open: np.ndarray,
    usual: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted pairs of a token and a tag. `token` is sorted, and a row's first key is its word's."""
    tokens, tags, is_listed = [], [], np.zeros(usual.shape[1], np.bool_)
    for row in range(len(token)):
        has_list = _mark(table, keys[row, 0], is_listed)
        if is_open[row] or not has_list:
            for key in keys[row, 1:]:
                _mark(table, key, is_listed)
            is_listed |= usual[group[row]]
        if row + 1 == len(token) or token[row + 1] != token[row]:
            for tag in range(len(is_listed)):
                if is_listed[tag]:
                    tokens.append(token[row])
                    tags.append(tag)
            is_listed[:] = False
    return np.array(tokens), np.array(tags)


@kernel
def _mark(table: np.ndarray, key: int, is_listed: np.ndarray) -> bool:
    """Mark the tags in the list of that key, and say whether there is one."""
    first = entry = np.searchsorted(table[0], key)
    while entry < table.shape[1] and table[0, entry] == key:
        is_listed[table[1, entry]] = True
        entry += 1
    return bool(entry > first)
