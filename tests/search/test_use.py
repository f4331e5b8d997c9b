"""Transition parsers, rerankers and stacks, as users meet them."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tagstruct import load
from tagstruct.errors import UserError
from tagstruct.grammar.projective import arcs_cross
from tagstruct.metrics.attachments import score_attachments
from tagstruct.models import review
from tagstruct.models.annotation_errors import ranked
from tagstruct.models.explanation import explain
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import word_on_a_cycle

DEPENDENCIES = ["greedy", "beam", "reranked"]


@pytest.fixture
def train(tagstruct, write, crossing, as_table, briefly, tmp_path, monkeypatch, scoring_what_was_learned):
    monkeypatch.chdir(tmp_path)

    def run(*settings, sentences=crossing[:30], status=0):
        data = "data=files", f"data.train={write('train.conllu', as_table(sentences))}"
        dev = f"data.dev={write('dev.conllu', as_table(crossing[:10]))}"
        return tagstruct("train", *data, dev, "output=run", *briefly, *settings, status=status)

    return run


def dev_score(measure="las"):
    return json.loads(Path("run/metrics.json").read_text())["dev"][measure]


@pytest.mark.parametrize("name", DEPENDENCIES)
def test_it_learns_crossing_arcs(name, parser_of, crossing):
    results = list(pickle.loads(pickle.dumps(parser_of(name))).parse(crossing, keep_tags=True))
    assert score_attachments(crossing, [result._as_sentence() for result in results])["las"] > 85
    assert any(arcs_cross(r.heads) and r.heads == r.sentence.heads for r in results)


@pytest.mark.parametrize("name", [*DEPENDENCIES, "phrases"])
def test_any_input_gets_a_tree_whatever_its_batch(name, parser_of):
    sentences = [["Yes"], [], ["zz"] * 150, ["The", "dog", "barks", "."] * 120, ["a", "(", "?"]]
    parser = parser_of(name)
    results = list(parser.parse(sentences))
    for words, result in zip(sentences, results, strict=True):
        assert len(result.heads) == len(words) and result.heads.count(0) == bool(words)
        assert not word_on_a_cycle(result.heads)
    assert next(parser.parse(sentences[-1:])).heads == results[-1].heads


@pytest.mark.parametrize("name", ["beam", "reranked", "phrases"])
def test_the_k_best_are_distinct_and_start_with_the_best(name, parser_of):
    parser, words = parser_of(name), ["Old", "dogs", "saw", "men", "near", "rivers", "."]
    [best], [result] = parser.parse([words]), parser.parse([words], k=3)
    trees = [(str(parse.tree), parse.heads, parse.relations) for parse in (result, *result.alternatives)]
    assert trees[0] == (str(best.tree), best.heads, best.relations)
    assert 1 < len(set(trees)) == len(trees) <= 3
    assert all(parse.log_probability <= 0 for parse in result.alternatives)


@pytest.mark.parametrize("name", ["reranked", "phrases"])
def test_a_reranker_has_probabilities(name, parser_of, crossing):
    parser = parser_of(name)
    for plain, result in zip(
        parser.parse(crossing[:8]), parser.parse(crossing[:8], probabilities=True), strict=True
    ):
        assert (result.heads, result.relations) == (
            plain.heads,
            plain.relations,
        ) and result.log_probability <= 0
        pairs = zip(result.relation_probabilities, result.probabilities, strict=True)
        assert all(0 < of_label <= of_head + 1e-6 <= 1.001 for of_label, of_head in pairs)
        assert name != "phrases" or all(0 < phrase.probability <= 1 for phrase in result.phrases())


def test_a_reranker_finds_a_wrong_annotation(parser_of, crossing):
    sentence = next(s for s in crossing if s.heads[0] == 2)
    wrong = replace(sentence, heads=(len(sentence.words), *sentence.heads[1:]))
    suspect = ranked(review.judged(parser_of("reranked")._pipeline, [wrong], True, "accurate"))[0]
    assert (
        suspect.annotated[1:] == (len(sentence.words), 1)
        and suspect.probability < suspect.alternative_probability
    )


def test_a_transition_parser_says_what_it_cannot_give(parser_of):
    with pytest.raises(UserError, match="no probabilities"):
        parser_of("beam").parse([["Yes"]], probabilities=True)
    with pytest.raises(UserError, match="only one tree"):
        parser_of("greedy").parse([["Yes"]], k=2)


@pytest.mark.parametrize("name", DEPENDENCIES)
def test_given_arcs_are_kept(name, parser_of, crossing):
    given = [
        replace(s, heads=(len(s.words), *[None] * (len(s.words) - 1)), relations=None) for s in crossing[:10]
    ]
    for result in parser_of(name).parse(given, keep_tags=True, keep_arcs=True):
        assert result.heads[0] == len(result.words) and not word_on_a_cycle(result.heads)


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("greedy", "move=shift"),
        ("beam", "s0.tag="),
        ("reranked", "span.guide=head"),
        ("phrases", "category=NP"),
    ],
)
def test_explain_names_the_features(name, feature, parser_of, crossing):
    parser, sentence = parser_of(name), Sentence(crossing[0].words, crossing[0].tags)
    explanation = explain(parser, sentence, keep_tags=True)
    assert {decision.position for decision in explanation.decisions} == set(range(1, 1 + len(sentence.words)))
    assert feature in explanation.text(top=1000)
    if name != "greedy":
        contest = explain(parser, sentence, keep_tags=True, against=True)
        assert contest.result.heads == explanation.result.heads and contest.rival.decisions


@pytest.mark.parametrize("name", ["beam", "reranked", "phrases"])
def test_the_tensor_back_end_agrees(name, parser_of, crossing):
    parser = parser_of(name)
    expected = [result.heads for result in parser.parse(crossing[:4])]
    parser._pipeline.place(torch.device("cpu"), "tensor")
    assert [result.heads for result in parser.parse(crossing[:4])] == expected


@pytest.mark.parametrize("settings", [("model=mst2", "stack=transition"), ("model=transition", "stack=mst2")])
def test_a_stacked_parser_follows_its_guide(settings, train, crossing):
    train(*settings, "stack.folds=2", "stack.passes=2", "tags=given")
    explanation = explain(load("run/model"), crossing[0], keep_tags=True)
    hints = [f.weight for d in explanation.decisions for f in d.features if "span.guide=head" in f.name]
    assert dev_score() > 70 and sum(hints) > 0


def test_a_reranker_keeps_a_projective_model_projective(train, crossing):
    train("model=mst2", "model.projective=true", "rerank=trees", "rerank.dependencies.folds=2", "tags=given")
    assert not any(arcs_cross(result.heads) for result in load("run/model").parse(crossing, keep_tags=True))


def test_a_rival_that_scores_more_is_said_to(parser_of, crossing):
    explanation = explain(parser_of("beam"), Sentence(crossing[0].words), against=True)
    assert " less:" in explanation.text()
    assert " more, but" in replace(explanation.rival, rival=replace(explanation, rival=None)).text()


def test_a_network_learns_the_moves(train, tiny_encoder):
    encoder = "encoder=pretrained", f"encoder.name={tiny_encoder}", "encoder.size=32", "optimizer.lr=1e-2"
    train(
        "model=transition", "model.beam=2", "tags=given", *encoder, "model.passes=8", "model.batch_tokens=80"
    )
    assert dev_score("uas") > 45


def test_a_network_learns_the_moves_from_the_first_pass(tagstruct):
    settings = (
        "train",
        "encoder=pretrained",
        "--cfg",
        "job",
        "--resolve",
        "--package",
        "model.components.full",
    )
    assert "joins_at: 0\n" in tagstruct(*settings, "model=transition")
    assert "joins_at: 0.1\n" in tagstruct(*settings, "model=mst2")


def test_partial_trees_and_a_transition_parser_under_a_reranker(train, crossing):
    partial = [
        replace(s, heads=(None, *s.heads[1:]), relations=(None, *s.relations[1:])) for s in crossing[:10]
    ]
    reranked = "rerank=trees", "rerank.dependencies.folds=0", "rerank.dependencies.passes=1"
    train("model=transition", "model.beam=3", *reranked, "tags=given", sentences=partial + crossing[10:30])
    assert dev_score() > 70


def test_the_league_ends_with_its_table_and_has_a_report(train, tagstruct):
    table = train("+experiment=league", "+entry=mst1,greedy", "tags=given").splitlines()[-4:]
    rows = {row.split(" | ")[0][2:]: row.split(" | ") for row in table}
    assert rows["Parser"][1:3] == ["Dev UAS", "Dev LAS"]
    for name in ("mst1", "greedy"):
        assert (
            rows[name][2]
            == f"{json.loads(Path(f'run/entry={name}/metrics.json').read_text())['dev']['las']:.2f}"
        )
    page = Path(tagstruct("report", "run").strip()).read_text("utf-8")
    assert "Dev scores by arc length" in page and "Dev scores by depth" in page


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model=transition", "model.beam=0"], "beam must be from 1 to 256"),
        (["model=transition", "optimizer=eg"], "same parts in every pass"),
        (["model=mst2", "rerank=trees", "rerank.dependencies.k=0"], "shortlist"),
        (["model=mst2", "rerank=trees", "rerank.dependencies.trust=-1"], "trust must be from 0"),
        (["model=mst2", "stack=transition", "encoder=pretrained"], "either stack or encoder"),
        (["model=mst2", "stack=mst2"], "stack=mst2 is for model=transition"),
    ],
)
def test_bad_settings_are_refused(settings, message, train):
    assert message in train(*settings, status=1)
