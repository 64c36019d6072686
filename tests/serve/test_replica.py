"""A replica's event loop and its engine's thread, as Serve drives them."""

import asyncio

import pytest
from served import TEXTS, offline, write_model

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_content
from lsum_core.errors import UserError
from lsum_serve.replica import Replica
from lsum_serve.schema import Input, Options
from lsum_serve.settings import ServeSettings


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
    engine = replica._summarizer.method.engine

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


def test_a_pasted_paper_is_read_as_its_file_is_and_an_abstract_whole():
    paper = "A trial\nAbstract\nIt helped.\nIntroduction\nPain is common.\nReferences\n1. Of 40."
    pasted, [file] = Input(text=paper).document(), read_content("a.txt", paper.encode(), Columns())
    assert (pasted.text, pasted.sections) == ("It helped.", file.sections)
    abstract = "Introduction\nPain is common.\nResults\nIt helped."
    assert Input(text=abstract).document() == Document("", abstract)
