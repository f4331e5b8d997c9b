"""Starting a component from the weights of one in a source model, whose tags and labels may be others.

Weights go by their names in the two modules. Where some have a row for each symbol, their module says so in
its attribute `axes`: by the weights' name, the names of the symbols along each leading axis.
"""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor, nn

from tagstruct.pipeline.analysis import Label
from tagstruct.pipeline.protocols import Inherits

Axes = dict[str, list[Sequence[Hashable]]]


def inherit(module: nn.Module, source: nn.Module, extends: bool) -> bool:
    """Returns whether all of it fitted. What did not keeps its fresh weights."""
    if type(module) is not type(source):
        return False
    if isinstance(module, Inherits):
        return module.inherit(source, extends)
    return copy_weights(module, source, extends)


@torch.no_grad()
def copy_weights(module: nn.Module, source: nn.Module, extends: bool) -> bool:
    our_axes, source_axes = getattr(module, "axes", {}), getattr(source, "axes", {})
    weights, children = dict(source.named_parameters(recurse=False)), dict(source.named_children())
    fits = [
        name in weights and _copy(parameter, weights[name], our_axes.get(name, []), source_axes.get(name, []))
        for name, parameter in module.named_parameters(recurse=False)
    ]
    fits += [
        name in children and inherit(child, children[name], extends)
        for name, child in module.named_children()
    ]
    return all(fits)


def by_symbol(layer: nn.Module, names: Sequence[Hashable]) -> None:
    """Declare that a linear layer has an output for each of these."""
    layer.axes = {"weight": [names], "bias": [names]}  # type: ignore[assignment]


def _copy(
    weights: Tensor, source: Tensor, axes: list[Sequence[Hashable]], source_axes: list[Sequence[Hashable]]
) -> bool:
    if weights.shape[len(axes) :] != source.shape[len(source_axes) :]:
        return False
    pairs = list(map(_counterparts, axes, source_axes))
    ours, theirs = (
        (torch.meshgrid(*side, indexing="ij") for side in zip(*pairs, strict=True)) if pairs else ((), ())
    )
    weights[ours] = source[theirs].to(weights)
    return True


def _counterparts(names: Sequence[Hashable], source: Sequence[Hashable]) -> tuple[Tensor, Tensor]:
    """The numbers on each side of the symbols that both have. A new `obl:arg` starts as `obl`."""
    numbers = {name: number for number, name in enumerate(source)}
    pairs = []
    for number, name in enumerate(names):
        if name not in numbers and isinstance(name, Label):
            name = name._replace(relation=name.relation.partition(":")[0])
        if name in numbers:
            pairs.append((number, numbers[name]))
    ours, theirs = torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T
    return ours, theirs
