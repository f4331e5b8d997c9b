"""Biaffine attention (Dozat and Manning 2017): one matrix product scores all pairs of a sentence's tokens."""

from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tagstruct.features import Tokens

LEAK = 0.1


def pair_scores(
    a: Float[Tensor, "token size"],
    b: Float[Tensor, "token size"],
    affine: Callable[[Tensor], Tensor],
    tokens: Tokens,
) -> Float[Tensor, "sentence row column"]:
    """relu(a) · affine(relu(b)) / √size, for the `a` of the row and the `b` of the column.

    Rows and columns are positions, from the root's 0. The padding has any values.
    """
    position = torch.arange(int(tokens.lengths.max()) + 1, device=tokens.lengths.device)
    token = (tokens.starts[:-1, None] + position).clamp_(max=len(a) - 1).flatten().to(a.device)
    rows, columns = (
        vectors.index_select(0, token).view(-1, len(position), a.shape[1])
        for vectors in (nn.functional.leaky_relu(a, LEAK), affine(nn.functional.leaky_relu(b, LEAK)))
    )
    return (rows @ columns.mT) * a.shape[1] ** -0.5
