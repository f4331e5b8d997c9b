"""Each learner against its textbook version, on a classifier small enough to write out."""

from functools import partial

import pytest
import torch

from tagstruct.optim import EG, MIRA, Perceptron
from tagstruct.optim.descent import Descent
from tagstruct.optim.losses import log_loss

FEATURES, CLASSES = 12, 4


class Choice:
    """One of `CLASSES` parts is right. Each has three features."""

    def __init__(self, bag, generator):
        self.bag, self.ids = bag, torch.randint(FEATURES, (CLASSES, 3), generator=generator)
        self.features = torch.nn.functional.one_hot(self.ids, FEATURES).sum(1).float()
        self.gold = torch.eye(CLASSES)[int(torch.randint(CLASSES, (), generator=generator))]
        self.cost = 1 - self.gold

    def scores(self):
        return self.bag(self.ids).squeeze(1)

    def best(self, scores):
        return torch.eye(CLASSES)[scores.argmax()]

    def log_partition(self, scores):
        return scores.double().logsumexp(0)

    def marginals(self, scores):
        return self.log_partition(scores), scores.softmax(0)


def problem(make, size=10):
    zeros, generator = torch.zeros(FEATURES, 1), torch.Generator().manual_seed(0)
    bag = torch.nn.EmbeddingBag.from_pretrained(zeros, freeze=False, mode="sum", sparse=True)
    return make(bag.parameters()), [Choice(bag, generator) for _ in range(size)], bag.weight.detach()[:, 0]


def one_pass(learner, examples):
    return sum(learner.learn(example, number) for number, example in enumerate(examples))


def test_the_perceptron_is_the_textbooks():
    learner, examples, weights = problem(Perceptron)
    naive, history = torch.zeros(FEATURES), []
    for _ in range(3):
        one_pass(learner, examples)
        for example in examples:
            naive = naive + (example.gold - example.best(example.features @ naive)) @ example.features
            history.append(naive)
    assert torch.equal(weights, naive)
    learner.finish()
    torch.testing.assert_close(weights, torch.stack(history).mean(0))


@pytest.mark.parametrize(
    "make",
    [
        partial(Perceptron, lr=0.3, cost=1.0, adagrad=True),
        MIRA,
        partial(Descent, loss=log_loss, average=True, optimizer=partial(torch.optim.Adagrad, lr=0.3)),
        partial(Descent, loss=log_loss, average=True, optimizer=partial(torch.optim.Adam, lr=0.1)),
    ],
)
def test_lazy_averaging_equals_the_naive_sum(make):
    learner, examples, weights = problem(make)
    history = []
    for example in examples * 3:
        learner.learn(example, 0)
        history.append(weights.clone())
    with learner.averaged():
        torch.testing.assert_close(weights, torch.stack(history).mean(0))
    assert torch.equal(weights, history[-1])
    assert weights.any()


def test_mira_makes_the_smallest_step_that_wins_by_the_cost():
    learner, [example], _ = problem(partial(MIRA, limit=100.0), size=1)
    rival = example.best(example.cost)
    learner.learn(example, 0)
    assert float((example.gold - rival) @ example.scores().detach()) == pytest.approx(1.0)


@pytest.mark.parametrize("adaptive", [False, True])
def test_eg_closes_the_duality_gap_at_the_optimum(adaptive):
    learner, examples, weights = problem(partial(EG, C=2.0, adaptive=adaptive, floor=0.0, average=False))
    gaps = [one_pass(learner, examples) for _ in range(30)]
    assert gaps[0] > 1
    assert gaps[-1] == pytest.approx(0, abs=1e-3)

    strength = learner._strength(learner.parameters[0], torch.arange(FEATURES))
    expected = sum((e.gold - (e.features @ weights).softmax(0)) @ e.features for e in examples)
    torch.testing.assert_close(strength * weights, expected, atol=2e-2, rtol=0)
