"""The engine against transformers' `generate`, whatever the settings, neighbours and arrivals."""

from hypothesis import given, settings
from hypothesis import strategies as st
from reference import BARTS, drain, engine_of, generate, request_of

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.models.settings import DecodingSettings


@st.composite
def requests(draw):
    longest = draw(st.integers(1, 20))
    decoding = DecodingSettings(
        beams=draw(st.integers(1, 6)),
        length_penalty=draw(st.sampled_from([-1.0, 0.0, 0.6, 1.0, 2.0])),
        no_repeat_ngram=draw(st.integers(0, 4)),
        min_tokens=draw(st.integers(0, longest)),
        max_tokens=longest,
    )
    return Request([0, *draw(st.lists(st.integers(3, 59), max_size=12)), 2], decoding)


@settings(max_examples=60)
@given(
    bart=st.sampled_from(BARTS),
    arrivals=st.lists(st.tuples(requests(), st.integers(0, 8)), min_size=1, max_size=5),
    max_batch=st.integers(1, 5),
)
def test_tokens_equal_generate_for_any_settings_and_arrivals(bart, arrivals, max_batch):
    expected = [generate(bart, request) for request, _ in arrivals]
    for batch in (RaggedBatch, PaddedBatch):
        engine, futures = engine_of(bart, batch, max_batch=max_batch), []
        for request, pause in arrivals:
            futures.append(engine.submit(request))
            for _ in range(pause):
                engine.step()
        assert drain(engine, futures) == expected


def test_the_models_of_that_test_end_of_their_own_accord_and_read_their_source():
    summaries = [generate(BARTS[1], request_of(seed, 20, min_tokens=0)) for seed in range(8)]
    assert len(set(map(len, summaries))) > 2 and len(set(map(tuple, summaries))) > 4
