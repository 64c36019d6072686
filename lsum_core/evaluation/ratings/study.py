"""Makes a study: samples its documents, deals their summaries to raters, and writes its folder."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from scipy.optimize import linear_sum_assignment

from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.blank import csv_sheet, xlsx_sheet
from lsum_core.evaluation.ratings.key import EXPERTS, KEY_FILE, SHEETS_FOLDER, Item, Key
from lsum_core.evaluation.stored import Evaluation
from lsum_core.storage import Location

log = logging.getLogger(__name__)

# With no digit or vowel, no program takes a code for a number or a date, or corrects it.
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
CODE_LENGTH = 6
WRITERS = {"xlsx": xlsx_sheet, "csv": csv_sheet}


@dataclass(frozen=True)
class Case:
    source: str
    summaries: dict[str, str]  # by system, the experts first


def sample_cases(
    evaluations: Mapping[Location, Evaluation], count: int, seed: int
) -> dict[str, Case]:
    """Return up to `count` of the documents that all the evaluations share, by document id."""
    names = [EXPERTS, *(evaluation.name for evaluation in evaluations.values())]
    systems = {
        f"{e.name} ({folder})" if names.count(e.name) > 1 else e.name: {r.id: r for r in e.rows}
        for folder, e in evaluations.items()
    }
    cases = {}
    for name in sorted(set.intersection(*map(set, systems.values()))):
        rows = {system: by_id[name] for system, by_id in systems.items()}
        # Ids such as row numbers recur in unrelated files.
        if len(references := {row.reference for row in rows.values()}) == 1:
            # Systems may have read different parts of a paper, and showing those would tell.
            source = max((row.source for row in rows.values()), key=len)
            summaries = {system: row.summary for system, row in rows.items()}
            cases[name] = Case(source, {EXPERTS: references.pop()} | summaries)
    if not cases:
        raise UserError(
            f"{' and '.join(map(str, evaluations))} have no document in common, by id and "
            "reference. Evaluate the systems on the same file."
        )
    if len(cases) < count:
        log.warning("Only %d documents have a summary from every system.", len(cases))
    chosen = random.Random(seed).sample(list(cases), min(count, len(cases)))
    return {name: cases[name] for name in chosen}


def assign(cases: Mapping[str, Case], raters: int | None, per_summary: int, seed: int) -> Key:
    """Decide which rater gets which summary, in what order and under what code."""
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


def write_study(folder: Location, key: Key, cases: Mapping[str, Case], suffix: str) -> None:
    """Write a sheet for each rater, and the key apart from them."""
    sheets = folder / SHEETS_FOLDER
    if folder.is_file() or (folder / KEY_FILE).is_file() or sheets.children():
        raise UserError(f"{folder} is in use, and may hold ratings. Choose another --out.")
    texts = {
        code: (cases[item.document].source, cases[item.document].summaries[item.system])
        for code, item in key.items.items()
    }
    for rater, codes in key.sheets.items():
        content = WRITERS[suffix]({code: texts[code] for code in codes})
        (sheets / f"{rater}.{suffix}").write_bytes(content)
    (folder / KEY_FILE).write_json(key.model_dump())
