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


def test_the_runner_up_differs_by_the_features_that_are_listed(parser):
    explanation = explain(parser, WORDS, against=True)
    rival = explanation.rival
    assert explanation.result.heads == next(parser.parse([WORDS])).heads
    assert (rival.result.tree, rival.result.heads, rival.result.relations) != (
        (explanation.result.tree, explanation.result.heads, explanation.result.relations)
    )
    assert explanation.score >= rival.score - 1e-4
    for chosen, other in zip(explanation.decisions, rival.decisions, strict=True):
        assert {feature.name for feature in chosen.features} != {feature.name for feature in other.features}
    if parser.output == "trees":
        [second] = next(parser.parse([WORDS], k=2)).alternatives
        assert rival.result.tree == second.tree


def test_a_rival_may_be_named_by_its_arcs(tagstruct, trained):
    for model in "tag", "mst1", "mst2":
        command = "explain", trained(model), " ".join(WORDS), "--top", "99", "--against"
        chosen = next(load(trained(model)).parse([WORDS])).heads[4]
        other = {2: "zebu", 4: "saw"}[chosen]
        text = tagstruct(*command, f"in:{other}")
        assert re.search(rf"In the rival, in \[5\] .* {other} \[", text)
        assert not re.search(r'=""|(length|verbs|commas|nesting|class)=\d+(\s|\))', text)
        assert "nothing to compare" in tagstruct(*command, f"5:{chosen}", status=1)
        assert "does not name one word" in tagstruct(*command, "the:zebu", status=1)
