"""`lsum data stats` and `lsum data prepare`. Neither needs PyTorch or Ray."""

import json
from argparse import Namespace

from lsum_core.documents.selection import select
from lsum_core.storage import Location
from lsum_jobs.cli.read import columns_of, read_arguments


def stats(arguments: Namespace) -> None:
    from lsum_core.models.folder import open_model
    from lsum_core.summarizers.kinds import summarizing_checkpoints
    from lsum_jobs.data.stats import stats, stats_table

    folder = open_model(arguments.model, summarizing_checkpoints())
    window = folder.card.input
    documents = (
        select(each, arguments.select or window.select) for each in read_arguments(arguments)
    )
    found = stats(documents, folder.tokenizer, window.max_tokens)
    print(json.dumps(found) if arguments.json else stats_table(found))


def prepare(arguments: Namespace) -> None:
    from lsum_jobs.data.prepare import Rules, counts_table, prepare

    needed = ("text",) if arguments.text_only else ("text", "summary")
    words = {"text": arguments.text_words, "summary": arguments.summary_words}
    rules = Rules(
        columns_of(arguments, *needed),
        arguments.select,
        arguments.complete_papers,
        {role: sorted(bounds) for role, bounds in words.items() if bounds},
        arguments.skip_bad,
    )
    inputs = {"train": arguments.files, "validation": arguments.validation, "test": arguments.test}
    shares = {"validation": arguments.validation_share, "test": arguments.test_share}
    result = prepare(inputs, shares, rules, Location.of(arguments.out))
    print(json.dumps(result) if arguments.json else counts_table(result))
