"""The drop-ins against the classes that they replace."""

import math

import pytest
import torch
import torch_struct

from tagstruct.charts import DependencyCRF, LinearChainCRF, TreeCRF

from .cases import close

pytestmark = pytest.mark.filterwarnings("ignore:.*arg_constraints")
LENGTHS = torch.tensor([6, 4, 5])


def potentials(*labels, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(3, 6, 6, *labels, generator=generator, dtype=torch.float64).requires_grad_()


@pytest.mark.parametrize(
    ("crf", "labels", "options"),
    [
        *((DependencyCRF, labels, {"multiroot": flag}) for labels in [(), (3,)] for flag in (True, False)),
        (TreeCRF, (1,), {}),
        (TreeCRF, (3,), {}),
        (LinearChainCRF, (6,), {}),
    ],
)
def test_agrees_with_torch_struct(crf, labels, options):
    scores, lengths = potentials(*labels), LENGTHS + (crf is LinearChainCRF)
    ours, theirs = (c(scores, lengths, **options) for c in (crf, getattr(torch_struct, crf.__name__)))
    assert (ours.batch_shape, ours.event_shape) == (theirs.batch_shape, theirs.event_shape)
    for name in ("partition", "marginals", "max", "argmax", "mode", "entropy"):
        close(getattr(ours, name), getattr(theirs, name))
    close(ours.kmax(3), theirs.kmax(3))
    close(ours.topk(3), theirs.topk(3))
    close(ours.log_prob(ours.topk(3)), theirs.log_prob(theirs.topk(3)))
    close(ours.log_prob(ours.argmax[:1]), theirs.log_prob(theirs.argmax[:1]))
    for event in (ours.sample((2,)), ours.gumbel_crf()):
        close(event.sum((-3, -2, -1)[-len(ours.event_shape) :]).float().mean(), ours.argmax.sum() / 3)
    losses = [d.log_prob(d.argmax.detach()).sum() + d.marginals.square().sum() for d in (ours, theirs)]
    close(*(torch.autograd.grad(loss, scores)[0] for loss in losses))


@pytest.mark.parametrize("crf", [DependencyCRF, TreeCRF, LinearChainCRF])
def test_has_every_attribute_of_torch_struct(crf):
    scores = potentials(6)
    theirs = {name for name in dir(getattr(torch_struct, crf.__name__)(scores)) if not name.startswith("_")}
    assert theirs <= set(dir(crf(scores)))


@pytest.mark.parametrize("labels", [(), (3,)])
def test_a_sentence_with_no_words(labels):
    scores, lengths = potentials(*labels), torch.tensor([6, 0, 5])
    ours, theirs = DependencyCRF(scores, lengths), torch_struct.DependencyCRF(scores, lengths)
    for name in ("partition", "marginals", "max", "argmax", "entropy"):
        close(getattr(ours, name), getattr(theirs, name))
    close(torch.autograd.grad(ours.partition.sum(), scores)[0], theirs.marginals)
    assert ours.count[1] == 1
    assert not ours.sample((2,))[:, 1].any() and not ours.topk(2)[:, 1].any()


def test_counts_of_bracketings_and_of_tag_sequences():
    assert TreeCRF(torch.zeros(2, 4, 4, 2), [4, 1]).count.tolist() == [5 * 2**7, 2]
    assert LinearChainCRF(torch.zeros(2, 3, 5, 5), [4, 1]).count.tolist() == [5**4, 5]


def test_a_chain_event_holds_its_tags():
    tags = torch.tensor([[2, 0, 1, 1]])
    event = LinearChainCRF.struct.to_parts(tags, 3)
    dist = LinearChainCRF(event.float())
    assert torch.equal(dist.argmax, dist.to_event(tags, 3).float())
    assert torch.equal(dist.from_event(dist.argmax)[0], tags)


def test_divergences():
    p, q = DependencyCRF(potentials(), LENGTHS), DependencyCRF(potentials(seed=1), LENGTHS)
    cross_entropy = q.partition - (p.marginals * q.log_potentials).sum((1, 2))
    close(p.cross_entropy(q), cross_entropy)
    close(p.kl(q), cross_entropy - p.entropy)
    close(p.kl(p), [0, 0, 0])


def test_count_and_multiroot_belong_to_the_instance():
    several, one = (DependencyCRF(torch.zeros(3, 6, 6), LENGTHS, multiroot=flag) for flag in (True, False))
    assert several.count.tolist() == [1428, 55, 273]
    assert one.count.tolist() == [728, 30, 143]


def test_masks_and_potentials_that_need_no_gradient():
    scores = torch.full((2, 3, 3), -math.inf)
    dist = DependencyCRF(scores)
    chain = dist.to_event(torch.tensor([[0, 1, 2], [0, 1, 2]]), None).float()
    scores[0][chain[0] == 1] = -2e5
    dist, expected = DependencyCRF(scores), chain * torch.tensor([1, 0])[:, None, None]
    assert dist.partition.tolist() == [-6e5, -math.inf]
    assert dist.log_prob(chain).tolist() == [0, -math.inf]
    assert dist.count.tolist() == [1, 0]
    assert dist.from_event(dist.argmax)[0][0].tolist() == [0, 1, 2]
    for event in (dist.marginals, dist.argmax, dist.sample(), dist.gumbel_crf(), *dist.sample((2, 1))[:, 0]):
        close(event, expected)
    assert not scores.requires_grad


def test_gumbel_crf_is_a_tree_with_a_gradient_towards_its_arcs():
    torch.manual_seed(0)
    scores = torch.zeros(1, 2, 2, requires_grad=True)
    event = DependencyCRF(scores.expand(2000, 2, 2), multiroot=False).gumbel_crf(0.5)
    assert {tuple(tree.flatten().tolist()) for tree in event} == {(1, 1, 0, 0), (0, 0, 1, 1)}
    assert event[:, 0, 1].mean().item() == pytest.approx(0.5, abs=0.05)
    (gradient,) = torch.autograd.grad(event[:, 0, 1].mean(), scores)
    assert gradient.sign().tolist() == [[[1, 1], [-1, -1]]]
