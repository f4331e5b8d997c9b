"""From what a kernel finds in each sentence's trees to `Hypotheses`, in which equal parts are scored once.

A kernel writes *records* one after another. Each has the number of a type of part, the number of a hypothesis
within its sentence, a count, and then what fills the part's roles, with positions for tokens.
"""

from collections.abc import Mapping

import numpy as np
import torch

from tagstruct.features import Tokens
from tagstruct.features.parts import TOKEN
from tagstruct.features.spans import spans
from tagstruct.pipeline.hypotheses import Hypotheses
from tagstruct.runtime.jit import kernel

_SPAN = "span"
HEADER = 3
_MULTIPLIER = 0x2545F4914F6CDD1D


class Listing:
    """Collects the records of a batch. They leave out the role `span`, which is between the first two."""

    def __init__(self, roles: Mapping[str, Mapping[str, str]], tokens: Tokens) -> None:
        self.roles, self.tokens = roles, tokens
        self.listed = [[role for role in part_roles if role != _SPAN] for part_roles in roles.values()]
        self.widths = np.array(list(map(len, self.listed)))
        self.roots = np.flatnonzero(tokens.position.cpu().numpy() == 0)
        self.tables = [np.zeros((0, 2 + self.widths.max()), np.int64)]
        self.entries, self.decision = [np.zeros((3, 0), np.int64)], [np.zeros(0, np.int64)]
        self.part_count = self.hypothesis_count = self.decision_count = 0

    def add(self, sentence: int, records: np.ndarray, decision: np.ndarray) -> None:
        """`decision` has that of each of the sentence's hypotheses. They count from 0, and are sorted."""
        table, entries = _distinct(records, self.widths, self.roots[sentence])
        entries[0] += self.hypothesis_count
        entries[1] += self.part_count
        self.tables.append(table)
        self.entries.append(entries)
        self.decision.append(self.decision_count + decision)
        self.part_count += len(table)
        self.hypothesis_count += len(decision)
        self.decision_count += int(decision.max(initial=-1)) + 1

    def hypotheses(self) -> Hypotheses:
        device, table = self.tokens.position.device, np.concatenate(self.tables)
        by_type = np.argsort(table[:, 0], kind="stable")
        sizes = np.bincount(table[:, 0], minlength=len(self.roles)).tolist()
        blocks = torch.from_numpy(table[by_type].T.copy()).to(device).split(sizes, 1)
        parts = {}
        for (name, roles), listed, (_, root, *columns) in zip(
            self.roles.items(), self.listed, blocks, strict=True
        ):
            pairs = zip(listed, columns, strict=False)
            part = {role: root + column if roles[role] == TOKEN else column for role, column in pairs}
            if _SPAN in roles:
                part[_SPAN] = spans(self.tokens, part[listed[0]], part[listed[1]])
            parts[name] = part
        hypothesis, part, count = np.concatenate(self.entries, 1)
        decision = np.concatenate(self.decision)
        arrays = hypothesis, np.argsort(by_type)[part], count.astype(np.float32), decision
        return Hypotheses(parts, *(torch.from_numpy(array).to(device) for array in arrays))


@kernel
def _distinct(records: np.ndarray, widths: np.ndarray, root: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct part, with its type, the root and its roles; and the entries' three columns.

    The parts so far are kept in a hash table, `slots`, with linear probing.
    """
    most = len(records) // (HEADER + widths.min())
    table, entries = np.empty((most, 2 + widths.max()), np.int64), np.empty((3, most), np.int64)
    size = 1 << int(np.log2(most + 1) + 2)
    slots, parts, entry, start = np.full(size, -1, np.int32), 0, 0, 0
    while start < len(records):
        kind, first = records[start], start + HEADER
        key = np.int64(kind)
        for i in range(widths[kind]):
            key = (key + records[first + i]) * _MULTIPLIER
        slot = (key >> 32) & (size - 1)
        while slots[slot] >= 0:
            is_same = table[slots[slot], 0] == kind
            for i in range(widths[kind]):
                is_same &= table[slots[slot], 2 + i] == records[first + i]
            if is_same:
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], table[parts, 0], table[parts, 1] = parts, kind, root
            for i in range(widths[kind]):
                table[parts, 2 + i] = records[first + i]
            parts += 1
        hypothesis, count = records[start + 1], records[start + 2]
        entries[0, entry], entries[1, entry], entries[2, entry] = hypothesis, slots[slot], count
        entry, start = entry + 1, first + widths[kind]
    return table[:parts].copy(), entries[:, :entry].copy()
