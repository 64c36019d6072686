"""What lsum does to stay on a GPU's fast kernels changes no result. A CPU is made to do it too."""

import pytest
import torch
from reference import BARTS, CPU, drain, engine_of, generate, random_bart, request_of
from test_packed import MODELS, assert_near, example_of, gradients, model_of, packed, padded
from tiny import write_tiny_bert, write_tiny_entailment
from torch.nn.functional import cross_entropy

from lsum_core.checks.support.entailment import Entailment
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.models.bart.vocabulary import token_loss
from lsum_core.models.baselines.extractor import load_extractor
from lsum_core.models.baselines.settings import ExtractorSettings
from lsum_core.models.gpu_kernels import VOCABULARY_MULTIPLE, pad_vocabulary
from lsum_core.text.wordpieces import WordPieces

ON_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def gpu_padding(monkeypatch):
    monkeypatch.setitem(VOCABULARY_MULTIPLE, "cpu", VOCABULARY_MULTIPLE["cuda"])


def product_shapes(profile):
    products = [
        each for each in profile.events() if each.name.startswith(("aten::mm", "aten::addmm"))
    ]
    return {size for each in products for shape in each.input_shapes for size in shape}


def test_a_cpu_does_not_copy_its_table():
    assert pad_vocabulary(table := torch.zeros(61, 4)) is table


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
@pytest.mark.parametrize(("dtype", "rounding"), [(torch.float32, 1e-4), (torch.bfloat16, 0.02)])
def test_the_loss_over_barts_vocabulary_has_aligned_products(gpu_padding, device, dtype, rounding):
    torch.manual_seed(0)
    rows, table, bias = (
        torch.randn(shape).div(2).to(device, dtype) for shape in [(5, 8), (50265, 8), (1, 50265)]
    )
    inputs = rows.requires_grad_(), table.requires_grad_()
    targets = torch.tensor([0, 7, 7, 50263, 50264], device=device)
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
        ours = token_loss(rows, table, bias, targets, 0.1)
    assert product_shapes(profile) == {5, 8, 50304}
    logits = rows.double() @ table.double().T + bias
    exact = cross_entropy(logits, targets, reduction="sum", label_smoothing=0.1)
    results = [[loss.float(), *torch.autograd.grad(loss, inputs)] for loss in (ours, exact)]
    torch.testing.assert_close(*results, rtol=rounding, atol=rounding / 10)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_padding_changes_no_loss_or_gradient(gpu_padding, model, smoothing):
    examples = [example_of(12, 200, seed) for seed in range(3)]  # two chunks of logits
    ours = gradients(model, packed(model, examples, smoothing))
    assert_near(ours, gradients(model, padded(model, examples, smoothing)), 1e-4)


@pytest.mark.parametrize("bart", [BARTS[0], BARTS[3]], ids=["tied", "untied"])
@pytest.mark.parametrize("batch", [RaggedBatch, PaddedBatch])
def test_padding_changes_no_token(gpu_padding, bart, batch):
    engine, asked = engine_of(bart, batch), [request_of(seed, beams=seed) for seed in (1, 4)]
    assert engine.network.logits(torch.zeros(1, 32)).shape == (1, 64)
    assert drain(engine, list(map(engine.submit, asked))) == [generate(bart, r) for r in asked]


def extractor(folder):
    write_tiny_bert(folder)
    load_extractor(folder, ExtractorSettings(heads=2), WordPieces.load(folder))


def entailment(folder):
    Entailment.load(str(write_tiny_entailment(folder, "neutral")), CPU)


@pytest.mark.parametrize(
    "load",
    [lambda _: model_of(), lambda _: engine_of(random_bart(0)), extractor, entailment],
    ids=["training", "decoding", "extractor", "entailment"],
)
def test_each_model_switches_off_cudnn_attention_and_no_other(load, tmp_path):
    backends = torch.backends.cuda
    backends.enable_cudnn_sdp(True)
    load(tmp_path)
    assert not backends.cudnn_sdp_enabled()
    assert backends.flash_sdp_enabled() and backends.mem_efficient_sdp_enabled()
