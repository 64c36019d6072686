"""The packed training pass, against transformers' padded BART."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import random_bart
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    scaled_dot_product_attention,
)
from torch.nn.utils.rnn import pad_sequence
from torch.utils.flop_counter import FlopCounterMode

from lsum_core.devices import bf16_is_fast
from lsum_core.models.bart import costs
from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.bart.model import MultiLabelBart
from lsum_core.models.bart.packed_network import dropout
from lsum_core.models.bart.vocabulary import CHUNK_ROWS
from lsum_core.models.example import Example
from lsum_core.models.packed import Packed, PackedAttention
from lsum_core.models.plain_attention import PlainAttention
from lsum_core.training.batches import state_bytes, tokens_that_fit
from lsum_core.training.losses import MicroBatch, summed_losses


def model_of(seed=0, **config):
    model = MultiLabelBart(random_bart(seed, **{"dropout": 0.0} | config), extractive=True).train()
    torch.nn.init.xavier_uniform_(model.head.weight, generator=torch.Generator().manual_seed(0))
    return model


MODELS = [
    model_of(0),
    model_of(1, scale_embedding=True, activation_function="relu"),
    model_of(2, tie_word_embeddings=False, decoder_attention_heads=4),
]


def example_of(source, target, seed=0):
    rng = torch.Generator().manual_seed(seed)
    words = torch.randint(3, 60, [source + target], generator=rng).tolist()
    marked = [0 if place % 5 == 0 else word for place, word in enumerate(words[:source])]
    return Example(marked, words[source:], [word % 2 for word in words[:source:5]])


def packed(model, examples, smoothing=0.1):
    batch = MicroBatch.of(examples, model.architecture)
    return summed_losses(model, batch, model.bart.device, smoothing)


def pooled(states, example):
    return torch.stack([each.mean(0) for each in states[: len(example.source)].split(5)])


def padded(model, examples, smoothing=0.1):
    source = pad_sequence([torch.tensor(each.source) for each in examples], True, 1)
    target = pad_sequence([torch.tensor(each.target) for each in examples], True, -100)
    output = model.bart(source, attention_mask=source != 1, labels=target)
    abstractive = cross_entropy(
        output.logits.flatten(0, 1), target.flatten(), reduction="sum", label_smoothing=smoothing
    )
    extractive = binary_cross_entropy_with_logits(
        model.head(torch.cat(list(map(pooled, output.encoder_last_hidden_state, examples))))[:, 0],
        torch.tensor([float(label) for each in examples for label in each.labels]),
        reduction="sum",
    )
    return torch.stack([abstractive, extractive])


def gradients(model, losses):
    model.zero_grad()
    (losses[0] * 0.3 + losses[1] * 0.7).backward()
    used = {name: each.grad for name, each in model.named_parameters() if each.grad is not None}
    return {"losses": losses.detach(), **used}


def assert_near(ours, theirs, rounding):
    assert ours.keys() == theirs.keys()
    scale = max(each.abs().max().item() for name, each in theirs.items() if name != "losses")
    torch.testing.assert_close(
        ours, theirs, rtol=rounding, atol=rounding * scale, check_device=False, check_dtype=False
    )


@settings(max_examples=30, deadline=None)
@given(
    st.sampled_from(MODELS),
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 200)), min_size=1, max_size=5),
    st.sampled_from([0.0, 0.1]),
)
def test_losses_and_gradients_equal_transformers(model, lengths, smoothing):
    examples = [example_of(*pair, seed) for seed, pair in enumerate(lengths)]
    ours = gradients(model, packed(model, examples, smoothing))
    assert_near(ours, gradients(model, padded(model, examples, smoothing)), 1e-4)
    with torch.no_grad():
        torch.testing.assert_close(packed(model, examples, smoothing), ours["losses"])


@settings(max_examples=30, deadline=None)
@given(st.integers(1, 90), st.integers(1, 90), st.booleans())
def test_plain_attention_equals_pytorchs(readers, read, causal):
    torch.manual_seed(0)
    lengths = (readers,) * 3 if causal else (readers, read, read)
    inputs = [torch.randn(1, 3, length, 12, requires_grad=True) for length in lengths]
    results = [
        [attended, *torch.autograd.grad(attended.square().sum(), inputs)]
        for attended in (
            PlainAttention.apply(*inputs, causal),
            scaled_dot_product_attention(*inputs, is_causal=causal),
        )
    ]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_in_bf16_the_squared_error_is_under_twice_transformers():
    examples = [example_of(40, 30), example_of(7, 55, seed=1)]
    exact = gradients(model := model_of(), padded(model, examples))
    model = model_of().bfloat16()

    def error(losses):
        found = gradients(model, losses(model, examples).float())
        return sum((found[name] - exact[name]).square().sum() for name in exact.keys() - {"losses"})

    assert error(packed) < 2 * error(padded)


def test_a_rank_with_no_examples_adds_nothing():
    assert not any(each.any() for each in gradients(MODELS[0], packed(MODELS[0], [])).values())


@pytest.mark.parametrize("rate", ["dropout", "attention_dropout", "activation_dropout"])
def test_each_dropout_acts_in_training_alone_and_recomputation_repeats_it(rate):
    model, examples, results = model_of(**{rate: 0.3}), [example_of(9, 7), example_of(4, 12)], []
    for model.network.recompute in (False, True):
        torch.manual_seed(0)
        results.append(gradients(model, packed(model, examples)))
    assert_near(*results, 1e-6)
    exact = padded(model.eval(), examples)
    torch.testing.assert_close(packed(model, examples), exact)
    assert not torch.allclose(results[0]["losses"], exact)


@pytest.mark.parametrize("rate", [0.1, 0.5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(rate, dtype):
    torch.manual_seed(0)
    rows = torch.ones(100_001, 7, dtype=dtype, requires_grad=True)
    dropped = dropout(rows, rate)
    assert dropped.dtype == dtype
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.006)
    assert dropped.float().mean().item() == pytest.approx(1, abs=0.006)
    assert torch.equal(torch.autograd.grad(dropped.sum(), rows)[0], dropped)
    assert not torch.equal(dropout(rows, rate), dropped)


def test_the_logits_of_all_tokens_are_never_held_at_once():
    model, examples = model_of(vocab_size=5000), [example_of(5, 250)] * 8
    with torch.profiler.profile(profile_memory=True) as profile:
        gradients(model, packed(model, examples))
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0.9 < largest / (CHUNK_ROWS["cpu"] * 5000 * 4) <= 1


def test_flops_are_what_pytorch_counts_less_the_masked_half_of_causal_attention():
    model, example = model_of(decoder_ffn_dim=80, encoder_layers=3), example_of(30, 20)
    model.head = None
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        source, target = torch.tensor([example.source]), torch.tensor([example.target])
        model.bart(source, labels=target).loss.backward()
    masked = 2 * 6 * 32 * 20**2
    assert costs.flops(model.architecture, example) == counter.get_total_flops() - masked


@pytest.mark.parametrize("lengths", [(200, 1), (100, 100), (1, 200)])
def test_the_memory_estimate_covers_what_is_kept_for_the_backward_pass(lengths):
    model, kept = model_of(dropout=0.1), {}
    weights = {each.untyped_storage().data_ptr() for each in model.parameters()}

    def keep(tensor):
        if (storage := tensor.untyped_storage()).data_ptr() not in weights:
            kept[storage.data_ptr()] = storage
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        packed(model, [example_of(*lengths)])
    estimate = 4 * sum(lengths) * costs.activations(model.architecture, recompute=False)
    assert 0.6 < sum(storage.nbytes() for storage in kept.values()) / estimate <= 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("causal", [False, True])
def test_the_gpus_attention_kernel_equals_attending_one_by_one(causal):
    if not bf16_is_fast(gpu := torch.device("cuda")):
        pytest.skip("this GPU is too old for FlashAttention")
    readers = Packed.of([[0] * length for length in (3, 200, 1)]).to(gpu)
    read = readers if causal else Packed.of([[0] * length for length in (70, 2, 9)]).to(gpu)
    attention, results = PackedAttention(readers, read, 0.0, causal), []
    inputs = [
        torch.randn(len(each.tokens), 2, 16, device=gpu, dtype=torch.bfloat16, requires_grad=True)
        for each in (readers, read, read)
    ]
    for attend in (attention.in_one_kernel, attention.one_by_one):
        attended = attend(*inputs)
        results.append([attended, *torch.autograd.grad(attended.square().sum(), inputs)])
    torch.testing.assert_close(*results, rtol=0.05, atol=0.1)


def test_sharding_or_offloading_the_states_leaves_room_for_more_tokens():
    def budget(gib, zero_stage, ranks, offload=False):  # of bart-large in bf16
        states = state_bytes(406_000_000, zero_stage, ranks, offload=offload)
        a_token = 2 * costs.activations(Architecture(), recompute=False)
        return tokens_that_fit(gib * 2**30, states, a_token)

    assert budget(8, 1, 1) == 1 < 2048 < budget(8, 1, 1, offload=True)
    assert budget(16, 0, 8) < budget(16, 1, 8) < budget(16, 2, 8)
