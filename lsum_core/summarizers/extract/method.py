"""The `extract` method, which needs no model."""

from lsum_core.summarizers.method import OneAtATime
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.text.window import EncodedSource


class Extraction(OneAtATime):
    def write(self, task: Task) -> Draft:
        unread = EncodedSource([], [], [])  # It has no tokens, and no window to leave anything out.
        draft = Draft("", unread, 0, False).of_pieces(task.extract(), task.decoding)
        return draft.with_words_as_tokens()

    def verified(self, task: Task, draft: Draft) -> Draft:
        return draft
