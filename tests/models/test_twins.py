"""The stages' small kernels give what their tensor code does."""

import pytest
import torch

from tagstruct.features import LinearScorer, Schema, Tokens
from tagstruct.features.spans import spans, spans_on_tensors
from tagstruct.pipeline.candidates import Candidates, Threshold


@pytest.fixture(params=range(5), autouse=True)
def seeded(request):
    torch.manual_seed(request.param)


@pytest.mark.parametrize("threshold", [Threshold(1.0, 1), Threshold(0.1, 3), Threshold(1e-4, 50)])
def test_pruning_with_ties_and_tokens_that_have_nothing(threshold):
    token = torch.randint(40, (300,)).sort().values
    candidates = Candidates.of(token, value=torch.arange(300))._replace(
        score=-torch.randint(9, (300,)).float()
    )
    kept = candidates.within(threshold, 50)
    assert kept.value.tolist() == candidates.within_on_tensors(threshold, 50).value.tolist()
    assert set(kept.token.tolist()) == set(token.tolist())


def test_spans():
    columns = {name: torch.randint(4, (41,), dtype=torch.int32) for name in ("class", "depth")}
    tokens, (start, end) = Tokens.of(torch.tensor([40]), columns), torch.randint(41, (2, 500))
    assert torch.equal(spans(tokens, start, end), spans_on_tensors(tokens, start, end, end > start))


@torch.no_grad()
def test_rounded_weights_are_near_and_the_same_on_both_back_ends():
    scorer = LinearScorer(Schema({"word": {"token": "token"}}, ["word"], {}), {"word": ["token.word"]}, 12)
    scorer.bag.weight.normal_()
    tokens = Tokens.of(torch.tensor([99]), {"word": torch.randint(10**6, (100,), dtype=torch.int32)})
    parts = {"word": {"token": torch.arange(100)}}
    exact = scorer(tokens, parts, "numba")
    scorer.round()
    torch.testing.assert_close(scorer(tokens, parts, "numba"), scorer(tokens, parts, "tensor"))
    torch.testing.assert_close(scorer(tokens, parts, "numba"), exact, atol=0.04, rtol=0)
