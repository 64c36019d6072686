"""The methods that any generator can write for."""

from lsum_core.models.card import Card
from lsum_core.summarizers.generators.base import Generator
from lsum_core.summarizers.method import Method
from lsum_core.summarizers.sentences import BySentence
from lsum_core.summarizers.whole import WholeDocument


def method_with(generator: Generator, card: Card) -> Method:
    return BySentence(generator) if card.method == "sentences" else WholeDocument(generator)
