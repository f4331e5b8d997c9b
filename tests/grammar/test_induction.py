import pytest
from nltk import Tree

from tagstruct.grammar import HeadRules, extract
from tagstruct.grammar.induction import induce_heads, suitable_heads
from tagstruct.treebank import corpora
from tagstruct.treebank.trees import bottom_up, is_tag

COLLINS = HeadRules.collins()


@pytest.fixture(scope="module")
def trees():
    return [sentence.tree for sentence in corpora.demo().train]


def agreement(trees, rules):
    """The share of words that have the same head under `rules` as under Collins's."""
    pairs = [
        pair
        for tree in trees
        for pair in zip(extract(tree, rules).heads, extract(tree, COLLINS).heads, strict=True)
    ]
    return sum(a == b for a, b in pairs) / len(pairs)


def disguised(tree, mirror=False):
    """The tree with labels that no rule knows, and perhaps from right to left."""
    tree = tree.copy(deep=True)
    for node in list(bottom_up(tree))[:-1]:
        node.set_label("x" + node.label())
        if mirror and not is_tag(node):
            node.reverse()
    return tree


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(
    ("label", "children", "head"),
    [("S", "NP VP .", 1), ("VP", "VBD NP", 0), ("PP", "IN NP", 0), ("NP", "DT NN NN", 2), ("NP", "NP PP", 0)],
)
def test_heads_are_found_whatever_the_labels_and_word_order(trees, mirror, label, children, head):
    rules = induce_heads(disguised(tree, mirror) for tree in trees)
    labels = ["x" + child for child in children.split()]
    found = rules.find("x" + label, labels[::-1] if mirror else labels)
    assert found == (len(labels) - 1 - head if mirror else head)


def test_rules_are_induced_only_for_unknown_labels(trees, caplog, tmp_path):
    assert suitable_heads(COLLINS, trees) is COLLINS and not caplog.text
    foreign = [disguised(tree) for tree in trees]
    rules = suitable_heads(COLLINS, foreign)
    assert "cover only 0%" in caplog.text and rules.coverage(foreign) == 1
    rules.save(tmp_path / "heads.yaml")
    edited = HeadRules.load(tmp_path / "heads.yaml")
    for tree in foreign:
        derivation = extract(tree, edited)
        assert derivation == extract(tree, rules) and derivation.to_tree() == tree


@pytest.mark.parametrize("text", ["(TOP (N a))", "(TOP (X (P .) (P ,)))", "(TOP (N a) (N b))"])
def test_the_smallest_treebanks(text):
    tree = Tree.fromstring(text)
    assert extract(tree, induce_heads([tree])).to_tree() == tree


def test_agreement_with_collins_on_the_wsj_sample(corpus):
    trees = [sentence.tree for sentence in corpora.wsj_sample(corpus("nltk_data/corpora/treebank")).train]
    assert agreement(trees, induce_heads(trees)) > 0.85
