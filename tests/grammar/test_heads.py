import json

import pytest
from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules

COLLINS = HeadRules.collins()


@pytest.mark.parametrize(
    ("label", "children", "head"),
    [
        ("S", "NP VP .", 1),
        ("VP", "MD VP", 0),
        ("VP", "VP CC VP", 0),
        ("SBAR", "IN WHNP S", 1),
        ("NP", "DT NN NNS JJ", 2),
        ("NP", "NNP POS", 1),
        ("NP", "NP , NP", 0),
        ("NML", "NN NN", 1),
        ("NP", "DT NML PP", 1),
        ("PRN", "-LRB- NP -RRB-", 1),
        ("FRAG", "NP PP .", 1),
        ("UNKNOWN", "`` A B", 1),
        ("PRN", ", :", 0),
    ],
)
def test_collins(label, children, head):
    assert COLLINS.find(label, children.split()) == head


def test_rules_survive_json_and_their_file(tmp_path):
    rules = HeadRules({"NO": ["right-any é $, #", "left 1"], "1": []}, ["right"], [":", "null"], {"ON": "NO"})
    rules.save(tmp_path / "heads.yaml")
    assert HeadRules.load(tmp_path / "heads.yaml").to_dict() == rules.to_dict()
    assert HeadRules.from_dict(json.loads(json.dumps(rules.to_dict()))).find("ON", ["é", "$,", "1"]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("heads: {rules: {NP: [up NN]}}", "NP: 'up NN' must start with"),
        ("heads: {rules: {NP: left NN}}", "the rule for NP must be a list"),
        ("heads: {rules: [NP]}", "must each be a mapping"),
        ("heads: {rules: {}, defualt: [left]}", "may have only"),
        ("", "need `rules`"),
        ("heads: {", "line 1"),
    ],
)
def test_a_mistake_in_the_file(write, text, message):
    with pytest.raises(UserError, match=f"heads.yaml: .*{message}"):
        HeadRules.load(write("heads.yaml", text))


def test_coverage():
    assert COLLINS.coverage([Tree.fromstring("(TOP (S (NML (N a)) (sn (N b)) (VP (V c))))")]) == 0.75
