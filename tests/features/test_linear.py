"""The hashes that saved models rely on, and the fused kernel against the embedding bag."""

import copy
import pickle

import pytest
import torch

from tagstruct.features import LinearScorer, Schema, Tokens
from tagstruct.features.hashing import hash_text, hash_texts
from tagstruct.features.lexicon import Lexicon
from tagstruct.treebank import Sentence

TEMPLATES = ["head.word + mod.tag[-1]", "head.tag + between.tag + mod.tag", "mod.word + {label, label.side}"]
SCHEMA = Schema(
    {"arc": {"head": "token", "mod": "token", "label": "label"}},
    ["word", "tag"],
    {"label": {"id": torch.arange(4), "side": torch.tensor([0, 1, 0, 1])}},
)
TOKENS = Tokens.of(
    torch.tensor([5, 2]),
    {
        "word": hash_texts(["(root)", "a", "big", "old", "dog", "barks", "(root)", "a", "dog"]),
        "tag": hash_texts(["(root)", "D", "A", "A", "N", "V", "(root)", "D", "N"]),
    },
)


def arcs(*rows):
    return {"arc": dict(zip(("head", "mod", "label"), torch.tensor(rows).T.contiguous(), strict=True))}


def ids(template, *rows):
    scorer = LinearScorer(SCHEMA, {"arc": [template]}, bits=20)
    [(_, _, found, _)] = scorer.features(TOKENS, arcs(*rows))
    return found.flatten().tolist()


def test_the_hashes_never_change():
    assert hash_text("naïve") == 1427079526
    assert [ids(template, (4, 1, 2)) for template in TEMPLATES] == [[742393], [451334], [771716, 771714]]


def test_the_same_values_give_the_same_feature_and_order_matters():
    first, again, reverse = ids("head.word + mod.word", (4, 1, 0), (8, 7, 0), (1, 4, 0))
    assert first == again != reverse


def test_an_offset_stops_at_the_end_of_the_sentence():
    assert len(set(ids("mod.word[+1]", (4, 5, 0), (7, 8, 0)))) == 1


def test_each_tag_between_counts_once():
    assert [len(ids("between.tag", (head, 1, 0))) for head in (2, 3, 4, 5)] == [0, 1, 1, 2]


def test_the_labels_of_a_feature_share_a_cache_line():
    found = ids("mod.word + label", *((4, 1, label) for label in range(4)))
    assert len(set(found)) == 4
    assert len({slot // 16 for slot in found}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_agrees_with_the_embedding_bag(seed):
    torch.manual_seed(seed)
    scorer = LinearScorer(SCHEMA, {"arc": TEMPLATES}, bits=10)
    scorer.bag.weight.detach().normal_()
    parts = arcs(*((h, m, label) for h in range(6) for m in range(1, 6) for label in range(4) if h != m))
    upstream = torch.randn(100) * (torch.rand(100) < 0.5)
    results = []
    for backend in ("numba", "tensor"):
        scores = scorer(TOKENS, parts, backend)
        [gradient] = torch.autograd.grad(scores, scorer.bag.weight, upstream)
        assert gradient.is_sparse
        results.append((scores, gradient.to_dense()))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


copiers = pytest.mark.parametrize("copier", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])


@copiers
@pytest.mark.parametrize("backend", ["numba", "tensor"])
def test_a_copy_of_a_scorer_scores_alike_and_has_weights_of_its_own(copier, backend):
    scorer = LinearScorer(SCHEMA, {"arc": TEMPLATES}, bits=10)
    scorer.bag.weight.detach().copy_(torch.arange(1024.0)[:, None])
    parts = arcs((4, 1, 2), (5, 4, 0), (8, 7, 3))
    scores, twin = scorer(TOKENS, parts, backend), copier(scorer)
    scorer.bag.weight.detach().zero_()
    assert scores.all() and torch.equal(twin(TOKENS, parts, backend), scores)
    assert [hasher for _, hasher in twin.types] == list(twin.hashers)  # So that `to` moves them.


@copiers
def test_a_copy_of_a_lexicon_gives_the_same_columns(copier):
    sentence = Sentence(("Dogs", "bark"), lemmas=("dog", "bark"), morphology=("Plur", "Pres|Plur"))
    lexicon = Lexicon.collect([sentence] * 2, [("N", "V")] * 2, given=True, common=1, frequent=2)
    expected = lexicon.tokens([sentence], True, torch.device("cpu")).columns
    twin = copier(lexicon)
    assert twin.to_dict() == lexicon.to_dict()
    lexicon.counts.clear()
    lexicon.rows.clear()
    torch.testing.assert_close(twin.tokens([sentence], True, torch.device("cpu")).columns, expected)
