"""Inference over a packed forest: what is left of a chart once its items have been listed.

A forest is a list of rule applications, `target <- x + y + z`, over numbered nodes. A node that is never
a target is a leaf, and holds the score of a part. Node 0 is the leaf with score 0, which pads shorter
rules. A derivation picks one rule for the goal, one for each node that this rule uses, and so on down.

The inside pass gives each node the logsumexp, or the maximum, of its rules, and each rule its *share* of
its target. The outside pass lets weight flow down from the goals by those shares. What reaches a leaf is
its marginal, or under the maximum, whether the best derivation uses it. Both are linear in the rules.
"""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.forest.operators import Totals, forest_inside, forest_outside


@dataclass(frozen=True)
class Forest:
    """A batch of forests. A node's rules are adjacent, and come before the rules that use it.

    `bounds`, which is always on the host, cuts the rules into runs. For the kernels no run uses the targets
    of another, so runs go to different threads. For tensor code no run uses its own targets, so each is one
    batched step.
    """

    rules: Int[Tensor, "rule 4"]
    bounds: Int[Tensor, " run"]
    leaves: Int[Tensor, " part"]
    goals: Int[Tensor, " batch"]
    nodes: int
    backend: str

    def log_partition(self, scores: Float[Tensor, " part"]) -> Float[Tensor, " batch"]:
        """The logsumexp over each goal's derivations. Its gradient is the parts' marginals."""
        return _rounded(Totals.apply(*self._arguments(), scores, False)[0], scores)

    def max(self, scores: Float[Tensor, " part"]) -> Float[Tensor, " batch"]:
        """The score of each goal's best derivation. Its gradient marks the parts of one such derivation."""
        return _rounded(Totals.apply(*self._arguments(), scores, True)[0], scores)

    def marginals(self, scores: Float[Tensor, " part"], maximum: bool) -> Float[Tensor, " part"]:
        """The gradient of `max` or of `log_partition`, without autograd."""
        _, shares = self.inside(scores, maximum)
        return _rounded(forest_outside(*self._arguments(), shares, torch.ones_like(self.goals)), scores)

    def inside(self, scores: Tensor, maximum: bool) -> list[Tensor]:
        """The value of every node and the share of every rule."""
        return forest_inside(*self._arguments(), scores.detach(), maximum)

    def first_rules(self) -> np.ndarray:
        """For a walk from the top down: each node's first rule, or -1 for a leaf."""
        targets, first = self.rules[:, 0].cpu().numpy(), np.full(self.nodes, -1)
        starts = np.flatnonzero(np.diff(targets, prepend=-1))
        first[targets[starts]] = starts
        return first

    def parts_of_nodes(self) -> np.ndarray:
        """The inverse of `leaves`, with -1 for any other node."""
        parts = np.full(self.nodes, -1)
        parts[self.leaves.cpu().numpy()] = np.arange(len(self.leaves))
        return parts

    def _arguments(self) -> tuple[str, Tensor, Tensor, Tensor, Tensor, int]:
        return self.backend, self.rules, self.bounds, self.leaves, self.goals, self.nodes


def choices(owner: Int[Tensor, " part"], groups: int, backend: str) -> Forest:
    """The simplest forest, a classifier's: each group takes exactly one of its parts."""
    parts = len(owner)
    leaves = torch.arange(1, 1 + parts, device=owner.device)
    rules = owner.new_zeros((parts, 4), dtype=torch.int32)
    rules[:, 0], rules[:, 1] = owner + (1 + parts), leaves
    bounds = (
        ragged.group_starts(owner, groups) if backend == "numba" else torch.tensor([0, parts], device="cpu")
    )
    goals = torch.arange(1 + parts, 1 + parts + groups, device=owner.device)
    return Forest(rules, bounds, leaves, goals, 1 + parts + groups, backend)


def _rounded(values: Tensor, scores: Tensor) -> Tensor:
    return values.to(torch.float64 if scores.dtype == torch.float64 else torch.float32)
