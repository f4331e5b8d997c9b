"""The span and biaffine parsers do all that the others do, on sentences that they have not learned."""

import json
import math
import pickle
import random
import statistics
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from tagstruct import load
from tagstruct.components.parsers.dense.span import binary_spans
from tagstruct.grammar import HeadRules, extract
from tagstruct.pipeline import Request
from tagstruct.treebank import Sentence, corpora, format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import phrase_spans, tree_of

HELD_OUT = corpora.demo().dev + corpora.demo().test
WORDS = [sentence.words for sentence in HELD_OUT]


def shown(result):
    return format_tree(result.tree) if result.tree else (result.heads, result.relations)


def agreement(first, second):
    return statistics.fmean(a == b for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("span", {"f1": 70, "uas": 70, "tag_accuracy": 75}),
        ("biaffine", {"las": 65, "tag_accuracy": 80, "feature_accuracy": 80, "lemma_accuracy": 90}),
    ],
)
def test_each_reaches_its_floor(dense_model, name, floors):
    metrics = json.loads(dense_model(name).with_name("metrics.json").read_bytes())
    for measure, floor in floors.items():
        assert (metrics["dev"][measure] + metrics["test"][measure]) / 2 >= floor, measure


def test_binary_spans_give_the_tree_back():
    for sentence in HELD_OUT:
        chains = binary_spans(sentence.tree)
        assert len(chains) == 2 * len(sentence.words) - 1
        in_order = sorted(chains, key=lambda span: (span[0], -span[1]))
        assert [(label, *span) for span in in_order for label in chains[span]] == phrase_spans(sentence.tree)


def test_heads_are_by_the_head_rules_and_found_only_when_asked_for(span):
    for result in span.parse(WORDS):
        assert result.tree and "heads" not in vars(result.derivation)
        copy = pickle.loads(pickle.dumps(result))
        assert result.derivation == copy.derivation == extract(result.tree, HeadRules.collins())
        assert result.heads == result.derivation.heads and result == copy


def test_the_kernels_give_the_vectors_that_torch_does(dense):
    pipeline = dense._pipeline
    batch, request = pipeline.batch(HELD_OUT), Request(pipeline.spec.prunings["accurate"])
    by_torch = pipeline.components["encoder"].annotate(batch, request).vectors
    torch.testing.assert_close(pipeline.annotate(batch, request).vectors, by_torch, atol=1e-3, rtol=0)


def test_fast_is_mostly_the_same_and_neither_depends_on_the_batch(dense):
    accurate, fast = (list(map(shown, dense.parse(WORDS, setting=name))) for name in ("accurate", "fast"))
    gold = [head for sentence in HELD_OUT for head in extract(sentence.tree, HeadRules.collins()).heads]
    heads = {
        s: [head for r in dense.parse(WORDS, setting=s) for head in r.heads] for s in ("accurate", "fast")
    }
    assert agreement(heads["fast"], heads["accurate"]) > 0.9
    assert agreement(heads["fast"], gold) > agreement(heads["accurate"], gold) - 0.05
    for setting, together in ("accurate", accurate), ("fast", fast):
        assert [shown(next(dense.parse([words], setting=setting))) for words in WORDS[:15]] == together[:15]


def test_the_k_best_are_distinct_and_in_order(dense):
    for best, ranked in zip(dense.parse(WORDS), dense.parse(WORDS, k=5), strict=True):
        parses = [ranked, *ranked.alternatives]
        chances = [parse.log_probability for parse in parses]
        assert shown(best) == shown(ranked) and len(set(map(shown, parses))) == len(parses) > 1
        assert chances == sorted(chances, reverse=True) and sum(map(math.exp, chances)) <= 1 + 1e-4


@pytest.mark.parametrize("setting", ["accurate", "fast"])
def test_probabilities_agree_with_the_ranked_trees(dense, setting):
    [result] = dense.parse([["She", "opened", "it", "."]], probabilities=True, setting=setting)
    [ranked] = dense.parse([result.words], k=300, setting=setting)
    assert result.log_probability == pytest.approx(ranked.log_probability, abs=1e-4)
    shares = [(math.exp(parse.log_probability), parse) for parse in (ranked, *ranked.alternatives)]
    missing = 1 - sum(share for share, _ in shares)
    assert -1e-4 < missing < 0.3

    def chances(parse):
        arcs = list(enumerate(zip(parse.heads, parse.relations, strict=True)))
        found = dict(zip(arcs, parse.relation_probabilities or arcs, strict=True))
        found |= dict(zip(enumerate(parse.heads), parse.probabilities or arcs, strict=True))
        return found | {phrase[:5]: phrase.probability for phrase in (parse.phrases() if parse.tree else ())}

    for part, chance in chances(result).items():
        among_the_ranked = sum(share for share, parse in shares if part in chances(parse))
        # A span parser's chances are shares of 200 samples.
        deviation = math.sqrt(abs(chance * (1 - chance)) / 200) if result.tree else 0
        assert chance == pytest.approx(among_the_ranked, abs=missing + 0.01 + 3 * deviation)


@pytest.mark.parametrize("setting", ["accurate", "fast"])
def test_the_chart_itself_keeps_given_brackets(span, setting):
    rng, given = random.Random(0), []
    for sentence in HELD_OUT:
        some = [phrase for phrase in phrase_spans(sentence.tree) if rng.random() < 0.6]
        given.append(replace(sentence, tree=tree_of(TOP, sentence.tree.pos(), some)))
    results = list(span.parse(given, keep_brackets=True, probabilities=True, setting=setting))
    assert all(set(phrase_spans(r.sentence.tree)) <= set(phrase_spans(r.tree)) for r in results)
    assert sum(r.log_probability is not None for r in results) > 0.9 * len(results)  # Few needed mending.


def test_given_arcs_come_back_and_improve_the_rest(dense, universal):
    rng, gold = random.Random(0), [*read(universal / "dev.conllu"), *read(universal / "test.conllu")]
    given = [Sentence(s.words, heads=tuple(rng.choice([h, None]) for h in s.heads)) for s in gold]
    right = []
    for keep in False, True:
        results = dense.parse(given, keep_arcs=keep)
        rows = [
            row
            for s, r in zip(gold, results, strict=True)
            for row in zip(r.sentence.heads, s.heads, r.heads, strict=True)
        ]
        assert not keep or all(kept in (-1, found) for kept, _, found in rows)
        right.append(sum(truth == found for kept, truth, found in rows if kept == -1))
    assert right[1] > right[0]


def test_kept_tags_narrow_the_other_columns(biaffine):
    sentence = Sentence(("She", "opened", "the", "door"), tags=("_", "NOUN", "ODD", "_"))
    [result] = biaffine.parse([sentence], keep_tags=True)
    assert result.tags == ("PRON", "NOUN", "ODD", "NOUN") and result.fine_tags[1].startswith("NN")


def test_sentences_of_one_word_and_of_many(dense):
    lines = [["Go"], [], ["of"] * 400, [*WORDS[0]] * 60]
    for setting in "accurate", "fast":
        results = list(dense.parse(lines, setting=setting))
        assert [len(result.heads) for result in results] == list(map(len, lines))
        assert all(result.heads.count(0) == 1 for result in results if result.words)


def test_a_copy_parses_alike_and_the_model_needs_no_transformers(dense_model, biaffine):
    text = "She didn't open the door. Nobody minded."
    expected = "".join(result.to_conllu() for result in biaffine.parse_text(text))
    assert "".join(r.to_conllu() for r in pickle.loads(pickle.dumps(biaffine)).parse_text(text)) == expected
    program = (
        "import sys; sys.modules['transformers'] = None; import tagstruct\n"
        f"for r in tagstruct.load(sys.argv[1]).parse_text({text!r}): print(end=r.to_conllu())"
    )
    command = sys.executable, "-c", program, dense_model("biaffine")
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == expected


def test_review_finds_a_wrong_arc_and_explain_is_refused(tagstruct, dense_model, biaffine, write):
    parses = [result._as_sentence() for result in biaffine.parse(WORDS[:4])]
    spoilt = replace(parses[0], heads=(len(parses[0].words), *parses[0].heads[1:]))
    path = write("tables.conllu", "".join(map(format_conllu, [*parses[1:], spoilt])))
    [found] = json.loads(tagstruct("review", dense_model("biaffine"), path, "--json"))["suspects"]
    assert found["probability"] < 0.1 < found["alternative_probability"]
    assert "no features to name" in tagstruct("explain", dense_model("span"), "It rained.", status=1)


@pytest.mark.parametrize("name", ["span", "biaffine"])
@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        "cuda",
    ],
)
def test_the_tensor_back_end_agrees(dense_model, name, device):
    by_kernels, by_tensors = load(dense_model(name)), load(dense_model(name), device, backend="tensor")
    assert list(map(shown, by_tensors.parse(WORDS[:5]))) == list(map(shown, by_kernels.parse(WORDS[:5])))
