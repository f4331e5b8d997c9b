"""Charts from rules: against enumeration, against our own kernels, and against torch-struct."""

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

from .cases import close
from .enumeration import bracketings, trees

pytestmark = pytest.mark.filterwarnings("ignore:.*arg_constraints")


class EisnerRules(Recurrence):
    def rules(self, n):
        for s in range(n + 1):
            yield (("right", s, s),)
            yield (("left", s, s),)
        for w in range(1, n + 1):
            for s, t in zip(range(n + 1 - w), range(w, n + 1), strict=True):
                for r in range(s, t):
                    yield ("to_left", s, t), ("right", s, r), ("left", r + 1, t), ("arc", t, s)
                    yield ("to_right", s, t), ("right", s, r), ("left", r + 1, t), ("arc", s, t)
                for r in range(s, t):
                    yield ("left", s, t), ("left", s, r), ("to_left", r, t)
                    yield ("right", s, t), ("to_right", s, r + 1), ("right", r + 1, t)


class CKYRules(Recurrence):
    def rules(self, n):
        for w in range(1, n + 1):
            for s, t in zip(range(n + 1 - w), range(w, n + 1), strict=True):
                if w == 1:
                    yield ("tree", s, t), ("span", s, t)
                for r in range(s + 1, t):
                    yield ("tree", s, t), ("span", s, t), ("tree", s, r), ("tree", r, t)


class Runs(Recurrence):
    """Long bodies, an item and a part that one derivation uses twice, and a part with no index."""

    def rules(self, n):
        yield ("twice",), ("word", 0)
        yield ("twice",), ("toll",)
        yield ("upto", 0), ("twice",), ("twice",)
        for end in range(1, n + 1):
            for start in range(end):
                yield (
                    ("upto", end),
                    ("upto", start),
                    ("run", start, end),
                    *(("word", i) for i in range(start, end)),
                )


# Each structure of one sentence, as its parts. None of these looks at the rules.


def cuts(n):
    inner = ([i for i, is_cut in enumerate(flags, 1) if is_cut] for flags in product([0, 1], repeat=n - 1))
    return [list(zip([0, *gaps], [*gaps, n], strict=True)) for gaps in inner]


def runs(n):
    for pieces, *twice in product(cuts(n), *[[("word", 0), ("toll",)]] * 2):
        yield [*twice, *(("run", *piece) for piece in pieces), *(("word", i) for i in range(n))]


def segmentations(n):
    for pieces in (pieces for pieces in cuts(n) if all(end - start <= 2 for start, end in pieces)):
        for labels in product(range(2), repeat=len(pieces)):
            segments = [("segment", s, t - s - 1, x) for (s, t), x in zip(pieces, labels, strict=True)]
            yield segments + [("transition", *labels[i : i + 2]) for i in range(len(labels) - 1)]


def paths(i, j, local=False):
    found = [[("step", i, j, 1)]] if local or i == j == 0 else []
    for move, cell in enumerate([(i, j - 1), (i - 1, j - 1), (i - 1, j)]):
        found += [[*path, ("step", i, j, move)] for path in paths(*cell, local)] if min(cell) >= 0 else []
    return found


def parses(s, t, symbol):
    """With two nonterminals, and then two preterminals."""
    if t == s + 1 or symbol >= 2:
        return [[("terminal", s, symbol - 2)]] if t == s + 1 and symbol >= 2 else []
    return [
        [("span", s, t, symbol), ("rule", symbol, b, c), *left, *right]
        for r, b, c in product(range(s + 1, t), range(4), range(4))
        for left, right in product(parses(s, r, b), parses(r, t, c))
    ]


def local_alignment(lengths, backend, step):
    return Alignment(step, lengths, local=True, backend=backend)


def by_keywords(chart):
    return lambda lengths, backend, **scores: chart(**scores, lengths=lengths, backend=backend)


CHARTS = {  # Its constructor, the shapes of its scores, some lengths, and the structures of each length.
    "Eisner": (
        EisnerRules,
        {"arc": (6, 6)},
        [4, 1, 3],
        lambda n: [[("arc", h, m) for m, h in enumerate(heads) if m] for heads in trees(n, False, True)],
    ),
    "CKY": (
        CKYRules,
        {"span": (7, 7)},
        [5, 1, 3],
        lambda n: [[("span", *span) for span in spans] for spans in bracketings(0, n)],
    ),
    "Runs": (Runs, {"run": (6, 6), "word": (5,), "toll": ()}, [5, 1, 3], runs),
    "SemiMarkov": (
        by_keywords(SemiMarkov),
        {"segment": (5, 2, 2), "transition": (2, 2)},
        [4, 1, 3],
        segmentations,
    ),
    "Alignment": (
        by_keywords(Alignment),
        {"step": (4, 5, 3)},
        [(3, 4), (1, 1), (3, 2)],
        lambda size: paths(size[0] - 1, size[1] - 1),
    ),
    "local": (
        local_alignment,
        {"step": (3, 3, 3)},
        [(2, 3), (1, 1), (3, 2)],
        lambda size: [path for cell in product(*map(range, size)) for path in paths(*cell, local=True)],
    ),
    "PCFG": (
        by_keywords(PCFG),
        {"terminal": (5, 2), "rule": (2, 4, 4), "root": (2,), "span": (6, 6, 2)},
        [4, 1, 3],
        lambda n: [[("root", a), *parts] for a in range(2) for parts in parses(0, n, a)],
    ),
}


class Case:
    def __init__(self, name, backend, device):
        self.make, self.shapes, self.lengths, self.structures = CHARTS[name]
        self.name, self.backend, self.device = name, backend, device

    def __call__(self, scores, lengths=None):
        return self.make(lengths or self.lengths, self.backend, **scores)

    def scores(self, seed=0, scale=1.0, forbid=0.0, dtype=torch.float64):
        generator, scores = torch.Generator().manual_seed(seed), {}
        for name, shape in self.shapes.items():
            score = scale * torch.randn(3, *shape, generator=generator, dtype=torch.float64)
            score[torch.rand(score.shape, generator=generator) < forbid] = -math.inf
            scores[name] = score.to(self.device, dtype)
        return scores

    def counts(self, b):
        """A row for each structure of that sentence, and a column for each entry of its scores."""
        listed = list(self.structures(self.lengths[b]))
        tables = {
            name: torch.zeros(len(listed), *shape).double().numpy() for name, shape in self.shapes.items()
        }
        for row, parts in enumerate(listed):
            for name, *index in parts:
                tables[name][row, *index] += 1
        return flat({name: torch.from_numpy(table) for name, table in tables.items()})

    def enumerated(self, scores, b):
        """The counts and the score of each structure that is possible."""
        counts, row = self.counts(b), flat(scores)[b]
        totals = (counts * row.where(counts > 0, 0.0)).sum(1)
        return counts[totals > -math.inf], totals[totals > -math.inf]


def flat(parts, axes=1):
    return torch.cat([x[..., None].flatten(axes).cpu().double() for x in parts.values()], -1)


def parameter(name, backend, device):
    return pytest.param(Case(name, backend, device), id=f"{name}-{backend}-{device}")


def cases(*names):
    every = product(names or CHARTS, ["numba", "tensor"], ["cpu", "cuda"])
    return pytest.mark.parametrize("case", [parameter(*x) for x in every if x[:2] != ("PCFG", "numba")])


@cases()
@pytest.mark.parametrize(
    "options", [{}, {"dtype": torch.float32}, {"forbid": 0.25}, {"scale": 1000}, {"scale": 0}], ids=str
)
def test_every_quantity_agrees_with_enumeration(case, options):
    scores, others = case.scores(**options), case.scores(seed=1, dtype=options.get("dtype", torch.float64))
    for b in range(3):  # NaN in all that is in no structure.
        unused, sizes = case.counts(b).sum(0) == 0, [math.prod(shape) for shape in case.shapes.values()]
        for score, mask in zip(scores.values(), unused.split(sizes), strict=True):
            if case.name != "PCFG" or score.shape[1] > 2:  # Every rule of a grammar is a part.
                score[b].view(-1)[mask] = math.nan
    dist = case({name: score.requires_grad_() for name, score in scores.items()})
    top, of_sum = dist.topk(6), torch.autograd.grad(dist.log_partition.sum(), list(scores.values()))
    close(flat(dict(enumerate(of_sum))), flat(dist.marginals))
    close(
        flat(dict(enumerate(torch.autograd.grad(dist.max.sum(), list(scores.values()))))), flat(dist.argmax)
    )
    for b in range(3):
        counts, totals = case.enumerated(scores, b)
        log_p, best = totals.log_softmax(0), [*totals.sort(descending=True)[0].tolist(), *[-math.inf] * 6][:6]
        close(dist.log_partition[b], totals.logsumexp(0))
        close(flat(dist.marginals)[b].to(dist.max.dtype), log_p.exp() @ counts)
        close(dist.entropy[b], -log_p.exp() @ log_p)
        of_other = (counts @ flat(others)[b]) - case.enumerated(others, b)[1].logsumexp(0)
        close(dist.kl(case(others))[b], log_p.exp() @ (log_p - of_other))
        close(dist.max[b], best[0])
        close(top.scores[:, b], best)
        close(dist.log_prob(top)[:, b], [x - totals.logsumexp(0) if x > -math.inf else x for x in best])
        found = Counter(
            tuple(row.tolist()) for row in flat(top.parts, 2)[:, b][top.scores[:, b].cpu() > -math.inf]
        )
        assert found <= Counter(tuple(row) for row in counts.tolist())
        assert (
            (counts == flat(dist.argmax)[b]).all(1).any() if len(counts) else not flat(dist.argmax)[b].any()
        )


@cases()
def test_samples_have_the_right_frequencies(case):
    scores = case.scores(forbid=0.02 if case.name == "CKY" else 0.1)
    dist = case(scores)
    drawn = dist.sample(600, torch.Generator().manual_seed(0))
    assert (flat(drawn.parts, 2).mean(0) - flat(dist.marginals)).abs().max() < 0.15
    assert torch.equal((drawn.scores > -math.inf).all(0), dist.max > -math.inf)
    first, again = (flat(dist.sample(3, torch.Generator().manual_seed(1)).parts, 2) for _ in "ab")
    assert torch.equal(first, again)


@cases()
def test_restrict_and_the_log_prob_of_what_is_no_structure(case):
    scores, name = case.scores(), next(iter(case.shapes))
    dist, allowed = case(scores), scores[name] > -1
    close(
        dist.restrict(**{name: allowed}).max,
        case(scores | {name: scores[name].where(allowed, -math.inf)}).max,
    )
    for wrong in torch.zeros_like(scores[name]), torch.ones_like(scores[name]), 2 * dist.argmax[name]:
        assert dist.log_prob(dist.argmax | {name: wrong})[0] == -math.inf


@cases("Eisner", "Runs", "PCFG")
def test_derivatives_of_every_order_and_transform(case):
    def marginals(x):
        return case(scores | {name: x}).marginals[name]

    def loss(x):
        dist = case(scores | {name: x})
        return (dist.entropy + dist.max)[::2].sum() + dist.marginals[name].square().sum()

    torch.manual_seed(0)
    scores, name = case.scores(), next(iter(case.shapes))
    x, tangent = scores[name].clone().requires_grad_(), case.scores(seed=1)[name]
    assert torch.autograd.gradcheck(loss, [x], fast_mode=True, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(marginals, [x], fast_mode=True, nondet_tol=1e-12)
    [product] = torch.autograd.grad(marginals(x), x, tangent)
    close(torch.func.jvp(marginals, (x,), (tangent,))[1], product)
    close(torch.tensordot(torch.func.jacrev(marginals)(x), tangent, x.dim()), product)
    [second] = torch.autograd.grad(torch.autograd.grad(loss(x), x, create_graph=True)[0], x, tangent)
    close(torch.tensordot(torch.func.hessian(loss)(x), tangent, x.dim()), second)
    both = torch.stack([x.detach(), tangent])
    close(torch.func.vmap(torch.func.grad(loss))(both), torch.stack(list(map(torch.func.grad(loss), both))))


@cases("CKY", "SemiMarkov", "PCFG")
def test_a_relaxed_sample_has_a_gradient_and_tends_to_a_structure(case):
    def drawn(x, temperature=1.0):
        return case(scores | {name: x}).rsample(temperature, torch.Generator().manual_seed(0))

    scores, name = case.scores(), next(iter(case.shapes))
    x = scores[name].clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: drawn(x)[name], [x], fast_mode=True, nondet_tol=1e-12)
    assert (case.counts(0) - flat(drawn(x, 1e-4))[0]).abs().amax(1).min() < 1e-6


@cases("CKY", "PCFG")
def test_without_autograd_and_with_no_sentences(case):
    scores = case.scores()
    with torch.inference_mode():
        dist = case(case.scores())
        close(dist.entropy + dist.max, case(scores).entropy + case(scores).max)
    dist = case.make([], case.backend, **{name: score[:0] for name, score in scores.items()})
    assert dist.entropy.shape == dist.max.shape == dist.log_prob(dist.argmax).shape == (0,)


@cases("Eisner")
def test_nan_in_a_part_spoils_only_its_sentence(case):
    scores = case.scores()
    expected = case(scores, [3, 3, 3]).log_partition
    scores["arc"][0, 1, 2] = math.nan
    assert case(scores, [3, 3, 3]).log_partition[0].isnan()
    close(case(scores, [3, 3, 3]).log_partition[1:], expected[1:])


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
