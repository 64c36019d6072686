"""What a stream shows while sentences are still being rewritten. The text is invented."""

from concurrent.futures import Future

import pytest

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.generators.base import Generator, Rewrites
from lsum_core.summarizers.sentences import BySentence
from lsum_core.summarizers.task import Task
from lsum_core.text.window import InputSettings

SOURCE = """Background
Gout is a painful disease and may limit work.
Results
Rest reduced pain in adults with gout.
Conclusions
Rest may help adults with gout."""
SPLIT = "Gout is a painful disease. It may limit work."


class Waiting(Generator):
    """It rewrites a sentence when the test does."""

    precision, positions, backlog = "fp32", 100, 0
    draft = None

    def __init__(self):
        self.asked, self.words = {}, {}

    def rewrite(self, sentence, window, decoding, words):
        self.words[sentence] = words
        return self.asked.setdefault(sentence.split()[1], Future())

    def step(self):
        return False


@pytest.fixture
def started():
    shown, method = [], BySentence(Waiting())
    task = Task(
        ParsedSource(SOURCE),
        InputSettings(),
        DecodingSettings(),
        on_progress=lambda partial: shown.append(partial.text),
        checker=Checker.load(CheckSettings()),
    )
    draft = method.submit(task)
    method.step()
    return method, task, draft, shown


def test_a_sentence_is_shown_once_it_passes_and_never_before(started):
    method, task, draft, shown = started
    asked = method.generator.asked
    assert list(asked) == ["is"] and shown[-1] == "Why does this matter?"

    asked["is"].set_result(Rewrites([SPLIT], [], 9))
    method.step()
    asked["may"].set_result(Rewrites(["Rest cures gout."], [], 4))
    method.step()
    assert SPLIT in shown[-1] and "Rest" not in shown[-1] and not draft.done()

    asked["reduced"].set_result(Rewrites(["Rest raised pain."], [], 4))
    method.step()
    summary = method.verified(task, draft.result(0)).text
    assert SPLIT in summary and summary == shown[-1]
    assert (
        all(map(summary.startswith, shown)) and "cures" not in summary and "raised" not in summary
    )


def test_a_sentence_that_fails_ends_its_draft_and_frees_the_others(started):
    method, _, draft, _ = started
    method.generator.asked["is"].set_result(Rewrites([SPLIT], [], 9))
    method.step()
    method.generator.asked["reduced"].set_exception(RuntimeError("It broke."))
    assert not method.step()
    assert str(draft.exception(0)) == "It broke." and method.generator.asked["may"].cancelled()


def test_a_cancelled_draft_shows_no_more(started):
    method, _, draft, shown = started
    method.generator.asked["is"].set_result(Rewrites([SPLIT], [], 9))
    draft.cancel()
    assert not method.step()
    assert shown[-1] == "Why does this matter?" and list(method.generator.asked) == ["is"]


def test_a_busy_model_gets_all_of_a_streams_sentences_at_once(started):
    method, task, _, _ = started
    method.submit(task)
    method.step()
    assert len(method.generator.asked) == 3


@pytest.mark.parametrize("decoding", [{}, {"repair": False}, {"strict": False}])
def test_only_rewrites_that_are_verified_strictly_are_kept_to_known_words(decoding):
    method, source = BySentence(Waiting()), ParsedSource(SOURCE)
    checker = Checker.load(CheckSettings())
    method.submit(Task(source, InputSettings(), DecodingSettings(**decoding), checker=checker))
    method.step()
    words = method.generator.words["Rest reduced pain in adults with gout."]
    assert words is None if decoding else {"lower", "lowered"} <= words
