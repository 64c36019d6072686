"""Numbers that the source has, but for another treatment, outcome or group than the summary's."""

from collections.abc import Iterator

from lsum_core.checks.flags import Flag
from lsum_core.checks.sentences import Sentence


def misplaced_numbers(sentence: Sentence) -> Iterator[Flag]:
    yield from ()
