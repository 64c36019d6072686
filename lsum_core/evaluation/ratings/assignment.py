"""Which rater gets which summary, in what order and under what code."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice

from scipy.optimize import linear_sum_assignment

from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.key import Item, Key
from lsum_core.evaluation.ratings.material import Case

log = logging.getLogger(__name__)

# With no digit or vowel, no program takes a code for a number or a date, or corrects it.
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
CODE_LENGTH = 6


def assign(cases: Mapping[str, Case], raters: int | None, per_summary: int, seed: int) -> Key:
    systems = list(next(iter(cases.values())).summaries)
    per_document = len(systems) * per_summary
    raters = raters or per_document
    if not per_summary <= raters <= len(cases) * per_document:
        raise UserError(
            f"{len(cases) * len(systems)} summaries with {per_summary} ratings each need from "
            f"{per_summary} to {len(cases) * per_document} raters. Change --raters."
        )
    if raters < per_document:
        log.warning("Raters meet a source more than once. With %d, none would.", per_document)
    names = [f"rater-{number:0{len(str(raters))}}" for number in range(1, raters + 1)]
    # The texts are part of the seed, so that two studies with one seed share no codes.
    rng = random.Random(repr((seed, raters, per_summary, cases)))
    items = list(_deal(list(cases), systems, names, per_summary, rng))
    rng.shuffle(items)
    items.sort(key=lambda item: item.rater)
    return Key(seed=seed, systems=systems, items=dict(zip(_codes(rng), items, strict=False)))


def _deal(
    documents: Sequence[str],
    systems: Sequence[str],
    raters: Sequence[str],
    per_summary: int,
    rng: random.Random,
) -> Iterator[Item]:
    """Deal summaries to raters in a circle, which evens the loads and keeps the same panels."""
    circle = cycle(raters)
    seen: Counter[tuple[str, str]] = Counter()
    for document in documents:
        panels = [list(islice(circle, per_summary)) for _ in systems]
        # A panel gets the system it has seen least, or a harsh rater would count against one.
        costs = [
            [sum(seen[rater, system] for rater in panel) + rng.random() / 100 for system in systems]
            for panel in panels
        ]
        for panel, chosen in zip(panels, linear_sum_assignment(costs)[1], strict=True):
            for rater in panel:
                seen[rater, systems[chosen]] += 1
                yield Item(rater=rater, document=document, system=systems[chosen])


def _codes(rng: random.Random) -> Iterator[str]:
    used = set()
    while True:
        if (code := "".join(rng.choices(CODE_LETTERS, k=CODE_LENGTH))) not in used:
            used.add(code)
            yield code
