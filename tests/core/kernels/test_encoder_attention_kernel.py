"""An encoder's attention in C, against its definition in PyTorch."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.kernels.encoder_attention import DisentangledAttention, attend_within


def attended(qkv, terms=0):
    queries, keys, values = qkv.double().permute(1, 2, 0, 3)
    weights = ((queries @ keys.mT + terms) / qkv.shape[3] ** 0.5).softmax(2)
    return (weights @ values).transpose(0, 1).float()


@given(st.integers(1, 70), st.integers(1, 3), st.sampled_from([16, 48, 64]))
def test_any_shape_is_near_exact_attention(kernels, tokens, heads, width):
    torch.manual_seed(0)
    qkv = torch.randn(tokens, 3, heads, width)
    torch.testing.assert_close(attend_within(kernels, qkv), attended(qkv), atol=2e-3, rtol=0)


@pytest.mark.parametrize("value", [-3e4, 0, 1e-3, 1])
def test_no_sum_overflows_when_every_number_is_the_largest(kernels, value):
    qkv = torch.full([1024, 3, 2, 64], value, dtype=torch.float32)
    torch.testing.assert_close(attend_within(kernels, qkv), qkv[:, 2], atol=0, rtol=1e-3)


def test_faint_weights_count_beside_one_that_takes_nearly_all(kernels):
    qkv = torch.zeros(1024, 3, 1, 16)
    qkv[:, 0, 0, 0], qkv[0, 1, 0, 0], qkv[1:, 2] = 4, 9, 1
    torch.testing.assert_close(attend_within(kernels, qkv), attended(qkv), atol=2e-3, rtol=0)


@given(st.integers(1, 50), st.integers(0, 20), st.booleans())
def test_queries_and_keys_meet_their_distances(kernels, tokens, spare, first_only):
    torch.manual_seed(0)
    farthest, readers = tokens + spare - 1, 1 if first_only else tokens
    qkv, positions = torch.randn(tokens, 3, 2, 32), torch.randn(9, 2, 2, 32)
    buckets, places = torch.randint(9, [2 * farthest + 1]), torch.arange(tokens)
    between = positions[buckets[places[:, None] - places + farthest]]
    terms = torch.einsum("qhc,qkhc->hqk", qkv[:, 0], between[:, :, 1])
    terms += torch.einsum("khc,qkhc->hqk", qkv[:, 1], between[:, :, 0])
    result = DisentangledAttention(kernels, positions, buckets)(qkv, readers)
    torch.testing.assert_close(result, attended(qkv, terms)[:readers], atol=4e-3, rtol=0)
