"""`lsum teach`."""

import logging
import math
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import islice

from lsum_core.checks.settings import CheckSettings, find_entailment
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import select
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.kinds.endpoint import CONCURRENCY
from lsum_core.summarizers.teacher import Lesson
from lsum_core.text.normalize import normalize
from lsum_core.text.prose import prose_spans
from lsum_jobs.cli.flags import endpoint_choice
from lsum_jobs.cli.progress import with_progress
from lsum_jobs.cli.read import columns_of
from lsum_jobs.cluster.connection import connected
from lsum_jobs.cluster.workers import get_workers
from lsum_jobs.data.teach import Teaching
from lsum_jobs.recipes.schema import Compute

log = logging.getLogger(__name__)

TEXTS_PER_NEW_WORKER = 200  # Fewer are verified in less time than a node takes to start.


def teach(arguments: Namespace) -> None:
    rows = read_all(arguments.files, columns_of(arguments, "text"), skip_bad=arguments.skip_bad)
    selected = (
        select(each, arguments.select or "abstract") for each in islice(rows, arguments.limit)
    )
    if not (documents := [replace(each, text=normalize(each.text)) for each in selected]):
        raise UserError("No document is left.")
    choice = endpoint_choice(arguments).model_copy(update={"method": "sentences"})
    checks = CheckSettings(entailment=find_entailment(arguments.entailment).uri)
    teaching = Teaching(choice, checks, Location.of(arguments.out))
    teaching.require_own_output()
    lessons = teaching.kept(documents)
    texts = {
        key: each.text for each in documents if (key := teaching.key(each.text)) not in lessons
    }
    if lessons:
        log.info("%s documents are done already, in %s.", f"{len(lessons):,}", teaching.parts)
    if arguments.dry_run:
        print(_announcement(teaching, texts))
        return
    if texts:
        log.info("%s", _announcement(teaching, texts))
        lessons |= _run(teaching, texts, arguments)
    left_out = sum((Counter(each.left_out) for each in lessons.values()), Counter[str]())
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.most_common())
    if not (count := teaching.write(documents, lessons)):
        raise UserError(f"No rewrite was kept ({reasons or 'no sentence'}). Try a larger model.")
    print(f"{count:,} model-written pairs are in {teaching.out}. Left out: {reasons or 'none'}.")


def _announcement(teaching: Teaching, texts: Mapping[str, str]) -> str:
    sentences = sum(len(prose_spans(text)) for text in texts.values())
    words = sum(len(text.split()) for text in texts.values())
    return (
        f"To be sent to {teaching.choice.model} at {teaching.choice.endpoint}: up to {sentences:,} "
        f"sentences (about {words:,} words) of {len(texts):,} documents, each in a request of its "
        f"own with this prompt:\n\n{open_summarizing_model(teaching.choice).card.input.prompt}\n"
    )


def _run(teaching: Teaching, texts: Mapping[str, str], arguments: Namespace) -> dict[str, Lesson]:
    concurrency = arguments.max_batch or CONCURRENCY
    useful = min(concurrency, math.ceil(len(texts) / TEXTS_PER_NEW_WORKER))
    with redirect_stdout(sys.stderr), connected():  # Ray prints its notices to standard output.
        compute = Compute(workers=arguments.workers, device=arguments.device)
        workers = get_workers(compute, useful, remedy="change --workers or --device")
        return dict(with_progress(teaching.run(texts, workers, concurrency), "Taught", len(texts)))
