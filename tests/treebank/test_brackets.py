import random

import pytest
from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.treebank import format_tree, read
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.spelling import canonical

PLAIN = "(TOP (S (NP (NN Ice)) (VP (VBZ melts))))"


@pytest.mark.parametrize(
    "text",
    [
        "\n( (S \n    (NP-SBJ (NN Ice) )\n    (VP (VBZ melts) )))\n",
        "(\n(S\n(NP (NN Ice))\n(VP (VBZ\nmelts))))",
        "(ROOT (S (NP (NN Ice)) (VP (VBZ melts))))",
        "( (ROOT (S (NP (NN Ice)) (VP (VBZ melts)))) )",
        "(S (NP (NN Ice))\n  (VP (VBZ melts)))",
        "((S(NP(NN Ice))(VP(VBZ\tmelts))))",
        f"*x*x*x*\n*x* (C) Nobody *x*\n\n{PLAIN}\n",
        f"<DOC>\n<S ID=1>\n{PLAIN}\n</S>\n</DOC>\n",
        f"<p><s id=1> {PLAIN} </s></p>\n<note>(C) Nobody</note>\n",
        "<s>(\n  (S (NP (NN Ice)) (VP (VBZ melts))))</s>\n",
        "\ufeff( (S (NP (NN Ice))\r\n  (VP (VBZ melts))) )\r\n\r\n",
        "( (S (NP=2 (NN Ice)) (VP-X-1 (VBZ melts) (SBAR (WHNP-3 (-NONE- 0)) (S (-NONE- *T*-3))))) )",
        "( (S (NP-SB##a=b## (NN-NK##lem=ice-cap|n=sg## Ice)) (VP (VBZ##lem=--|_## melts))))",
    ],
)
def test_spellings_of_one_tree(write, text):
    [sentence] = read(write("no_suffix", text))
    assert format_tree(sentence.tree) == PLAIN
    assert (sentence.words, sentence.tags, sentence.heads) == (("Ice", "melts"), ("NN", "VBZ"), None)


@pytest.mark.parametrize(
    "text",
    [
        "(TOP (ADVP|PRT (VBN|JJ worn)))",
        "(TOP (NP (CD 7\xa0000) (CD 1\u2009m)))",
        r"(TOP (PRN (-LRB- -LRB-) (CD 3\/8) (NN cup-LRB-s-RRB-) (-RRB- -RCB-)))",
        "(TOP (INTJ (UH Oh)) (, ,) (S (VB go)))",
        "(TOP (SYM ¶))",
        "(TOP (X (SYM <b>) (SYM </b>)))",
        "(TOP (S (S (NP (NP (NP (NN Mist)))))))",
        "(TOP (NP (# #) (NN-X y) (PRP$ 它)))",
    ],
)
def test_trees_are_written_back_unchanged(write, text):
    [sentence] = read(write("a.mrg", text))
    assert format_tree(sentence.tree) == text


def test_several_trees_on_a_line(write):
    assert [s.words for s in read(write("a.mrg", "(X (A a)) ( (B b) )(C c)"))] == [("a",), ("b",), ("c",)]


@pytest.mark.parametrize("empty", ["(())", "()", "(ROOT ())", "( (S (NP (-NONE- *))) )"])
def test_a_wordless_tree_keeps_its_place_but_is_not_trained_on(write, caplog, empty):
    path = write("a.mrg", f"{PLAIN}\n{empty}\n{PLAIN}\n")
    assert [len(s.words) for s in read(path)] == [2, 0, 2]
    assert [s.where for s in read_treebank(path)] == [f"{path}, line 1", f"{path}, line 3"]
    assert f"{path}, line 2: no words" in caplog.text


def test_lemma_leaves_need_their_option(write):
    path = write("a.tbf", "(\n  (S\n    (nc gatos gato)\n    (vm comen comer)))\n")
    with pytest.raises(UserError, match=r"line 3: .*--lemma-leaves"):
        read_treebank(path)
    [sentence] = read_treebank(path, lemma_leaves=True)
    assert (sentence.words, sentence.lemmas) == (("gatos", "comen"), ("gato", "comer"))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("( (S (NP (NN Ice) (VP (VBZ melts))) )", "not closed"),
        ("(S (NP (NN Ice)\n  (VP (VBZ melts)))", "not closed"),
        ("(S (NN Ice)))", "closing bracket too many"),
        ("(S Ice (VBZ melts))", "'Ice' is not in a"),
        ("(S (NN) (VBZ melts))", "both a tag and a word"),
        ("(S (NN Ice) ((VBZ melts)))", "no label"),
        ("Chapter one", "'Chapter' is not in a"),
        ("(X " * 502 + "(A a)" + ")" * 502, "more than 500 deep"),
        ("(X " + "(A a)" * 5001 + ")", "5,001 words"),
    ],
    ids=lambda value: value[:25],
)
def test_a_fault_names_its_line_and_spoils_one_tree(write, caplog, bad, cause):
    path = write("a.mrg", f"{PLAIN}\n{bad}\n{PLAIN}\n{PLAIN}\n")
    with pytest.raises(UserError, match=f"a.mrg, line 2: .*{cause}"):
        read_treebank(path)
    assert [format_tree(s.tree) for s in read_treebank(path, skip_bad=True)] == [PLAIN] * 3
    assert "skipped 1 bad" in caplog.text


def test_the_deepest_tree_allowed_is_read_and_written(write):
    text = "(TOP " + "(X " * 500 + "(A a)" + ")" * 501
    [sentence] = read(write("a.mrg", text))
    assert format_tree(sentence.tree) == text


@pytest.mark.parametrize("seed", range(5))
def test_any_words_read_back(write, seed):
    rng = random.Random(seed)
    for _ in range(40):
        words = ["".join(rng.choices("ab()[]\\/#_-*é😭 \t\n\r\xa0", k=rng.randint(1, 3))) for _ in range(6)]
        nodes = [Tree(rng.choice(["NN", "$(", "-LRB-"]), [word]) for word in words]
        for _ in range(rng.randrange(8)):
            i = rng.randrange(len(nodes))
            j = rng.randint(i + 1, len(nodes))
            nodes[i:j] = [Tree(rng.choice(["S", "NP"]), nodes[i:j])]
        text = format_tree(Tree("TOP", nodes))
        [sentence] = read(write("a.mrg", text))
        assert list(map(canonical, sentence.words)) == list(map(canonical, words))
        assert format_tree(sentence.tree) == text
        if "\xa0" not in text:
            assert Tree.fromstring(text) == sentence.tree
