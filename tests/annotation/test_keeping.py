"""What an annotator has given comes back, and the parser fills in the rest."""

import math
import random
from dataclasses import replace

import pytest

from tagstruct import UserError, load
from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.treebank import Sentence, format_tree, read
from tagstruct.treebank.formats.conll import word_on_a_cycle
from tagstruct.treebank.trees import phrase_spans

WORDS = ("She", "opened", "the", "old", "door", ".")


def assert_arcs_kept(result):
    assert word_on_a_cycle(result.heads) is None
    assert result.heads.count(0) == 1
    given = result.sentence
    assert all(head in (-1, found) for head, found in zip(given.heads, result.heads, strict=True))
    assert all(name in ("_", found) for name, found in zip(given.relations, result.relations, strict=True))


def assert_brackets_kept(result):
    assert tuple(result.tree.leaves()) == result.words
    found = phrase_spans(result.tree)
    assert "_" not in [label for label, _, _ in found]
    remaining = iter(found)  # Each is looked for after the one before, so that none counts twice.
    for label, *span in phrase_spans(result.sentence.tree):
        assert any(other[1:] == tuple(span) and label in ("_", other[0]) for other in remaining)


def test_any_subset_of_the_arcs_comes_back(any_parser, tables, some_arcs):
    rng = random.Random(0)
    given = [some_arcs(sentence, rng, rng.choice([0.1, 0.5, 0.9, 1])) for sentence in tables[:100]]
    for result in any_parser.parse(given, keep_arcs=True):
        assert_arcs_kept(result)
        assert result.tree is None or tuple(result.tree.leaves()) == result.words


@pytest.mark.parametrize("model", ["mst1", "mst2"])
def test_arcs_may_cross_and_have_new_relations(trained, model, some_arcs):
    rng, given = random.Random(1), []
    for _ in range(60):
        order = rng.sample(range(1, 7), 6)
        heads = {word: rng.choice(order[:i] or [0]) for i, word in enumerate(order)}
        tree = Sentence(WORDS, heads=tuple(heads[word] for word in range(1, 7)), relations=("new",) * 6)
        given.append(some_arcs(tree, rng, rng.random()))
    for result in load(trained(model)).parse(given, keep_arcs=True, k=1 + 2 * (model == "mst2")):
        for parse in (result, *result.alternatives):
            assert_arcs_kept(parse)


@pytest.mark.parametrize("k", [1, 3])
def test_any_subset_of_the_brackets_comes_back(tag_parser, trees, some_brackets, k):
    rng = random.Random(k)
    given = [some_brackets(sentence, rng, rng.choice([0.1, 0.5, 1])) for sentence in trees[:100]]
    for result in tag_parser.parse(given, keep_brackets=True, k=k, probabilities=k > 1):
        for parse in (result, *result.alternatives):
            assert_brackets_kept(parse)


def test_what_is_given_improves_the_rest(tag_parser, mst2_parser, trees, tables, some_arcs, some_brackets):
    rng = random.Random(2)
    given = [some_arcs(sentence, rng, 0.5) for sentence in tables]
    rest = [
        replace(
            whole,
            heads=tuple(h if kept < 0 else None for h, kept in zip(whole.heads, part.heads, strict=True)),
        )
        for whole, part in zip(tables, given, strict=True)
    ]
    free, steered = (
        score_attachments(rest, [r._as_sentence() for r in mst2_parser.parse(given, keep_arcs=keep)])["uas"]
        for keep in (False, True)
    )
    assert steered > free + 3
    given = [some_brackets(sentence, rng, 0.5) for sentence in trees]
    free, steered = (
        score_brackets(trees, [r._as_sentence() for r in tag_parser.parse(given, keep_brackets=keep)])["f1"]
        for keep in (False, True)
    )
    assert steered > free + 10


def test_the_command_keeps_brackets_with_their_functions_and_fills_in_tags(tagstruct, tag_model, write):
    path = write("some.mrg", "(_ (NP-SBJ (_ She)) (_ opened) (ODD (_ the) (NN old)) (_ door) (_ .))\n")
    parsed = tagstruct("parse", tag_model, path, "--keep-brackets", "--keep-tags")
    assert parsed.startswith("(TOP (S (NP-SBJ (PRP She))")
    assert "(ODD (DT the) (NN old))" in parsed
    assert "(_" not in parsed


def test_the_command_keeps_arcs_and_fills_in_tags(tagstruct, mst2_model, write):
    path = write("some.conll", "She\t_\t_\t_\nopened\tNN\t_\t_\nthe\t_\t1\todd\ndoor\t_\t_\t_\n\n")
    output = tagstruct("parse", mst2_model, path, "--keep-arcs", "--keep-tags")
    [parsed] = read(write("parsed.conllu", output))
    assert (parsed.heads[2], parsed.relations[2]) == (1, "odd")
    assert parsed.tags[:3] == ("PRP", "NN", "DT")
    assert "tags" in parsed.copied


@pytest.mark.parametrize(
    ("model", "heads", "message"),
    [
        ("mst2", "_ 3 2 _", "line 2: the heads form a cycle"),
        ("mst2", "_ 0 _ 0", "line 4: words 2 and 4 are both roots"),
        ("mst2", "_ 9 _ _", "line 2: head 9"),
        ("tag", "3 4 _ _", "line 1: these arcs would cross"),
        ("tag", "2 _ 1 _", "line 1: these arcs would cross"),
    ],
)
def test_constraints_that_cannot_hold_are_refused(tagstruct, trained, write, model, heads, message):
    path = write("bad.conll", "".join(f"word\tNN\t{head}\n" for head in heads.split()))
    assert message in tagstruct("parse", trained(model), path, "--keep-arcs", status=1)


def test_the_wrong_kind_of_constraint_is_refused(tag_parser, mst2_parser, trees, tables):
    for parser, sentence, options, message in [
        (mst2_parser, trees[0], {"keep_brackets": True}, "builds no phrases"),
        (mst2_parser, trees[0], {"keep_arcs": True}, "this is a bracketed tree"),
        (tag_parser, tables[0], {"keep_brackets": True}, "this is a table"),
        (mst2_parser, Sentence(WORDS, heads=(2, None)), {"keep_arcs": True}, "for each word"),
        (mst2_parser, Sentence(("a",) * 401, heads=(0,) + (None,) * 400), {"keep_arcs": True}, "limit"),
    ]:
        with pytest.raises(UserError, match=message):
            list(parser.parse([sentence], **options))


def test_confidence_agrees_with_the_ranked_trees(tag_parser):
    [result] = tag_parser.parse([["Old", "men", "saw", "boats", "near", "town", "."]], probabilities=True)
    [ranked] = tag_parser.parse([result.words], k=1000)
    assert result.log_probability == pytest.approx(ranked.log_probability, abs=1e-3)
    parses = {format_tree(parse.tree): parse for parse in (ranked, *ranked.alternatives)}.values()
    total = sum(math.exp(parse.log_probability) for parse in parses)
    assert total > 0.9
    for label, _, _, start, end, probability in result.phrases():
        having = [parse for parse in parses if (label, start, end) in phrase_spans(parse.tree)]
        assert probability == pytest.approx(sum(math.exp(p.log_probability) for p in having), abs=0.15)
    assert all(
        0 < both <= head + 1e-6
        for both, head in zip(result.relation_probabilities, result.probabilities, strict=True)
    )


def test_what_cannot_be_kept_may_be_skipped(tagstruct, mst2_model, write):
    two_roots, good = "a\tX\t0\nb\tX\t0\n\n", "c\tX\t_\nd\tX\t1\n\n"
    command = "parse", mst2_model, write("a.dp", two_roots + good), "--keep-arcs"
    assert "both roots" in tagstruct(*command, status=1)
    skipped, parsed, _ = tagstruct(*command, "--skip-bad").split("\n\n")
    assert "# skipped = " in skipped and "both roots" in skipped and "\td\t" in parsed
