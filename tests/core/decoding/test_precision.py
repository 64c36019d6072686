import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from reference import random_bart

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.byte_attention import ByteAttention
from lsum_core.decoding.network import Network
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.precision import Int8Linear, Precision, _fbgemm, _onednn
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.devices import has_onednn
from lsum_core.errors import UserError
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.settings import DecodingSettings

CPU = torch.device("cpu")
INT8 = pytest.mark.skipif(not has_onednn(CPU), reason="needs an x86 CPU with AVX2")


@pytest.mark.parametrize("batch", [RaggedBatch, PaddedBatch])
@pytest.mark.parametrize(
    ("name", "error"), [("fp32", 1e-5), ("bf16", 0.05), pytest.param("int8", 0.05, marks=INT8)]
)
@torch.inference_mode()
def test_each_precision_is_near_transformers(name, error, batch):
    bart, source = random_bart(0, init_std=0.1), [0, 7, 8, 9, 2]
    network = Network(Checkpoint.of_model(bart), Precision(name, CPU))
    request = Request(source, DecodingSettings(min_tokens=0, max_tokens=5))
    (batch := batch(network)).add(search := BeamSearch(request, network.architecture))
    logits = bart(torch.tensor([source]), decoder_input_ids=torch.tensor([[2]])).logits
    torch.testing.assert_close(batch.step([search]), logits[0].log_softmax(-1), atol=error, rtol=0)


@INT8
@pytest.mark.parametrize("kernel", [_onednn, _fbgemm])
def test_either_kernel_gives_the_exact_product(kernel):
    torch.manual_seed(0)
    weight, scales = torch.randint(-63, 64, (96, 64), dtype=torch.int8), torch.rand(96)
    rows = torch.randint(256, (5, 64), dtype=torch.uint8)
    expected = rows.float() @ weight.float().T * scales
    torch.testing.assert_close(kernel(weight, scales)(rows), expected)


@INT8
@pytest.mark.parametrize("tokens", [1, 63, 64, 65, 200])
@pytest.mark.parametrize("beams", [1, 5])
def test_attention_to_bytes_is_near_the_exact_one(tokens, beams):
    torch.manual_seed(0)
    entries, queries = torch.randn(2, 3, tokens, 16), torch.randn(1, 3, beams, 16)
    exact = torch.nn.functional.scaled_dot_product_attention(queries, entries[:1], entries[1:])
    torch.testing.assert_close(ByteAttention(entries)(queries), exact, atol=0.02, rtol=0)


@INT8
def test_an_int8_row_does_not_depend_on_its_neighbours():
    torch.manual_seed(0)
    linear, rows = Int8Linear(torch.randn(96, 64), torch.randn(96)), torch.randn(5, 64)
    rows[1], rows[2], rows[3] = 1000 * rows[1], 0.0, torch.nan
    together = linear(rows)
    assert torch.equal(together[2], linear.bias)
    for row in (0, 1, 4):
        assert torch.equal(together[[row]], linear(rows[[row]]))


@INT8
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("bulk", [False, True])
def test_the_largest_bytes_do_not_overflow(sign, bulk):
    linear = Int8Linear(torch.full((64, 512), sign * 2.0), torch.zeros(64), bulk=bulk)
    rows = torch.ones(4, 512)
    rows[:, 0] = 0  # so that the others become 255
    torch.testing.assert_close(linear(rows), torch.full((4, 64), sign * 1022.0))


@INT8
def test_nor_do_they_without_vnni():
    """FBGEMM can be held to AVX2, in a new process."""
    script = """
import torch
from lsum_core.decoding.precision import Int8Linear

torch.cpu._is_vnni_supported = lambda: False
rows = torch.ones(4, 512).index_fill(1, torch.tensor(0), 0)
print(Int8Linear(torch.full((64, 512), 2.0), torch.zeros(64))(rows).mean().item())
"""
    environment = os.environ | {"FBGEMM_ENABLE_INSTRUCTIONS": "AVX2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert float(output) == pytest.approx(1022)


@INT8
def test_kernels_for_earlier_lengths_are_not_kept():
    script = """
import torch
from reference import engine_of

encode = engine_of().network.encode
for length in range(5, 30):
    encode([4] * length)
with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON_CREATION):
    encode([4] * 5)
"""
    environment = {name: value for name, value in os.environ.items() if "CAPACITY" not in name}
    command, here = [sys.executable, "-c", script], Path(__file__).parents[1]
    assert b"cache_miss" in subprocess.check_output(command, cwd=here, env=environment)


@INT8
@pytest.mark.parametrize("damage", [torch.nan, torch.inf])
def test_int8_does_not_hide_damaged_weights(damage):
    with pytest.raises(UserError, match="weights are damaged"):
        Int8Linear(torch.ones(8, 8).fill_diagonal_(damage), torch.zeros(8))


@INT8
def test_auto_takes_int8_on_a_cpu_where_it_pays():
    assert [Precision.choose("auto", CPU, width).name for width in (32, 768)] == ["fp32", "int8"]


def test_int8_is_refused_on_a_gpu():
    with pytest.raises(UserError, match="int8 needs an x86 CPU"):
        Precision.choose("int8", torch.device("cuda"), 768)
