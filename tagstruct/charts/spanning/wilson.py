"""Random spanning trees, by Wilson's (1996) loop-erased walks.

From each word in turn, walk to a random head, and on from there, until the walk meets the tree so far. The
last head drawn at each word of its path joins the tree.

A cycle that outscores every way out of it would trap the walk for ever. But how long the walks take says
nothing about the tree that they find (Propp and Wilson 1998), so we may give up on a slow one. The word that
it visited most then has its head drawn from the exact marginals, and *fixed*, and the walks start again. A
single root's modifier is fixed in the same way, before any walk.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import parts
from tagstruct.charts.kernels import host
from tagstruct.charts.kernels.walks import uniform
from tagstruct.runtime.jit import kernel

FREE, DONE = -1, 0
_STEPS = 20  # The walks of one tree may take this many times n² steps.


@kernel
def _walk(cumulative: np.ndarray, n: int, heads: np.ndarray, seed: int) -> int:
    """Fill in the `heads` that are FREE and return DONE, or leave them and return the word to fix.

    `cumulative[m]` adds up the probabilities of the heads of word `m`.
    """
    drawn, visits = heads.copy(), np.zeros(n + 1, np.int64)
    in_tree, steps = np.zeros(n + 1, np.bool_), 0
    in_tree[0] = True
    for start in range(1, n + 1):
        m = start
        while not in_tree[m]:
            steps += 1
            if steps > _STEPS * n * n:
                return int(visits.argmax())
            if heads[m] == FREE:
                visits[m] += 1
                drawn[m] = _search(cumulative[m], n, uniform(seed, steps) * cumulative[m, n])
            m = drawn[m]
        m = start
        while not in_tree[m]:
            in_tree[m], m = True, drawn[m]
    for m in range(n + 1):
        heads[m] = drawn[m]
    return DONE


@kernel
def _search(cumulative: np.ndarray, n: int, chance: float) -> int:
    """The first position up to `n` at which `cumulative` exceeds `chance`."""
    low, high = 0, n
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > chance else (middle + 1, high)
    return low


@kernel
def _walks(
    cumulative: np.ndarray, lengths: np.ndarray, sentences: np.ndarray, heads: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    stuck = np.empty(len(sentences), np.int64)
    for i, b in enumerate(sentences):
        stuck[i] = _walk(cumulative[b], lengths[b], heads[i], seeds[i])
    return stuck


def sample(
    marginalize: Callable[..., tuple[Tensor, ...]],
    scores: Sequence[Tensor],
    lengths: Tensor,
    single_root: bool,
    count: int,
    seed: Tensor,
) -> tuple[Tensor, ...]:
    """Which samples exist, and their heads."""
    device, generator = lengths.device, torch.Generator().manual_seed(int(seed))
    arc, lengths = scores[0].detach().cpu().double(), lengths.cpu()
    batch, size = arc.shape[:2]
    position = torch.arange(size)
    total, marginals = marginalize([arc], lengths, single_root, True)
    possible = total != -math.inf

    # Row i of `heads` is a sample of sentence i % batch.
    sentence = torch.arange(batch).repeat(count)
    heads = torch.where(parts.words(lengths, size) & total.isfinite()[:, None], FREE, 0)[sentence]
    pending = total.isfinite()[sentence].nonzero()[:, 0]
    walkable = parts.arcs(lengths, size)
    if single_root:
        heads[pending, _draw(marginals[sentence[pending], 0], generator)] = 0
        walkable[:, 0] = False
    cumulative = arc.where(walkable, -math.inf).mT.softmax(2).cumsum(2)

    while len(pending):
        b, found = sentence[pending], heads[pending]
        seeds = torch.randint(2**62, b.shape, generator=generator)
        stuck = torch.from_numpy(_walks(*host.arrays([cumulative, lengths, b, found, seeds])))
        heads[pending] = found
        pending, stuck = pending[stuck != DONE], stuck[stuck != DONE]
        b, fixed = sentence[pending], heads[pending, None, :]
        allowed = (fixed == FREE) | (fixed == position[:, None])
        if len(pending):
            _, marginals = marginalize([arc[b].where(allowed, -math.inf)], lengths[b], single_root, True)
            heads[pending, stuck] = _draw(marginals[torch.arange(len(b)), :, stuck], generator)
    return possible.repeat(count, 1).to(device), heads.view(count, batch, size).to(device)


def _draw(probabilities: Tensor, generator: torch.Generator) -> Tensor:
    """An index for each row."""
    noise = torch.empty_like(probabilities).exponential_(generator=generator)
    return (probabilities / noise).argmax(1)
