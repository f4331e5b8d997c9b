"""Second-order projective trees, with adjacent siblings and outermost grandchildren."""

from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.checks import Lengths
from tagstruct.charts.dependency import TreeDistribution


class Grandchild(TreeDistribution[tuple[Tensor, Tensor, Tensor]]):
    """Projective trees scored by arcs, siblings and grandchildren (Carreras 2007), in O(n⁴) time.

    Args:
        arc: The score of each arc, or of each arc and label. Position 0 is the root.
        sibling: As for `Sibling`.
        grandchild: The score of `child` being the outermost modifier on its side of `mod`, under the arc
            from `head` to `mod`. A side with no modifiers scores nothing.
        lengths: The number of words in each sentence. By default none is padded.
        single_root: Whether the root takes exactly one modifier, or any number.
        backend: "numba" or "tensor". By default "numba" on the CPU and "tensor" elsewhere.
    """

    _chart = "grandchild"
    _backends = ("numba", "tensor")

    def __init__(
        self,
        arc: Float[Tensor, "batch head mod *label"],
        sibling: Float[Tensor, "batch head sibling mod"],
        grandchild: Float[Tensor, "batch head mod child"],
        lengths: Lengths = None,
        single_root: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__([arc, sibling, grandchild], lengths, single_root, backend)
