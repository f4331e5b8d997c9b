"""From words to word pieces and vectors."""

import random

import pytest
import torch

from tagstruct.networks import checkpoints, pretrained
from tagstruct.networks.int8 import Int8Linear, in_int8
from tagstruct.networks.store import VectorStore
from tagstruct.text.detokenising import detokenised
from tagstruct.treebank.spelling import canonical_words

SENTENCES = [
    ("the", "cat", "sat", "."),
    ("Hi",),
    ("a", "long", "sentence", "needs", "several", "windows") * 3,
]


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    architecture, layers = checkpoints.look_up(str(tiny_encoder), [0.33, 0.67])
    return pretrained.Pretrained.fetch(str(tiny_encoder), architecture, layers).requires_grad_(False)


def test_penn_escapes_and_clitics_become_ordinary_text():
    words = ["``", "I", "do", "n't", "-LRB-", "yet", "-RRB-", "own", "1\\/2", ".", "''"]
    text, spans = detokenised(canonical_words(words))
    assert text == '"I don\'t (yet) own 1/2."'
    assert [text[start:end] for start, end in spans][1:5] == ["I", "do", "n't", "("]


def test_layers_above_the_deepest_in_use_are_cut_off(encoder):
    assert encoder.layers == [1, 2]
    assert len(encoder.model.encoder.layer) == 2


def test_a_word_is_the_mean_of_its_pieces_and_the_root_is_the_first_token(encoder):
    ids = encoder.splitter.tokenizer.encode("the cat").ids
    states = encoder.model(input_ids=torch.tensor([ids]), output_hidden_states=True).hidden_states[2][0]
    wanted = torch.stack([states[0], states[1], states[2:5].mean(0)])
    torch.testing.assert_close(encoder([("the", "cat")])[:, 1], wanted)


def test_a_piece_across_two_words_belongs_to_both(encoder):
    assert encoder.splitter.split(["do", "n't"]).tokens == [range(1), range(1, 2), range(1, 4)]


def test_vectors_do_not_depend_on_the_batch(encoder):
    alone = torch.cat([encoder([words]) for words in SENTENCES])
    torch.testing.assert_close(encoder(SENTENCES), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("count", [1, 21, 22, 23, 24, 40, 333])
def test_windows_keep_every_piece_once_and_with_context(encoder, count):
    words = random.Random(count).choices("abcdefgh", k=count)
    windows = encoder.splitter.split(words).windows
    kept = [window.ids[i] for window in windows for i in window.kept]
    assert kept == [encoder.splitter.tokenizer.token_to_id(word) for word in words]
    assert all(len(window.ids) <= 24 for window in windows)
    assert all(window.kept.start > 4 for window in windows[1:])
    assert all(len(window.ids) - window.kept.stop > 4 for window in windows[:-1])


@pytest.mark.parametrize(
    "words",
    [("\u200b",), ("\u200b", "a"), ("a", "\u00ad", "b"), ("a", "\x00"), ("\ud800",), ("x" * 500, "y")],
)
def test_every_word_gets_a_vector(encoder, words):
    vectors = encoder([words])
    assert vectors.shape == (len(words) + 1, 2, 32)
    assert vectors.isfinite().all()
    assert vectors.abs().sum(2).all()


def test_a_special_token_in_the_text_stays_text(encoder):
    [window] = encoder.splitter.split(["[SEP]"]).windows
    assert window.ids.count(encoder.splitter.tokenizer.token_to_id("[SEP]")) == 1


def test_stored_vectors_equal_fresh_ones_and_are_made_once(encoder):
    kept = {}

    def keep(key, make):
        return kept.setdefault(key, kept.get(key) or make())

    first, second = VectorStore(encoder), VectorStore(encoder)
    assert first.fill(SENTENCES, keep, mixed=False).encoded == len(SENTENCES)
    assert second.fill(SENTENCES, keep, mixed=False).encoded == 0
    assert torch.equal(second(SENTENCES), VectorStore(encoder)(SENTENCES))
    assert second.fill(SENTENCES[:2], keep, mixed=False).encoded == 2


def test_int8_is_close_and_leaves_the_original_alone(encoder):
    exact = encoder(SENTENCES)
    error = (in_int8(encoder)(SENTENCES) - exact).std() / exact.std()
    assert 0 < error < 0.1
    assert torch.equal(encoder(SENTENCES), exact)


@torch.no_grad()
def test_int8_keeps_small_inputs_beside_a_huge_one():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(64, 16), torch.randn(2, 40, 64)
    rows[..., 0] = 500
    exact = layer(rows[1])
    assert (Int8Linear(layer, rows[0])(rows[1]) - exact).std(0).mean() < 0.15 * exact.std(0).mean()


def test_only_the_start_of_a_huge_word_is_encoded(encoder):
    assert sum(len(window.kept) for window in encoder.splitter.split(["a.b" * 5000]).windows) <= 100
