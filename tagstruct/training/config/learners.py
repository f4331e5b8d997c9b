"""From an `optimizer` section of the config to a learner."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from tagstruct.errors import UserError
from tagstruct.optim import Learner
from tagstruct.optim.descent import Descent
from tagstruct.optim.losses import hinge_loss, log_loss
from tagstruct.training.config.schema import target

_LOSSES = {"log": partial(log_loss, floor=1e-3), "hinge": partial(hinge_loss)}
_LOSS_KEYS = "cost", "floor"
_DESCENT_KEYS = "average", "clip", "warmup", "decay", "accumulate"
_NUMBERS = "lr", "C", "eta", "limit", "tries", "warmup", "accumulate", *_LOSS_KEYS
_LARGEST = 1e6


def learner(key: str, node: Mapping[str, Any]) -> partial:
    """One of our learners, or else descent on a loss under a stock optimizer."""
    make = target(key, node, Optimizer)
    is_users_learner = issubclass(make.func, Learner) and not make.func.__module__.startswith("tagstruct.")  # type: ignore[arg-type]
    for name, value in make.keywords.items():
        in_range = type(value) in (int, float) and 0 <= value <= _LARGEST
        if name in _NUMBERS and not in_range and not is_users_learner:
            raise UserError(f"{key}.{name} must be a number from 0 to {_LARGEST:.0e}, not {value}")
    if not issubclass(make.func, Learner):  # type: ignore[arg-type]
        make = _descent(key, make)
    try:
        make([nn.Parameter(torch.zeros(1, 1))])
    except (TypeError, ValueError) as error:
        raise UserError(f"{key}: {error}") from error
    return make


def _descent(key: str, optimizer: partial) -> partial:
    """Share the section's keys out among the loss, the descent and torch's optimizer."""
    keywords = dict(optimizer.keywords)

    def taken(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: keywords.pop(name) for name in names if name in keywords}

    if (name := keywords.pop("loss", "log")) not in list(_LOSSES):
        raise UserError(f"{key}.loss must be {' or '.join(_LOSSES)}, not {name}")
    accepted = inspect.signature(_LOSSES[name]).parameters
    loss = partial(_LOSSES[name], **{k: value for k, value in taken(_LOSS_KEYS).items() if k in accepted})
    steps = taken(_DESCENT_KEYS)
    return partial(Descent, loss=loss, optimizer=partial(optimizer.func, **keywords), **steps)
