"""The int8 linear layer in C, against PyTorch's product in fp32."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from lsum_core.errors import UserError
from lsum_core.kernels.library import AVX512, build
from lsum_core.kernels.linear import PackedLinear

pytestmark = pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="needs AVX2")


@pytest.fixture(scope="module")
def layer_of(kernels):
    return partial(PackedLinear, kernels)


def error_of(result, exact):
    return ((result - exact).norm() / exact.norm()).item()


@given(st.integers(1, 20), st.integers(1, 200), st.integers(1, 100))
def test_any_shape_is_near_the_exact_product(layer_of, rows, inputs, outputs):
    torch.manual_seed(0)
    weight, bias, given = (
        torch.randn(outputs, inputs),
        torch.randn(outputs),
        torch.randn(rows, inputs),
    )
    error = layer_of(weight, bias)(given) - (given @ weight.T + bias)
    assert (error.abs() <= 0.02 * given.norm(dim=1)[:, None] * weight.norm(dim=1)).all()


def test_its_gelu_is_pytorchs(layer_of):
    inputs = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e20, 1e20])])
    result = layer_of(torch.zeros(1001, 1), inputs, gelu=True)(torch.ones(1, 1))[0]
    exact = torch.nn.functional.gelu(inputs)
    torch.testing.assert_close(result, exact, atol=1e-5, rtol=1e-6)


def test_a_row_does_not_depend_on_its_neighbours(layer_of):
    torch.manual_seed(0)
    # There are more rows than are multiplied at a time.
    layer, rows = layer_of(torch.randn(40, 4096), bias := torch.randn(40)), torch.randn(131, 4096)
    rows[1], rows[2], rows[3, 7] = 1000 * rows[1], 0.0, torch.nan
    together = layer(rows)
    assert torch.equal(together[2], bias) and together[3].isnan().all()
    for row in (0, 1, 4, 55, 56, 130):
        assert torch.equal(together[[row]], layer(rows[[row]]))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_bytes_do_not_overflow(layer_of, sign):
    # The rotation spreads a block's first number evenly, so every byte is as large as it can be.
    spikes = torch.zeros(1, 1024).index_fill(1, torch.arange(0, 1024, 64), 1)
    result = layer_of(sign * spikes.expand(32, -1), torch.zeros(32))(spikes.expand(5, -1))
    torch.testing.assert_close(result, torch.full((5, 32), sign * 16.0), rtol=0.02, atol=0)


def test_one_huge_feature_does_not_drown_the_others(layer_of):
    torch.manual_seed(0)
    weight, rows = torch.randn(64, 768), torch.randn(8, 768)
    weight[:, 5], rows[:, 5] = 0, 60
    step = 60 / 127
    unrotated = error_of((rows / step).round() * step @ weight.T, exact := rows @ weight.T)
    assert error_of(layer_of(weight, torch.zeros(64))(rows), exact) < unrotated / 2


@pytest.mark.parametrize("damage", [torch.nan, torch.inf])
def test_damaged_weights_are_refused(layer_of, damage):
    weight = torch.ones(8, 100)
    weight[3, 70] = damage
    with pytest.raises(UserError, match="weights are damaged"):
        layer_of(weight, torch.zeros(8))


@pytest.mark.parametrize("instructions", [(), AVX512], ids=["AVX2", "AVX-512"])
def test_a_library_is_compiled_once_and_with_no_warning(tmp_path, instructions):
    build(tmp_path, flags := [*instructions, "-O0", "-Wall", "-Werror"])
    [file] = tmp_path.iterdir()
    built = file.stat().st_mtime_ns
    build(tmp_path, flags)
    assert [each.stat().st_mtime_ns for each in tmp_path.iterdir()] == [built]


def test_without_a_compiler_pytorch_decodes_and_the_user_is_told(tiny_bart):
    script = f"""
import logging, lsum_core
logging.basicConfig()
summarizer = lsum_core.load({str(tiny_bart)!r}, precision="int8", entailment=False)
print(summarizer.summarize("Some cats are red.", min_tokens=5, max_tokens=5).summary_tokens)
"""
    environment = os.environ | {"CC": "no-such-compiler"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "5\n" and done.stderr.count("They need gcc") == 1


def test_pytorchs_default_type_changes_nothing(layer_of):
    weight, bias, rows = torch.randn(40, 70), torch.randn(40), torch.randn(9, 70)
    usual = layer_of(weight, bias)(rows)
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert torch.equal(layer_of(weight, bias)(rows), usual)
    finally:
        torch.set_default_dtype(torch.float32)


@given(st.integers(1, 12), st.integers(1, 200), st.just(70), st.integers(0, 9))
@example(131, 200, 4096, 0)  # There are more rows than are multiplied at a time.
def test_each_row_gets_the_log_softmax_of_its_own_strips(layer_of, rows, outputs, inputs, seed):
    torch.manual_seed(seed)
    layer = layer_of(torch.randn(outputs, inputs), torch.randn(outputs))
    given = torch.randn(rows, inputs) * (70 / inputs) ** 0.5
    chosen = torch.randint(outputs, [rows, 3])
    wanted = np.stack([layer.strips(own.numpy()) for own in chosen])
    is_near = (torch.arange(outputs) // 32 == chosen[..., None] // 32).any(1)
    exact = layer(given).masked_fill(~is_near, -torch.inf).log_softmax(1)
    torch.testing.assert_close(layer.log_softmax(given, wanted), exact, atol=1e-4, rtol=0)


@given(st.integers(1, 200), st.integers(1, 100))
def test_it_gives_back_its_weights(layer_of, inputs, outputs):
    torch.manual_seed(0)
    weight, chosen = torch.randn(outputs, inputs), torch.randint(outputs, [9])
    assert error_of(layer_of(weight, torch.zeros(outputs))[chosen], weight[chosen]) < 0.025
