"""What `parse` writes reads back, in each of its formats."""

import json
import random
from dataclasses import replace

import pytest

from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.models.writers import format_result
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.result import Result, with_analyses
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.spelling import canonical

PIECES = [*"ab1#_()[\\\"'<>é😭\xa0\x85\u2028", "-LRB-", "*x*", "-NONE-"]


def flat_parse(words):
    n = len(words)
    tags, heads = ("T",) * n, tuple(min(i, 1) for i in range(n))
    spines = tuple(() if head else ("S",) for head in heads)
    derivation = Derivation(words, tags, spines, heads, (0,) * n, (Kind.SISTER,) * n)
    return Result(Sentence(words), {"phrases": Analysis(derivation, fallback=n > 4)} if n else {})


@pytest.fixture(params=range(3))
def results(request):
    rng = random.Random(request.param)
    return [
        flat_parse(tuple("".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(rng.randrange(7))))
        for _ in range(100)
    ]


def output(results, to):
    return "".join(format_result(result, to) for result in results)


def test_trees(write, results):
    text = output(results, "trees")
    assert [bool(line) for line in text.split("\n")[:-1]] == [bool(result.words) for result in results]
    assert [list(map(canonical, s.words)) for s in read(write("out", text))] == [
        list(map(canonical, result.words)) for result in results if result.words
    ]


def test_conllu(write, results):
    assert list(read(write("out", output(results, "conllu")))) == [
        Sentence(r.words, r.tags, heads=r.heads, relations=r.relations) for r in results if r.words
    ]


def test_json(results):
    records = map(json.loads, output(results, "json").splitlines())
    assert [tuple(record["words"]) for record in records] == [result.words for result in results]


def test_alternatives_and_probabilities(write):
    [sentence] = read(write("in.conllu", "1 a _ _ _ _ _ _ _ HeadProbability=0|X=y\n2 b _ _ _ _ _ _ _ _"))
    flat = flat_parse(("a", "b"))._analysis
    first = flat._replace(probabilities=(0.75, 0.5), log_probability=-0.5)
    second = Analysis(replace(flat.derivation, heads=(2, 0), spines=((), ("S",))), log_probability=-2.0)
    best = with_analyses(Result(sentence), "phrases", [first, second])

    trees, conllu, line = (format_result(best, to, scores=True) for to in ("trees", "conllu", "json"))
    assert trees == "(TOP (S (T a) (T b)))\t(TOP (S (T a) (T b)))\n"
    assert [s.heads for s in read(write("out", conllu))] == [(0, 1), (2, 0)]
    assert "\tX=y|HeadProbability=0.7500\n" in conllu and "\tHeadProbability=0.5000\n" in conllu
    assert "# rank = 2\n# log_probability = -2.0000\n" in conllu
    record = json.loads(line)
    assert (record["probabilities"], record["alternatives"][0]["heads"]) == ([0.75, 0.5], [2, 0])
