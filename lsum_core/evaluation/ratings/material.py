"""The texts of a study: documents that every system has summarised."""

import logging
import random
from collections.abc import Mapping
from dataclasses import dataclass

from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.key import EXPERTS
from lsum_core.evaluation.stored import Evaluation
from lsum_core.storage import Location

log = logging.getLogger(__name__)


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
