"""The residual connection and layer norm in C, against PyTorch's."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.kernels.norm import AddAndNorm


@given(st.integers(1, 9), st.integers(2, 100), st.sampled_from([0, 300]))
def test_it_is_pytorchs_even_far_from_zero(kernels, rows, width, offset):
    torch.manual_seed(0)
    (output, given), (gain, bias) = torch.randn(2, rows, width), torch.randn(2, width)
    output += offset
    exact = torch.layer_norm(output + given, [width], gain, bias, 0.1)
    kept = given.clone()
    result = AddAndNorm(kernels, gain, bias, 0.1)(output, given)
    torch.testing.assert_close(result, exact, atol=1e-3, rtol=0)
    assert torch.equal(given, kept)
