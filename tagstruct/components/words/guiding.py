"""How given tags reach the parser of a network that has learned from words alone.

Such a parser reads only the encoder's vectors. So where the tagger doubts a given tag, that word's input to
the encoder is moved up the gradient of the tag's log-probability, until the encoder reads the word that way.
The vectors of its neighbours then change with it. No weight changes.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.pipeline.batch import Batch

_CONVINCED = math.log(0.9)
_STEPS, _STEP_SIZE = 6, 0.2  # The size is a share of the input's length.


@torch.no_grad()
def guided(batch: Batch, log_probabilities: Callable[[Batch], Tensor]) -> Batch:
    """`log_probabilities` gives that of each token's given tag, or 0 if it has none."""
    if batch.encoder_inputs is None or batch.vectors is None:
        return batch
    inputs, encode = batch.encoder_inputs
    inputs, vectors = inputs.clone(), batch.vectors.clone()
    doubtful = _sentences_with(batch, log_probabilities(batch) < _CONVINCED)
    for _ in range(_STEPS + 1):
        if not doubtful:
            break
        part, rows = batch.select(doubtful), batch.rows(doubtful).to(inputs.device)
        # cuDNN's LSTM has a gradient only in training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            moved = inputs[rows].requires_grad_()
            encoded = encode(moved, part.tokens)
            chances = log_probabilities(replace(part, vectors=encoded))
            is_doubted = chances < _CONVINCED
            [gradient] = torch.autograd.grad(chances[is_doubted].sum(), moved)
        vectors[rows] = encoded.detach()
        length = moved.detach().norm(dim=1, keepdim=True) * is_doubted[:, None].to(rows.device)
        inputs[rows] += _STEP_SIZE * length * torch.nn.functional.normalize(gradient)
        doubtful = [doubtful[number] for number in _sentences_with(part, is_doubted)]
    return replace(batch, vectors=vectors, encoder_inputs=None)


def _sentences_with(batch: Batch, is_marked: Tensor) -> list[int]:
    return batch.tokens.sentence[ragged.where(is_marked)].unique().tolist()
