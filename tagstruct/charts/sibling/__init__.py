"""Second-order projective trees, with adjacent siblings."""

from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.checks import Lengths
from tagstruct.charts.dependency import TreeDistribution


class Sibling(TreeDistribution[tuple[Tensor, Tensor]]):
    """Projective trees scored by arcs and adjacent siblings (McDonald and Pereira 2006), in O(n³) time.

    Args:
        arc: The score of each arc, or of each arc and label. Position 0 is the root.
        sibling: The score of `mod` following `sibling` among `head`'s modifiers on one side, moving outward.
            The first modifier on a side has `sibling == head`.
        lengths: The number of words in each sentence. By default none is padded.
        single_root: Whether the root takes exactly one modifier, or any number.
        backend: "numba", "tensor" or "triton". By default the fastest for the device.
    """

    _chart = "sibling"
    _backends = ("numba", "tensor", "triton")

    def __init__(
        self,
        arc: Float[Tensor, "batch head mod *label"],
        sibling: Float[Tensor, "batch head sibling mod"],
        lengths: Lengths = None,
        single_root: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__([arc, sibling], lengths, single_root, backend)
