"""A replica's event loop and its engine's thread, as Serve drives them."""

import asyncio
from concurrent.futures import CancelledError
from typing import get_args

import pytest
from served import TEXTS, offline, write_model

from lsum_core.checks.flags import Kind
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_content
from lsum_core.errors import UserError
from lsum_jobs.cli.arguments import make_parser
from lsum_jobs.cli.serve import options_of
from lsum_serve import shared_thread
from lsum_serve.legend import LEGEND
from lsum_serve.replica import Replica
from lsum_serve.schema import Check, Input, Options
from lsum_serve.settings import ServeSettings

SHORT = Check(text=TEXTS[0], summary="The trial found a lot of things.")
LONG = Check(text=TEXTS[0], summary=" ".join(f"The trial found {n} red cats." for n in range(650)))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("replica"))


@pytest.fixture(scope="module")
def replica(ray_cluster, model):
    return Replica(ServeSettings(model=str(model)), threads=1)


def ask(replica, text, **options):
    return asyncio.create_task(replica.summarize(Document("", text), Options(**options)))


def test_requests_share_a_batch_and_a_bad_one_fails_alone(replica, model):
    async def all_at_once():
        asked = [ask(replica, text, beams=beams) for beams, text in enumerate(TEXTS, 1)]
        return await asyncio.gather(*asked, ask(replica, " "), return_exceptions=True)

    *replies, refused = asyncio.run(all_at_once())
    assert isinstance(refused, UserError)
    for beams, (text, (reply, _)) in enumerate(zip(TEXTS, replies, strict=True), 1):
        assert reply.model_dump() == offline(model, [text], beams=beams)[text]


def test_the_loop_answers_while_the_engine_works_and_a_cancellation_reaches_it(replica):
    engine = replica._summarizer.method.generator.engine

    async def leave():
        asked = ask(replica, TEXTS[0], beams=16, min_tokens=94)
        while not engine.running:
            await asyncio.sleep(0)
        (future,) = engine.running.values()
        await replica.check_health()
        asked.cancel()
        while engine.running:
            await asyncio.sleep(0)
        return future

    assert asyncio.run(asyncio.wait_for(leave(), 60)).cancelled()


async def begun(replica, request):
    """Return a check's task, and its future on the models' thread once that runs it."""
    asked = asyncio.create_task(replica.check(request))
    while not (running := [task for task in replica._models._running if task.size > 100]):
        await asyncio.sleep(0)
    return asked, running[0].future


def test_a_long_check_holds_up_no_other_request_and_ends_when_its_client_leaves(
    replica, monkeypatch
):
    monkeypatch.setattr(shared_thread, "LEAST_TURN_SECONDS", 0)  # The tiny model is very quick.

    async def meanwhile():
        asked, work = await begun(replica, LONG)
        await asyncio.gather(replica.check(SHORT), ask(replica, TEXTS[1], max_tokens=3))
        asked.cancel()
        return work

    assert isinstance(asyncio.run(asyncio.wait_for(meanwhile(), 60)).exception(60), CancelledError)


def test_a_check_that_cannot_finish_in_time_is_refused_but_the_rules_are_not(ray_cluster, model):
    hasty = Replica(ServeSettings(model=str(model), max_seconds=1e-6), threads=1)
    with pytest.raises(UserError, match="these 650 sentences would take about"):
        asyncio.run(hasty.check(LONG))
    assert asyncio.run(hasty.check(SHORT.model_copy(update={"contradictions": False}))).not_checked
    copied = Check(text=TEXTS[0], summary=TEXTS[0])
    assert not asyncio.run(hasty.check(copied)).not_checked


def test_a_server_with_no_entailment_says_so_and_refuses_to_be_asked_for_it(ray_cluster, model):
    flags = make_parser().parse_args(["serve", str(model), "--no-entailment"])
    plain = Replica(ServeSettings.model_validate(options_of(flags)), threads=1)
    assert asyncio.run(plain.check(SHORT)).not_checked
    with pytest.raises(UserError, match="started with --no-entailment"):
        asyncio.run(plain.check(SHORT.model_copy(update={"contradictions": True})))


def test_the_legend_has_every_kind_of_flag_in_order():
    assert tuple(LEGEND) == get_args(Kind)


def test_a_pasted_paper_is_read_as_its_file_is_and_an_abstract_whole():
    paper = "A trial\nAbstract\nIt helped.\nIntroduction\nPain is common.\nReferences\n1. Of 40."
    pasted, [file] = Input(text=paper).document(), read_content("a.txt", paper.encode(), Columns())
    assert (pasted.text, pasted.sections) == ("It helped.", file.sections)
    abstract = "Introduction\nPain is common.\nResults\nIt helped."
    assert Input(text=abstract).document() == Document("", abstract)
