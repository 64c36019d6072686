"""A decoding step's attention in C, against PyTorch's."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import CPU, drain, random_bart, request_of
from torch.nn.functional import scaled_dot_product_attention

from lsum_core.decoding.beam_search import BeamSearch
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.kernel_batch import KernelBatch
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.decoding.slots import SlotMapping
from lsum_core.kernels.attention import Cache, Shape, StepAttention
from lsum_core.kernels.decoder import FusedDecoder
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.settings import EngineSettings

pytestmark = pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="needs AVX2")

SHAPE = Shape(layers=2, heads=3, width=32)


def attended(queries, entries):
    """The queries are [beams, heads, width], and the entries [tokens, 2, heads, width]."""
    keys, values = entries.permute(1, 2, 0, 3)
    return scaled_dot_product_attention(queries.transpose(0, 1), keys, values).transpose(0, 1)


@given(st.lists(st.tuples(st.integers(1, 70), st.integers(1, 9)), min_size=1, max_size=3))
def test_each_request_attends_to_its_own_source(kernels, sizes):
    torch.manual_seed(0)
    # A channel's offset may be far larger than its spread.
    offsets = 30 * torch.randn(2, 3, 32)
    sources = [torch.randn(2, tokens, 2, 3, 32) + offsets for tokens, _ in sizes]
    queries = [torch.randn(beams, 3, 32) for _, beams in sizes]
    requests = [
        (
            Cache(kernels, SHAPE, tokens, source, beams),
            np.eye(beams, dtype=bool),
            np.arange(beams),
        )
        for source, (tokens, beams) in zip(sources, sizes, strict=True)
    ]
    exact = [attended(own, source[1]) for own, source in zip(queries, sources, strict=True)]
    result = StepAttention(kernels, SHAPE, requests).to_source(1, torch.cat(queries))
    torch.testing.assert_close(result, torch.cat(exact), atol=0.04, rtol=0)


@settings(max_examples=20)
@given(st.integers(1, 6), st.integers(0, 99))
def test_each_beam_attends_to_its_own_past(kernels, beams, seed):
    torch.manual_seed(seed)
    cache, slots = Cache(kernels, SHAPE, 1, torch.ones(2, 1, 2, 3, 32), 20 * beams), SlotMapping()
    cache.summary.fill_(torch.nan)  # What was never written must not be read.
    pasts = torch.zeros(1, 0, 2, 3, 32)
    for _ in range(20):
        parents, qkv = torch.randint(len(pasts), [beams]), torch.randn(beams, 3, 3, 32)
        slots.branch(parents.numpy())
        pasts = torch.cat([pasts[parents], qkv[:, None, 1:].bfloat16().float()], 1)
        attention = StepAttention(kernels, SHAPE, [(cache, slots.visible, slots.newest)])
        exact = [attended(qkv[[beam], 0], pasts[beam]) for beam in range(beams)]
        torch.testing.assert_close(
            attention.to_summary(1, qkv), torch.cat(exact), atol=1e-4, rtol=0
        )


def int8_engine(**config):
    bart = random_bart(0, init_std=0.1, **config)
    return Engine.load(Checkpoint.of_model(bart), EngineSettings(precision="int8"), CPU)


@pytest.mark.parametrize("activation", ["gelu", "relu"])
@torch.inference_mode()
def test_a_search_gets_the_scores_of_the_fallback(activation):
    engine = int8_engine(activation_function=activation)
    assert isinstance(engine.batch, KernelBatch)
    fallback = RaggedBatch(engine.network)
    searches = [
        BeamSearch(request_of(n, beams=n, source=9 * n), engine.architecture) for n in (1, 5)
    ]
    for search in searches:
        engine.batch.add(search), fallback.add(search)
    for _ in range(8):
        scores = engine.batch.step(searches)
        torch.testing.assert_close(scores, fallback.step(searches), atol=0.05, rtol=0)
        for search, own in zip(
            searches, scores.split([each.beams for each in searches]), strict=True
        ):
            own[:, search.eos] = -torch.inf
            search.advance(*(each.numpy() for each in own.topk(6)))


@pytest.mark.parametrize("config", [{"decoder_layers": 1}, {"decoder_ffn_dim": 200}])
def test_the_fused_decoder_gives_exactly_what_its_layers_do(kernels, monkeypatch, config):
    monkeypatch.setattr("lsum_core.decoding.precision.library", lambda: kernels)
    engine, asked = int8_engine(**config), [request_of(n, beams=n) for n in (1, 3, 5)]
    assert isinstance(engine.batch.layers, FusedDecoder)
    fused = [engine.submit(request) for request in asked]
    drain(engine, fused)
    engine.batch.layers = engine.network.decoder_layers
    apart = [engine.submit(request) for request in asked]
    drain(engine, apart)
    assert [each.result() for each in fused] == [each.result() for each in apart]


def test_a_summary_does_not_depend_on_its_batch():
    engine, asked = int8_engine(), [request_of(n, beams=n, source=7 * n) for n in range(1, 6)]
    together = drain(engine, list(map(engine.submit, asked)))
    assert together == [drain(engine, [engine.submit(request)])[0] for request in asked]


def test_heads_that_fill_no_tile_get_the_fallback():
    engine = int8_engine(decoder_attention_heads=4)
    assert isinstance(engine.batch, RaggedBatch)
    assert len(drain(engine, [engine.submit(request_of())])[0]) == 10


@torch.inference_mode()
def test_a_shortlist_keeps_the_odds_of_common_listed_and_source_tokens():
    engine, asked = int8_engine(vocab_size=9000), replace(request_of(), source=[0, 8999, 2])
    requests = asked, replace(asked, shortlist=[6000, 12345])
    searches = [BeamSearch(request, engine.architecture) for request in requests]
    for search in searches:
        engine.batch.add(search)
    whole, short = engine.batch.step(searches)
    kept = short.isfinite()
    assert whole.isfinite().all() and kept[[0, 4095, 6000, 8999]].all() and not kept[7000]
    torch.testing.assert_close(short[kept], whole[kept].log_softmax(0), atol=1e-4, rtol=0)
