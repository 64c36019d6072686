"""Training's attention among packed sequences, against PyTorch's in each one."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.kernels.short_attention import ShortAttention
from lsum_core.models.packed import Packed, PackedAttention

LENGTHS = st.integers(1, 40) | st.sampled_from([127, 128, 129])


def with_gradients(attend, inputs, d_out):
    inputs = [each.clone().requires_grad_() for each in inputs]
    out = attend(*inputs)
    return [out, *torch.autograd.grad(out, inputs, d_out.to(out.dtype))]


@pytest.mark.parametrize(("dtype", "rounding"), [(torch.float32, 5e-5), (torch.bfloat16, 0.1)])
@given(st.lists(st.tuples(LENGTHS, LENGTHS), min_size=1, max_size=4), st.booleans())
def test_results_and_gradients_are_pytorchs(kernels, dtype, rounding, lengths, causal):
    torch.manual_seed(0)
    readers, read = zip(*lengths, strict=True)
    read = readers if causal else read
    inputs = [torch.randn(sum(each), 2, 32).to(dtype) for each in (readers, read, read)]

    def exact(queries, keys, values):
        parts = zip(queries.split(readers), keys.split(read), values.split(read), strict=True)
        by_head = ([each.transpose(0, 1) for each in own] for own in parts)
        attended = [scaled_dot_product_attention(*own, is_causal=causal) for own in by_head]
        return torch.cat(attended, 1).transpose(0, 1)

    packed = (Packed.of([[0] * length for length in each]) for each in (readers, read))
    d_out = torch.randn(sum(readers), 2, 32)
    ways = [PackedAttention(*packed, 0.0, causal)]
    if max(*readers, *read) <= 128:
        ways.append(ShortAttention(kernels, readers, read, causal))
    theirs = with_gradients(exact, [each.double() for each in inputs], d_out)
    for attend in ways:
        ours = with_gradients(attend, inputs, d_out)
        assert all(each.dtype == dtype for each in ours)
        torch.testing.assert_close(ours, theirs, atol=rounding, rtol=rounding, check_dtype=False)
