"""First-order projective trees."""

from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.checks import Lengths
from tagstruct.charts.dependency import TreeDistribution


class Eisner(TreeDistribution[Tensor]):
    """Projective trees scored by their arcs (Eisner 1996), in O(n³) time.

    Args:
        arc: The score of each arc, or of each arc and label. Position 0 is the root.
        lengths: The number of words in each sentence. By default none is padded.
        single_root: Whether the root takes exactly one modifier, or any number.
        backend: "numba", "tensor" or "triton". By default the fastest for the device.
    """

    _chart = "eisner"
    _backends = ("numba", "tensor", "triton")

    def __init__(
        self,
        arc: Float[Tensor, "batch head mod *label"],
        lengths: Lengths = None,
        single_root: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__([arc], lengths, single_root, backend)
