"""Models that transformers runs train alike on one rank and under ZeRO 3, and resume exactly."""

from dataclasses import replace

import pytest
import torch
from layouts import Layout, distance, train
from tiny_transformers import write_tiny

SHARDED = {"zero_stage": 3, "micro_batch_tokens": 60, "gradient_checkpointing": True}
IN_BF16 = {"zero_stage": 1, "precision": "bf16", "gradient_checkpointing": True}
SLOW = [("t5", None), ("t5", 2), ("led", None), ("led", 2), ("pegasus", None), ("llama", None)]
CASES = [("llama", 2), *(pytest.param(*each, marks=pytest.mark.slow) for each in SLOW)]


@pytest.mark.parametrize(("name", "lora"), CASES)
def test_two_ranks_equal_one_and_resume_exactly(tiny_bart, tmp_path, name, lora):
    plain = Layout(other_model=str(write_tiny(tmp_path / name, name)), lora=lora)
    layouts = {
        "whole": replace(plain, compute=SHARDED, saves="half"),
        "resumed": replace(plain, compute=SHARDED, resumes="half"),
        "bf16": replace(plain, compute=IN_BF16),
    }
    if (name, lora) != CASES[0]:
        del layouts["bf16"]
    [alone] = train(tiny_bart, tmp_path, {"alone": plain}, ranks=1).values()
    whole, resumed, *in_bf16 = train(tiny_bart, tmp_path, layouts, ranks=2).values()
    assert whole["losses"] == pytest.approx(alone["losses"], rel=1e-3)
    assert distance(whole, alone) < 1e-2 and all(distance(each, alone) < 0.2 for each in in_bf16)
    torch.testing.assert_close(resumed["weights"], whole["weights"], rtol=0, atol=0)
    assert all(("lora_" in each) == bool(lora) for each in whole["weights"])
