"""The one interface, for every kind of model: in the calling thread, and in the background."""

import gc
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import cycle

import pytest
import torch
from tiny import toy_pairs, write_tiny_bart, write_tiny_bert
from toy import wait_until

from lsum_core.checks.source import ParsedSource
from lsum_core.errors import UserError
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.models.card import CARD_FILE, Card
from lsum_core.models.folder import open_model
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.summarizers.kinds import KINDS
from lsum_core.summarizers.load import load_summarizer
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.text import sentences
from lsum_core.text.window import InputSettings

TEXTS = [pair["text"].replace("Some", "Some of the") for pair in toy_pairs(6)]
STARTS = {
    "bart": (lambda folder: write_tiny_bart(folder, init_std=0.5), None),
    "bert-extractive": (write_tiny_bert, ExtractorSettings(heads=2, inner=8)),
    "pointer-generator": (None, PointerSettings(embedding=6, hidden=5)),
}


@pytest.fixture(scope="module", params=STARTS)
def saved(request, tmp_path_factory):
    """A model that is built as training builds it, as a summarizer and as a folder."""
    kind, (write, own) = KINDS[request.param], STARTS[request.param]
    folder = tmp_path_factory.mktemp("saved")
    if write:
        start = open_model(str(write(tmp_path_factory.mktemp("start"))), kind.model_type)
    else:
        start = kind.random_start(TEXTS, own)
    tokenizer = kind.tokenizer(start)
    torch.manual_seed(0)
    model = kind.build(start.uri, tokenizer, ObjectiveSettings(objective=kind.objectives[0]), own)
    decoding = DecodingSettings(min_tokens=4, max_tokens=12, guard=kind.has_guard, repair=False)
    card = Card(kind=kind.name, name="toy", input=InputSettings(max_tokens=64), decoding=decoding)
    kind.save(model, tokenizer, start.uri, card, folder)
    (folder / CARD_FILE).write_text(card.model_dump_json())
    method = kind.method(model, tokenizer, card, EngineSettings(), torch.device("cpu"))
    return Summarizer(card, method), open_model(str(folder))


@pytest.fixture
def summarizer(saved):
    return load_summarizer(saved[1], EngineSettings(device="cpu", max_batch=2))


def test_a_saved_model_writes_what_it_wrote_in_memory(saved, summarizer):
    summaries = list(summarizer.summarize_all(TEXTS))
    assert summaries == list(saved[0].summarize_all(TEXTS))
    assert len({each.text for each in summaries}) > 1 and all(each.evidence for each in summaries)


def test_futures_and_threads_get_the_same_summaries(summarizer):
    expected = [summarizer.summarize(text) for text in TEXTS]
    futures = [summarizer.submit(text) for text in TEXTS]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(summarizer.summarize, TEXTS)) == expected
    assert not wait(futures, 60).not_done
    assert [future.result() for future in futures] == expected


def test_a_cancelled_summary_is_never_written(summarizer):
    may_start, partials = threading.Event(), []
    summarizer.thread.submit(may_start.wait, 60)
    cancelled, kept = (
        summarizer.submit(TEXTS[0], on_progress=partials.append),
        summarizer.submit(TEXTS[1]),
    )
    assert cancelled.cancel() and wait([cancelled], 60).done
    may_start.set()
    assert kept.result(60) == summarizer.summarize(TEXTS[1])
    assert [(each.source, each.tokens) for each in partials] == [(TEXTS[0], 0)]


def test_a_step_that_is_cut_short_fails_the_open_summaries_and_no_later_one(summarizer):
    expected, may_start = summarizer.summarize(TEXTS[0]), threading.Event()
    summarizer.thread.submit(may_start.wait, 60)
    others = [summarizer.submit(text) for text in TEXTS]

    def interrupt(frame, event, _):
        if frame.f_code.co_name in ("advance", "logits"):
            raise KeyboardInterrupt

    sys.settrace(interrupt)
    with pytest.raises(KeyboardInterrupt):
        summarizer.summarize(TEXTS[0])
    may_start.set()
    assert all("was stopped" in str(future.exception(60)) for future in others)
    assert summarizer.summarize(TEXTS[0]) == expected


def test_a_callback_may_ask_for_another_summary(summarizer):
    may_start, again = threading.Event(), queue.Queue()
    summarizer.thread.submit(may_start.wait, 60)
    future = summarizer.submit(TEXTS[0])
    future.add_done_callback(lambda _: again.put(summarizer.summarize(TEXTS[0])))
    may_start.set()
    assert again.get(timeout=60) == future.result()


def test_a_finished_future_does_not_keep_its_parsed_source(summarizer):
    future = summarizer.submit(text := f"{TEXTS[0]} The trial was kept.")
    assert future.result(60).source == text

    def is_freed():
        gc.collect()
        return not any(type(o) is ParsedSource and o.text == text for o in gc.get_objects())

    wait_until(is_freed, seconds=30)


def test_a_reader_that_stops_early_leaves_no_work_behind(summarizer):
    summaries = summarizer.summarize_all(cycle(TEXTS))
    next(summaries)
    summaries.close()
    assert not summarizer.method.step()


def test_a_long_source_is_split_into_sentences_once(summarizer, monkeypatch):
    text, split = " ".join(TEXTS), []
    lines = sentences._LINE

    class Counting:
        def finditer(self, given):
            split.append(given)
            return lines.finditer(given)

    monkeypatch.setattr(sentences, "_LINE", Counting())
    assert summarizer.summarize(text).input_truncated
    assert split.count(text) == 1


def test_only_a_kind_with_the_guard_can_be_asked_for_it(summarizer):
    if KINDS[summarizer.card.kind].has_guard:
        assert summarizer.summarize(TEXTS[0], guard=True).text
    else:
        with pytest.raises(UserError, match="guard needs a beam search"):
            summarizer.summarize(TEXTS[0], guard=True)
