"""What the shared suite leaves out of charts from rules: their listing, their refusals, and their peers."""

import math
import sys
import types
from collections import Counter
from importlib import import_module
from itertools import pairwise, product
from pathlib import Path

import pytest
import torch
import torch_struct

from tagstruct.charts import (
    CKY,
    PCFG,
    Alignment,
    AlignmentCRF,
    Eisner,
    Recurrence,
    SemiMarkov,
    SemiMarkovCRF,
    SentCFG,
)
from tagstruct.charts.recurrence import listing
from tagstruct.errors import UserError

from .cases import cases, close, marginals
from .recurrences import CKYRules, EisnerRules

pytestmark = pytest.mark.filterwarnings("ignore:.*arg_constraints")


@cases(lambda case: case.is_counted)
def test_counts_that_are_no_structure_have_no_probability(case):
    dist = case(case.scores([4]), [4])
    name, best = next(iter(dist.argmax.items()))
    for wrong in torch.zeros_like(best), torch.ones_like(best), 2 * best:
        assert dist.log_prob(dist.argmax | {name: wrong}) == -math.inf


@cases(lambda case: case.name in ("EisnerRules", "Runs", "PCFG"))
def test_the_transforms_of_torch_func(case):
    def first_marginals(x):
        return marginals(case([x, *others], lengths))[0]

    def loss(x):
        dist = case([x, *others], lengths)
        return (dist.entropy + dist.max)[::2].sum() + marginals(dist)[0].square().sum()

    lengths = [4, 1, 3]
    (x, *others), (tangent, *_) = case.scores(lengths, spare=0), case.scores(lengths, seed=1, spare=0)
    [product] = torch.autograd.grad(first_marginals(x.requires_grad_()), x, tangent)
    close(torch.func.jvp(first_marginals, (x,), (tangent,))[1], product)
    close(torch.tensordot(torch.func.jacrev(first_marginals)(x), tangent, x.dim()), product)
    [second] = torch.autograd.grad(torch.autograd.grad(loss(x), x, create_graph=True)[0], x, tangent)
    close(torch.tensordot(torch.func.hessian(loss)(x), tangent, x.dim()), second)
    both = torch.stack([x.detach(), tangent])
    close(torch.func.vmap(torch.func.grad(loss))(both), torch.stack(list(map(torch.func.grad(loss), both))))


@pytest.mark.parametrize("scale", [1, 1000])
def test_rules_agree_with_our_charts_on_more_sentences_than_lanes(scale):
    lengths = [17] * 11 + [3, 30, 9]
    scores = scale * torch.randn(14, 31, 31, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    pairs = (
        (EisnerRules(lengths, arc=scores), Eisner(scores, lengths, single_root=False)),
        (CKYRules(lengths, span=scores), CKY(scores, lengths)),
    )
    for rules, chart in pairs:
        close(rules.log_partition, chart.log_partition)
        close(*rules.marginals.values(), chart.marginals)
        close(rules.topk(4).scores, chart.topk(4).scores)


def test_compiled():
    class Untraced(CKYRules):
        def rules(self, n):
            assert not torch.compiler.is_compiling()
            return super().rules(n)

    def loss(x):
        dist = Untraced([3], span=x)
        return (dist.entropy + dist.log_prob(dist.argmax)).sum()

    x = torch.randn(1, 4, 4, requires_grad=True)
    close(*(torch.autograd.grad(f(x), x)[0] for f in (torch.compile(loss, backend="eager"), loss)))


def test_rules_are_listed_again_only_if_an_attribute_differs(monkeypatch):
    class Choices(Recurrence):
        extra = 0

        def rules(self, n):
            for i in range(self.options[0] + self.extra):
                yield ("goal",), ("choice", i)

    def count(options):
        dist = Choices([1], choice=torch.zeros(1, 9))
        dist.options = options
        return round(dist.log_partition.exp().item())

    assert [count([2]), count([3]), count([4, lambda: 0]), count([5, lambda: 0])] == [2, 3, 4, 5]
    with monkeypatch.context() as patch:
        patch.delattr(listing, "_numbered")
        assert count([2]) == 2
    Choices.extra = 1
    assert count([2]) == 3


@pytest.mark.parametrize(
    "definition",
    [
        "class G:\n def __call__(self): return self.inner()\n def inner(self): return N\nmost = G()",
        "class G:\n def get(self): return N\nmost = G().get",
        "class G:\n @property\n def size(self): return N\ng = G()\ndef most(): return g.size",
        "from functools import partial\ndef plus(k): return N + k\nmost = partial(plus, 0)",
        "def get(): return N\nhelpers = {'all': [get]}\ndef most(): return helpers['all'][0]()",
        "def get(): return N\ndef most(*, helper=get): return helper()",
    ],
)
def test_rules_follow_the_functions_that_an_object_holds(definition, monkeypatch):
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    cells = vars(notebook)
    cells["Recurrence"] = Recurrence
    exec(definition, cells)
    exec(
        "class A(Recurrence):\n def rules(self, n): return [(('z',), ('a', i)) for i in range(most())]", cells
    )
    for count in 2, 3:
        notebook.N = count
        close(notebook.A([1], a=torch.zeros(1, 9)).log_partition.exp(), [count])


def test_rules_follow_the_constants_of_a_notebook():
    cells = {"Recurrence": Recurrence, "MOST": 2}
    exec("def options(): return [i for i in range(9) if i < MOST]", cells)
    exec("class A(Recurrence):\n def rules(self, n): return [(('z',), ('a', i)) for i in options()]", cells)
    counts = []
    for cell in "", "MOST = 5", "def options(): return [0]":
        exec(cell, cells)
        counts.append(round(cells["A"]([1], a=torch.zeros(1, 9)).log_partition.exp().item()))
    assert counts == [2, 5, 1]


@pytest.mark.parametrize(
    ("before", "most", "change"),
    [
        ("LABELS = ['a', 'b']", "len(LABELS)", "LABELS.append('c')"),
        ("SETTINGS = {'most': 2}", "SETTINGS['most']", "SETTINGS['most'] = 3"),
        ("import torch; MOST = torch.tensor(2)", "int(MOST)", "MOST += 1"),
        ("import types; m = types.ModuleType('m'); m.MOST = 2", "m.MOST", "m.MOST = 3"),
        ("class Base: MOST = 2\nclass Settings(Base): pass", "Settings.MOST", "Base.MOST = 3"),
        ("other = {'N': 2}; exec('def most(): return N', other); f = other['most']", "f()", "other['N'] = 3"),
        ("box = [2]; most = (lambda held: lambda: held[0])(box)", "most()", "box[0] = 3"),
    ],
)
def test_rules_follow_what_is_changed_in_place(before, most, change):
    cells = {"Recurrence": Recurrence}
    exec(
        f"class A(Recurrence):\n def rules(self, n): return [(('z',), ('a', i)) for i in range({most})]",
        cells,
    )
    for cell, count in (before, 2), (change, 3):
        exec(cell, cells)
        close(cells["A"]([1], a=torch.zeros(1, 9)).log_partition.exp(), [count])


class Bigrams(Recurrence):
    """No part has a place, so each may be used many times."""

    def rules(self, n):
        yield from ((("at", 0, label),) for label in range(2))
        for i, a, b in product(range(n), range(2), range(2)):
            yield ("at", i + 1, b), ("at", i, a), ("pair", a, b)
        yield from ((("goal",), ("at", n, label)) for label in range(2))


@pytest.mark.parametrize("backend", ["numba", "tensor"])
def test_log_prob_tells_every_count_of_parts_that_repeat(backend):
    every = torch.tensor(list(product(range(4), repeat=4))).view(-1, 1, 2, 2)
    possible = {frozenset(Counter(pairwise(labels)).items()) for labels in product(range(2), repeat=5)}
    expected = [
        frozenset((pair, int(counts[0, *pair])) for pair in product(range(2), repeat=2) if counts[0, *pair])
        in possible
        for counts in every
    ]
    dist = Bigrams([4], backend, pair=torch.zeros(1, 2, 2))
    assert dist.log_prob({"pair": every})[:, 0].isfinite().tolist() == expected


def test_counts_that_are_too_hard_to_tell_are_refused(monkeypatch):
    monkeypatch.setattr(listing, "_MOST_SUMS", 100)
    with pytest.raises(UserError, match="too many derivations"):
        Bigrams([12], pair=torch.zeros(1, 2, 2)).log_prob({"pair": torch.full((1, 2, 2), 3)})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([(("a",), ("b",)), (("b",), ("a",))], r"\('b',\) is used before its last rule.*cycle"),
        ([(("a",),), (("a",), ("a",))], r"\('a',\) is used before its last rule"),
        ([(("a",), ("peice", 0))], r"\('peice', 0\) has no rule.*scores are of piece"),
        ([(("piece", 0),)], r"\('piece', 0\) is a part"),
        ([(("a",), ("piece", 3))], r"\('piece', 3\) is out of range.*\[3\]"),
        ([(("a",), ("piece", 0), ("piece", -1))], r"\('piece', -1\) is out of range"),
        ([(("a",), ("piece", 0, 0))], r"\('piece', 0, 0\) is out of range"),
        ([(("a",), ("piece",))], r"\('piece',\) is out of range"),
        ([(("a",), ("piece", 0.5))], r"\('piece', 0.5\) must have an integer"),
        ([("upto", 0)], "an item must be a tuple, not 'upto'"),
        ([(("a",), ["piece", 0])], "a rule must be a tuple of tuples"),
        ([()], "a rule must be a tuple of tuples"),
        ([], "Faulty, at length 2, has no rules"),
        ([(("a",),)] * 51, "more rules than the limit of 50"),
        ([(("a",), *[("piece", 0)] * 200)], "more rules than the limit of 50"),
    ],
)
def test_faulty_rules_are_refused_by_name(rules, message, monkeypatch):
    monkeypatch.setattr(listing, "MOST_RULES", 50)
    faulty = type("Faulty", (Recurrence,), {"rules": lambda self, n: iter(rules)})
    with pytest.raises(UserError, match=message):
        faulty([2], piece=torch.zeros(1, 3)).log_partition  # noqa: B018


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: CKYRules([2]), "needs scores"),
        (lambda x: CKYRules([2, 2], span=x), r"span has shape \[1, 3, 3\]"),
        (lambda x: CKYRules([2.0], span=x), "lengths must"),
        (lambda x: CKYRules(None, span=x), "lengths must"),
        (lambda x: CKYRules([2], span=x, labels=3), "labels must be a floating-point tensor"),
        (lambda x: CKYRules([2], span=x).restrict(arc=x > 0), "no parts 'arc'"),
        (lambda x: CKYRules([2], span=x).log_prob(x), "a dict like argmax"),
        (lambda x: CKYRules([2], span=x).kl(CKYRules([1], span=x)), "other must be"),
        (lambda x: CKYRules([2], span=x).rsample(0), "temperature"),
        (lambda x: SemiMarkov(x, x), "segment has shape"),
        (lambda x: Alignment(x[None], [(1, 4)]), "must be from 1 to 3"),
        (lambda x: PCFG(x, x, x[0]), "root has shape"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(UserError, match=message):
        call(torch.zeros(1, 3, 3))


def random(*shape):
    return torch.randn(
        shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    ).requires_grad_()


def test_the_semi_markov_drop_in_agrees_with_torch_struct():
    edges = random(2, 5, 4, 2, 2)
    ours, theirs = SemiMarkovCRF(edges), torch_struct.SemiMarkovCRF(edges)
    for name in "partition", "marginals", "max", "argmax", "entropy", "count":
        close(getattr(ours, name), getattr(theirs, name))
    close(ours.topk(3), theirs.topk(3))
    close(ours.log_prob(ours.topk(3)), theirs.log_prob(theirs.topk(3)))
    close(SemiMarkovCRF(edges, [6, 4]).partition[1], torch_struct.SemiMarkovCRF(edges[1:, :3]).partition[0])
    assert ours.sample((2, 3)).shape == (2, 3, *edges.shape) and ours.gumbel_crf().requires_grad


def test_the_grammar_drop_in_agrees_with_torch_struct():
    potentials, lengths = (random(2, 6, 4), random(2, 3, 7, 7), random(2, 3)), torch.tensor([6, 4])
    ours, theirs = SentCFG(potentials, lengths), torch_struct.SentCFG(potentials, lengths)
    for name in "partition", "max", "entropy":
        close(getattr(ours, name), getattr(theirs, name))
    for pair in zip([*ours.marginals, *ours.argmax], [*theirs.marginals, *theirs.argmax], strict=True):
        close(*pair)
    close(ours.log_prob(ours.topk(2)), ours.kmax(2) - theirs.partition)
    assert ours.count[1] == 5 * 3**3 * 4**4


def test_the_alignment_drop_in_agrees_with_torch_struct(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    steps = random(2, 5, 6, 3)
    with import_module("banded").in_torch_struct():
        for name in "partition", "marginals":
            close(getattr(AlignmentCRF(steps), name), getattr(torch_struct.AlignmentCRF(steps), name))


def test_alignments_are_counted_by_the_delannoy_numbers():
    dist = AlignmentCRF(torch.zeros(2, 4, 4, 3), lengths=[4, 2])
    assert dist.count.tolist() == [63, 7]
    close(dist.log_prob(dist.sample((2,))), [[-math.log(63), -math.log(7)]] * 2)
    with pytest.raises(UserError, match="max_gap"):
        AlignmentCRF(torch.zeros(2, 4, 4, 3), max_gap=2)
