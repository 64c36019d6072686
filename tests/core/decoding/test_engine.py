"""The engine's batch: its caches, its budget, its failures. It needs no Ray, and uses a GPU."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import BARTS, drain, engine_of, generate, random_bart, request_of

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.processors.base import Candidates, LogitsProcessor
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.decoding.scheduler import top_k
from lsum_core.errors import Failure
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.settings import EngineSettings

BATCHES = pytest.mark.parametrize("batch", [RaggedBatch, PaddedBatch])


@BATCHES
def test_long_requests_outgrow_their_buffers_and_keep_their_tokens(batch):
    asked = [request_of(0, 150, beams=3), request_of(1, 5, source=140), request_of(2, 20, beams=5)]
    engine = engine_of(batch=batch)
    assert drain(engine, list(map(engine.submit, asked))) == [generate(BARTS[0], r) for r in asked]


def test_the_buffers_narrow_once_their_widest_request_has_left():
    asked = [request_of(0, 3, beams=8), request_of(1, 20, beams=2)]
    engine = engine_of(batch=PaddedBatch)
    futures = list(map(engine.submit, asked))
    for _ in range(10):
        engine.step()
    assert engine.batch.buffers.shape.beams == 2
    assert drain(engine, futures) == [generate(BARTS[0], request) for request in asked]


def test_beams_share_the_slots_of_their_common_past():
    engine = engine_of()
    engine.submit(request_of(length=150, beams=4))
    for _ in range(150):
        engine.step()
    (cache,) = engine.batch.caches.values()
    assert cache.slots.visible.sum(1).tolist() == [150] * 4
    assert len(cache.slots) < 2 * 150


@BATCHES
def test_a_cancelled_request_frees_its_place_at_the_next_step(batch):
    engine = engine_of(batch=batch, max_batch=1)
    running, waiting, last = (engine.submit(request_of(seed)) for seed in range(3))
    engine.step()
    assert list(engine.running.values()) == [running]
    assert running.cancel() and waiting.cancel()
    engine.step()
    assert list(engine.running.values()) == [last]
    assert drain(engine, [last]) == [generate(BARTS[0], request_of(2))]


def test_admission_keeps_to_the_budget_and_to_the_order_of_arrival():
    keys = 7 + 4 * 11  # a source, and four beams that share nothing
    each = keys * 2 * 2 * 32 * 4 / 2**30  # keys and values, in two layers, 32 wide, in fp32
    engine = engine_of(cache_gib=2.5 * each)
    lengths = [10, 10, 10, 100, 10]  # the fourth is over the whole budget
    futures = [engine.submit(request_of(length=length)) for length in lengths]
    batches = []
    while not futures[-1].done():
        engine.step()
        if (batch := list(map(futures.index, engine.running.values()))) not in [[], *batches]:
            batches.append(batch)
    assert batches == [[0, 1], [2], [3], [4]]


class RaisesLate(LogitsProcessor):
    def penalties(self, beams, choices):
        return 0 / (5 - beams.shape[1])


class AllowsNothing(LogitsProcessor):
    def constrain(self, search, ranked, more):
        return Candidates(ranked.scores[:0], ranked.parents[:0], ranked.tokens[:0])


@BATCHES
@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (Request([0, 999, 2], request_of().settings), Failure),
        (request_of(processors=[RaisesLate()]), ZeroDivisionError),
        (request_of(processors=[AllowsNothing()]), Failure),
        (request_of(length=500), Failure),
        (Request([0, 3, 2], request_of().settings), Failure),
    ],
)
def test_a_bad_request_fails_alone(batch, bad, error):
    bart = random_bart(0, tie_word_embeddings=False)
    bart.model.encoder.embed_tokens.weight.data[3] = torch.nan
    engine = engine_of(bart, batch, max_batch=3)
    good = [request_of(seed) for seed in range(3)]
    before, failing, *after = map(engine.submit, [good[0], bad, *good[1:]])
    assert drain(engine, [before, *after]) == [generate(bart, request) for request in good]
    assert isinstance(failing.exception(0), error)


def test_a_processor_rules_tokens_out_as_transformers_does():
    def no_rise(text):
        return range(text[-1] + 1, 60) if len(text) % 2 else ()

    def allowed(_, tokens):
        return sorted(set(range(60)) - set(no_rise(tokens[2:].tolist())))

    class NoRise(LogitsProcessor):
        def constrain(self, search, ranked, more):
            ways = [
                (search.scores[beam] + score, beam, token)
                for beam, tokens in enumerate(search.tokens)
                for score, token in zip(*more(beam), strict=True)
                if token in allowed(beam, tokens) and score > -np.inf
            ]
            return Candidates(*map(np.array, zip(*sorted(ways, reverse=True), strict=True)))

    engine = engine_of()
    asked = [request_of(processors=[NoRise()]), request_of()]
    held, free = drain(engine, list(map(engine.submit, asked)))
    assert held == generate(BARTS[0], asked[0], prefix_allowed_tokens_fn=allowed)
    assert held != free == generate(BARTS[0], asked[1])


def test_a_processor_sees_as_many_candidates_whatever_shares_its_batch():
    class Counts(LogitsProcessor):
        def constrain(self, search, ranked, more):
            counts.add(len(ranked.tokens) / search.beams)
            return ranked

    counts, engine = set(), engine_of()
    asked = [request_of(beams=2, processors=[Counts()]), request_of(beams=16)]
    drain(engine, list(map(engine.submit, asked)))
    assert counts == {3}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_write_the_tokens_of_generate():
    asked = [request_of(seed, 30 * seed, beams=seed, source=40 * seed) for seed in range(1, 6)]
    checkpoint, gpu = Checkpoint.of_model(BARTS[0]), torch.device("cuda")
    engine = Engine.load(checkpoint, EngineSettings(precision="fp32", max_batch=3), gpu)
    assert drain(engine, list(map(engine.submit, asked))) == [generate(BARTS[0], r) for r in asked]
    engine = Engine.load(checkpoint, EngineSettings(), gpu)
    lengths = map(len, drain(engine, list(map(engine.submit, asked))))
    assert list(lengths) == [30, 60, 90, 120, 150]


@given(st.integers(1, 5), st.integers(2000, 9000), st.integers(1, 6), st.integers(0, 99))
def test_the_quick_top_k_is_pytorchs(rows, size, count, seed):
    torch.manual_seed(seed)
    scores = torch.rand(rows, size, dtype=torch.float64)
    scores[0, -count:] += 1  # The best may all lie in the last run, which is short, or in one run.
    scores[-1, 70 : 70 + count] += 2
    assert all(map(torch.equal, top_k(scores, count), scores.topk(count)))
