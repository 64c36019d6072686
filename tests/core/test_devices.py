"""Why a GPU cannot be used, and how many documents one that can will hold."""

import json

import pytest
import torch

from lsum_core.decoding.memory import GIB, fitted_to_gpu
from lsum_core.devices import best_device, gpu_problem, has_kernels
from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.models.settings import EngineSettings

BART_LARGE = {"d_model": 1024, "vocab_size": 50265, "max_position_embeddings": 1024} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 12), ("ffn_dim", 4096), ("attention_heads", 16))
}


@pytest.mark.skipif(torch.backends.cuda.is_built(), reason="needs PyTorch's CPU wheel")
def test_a_cpu_wheel_is_named_as_the_cause():
    assert "was built without CUDA" in gpu_problem()
    assert best_device("auto").type == "cpu"
    with pytest.raises(UserError, match=r"A GPU was asked for.*Install a CUDA build"):
        best_device("gpu")


@pytest.mark.parametrize(
    ("capability", "targets", "runs"),
    [
        (89, ["sm_75", "sm_80", "sm_90"], True),
        (90, ["sm_80", "sm_90a"], True),
        (70, ["sm_75", "sm_80", "compute_120"], False),
        (120, ["sm_80", "sm_90"], False),
        (120, ["sm_90", "compute_90"], True),
    ],
)
def test_a_card_needs_machine_code_of_its_generation_or_older_ptx(capability, targets, runs):
    assert has_kernels(capability, targets) == runs


@pytest.fixture
def large(tiny_bart, tmp_path):
    """Only its configuration is read."""
    for file in tiny_bart.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    config = json.loads((tiny_bart / "config.json").read_text()) | BART_LARGE
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "generation_config.json").write_text('{"num_beams": 4, "max_length": 700}')
    return open_model(str(tmp_path))


def test_a_gpus_batch_grows_with_its_memory_and_fits_its_cache(large):
    fitted = [fitted_to_gpu(EngineSettings(), large, n * GIB, has_bf16=True) for n in (1, 12, 80)]
    small, half_an_l4, h100 = (each["max_batch"] for each in fitted)
    assert 1 == small < half_an_l4 < h100 <= 64
    document_bytes = (1024 + 4 * 700) * 2 * 12 * 1024 * 2
    assert all(each["max_batch"] * document_bytes < each["cache_gib"] * GIB for each in fitted[1:])
    assert fitted[1]["cache_gib"] == pytest.approx((12 - 0.85) / 2, abs=0.02)


def test_the_users_batch_is_kept_as_far_as_it_fits(large):
    def batch(**settings):
        fitted = fitted_to_gpu(EngineSettings(**settings), large, 24 * GIB, has_bf16=True)
        return fitted["max_batch"]

    assert batch(max_batch=2) == 2
    assert batch(max_batch=500) == batch() > batch(precision="fp32") > batch(cache_gib=1)
