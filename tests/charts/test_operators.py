"""The charts under `torch.compile` and `torch.func`, as operators, and on a device with no float64."""

from functools import partial

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from tagstruct.charts import (
    DependencyCRF,
    Eisner,
    Grandchild,
    LinearChainCRF,
    SpanningTree,
    Spinal,
    SpinalChart,
    TreeCRF,
    devices,
)
from tagstruct.errors import UserError

from .cases import dense_cases, log_prob, marginals
from .test_spinal import backends, full_beam

LENGTHS = [4, 2]
kernels = dense_cases(lambda case: case.backend == "numba" and case.device == "cpu")


@pytest.fixture(autouse=True)
def forget_compiled_code():
    yield
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def loss(case, scores, lengths):
    """A number that depends on all that has a gradient."""
    dist = case(scores, lengths)
    gold = log_prob(dist, dist.argmax, dist.argmax_labels if scores[0].dim() == 4 else None)
    return (gold + dist.max + dist.entropy).sum() + marginals(dist)[0].square().sum()


def with_gradients(function, scores):
    scores = [score.clone().requires_grad_() for score in scores]
    value, *others = function(scores)
    return value, torch.autograd.grad(value, scores), others


@kernels
def test_compiled_values_and_gradients(case):
    def function(scores):
        dist, other = case(scores, lengths), case([2 * score for score in scores], LENGTHS)
        best = dist.mbr if case.chart is SpanningTree else dist.topk(3)[0]
        return loss(case, scores, lengths) + dist.kl(other).sum(), best, dist.sample(2)[0]

    lengths, results = torch.tensor(LENGTHS), []
    for version in (function, compiled(function)):
        torch.manual_seed(0)
        results.append(with_gradients(version, case.scores(LENGTHS, labels=2)))
    torch.testing.assert_close(*results)


@dense_cases(lambda case: case.chart is Eisner)
def test_one_graph_serves_every_length_and_still_checks_them(case, monkeypatch):
    def function(scores, lengths):
        dist = case(scores, lengths)
        return -dist.log_prob(dist.argmax).sum(), dist.argmax

    monkeypatch.setattr("tagstruct.charts.autodiff.hessian_product", None)  # A loss has no need of it.
    fast = compiled(function, dynamic=True)
    for lengths, stance in [([3, 2], "default"), ([2, 5, 1], "fail_on_recompile")]:
        scores, lengths = case.scores(lengths), torch.tensor(lengths)
        with torch.compiler.set_stance(stance):
            results = [with_gradients(partial(f, lengths=lengths), scores) for f in (function, fast)]
        torch.testing.assert_close(*results)
    with pytest.raises(UserError, match=r"lengths\[0\] is 20"):
        with_gradients(partial(fast, lengths=10 * lengths), scores)


@pytest.mark.parametrize("crf", [DependencyCRF, TreeCRF, LinearChainCRF])
def test_compiled_drop_ins(crf):
    def function(scores):
        dist = crf(*scores, lengths)
        return dist.log_prob(dist.argmax).sum(), dist.marginals

    lengths = torch.tensor([3, 2])
    scores = [torch.randn(2, 3, 3, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))]
    torch.testing.assert_close(with_gradients(compiled(function), scores), with_gradients(function, scores))


@dense_cases()
def test_func_grad(case):
    scores, function = case.scores(LENGTHS, labels=2), partial(loss, case, lengths=LENGTHS)
    _, expected, _ = with_gradients(lambda scores: [function(scores)], scores)
    torch.testing.assert_close(torch.func.grad(function)(scores), expected)


class Calls(TorchDispatchMode):
    """Notes our operators' arguments, and the dtype of every tensor made, inside those operators too."""

    def __init__(self):
        super().__init__()
        self.ours, self.dtypes = {}, set()

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator.namespace == "tagstruct":
            self.ours[operator] = arguments
            with self:
                return operator.redispatch(torch.DispatchKeySet(torch.DispatchKey.CPU), *arguments)
        result = operator(*arguments, **options or {})
        self.dtypes |= {result.dtype} if isinstance(result, torch.Tensor) else set()
        return result


def use_everything(case, scores):
    scores = [score.requires_grad_() for score in scores]
    loss(case, scores, LENGTHS).backward()
    dist = case([score.detach() for score in scores], LENGTHS)
    dist.kl(dist.restrict(scores[0] < 9))
    if case.chart is not SpanningTree:  # Which samples on the CPU.
        dist.topk(2), dist.sample(2)


@dense_cases(lambda case: case.backend == "numba" or case.chart is Eisner)
def test_opcheck(case):
    with Calls() as calls:
        use_everything(case, case.scores(LENGTHS, labels=2 * (case.chart is Eisner)))
    assert torch.ops.tagstruct.marginalize.default in calls.ours
    for operator, arguments in calls.ours.items():
        arguments = tree_map_only(torch.Tensor, torch.detach, arguments)
        if operator is torch.ops.tagstruct.marginalize.default:
            chart, backend, scores, *others, _ = arguments
            arguments = chart, backend, [score.clone().requires_grad_() for score in scores], *others, True
        elif case[:2] != (Eisner, "numba") and not operator.name().endswith(("decode", "topk", "sample")):
            continue  # The others are the same for every chart.
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@dense_cases(lambda case: case[1:] == ("tensor", "cpu"))
def test_no_float64_on_a_device_that_lacks_it(case, monkeypatch):
    monkeypatch.setattr(devices, "_WITHOUT_FLOAT64", {"cpu"})
    scores = case.scores(LENGTHS, labels=2, dtype=torch.float32)
    with Calls() as calls:
        use_everything(case, scores)
    assert torch.float32 in calls.dtypes and torch.float64 not in calls.dtypes


def spinal_results(chart, scores):
    dist, chain = Spinal(chart, *scores), chart.beam.arc_mod == chart.beam.arc_head + 1
    loss = dist.log_partition.square() + dist.max + dist.log_prob(chain, chain)
    return loss.sum(), dist.argmax, dist.marginals


def spinal_problem(backend):
    chart, generator = SpinalChart(full_beam(3), backend=backend), torch.Generator().manual_seed(0)
    return partial(spinal_results, chart), [torch.randn(size, generator=generator) for size in chart.sizes]


@backends
def test_the_spinal_chart_compiled_and_under_func_grad(backend):
    function, scores = spinal_problem(backend)
    expected = with_gradients(function, scores)
    torch.testing.assert_close(with_gradients(compiled(function), scores), expected)
    torch.testing.assert_close(torch.func.grad(lambda scores: function(scores)[0])(scores), expected[1])


@backends
def test_opcheck_of_a_forest(backend):
    with Calls() as calls:
        with_gradients(*spinal_problem(backend))
    assert len(calls.ours) == 2
    for operator, arguments in calls.ours.items():
        arguments = tree_map_only(torch.Tensor, torch.detach, arguments)
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


def test_no_float64_in_a_forest_on_a_device_that_lacks_it(monkeypatch):
    monkeypatch.setattr(devices, "_WITHOUT_FLOAT64", {"cpu"})
    with Calls() as calls:
        with_gradients(*spinal_problem("tensor"))
    assert torch.float32 in calls.dtypes and torch.float64 not in calls.dtypes


def along(function, scores, tangents, step=1e-6):
    """The derivative in that direction, by central differences."""
    ahead, behind = ([s + h * t for s, t in zip(scores, tangents, strict=True)] for h in (step, -step))
    return (function(ahead) - function(behind)) / (2 * step)


def in_forward_mode(function, scores, tangents):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(list(map(forward_ad.make_dual, scores, tangents)))).tangent


def by_func_jvp(function, scores, tangents):
    return torch.func.jvp(function, (scores,), (tangents,))[1]


forward_modes = pytest.mark.parametrize("derivative", [by_func_jvp, in_forward_mode])


@forward_modes
@dense_cases()
def test_forward_mode(case, derivative):
    scores, tangents = (case.scores(LENGTHS, labels=2, seed=seed) for seed in (0, 1))
    function = partial(loss, case, lengths=LENGTHS)
    expected = along(function, scores, tangents)
    torch.testing.assert_close(derivative(function, scores, tangents), expected, atol=1e-5, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(derivative(function, scores, tangents), expected, atol=1e-5, rtol=0)


@forward_modes
@pytest.mark.parametrize("crf", [DependencyCRF, TreeCRF, LinearChainCRF])
def test_forward_mode_of_drop_ins(crf, derivative):
    def function(scores):
        dist = crf(*scores, torch.tensor([3, 2]))
        return (dist.partition + dist.max + dist.entropy).sum() + dist.marginals.square().sum()

    generator = torch.Generator().manual_seed(0)
    scores, tangents = ([torch.randn(2, 3, 3, 3, dtype=torch.float64, generator=generator)] for _ in "st")
    expected = along(function, scores, tangents)
    torch.testing.assert_close(derivative(function, scores, tangents), expected, atol=1e-5, rtol=0)


@forward_modes
@backends
def test_the_spinal_chart_refuses_forward_mode(backend, derivative):
    chart = SpinalChart(full_beam(3), backend=backend)
    scores = [torch.ones(size) for size in chart.sizes]
    for name in "log_partition", "max", "marginals":
        with pytest.raises(NotImplementedError, match="jvp"):
            derivative(lambda scores, name=name: getattr(Spinal(chart, *scores), name), scores, scores)


@kernels
def test_one_transform_within_another(case):
    def total(scores):
        return case(scores, LENGTHS).log_partition.sum()

    def through_an_inner_gradient(scores):
        return torch.func.grad(lambda weight: weight * total(scores))(scores[0].new_ones(()))

    scores, tangents = (case.scores(LENGTHS, seed=seed) for seed in (0, 1))
    expected = list(marginals(case(scores, LENGTHS)))
    torch.testing.assert_close(torch.func.grad(through_an_inner_gradient)(scores), expected)
    expected = along(lambda scores: marginals(case(scores, LENGTHS))[0], scores, tangents)
    found = by_func_jvp(torch.func.grad(total), scores, tangents)[0]
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


@kernels
def test_jacobians_hessians_and_vmap(case):
    def of_first(x):
        return loss(case, [x, *others], LENGTHS)

    def first_marginals(x):
        return marginals(case([x, *others], LENGTHS))[0]

    def structures(x):
        dist = case([x, *others], LENGTHS)
        return dist.argmax, dist.mbr, dist.max

    (x, *others), tangent = case.scores(LENGTHS, spare=0), case.scores(LENGTHS, seed=1, spare=0)[0]
    for function, matrix in [
        (first_marginals, torch.func.jacrev(first_marginals)(x)),
        (torch.func.grad(of_first), torch.func.hessian(of_first)(x)),
    ]:
        expected = along(lambda scores, f=function: f(*scores), [x], [tangent])
        torch.testing.assert_close(torch.tensordot(matrix, tangent, x.dim()), expected, atol=1e-5, rtol=0)
    for function in torch.func.grad(of_first), structures:
        mapped = torch.func.vmap(function)(torch.stack([x, tangent]))
        torch.testing.assert_close(tree_map_only(torch.Tensor, lambda y: y[1], mapped), function(tangent))


@dense_cases(
    lambda case: case.backend == "numba" and case.chart not in (Grandchild, SpanningTree), roots=True
)
def test_kernels_give_the_gradient_of_the_marginals(case, single_root, monkeypatch):
    def gradients(make):
        found = marginals(make(scores, lengths, single_root))
        return torch.autograd.grad(found, scores, case.scores(lengths, seed=1))

    lengths = [9, 1, 4, 9]
    scores = [score.requires_grad_() for score in case.scores(lengths, forbid=0.05)]
    expected = gradients(case.reference)
    monkeypatch.setattr("tagstruct.charts.autodiff.hessian_product", None)
    torch.testing.assert_close(gradients(case), expected)
