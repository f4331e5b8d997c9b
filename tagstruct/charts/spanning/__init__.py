"""First-order trees whose arcs may cross."""

from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.checks import Lengths
from tagstruct.charts.dependency import TreeDistribution, Trees
from tagstruct.errors import UserError


class SpanningTree(TreeDistribution[Tensor]):
    """All trees, projective or not, scored by their arcs. The best takes O(n²) time and the sums O(n³).

    Args:
        arc: The score of each arc, or of each arc and label. Position 0 is the root.
        lengths: The number of words in each sentence. By default none is padded.
        single_root: Whether the root takes exactly one modifier, or any number.
        backend: "numba" or "tensor". By default "numba" on the CPU and "tensor" elsewhere.
            Both find the best tree, and draw samples, on the CPU.
    """

    _chart = "spanning"
    _backends = ("numba", "tensor")
    _projective = False

    def __init__(
        self,
        arc: Float[Tensor, "batch head mod *label"],
        lengths: Lengths = None,
        single_root: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__([arc], lengths, single_root, backend)

    def topk(self, k: int) -> Trees:
        """Not available: it needs a dynamic program, which crossing arcs do not have."""
        raise UserError("SpanningTree has no topk: use argmax or sample, or a projective chart")
