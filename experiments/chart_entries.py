"""Each library's version of each chart, for the benchmarks: the same scores in, comparable results out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch_struct
from torch import Tensor
from torch.nn.functional import pad

from tagstruct.charts import CKY, Eisner, Grandchild, LinearChain, Sibling, SpanningTree

CHARTS = {chart.__name__: chart for chart in (Eisner, Sibling, SpanningTree, CKY, LinearChain, Grandchild)}
TAGS = 45
SEVERAL = 10  # The trees of `topk` and `sample`.

Job = Callable[[], Any]


def same(result: Any) -> Any:
    return result


class Entry(NamedTuple):
    """One library's chart. `parts` and `structure` put its marginals and one of its trees in our layout."""

    build: Callable[..., Any]
    scores: Sequence[Tensor]
    parts: Callable[[Tensor], Tensor] = same
    structure: Callable[[Any], Tensor] = same
    log_partition: str = "log_partition"
    topk: Callable[[Any], Any] = lambda dist: dist.topk(SEVERAL)[0]
    sample: Callable[[Any], Any] = lambda dist: dist.sample(SEVERAL)[0]
    tasks: Sequence[str] = "argmax", "marginals", "loss", "topk", "sample"

    def job(self, task: str) -> Job:
        def loss() -> tuple[Tensor, ...]:
            total = getattr(self.build(*self.scores), self.log_partition)
            return *torch.autograd.grad(total.sum(), self.scores), total

        if task in ("topk", "sample"):
            return lambda: getattr(self, task)(self.build(*self.scores))
        return loss if task == "loss" else lambda: getattr(self.build(*self.scores), task)

    def result(self, task: str) -> list[Tensor]:
        """Structures, or else the first marginals, followed for the loss by the log-partition."""
        output = self.job(task)()
        if task not in ("marginals", "loss"):
            return [self.structure(tree) for tree in ([output] if task == "argmax" else output)]
        parts = self.parts(output[0] if isinstance(output, tuple) else output)
        return [parts, output[-1]] if task == "loss" else [parts]


def random_scores(chart: type, batch: int, words: int, device: str) -> list[Tensor]:
    generator, size = torch.Generator().manual_seed(0), words + 1
    shapes = [(batch, size, size), *[(batch, size, size, size)] * {Sibling: 1, Grandchild: 2}.get(chart, 0)]
    if chart is LinearChain:
        shapes = [(batch, words, TAGS), (TAGS, TAGS)]
    scores = [torch.randn(shape, generator=generator) for shape in shapes]
    if chart in (Sibling, Grandchild):
        scores[1].diagonal(0, 1, 2).zero_()  # SuPar has no score for being a head's first modifier.
    return [score.to(device) for score in scores]


def leaves(*scores: Tensor) -> list[Tensor]:
    """Contiguous copies that require a gradient, as a model's scores do in training."""
    return [score.clone(memory_format=torch.contiguous_format).requires_grad_() for score in scores]


def ours(chart: type, scores: Sequence[Tensor], lengths: Tensor, backend: str | None = None) -> Entry:
    return Entry(lambda *scores: chart(*scores, lengths, backend=backend), leaves(*scores))


def peers(chart: type, scores: Sequence[Tensor], lengths: Tensor) -> dict[str, Entry]:
    import supar.structs as supar

    if chart is Grandchild:
        return {"our tensor code": ours(chart, scores, lengths, "tensor")}
    if chart is Sibling:
        second_order = leaves(scores[0].mT, scores[1].permute(0, 3, 1, 2))
        return {"SuPar": Entry(lambda *x: supar.Dependency2oCRF(x, lengths), second_order, lambda x: x.mT)}
    if chart is CKY:
        return span_peers(supar, *scores, lengths)
    if chart is LinearChain:
        return chain_peers(supar, *scores, lengths)
    return arc_peers(supar, *scores, lengths, projective=chart is Eisner)


def arcs_to_torch_struct(arc: Tensor) -> Tensor:
    """Its layout has the root's arcs on the diagonal."""
    return arc[:, 1:, 1:].diagonal_scatter(arc[:, 0, 1:], 0, 1, 2)


def arcs_from_torch_struct(arcs: Tensor) -> Tensor:
    root = arcs.diagonal(0, 1, 2)
    return pad(torch.cat([root[:, None], arcs - root.diag_embed()], 1), (1, 0))


def arc_peers(supar: Any, arc: Tensor, lengths: Tensor, projective: bool) -> dict[str, Entry]:
    first = torch_struct.DependencyCRF if projective else torch_struct.NonProjectiveDependencyCRF
    second = supar.DependencyCRF if projective else supar.MatrixTree
    theirs = Entry(
        lambda arc: first(arc, lengths, multiroot=False),
        leaves(arcs_to_torch_struct(arc)),
        parts=arcs_from_torch_struct,
        structure=lambda marks: arcs_from_torch_struct(marks).argmax(1),
        log_partition="partition",
        topk=lambda dist: dist.topk(SEVERAL),
        sample=lambda dist: dist.sample((SEVERAL,)),
    )
    return {
        "torch-struct": theirs if projective else theirs._replace(tasks=("marginals", "loss")),
        "SuPar": Entry(
            lambda arc: second(arc, lengths),
            leaves(arc.mT),
            parts=lambda arcs: arcs.mT,
            topk=lambda dist: dist.topk(SEVERAL).movedim(-1, 0),
            tasks=("argmax", "marginals", "loss", "topk"),  # Its `sample` raises an AttributeError.
        ),
    }


def span_peers(supar: Any, span: Tensor, lengths: Tensor) -> dict[str, Entry]:
    def by_gaps(spans: Tensor) -> Tensor:
        """From torch-struct's layout, by first word, last word and label."""
        return pad(spans[..., 0], (1, 0, 0, 1))

    return {
        "torch-struct": Entry(
            lambda span: torch_struct.TreeCRF(span, lengths),
            leaves(span[:, :-1, 1:, None]),
            parts=by_gaps,
            structure=lambda marks: by_gaps(marks).nonzero()[:, 1:].view(len(span), -1, 2),
            log_partition="partition",
        ),
        "SuPar": Entry(
            lambda span: supar.ConstituencyCRF(span, lengths), leaves(span), structure=torch.tensor
        ),
    }


def chain_peers(supar: Any, emission: Tensor, transition: Tensor, lengths: Tensor) -> dict[str, Entry]:
    def by_tags(pairs: Tensor) -> Tensor:
        """From torch-struct's layout, `[batch, position - 1, to, from]`."""
        return torch.cat([pairs[:, :1].sum(2), pairs.sum(3)], 1)

    pairs = emission[:, 1:, :, None] + transition.mT
    pairs[:, 0] += emission[:, :1]
    return {
        "torch-struct": Entry(
            lambda pairs: torch_struct.LinearChainCRF(pairs, lengths),
            leaves(pairs),
            parts=by_tags,
            structure=lambda marks: by_tags(marks).argmax(2),
            log_partition="partition",
        ),
        # SuPar's last row and column score the first and the last tag.
        "SuPar": Entry(
            lambda *x: supar.LinearChainCRF(*x, lengths), leaves(emission, pad(transition, (0, 1, 0, 1)))
        ),
    }
