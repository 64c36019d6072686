"""The layout changes the speed of the DeepSpeed step, and never its result."""

import pytest
import torch
from layouts import OPTIMIZER, RATE, STEPS, Layout, distance, examples_of, train
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from lsum_core.models.bart.checkpoint import INPUT_GAIN, OUTPUT_GAIN
from lsum_core.models.bart.model import load_for_training
from lsum_core.models.controls import no_conditioning

ROUNDING = {"fp32": 1e-4, "bf16": 0.02}
VARIANTS = {
    f"zero{stage}-{precision}{'-offload' * offload}": {
        "zero_stage": stage,
        "precision": precision,
        "offload_optimizer": offload,
        "micro_batch_tokens": 60,
    }
    for stage in range(4)
    for precision in ROUNDING
    for offload in ([False, True] if stage else [False])
}
ONE_EXCHANGE = [name for name in VARIANTS if name.startswith(("zero0", "zero1"))]


def with_resumes(variants, watched=False):
    layouts = {}
    for name, compute in variants.items():
        layouts[name] = Layout(compute, watches_reductions=watched)
        layouts[f"{name} whole"] = Layout(compute, dropout=0.1, saves=name)
        layouts[f"{name} resumed"] = Layout(compute, dropout=0.1, resumes=name)
    return layouts


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


@pytest.fixture(scope="module")
def reference(tiny_bart, scratch):
    return train(tiny_bart, scratch, {"plain": Layout(saves="one rank")}, ranks=1)["plain"]


@pytest.fixture(scope="module")
def two_ranks(tiny_bart, scratch, reference):
    layouts = with_resumes(VARIANTS, watched=True)
    for stage in range(4):
        layouts[f"moved to zero{stage}"] = Layout({"zero_stage": stage}, resumes="one rank")
        layouts[f"recomputed zero{stage}"] = Layout(
            {"zero_stage": stage, "gradient_checkpointing": True}
        )
        layouts[f"untied zero{stage}"] = Layout({"zero_stage": stage}, untied=True)
    for name in ONE_EXCHANGE:
        for budget in (1, 1000):
            compute = VARIANTS[name] | {"micro_batch_tokens": budget}
            layouts[f"{name} by {budget}"] = Layout(compute, counts_exchanges=True)
    return train(tiny_bart, scratch, layouts, ranks=2)


@pytest.fixture(scope="module")
def one_rank(tiny_bart, tmp_path_factory):
    return train(tiny_bart, tmp_path_factory.mktemp("alone"), with_resumes(VARIANTS), ranks=1)


@pytest.fixture(scope="module")
def on_gpu(tiny_bart, scratch):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    ranks = min(2, torch.cuda.device_count())
    return train(tiny_bart, scratch, with_resumes(VARIANTS), ranks=ranks, device="cuda")


def test_the_step_equals_a_plain_pytorch_loop_over_single_examples(tiny_bart, reference):
    model = load_for_training(tiny_bart, 0, extractive=True, controls=True, dropout=0.0)
    adam = torch.optim.AdamW(model.parameters(), RATE, eps=OPTIMIZER["epsilon"], weight_decay=0.01)
    for step in range(1, STEPS + 1):
        logits, targets, label_logits, labels = [], [], [], []
        for example in examples_of(step):
            source = torch.tensor([example.source])
            rows = model.bart.model.shared(torch.tensor([[2, *example.target[:-1]]]))
            conditioning = (
                no_conditioning(len(example.target))
                if example.conditioning is None
                else example.conditioning
            )
            before, after = model.controls(torch.from_numpy(conditioning)).chunk(2, dim=1)
            output = model.bart(source, decoder_inputs_embeds=rows + INPUT_GAIN * before)
            logits.append(output.logits[0] + OUTPUT_GAIN * model.bart.lm_head(after))
            targets += example.target
            starts = (source[0] == 0).nonzero()[1:, 0]
            states = output.encoder_last_hidden_state[0].tensor_split(starts)
            label_logits.append(model.head(torch.stack([each.mean(0) for each in states]))[:, 0])
            labels += map(float, example.labels)
        loss = cross_entropy(
            torch.cat(logits), torch.tensor(targets), label_smoothing=0.1
        ) + 0.5 * binary_cross_entropy_with_logits(torch.cat(label_logits), torch.tensor(labels))
        assert reference["losses"][step - 1] == pytest.approx(loss.item(), rel=1e-5)
        loss.backward()
        assert torch.nn.utils.clip_grad_norm_(model.parameters(), OPTIMIZER["clip"]) > 0.5
        adam.step()
        adam.zero_grad()
    assert distance({"weights": dict(model.named_parameters())}, reference) < ROUNDING["fp32"]


@pytest.mark.parametrize("results", ["one_rank", "two_ranks", "on_gpu"])
@pytest.mark.parametrize("variant", VARIANTS)
class TestEachVariant:
    def test_equals_one_cpu_rank_at_zero_0(self, request, results, variant, reference):
        result = request.getfixturevalue(results)[variant]
        rounding = ROUNDING[VARIANTS[variant]["precision"]]
        assert result["losses"] == pytest.approx(reference["losses"], rel=rounding / 10)
        assert distance(result, reference) < rounding

    def test_starts_from_unrounded_weights(self, request, results, variant, reference):
        first = request.getfixturevalue(results)[variant]["first"]
        torch.testing.assert_close(first, reference["first"], rtol=0, atol=0)

    def test_resumed_equals_uninterrupted_with_dropout_on(self, request, results, variant):
        trained = request.getfixturevalue(results)
        whole, resumed = trained[f"{variant} whole"], trained[f"{variant} resumed"]
        assert whole["losses"] != trained[variant]["losses"]
        # Some GPU kernels add in an order that changes from run to run.
        rounding = 0 if results != "on_gpu" else ROUNDING[VARIANTS[variant]["precision"]]
        assert distance(resumed, whole) <= rounding


@pytest.mark.parametrize("stage", range(4))
def test_a_checkpoint_resumes_under_another_layout(two_ranks, reference, stage):
    assert distance(two_ranks[f"moved to zero{stage}"], reference) < ROUNDING["fp32"]


@pytest.mark.parametrize("stage", range(4))
def test_gradient_checkpointing_changes_nothing(two_ranks, reference, stage):
    assert distance(two_ranks[f"recomputed zero{stage}"], reference) < ROUNDING["fp32"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_are_added_across_ranks_in_fp32(two_ranks, variant):
    reduced, weights = two_ranks[variant]["reduced"], two_ranks[variant]["weights"]
    assert "torch.bfloat16" not in reduced
    assert reduced["torch.float32"] >= sum(tensor.numel() for tensor in weights.values())


@pytest.mark.parametrize("variant", ONE_EXCHANGE)
def test_more_micro_batches_make_no_more_exchanges_below_zero_2(two_ranks, variant):
    many, one = (two_ranks[f"{variant} by {budget}"]["exchanges"] for budget in (1, 1000))
    assert many == one > 0


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_untied_tables_learn_the_same_under_zero(two_ranks, stage):
    untied = two_ranks["untied zero0"]
    assert "bart.lm_head.weight" in untied["weights"]
    assert distance(two_ranks[f"untied zero{stage}"], untied) < ROUNDING["fp32"]
