import json

import pytest

GOLD = "a X 2 p\nb X 0 q\n. . 2 r\n\n"
WRONG = "a X 2 z\nb X 0 q\n. . 1 r\n\n"


def test_attachments_state_their_convention(tagstruct, write):
    gold, predicted = write("g.dp", GOLD), write("p.dp", WRONG)
    table = " ".join(tagstruct("evaluate", gold, predicted).split())
    assert "punctuation included" in table and "uas 66.67 las 33.33" in table
    scores = json.loads(tagstruct("evaluate", gold, predicted, "--punctuation", "by-tag", "--json"))
    assert (scores["uas"], scores["las"]) == (100, 50) and "not PUNCT" in scores["convention"]


def test_two_systems(tagstruct, write):
    gold, predicted = write("g.dp", GOLD * 20), write("p.dp", WRONG * 20)
    scores = json.loads(tagstruct("evaluate", gold, predicted, gold, "--json"))
    assert scores["second"]["las"] == 100
    assert scores["bootstrap"]["las"]["difference"] == pytest.approx(200 / 3)
    assert scores["bootstrap"]["las"]["p_value"] < 0.001

    gold, predicted = write("g.mrg", "(S (X (A a)) (B b))"), write("p.mrg", "(S (Y (A a)) (B b))")
    assert "f1, second less first: -50.00" in tagstruct("evaluate", gold, gold, predicted)


def test_trees_are_scored_as_dependencies_under_head_rules(tagstruct, write):
    gold = write("g.mrg", "(S (NP (NN a)) (VP (VB b)) (. .))")
    predicted = write("p.dp", "a NN 2 S/VP/NP\nb VB 0 root\n. . 2 wrong\n")
    scores = json.loads(tagstruct("evaluate", gold, predicted, "--heads", "collins", "--json"))
    assert (scores["uas"], round(scores["las"])) == (100, 67) and "collins" in scores["convention"]
    leftmost = write("heads.yaml", "heads: {rules: {}}")
    assert json.loads(tagstruct("evaluate", gold, predicted, "--heads", leftmost, "--json"))["uas"] == 0


def test_gold_in_another_encoding_than_our_output(tagstruct, write):
    gold, predicted = write("g.dp", "ñ X 0".encode("latin-1")), write("p.dp", "ñ X 0")
    assert json.loads(tagstruct("evaluate", gold, predicted, "--encoding", "latin-1", "--json"))["uas"] == 100


def test_files_that_cannot_be_compared(tagstruct, write):
    trees, arcs = write("a.mrg", "(S (X a) (X b) (. .))"), write("a.dp", GOLD)
    assert "add --heads" in tagstruct("evaluate", trees, arcs, status=1)
    assert "a.tok, line 1: no tree" in tagstruct("evaluate", trees, write("a.tok", "a b ."), status=1)
    assert "cannot read head rules" in tagstruct("evaluate", trees, arcs, "--heads", "absent.yaml", status=1)
    assert "a.mrg, line 1: no heads" in tagstruct("evaluate", arcs, trees, status=1)
    assert "cycle" in tagstruct("evaluate", write("cycle.dp", "a X 1"), arcs, status=1)
    assert "no sentences" in tagstruct("evaluate", write("empty", ""), arcs, status=1)


def test_evalb_is_reproduced(tagstruct, corpus, cases_folder):
    gold = corpus("nltk_data/corpora/treebank/combined") / "wsj_01[45]?.mrg"
    scores = json.loads(tagstruct("evaluate", gold, cases_folder / "scoring/berkeley-wsj-dev.mrg", "--json"))
    summary = (cases_folder / "scoring/berkeley-wsj-dev.evalb").read_text().partition("=== Summary ===")[2]
    expected = [float(line.rpartition("=")[2]) for line in summary.splitlines() if " = " in line]
    keys = ["sentences", "failed", "failed", "sentences", "recall", "precision", "f1", "complete_match"]
    keys += ["average_crossing", "no_crossing", "two_or_less_crossing", "tag_accuracy"]
    assert [round(scores[key + suffix], 2) for suffix in ("", "_40") for key in keys] == expected


def test_the_official_ud_scorer_is_reproduced(tagstruct, corpus, cases_folder):
    gold = corpus("UD_Hungarian-Szeged/hu_szeged-ud-dev.conllu")
    predicted = cases_folder / "scoring/turbo-standard-hu-dev.conllu"
    scores = json.loads(tagstruct("evaluate", gold, predicted, "--json"))
    rows = [line.split("|") for line in predicted.with_suffix(".udeval").read_text().splitlines()]
    correct = {
        row[0].strip(): row[1] for row in rows if len(row) > 1
    }  # the second table, of counts, prevails
    for key, name in {
        "uas": "UAS",
        "las": "LAS",
        "tag_accuracy": "UPOS",
        "fine_tag_accuracy": "XPOS",
    }.items():
        assert scores[key] == pytest.approx(100 * int(correct[name]) / int(correct["Words"]))


def test_whole_relations(tagstruct, write):
    gold, predicted = write("g.dp", "a X 0 root\nb X 1 comp:aux"), write("p.dp", "a X 0 root\nb X 1 comp:obj")
    assert json.loads(tagstruct("evaluate", gold, predicted, "--json"))["las"] == 100
    scores = json.loads(tagstruct("evaluate", gold, predicted, "--whole-relations", "--json"))
    assert scores["las"] == 50 and "in full" in scores["convention"]


def test_by_form_leaves_out_only_unicode_punctuation(tagstruct, write):
    path = write("a.dp", "".join(f"{word} X 0\n" for word in ["-LRB-", "``", "$", "(", "…", "?!"]))
    assert json.loads(tagstruct("evaluate", path, path, "--punctuation", "by-form", "--json"))["tokens"] == 3


def test_a_function_separator(tagstruct, write):
    gold, predicted = write("g.mrg", "(S (NP*SUJ (N a)) (V b))"), write("p.mrg", "(S1 (S (NP (N a)) (V b)))")
    assert json.loads(tagstruct("evaluate", gold, predicted, "--json"))["f1"] == 50
    assert (
        json.loads(tagstruct("evaluate", gold, predicted, "--function-separator", "*", "--json"))["f1"] == 100
    )
