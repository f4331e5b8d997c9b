"""What is computed from rules, and a peer's version of each, for `bench_charts.py`.

Each case has two jobs. They take scores in torch-struct's layout or in ours, and give values that agree.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import banded
import torch
import torch_struct
from chart_entries import Job, arcs_from_torch_struct, arcs_to_torch_struct, leaves
from torch import Tensor

from tagstruct.charts import PCFG, AlignmentCRF, Eisner, Recurrence, SemiMarkovCRF
from tagstruct.charts.cky import rules as cky
from tagstruct.charts.eisner import rules as eisner

WIDTHS, LABELS = 4, 5
GRAMMAR_BATCH, GRAMMAR_WORDS, NONTERMINALS, PRETERMINALS = 4, 20, 30, 60


class Case(NamedTuple):
    name: str
    ours: Job
    theirs: Job


class EisnerRules(Recurrence):
    def rules(self, n: int) -> Any:
        return eisner.rules(True, n)


class CKYRules(Recurrence):
    def rules(self, n: int) -> Any:
        return cky.rules(n)


def with_backward(build: Callable[..., Any], name: str, *scores: Tensor) -> Job:
    """The sum of squares of an attribute, after its gradient has been taken."""

    def job() -> Tensor:
        total = getattr(build(*scores), name).square().sum()
        torch.autograd.grad(total, scores)
        return total.log()

    return job


def marginals(arc: Tensor, lengths: Tensor, which: str) -> Iterator[Case]:
    arc, by_words, spans = leaves(arc, arcs_to_torch_struct(arc), arc[:, :-1, 1:, None])
    trees = partial(torch_struct.DependencyCRF, by_words, lengths, multiroot=False)
    yield Case(
        f"Eisner's rules: marginals{which}",
        lambda: EisnerRules(lengths, arc=arc).marginals["arc"],
        lambda: arcs_from_torch_struct(trees().marginals),
    )
    yield Case(
        f"CKY's rules: marginals{which}",
        lambda: CKYRules(lengths, span=arc).marginals["span"][:, :-1, 1:],
        lambda: torch_struct.TreeCRF(spans, lengths).marginals[..., 0],
    )


def cases(batch: int, words: int, device: str) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device).requires_grad_()

    arc = random(batch, words + 1, words + 1)
    mixed = torch.linspace(words, 2, batch, device=device).long()
    yield from marginals(arc.detach(), torch.full_like(mixed, words), "")
    yield from marginals(arc.detach(), mixed, ", on mixed lengths")

    theirs = partial(torch_struct.DependencyCRF, multiroot=False)
    for name in "marginals", "entropy":
        yield Case(
            f"`Eisner`: {name}, with the backward pass",
            with_backward(Eisner, name, arc),
            with_backward(theirs, name, *leaves(arcs_to_torch_struct(arc.detach()))),
        )

    edges = random(batch, words - 1, 1 + WIDTHS, LABELS, LABELS)
    yield Case(
        "`SemiMarkovCRF`: loss",
        with_backward(SemiMarkovCRF, "partition", edges),
        with_backward(torch_struct.SemiMarkovCRF, "partition", edges),
    )

    steps = random(batch, words, words, 3)
    yield Case(
        "`AlignmentCRF`: loss",
        with_backward(AlignmentCRF, "partition", steps),
        banded.in_torch_struct()(with_backward(torch_struct.AlignmentCRF, "partition", steps)),
    )

    sentences, symbols = min(batch, GRAMMAR_BATCH), NONTERMINALS + PRETERMINALS
    grammar = (
        random(sentences, min(words, GRAMMAR_WORDS), PRETERMINALS),
        random(sentences, NONTERMINALS, symbols, symbols),
        random(sentences, NONTERMINALS),
    )
    yield Case(
        "`PCFG`: loss",
        with_backward(PCFG, "log_partition", *grammar),
        with_backward(lambda *grammar: torch_struct.SentCFG(grammar), "partition", *grammar),
    )
