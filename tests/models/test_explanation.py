import re

import pytest
import torch

from tagstruct import load
from tagstruct.models.explanation import explain
from tagstruct.pipeline import Request
from tagstruct.treebank import Sentence

WORDS = ("She", "saw", "the", "zebu", "in", "the", "park", ".")


@pytest.fixture(scope="module", params=["tag", "mst1", "mst2"])
def parser(request, trained):
    return load(trained(request.param))


@torch.no_grad()
def test_the_decisions_add_up_to_the_score_of_the_best_parse(parser):
    pipeline = parser._pipeline
    request = Request(pipeline.spec.prunings["accurate"])
    batch = pipeline.annotate(pipeline.batch([Sentence(WORDS)]), request, until="full")
    problem = pipeline.components["full"].problem(batch, request.pruning)
    scores = problem.scores()
    explanation = explain(parser, WORDS)
    assert explanation.result == next(parser.parse([WORDS]))
    total = sum(decision.score for decision in explanation.decisions)
    assert total == pytest.approx(float(problem.best(scores) @ scores), abs=1e-3)


def test_every_value_has_a_name_and_the_right_one(parser):
    explanation = explain(parser, WORDS)
    words, tags = ("(root)", *map(str.lower, WORDS)), ("(root)", *explanation.result.tags)
    assert len(explanation.decisions) == len(WORDS) * (2 if parser.output == "trees" else 1)
    seen = set()
    for m, _, features in explanation.decisions:
        head = explanation.result.heads[m - 1]
        right = {
            "head.word": [words[head]],
            "mod.word": [words[m]],
            "mod.tag[+1]": [(*tags, "(outside)")[m + 1]],
            "between.tag": tags[min(head, m) + 1 : max(head, m)],
        }
        weights = [abs(feature.weight) for feature in features]
        assert weights == sorted(weights, reverse=True)
        for feature in features:
            assert not re.search(r"\d{6}", feature.name), "a hash is showing"
            for atom, value in re.findall(r"(\S+?)=(\S+)", feature.name):
                assert value in right.get(atom, [value])
                seen.add(atom)
    assert seen >= set(right)
