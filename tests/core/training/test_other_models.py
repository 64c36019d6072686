"""Models that transformers runs train alike on one rank and under ZeRO 3, and resume exactly."""

from dataclasses import replace

import pytest
import torch
from layouts import Layout, distance, train
from tiny_transformers import write_tiny

CASES = [(name, lora) for name in ("t5", "led", "llama") for lora in (None, 2)] + [
    ("pegasus", None)
]
SHARDED = {"zero_stage": 3, "micro_batch_tokens": 60, "gradient_checkpointing": True}
IN_BF16 = {"zero_stage": 1, "precision": "bf16", "gradient_checkpointing": True}


@pytest.fixture(scope="module")
def results(tmp_path_factory, tiny_bart):
    scratch, alone, shared = tmp_path_factory.mktemp("other-models"), {}, {}
    for name, lora in CASES:
        folder, key = str(write_tiny(scratch / name, name)), f"{name}-{lora}"
        alone[key] = plain = Layout(other_model=folder, lora=lora)
        shared[key] = replace(plain, compute=SHARDED, saves=key)
        shared[f"{key} resumed"] = replace(plain, compute=SHARDED, resumes=key)
    shared["bf16"] = replace(alone["llama-2"], compute=IN_BF16)
    return train(tiny_bart, scratch, alone, ranks=1), train(tiny_bart, scratch, shared, ranks=2)


@pytest.mark.parametrize(("name", "lora"), CASES)
def test_two_ranks_with_zero_3_equal_one_and_resume_exactly(results, name, lora):
    key = f"{name}-{lora}"
    alone, shared = (each[key] for each in results)
    assert shared["losses"] == pytest.approx(alone["losses"], rel=1e-3)
    assert distance(shared, alone) < 1e-2
    torch.testing.assert_close(
        results[1][f"{key} resumed"]["weights"], shared["weights"], rtol=0, atol=0
    )
    assert all(("lora_" in each) == bool(lora) for each in shared["weights"])


def test_lora_trains_in_bf16_too(results):
    alone, shared = results
    assert shared["bf16"]["losses"] == pytest.approx(alone["llama-2"]["losses"], rel=0.02)
    assert distance(shared["bf16"], alone["llama-2"]) < 0.2
