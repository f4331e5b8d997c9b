"""Our CoNLL 2018 scores are those of the official scorer."""

import io
import json
import random

import pytest
from udtools import udeval

from tagstruct.errors import UserError
from tagstruct.metrics import score_conll18
from tagstruct.metrics.conll18 import MEASURES
from tagstruct.treebank import read

CHOICES = [
    ["_", "l", "m"],
    ["NOUN", "NOUN", "VERB"],
    ["_", "x"],
    ["_", "_", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom|Typo=Yes", "Typo=Yes"],
]
RELATIONS = ["nmod", "nmod:poss", "case", "det", "punct"]


def analysis(rng, text):
    """Any sentences, tokens, multiword tokens and trees over the text, often alike by chance."""
    lines = []
    while text:
        size = rng.choice([4, 4, 4, 7])
        remaining, text = text[:size], text[size:]
        count = 0
        while remaining:
            size = rng.choice([1, 1, 1, 2, 3])
            form, remaining = " ".join(remaining[:size]), remaining[size:]
            words = rng.choices("aAb", k=rng.randint(2, 3)) if rng.random() < 0.2 else [form]
            if len(words) > 1:
                lines.append([f"{count + 1}-{count + len(words)}", form, *"_" * 8])
            for word in words:
                arc = (rng.randint(1, count), rng.choice(RELATIONS)) if count else (0, "root")
                count += 1
                lines.append([count, word, *map(rng.choice, CHOICES), *arc, "_", "_"])
        lines.append([])
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def official(gold, predicted):
    table = udeval.evaluate(*(udeval.load_conllu(io.StringIO(text), "", {}) for text in (gold, predicted)))
    rows = [line.split("\t") for line in gold.splitlines() if "\t" in line]
    lacking = [
        name for name, i in {"Lemmas": 2, "XPOS": 4, "UFeats": 5}.items() if {r[i] for r in rows} == {"_"}
    ]
    return {measure: 100 * table[measure].f1 for measure in MEASURES if measure not in lacking}


def test_random_analyses_score_as_officially(write):
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("ab", k=rng.randint(1, 60)))
        gold, predicted = analysis(rng, text), analysis(rng, text)
        ours = score_conll18(read(write("g.conllu", gold)), read(write("p.conllu", predicted)))
        assert ours == pytest.approx(official(gold, predicted))


def test_a_real_parse_scores_as_officially(corpus, cases_folder):
    gold = corpus("UD_Hungarian-Szeged/hu_szeged-ud-dev.conllu")
    predicted = cases_folder / "scoring/turbo-standard-hu-dev.conllu"
    expected = official(gold.read_text("utf-8"), predicted.read_text("utf-8"))
    assert score_conll18(read(gold), read(predicted)) == pytest.approx(expected)


def test_the_command_aligns_what_differs(tagstruct, write):
    rng = random.Random(1)
    texts = [analysis(rng, "abba" * 50) for _ in range(2)]
    gold, predicted = write("g.conllu", texts[0]), write("p.conllu", texts[1])
    scores = json.loads(tagstruct("evaluate", gold, predicted, gold, "--json"))
    assert scores["conll18"] == pytest.approx(official(*texts))
    assert scores["las"] == scores["conll18"]["LAS"] and "aligned" in scores["convention"]
    assert set(scores["second"]["conll18"].values()) == {100}
    assert scores["bootstrap"]["uas"]["difference"] == pytest.approx(100 - scores["uas"])
    assert "MLAS" in tagstruct("evaluate", gold, predicted)
    assert "same tokens" in tagstruct("evaluate", gold, predicted, "--punctuation", "by-form", status=1)


def test_another_text_is_refused_where_it_differs(write):
    gold, predicted = write("g.dp", "ab X 0\n\ncd X 0\n"), write("p.dp", "a X 0\nbcx X 1\n")
    with pytest.raises(UserError, match=r"'x' \(.*p.dp, line 1\) stands for 'd' \(.*g.dp, line 3\)"):
        score_conll18(read(gold), read(predicted))
