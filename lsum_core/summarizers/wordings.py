"""What a writer may put in the place of a sentence, or beside a term."""

from dataclasses import dataclass
from typing import Literal

from lsum_core.summarizers.extract.composer import Composer
from lsum_core.summarizers.extract.topics import Item
from lsum_core.text.headings import without_label
from lsum_core.text.span import Span


@dataclass(frozen=True)
class Offer:
    text: str
    wording: Literal["model", "extract", "source"]


@dataclass(frozen=True)
class Wordings:
    offers: list[Offer]  # for one sentence of the source, with the model's verified ones first
    scope: str  # the subheading that says which comparison it is about, if it has one
    explanations: dict[str, str]  # of the hard terms in a sentence of the summary


def item_at(composer: Composer, span: Span | None) -> Item | None:
    spans = ((item, item.statement.span) for item in composer.items)
    return next((item for item, own in spans if span and own.start <= span.start < own.end), None)


def wordings(composer: Composer, span: Span | None, sentence: str, rewrites: list[str]) -> Wordings:
    offers, scope = [], ""
    if item := item_at(composer, span):
        pieces = (composer.piece(item, rewrite) for rewrite in (*rewrites, None))
        offers = [Offer(each.text, each.wording or "extract") for each in pieces]
        scope = composer.subheading(item).text if item.statement.heading else ""
    if span:
        offers.append(Offer(without_label(span.of(composer.source.text)), "source"))
    distinct = {each.text: each for each in offers if each.text}
    return Wordings(list(distinct.values()), scope, composer.explanations(sentence))
