"""Does the number guard earn its place as the default?

    python benchmarks/guard.py MODEL DATA [--limit 100] [--keep FILE]

It does if unsupported numbers fall, misplaced ones do not rise, the interval of the paired ROUGE-1
difference does not lie wholly below -0.3, and it costs under 10% of the speed. The two ways take
turns, a batch at a time, so that a machine's moods fall on both.
"""

import json
import time
from argparse import ArgumentParser
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import fmean

from tqdm import trange

from lsum_core.checks.counts import FlagCounter
from lsum_core.decoding.settings import EngineSettings
from lsum_core.decoding.summarizer import Summarizer
from lsum_core.decoding.summary import Summary
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.evaluation.intervals import estimate
from lsum_core.evaluation.rouge import rouge
from lsum_core.models.folder import open_model

TURN = 20  # documents
SHOWN = [
    *("unsupported_numbers", "misplaced_numbers", "supported_numbers", "guarded"),
    *("rouge1", "rouge2", "tokens"),
]


def measures(summary: Summary, document: Document) -> dict[str, float]:
    return {
        **FlagCounter(summary.source).count(summary.summary),
        **rouge(summary.summary, document.summary, ["rouge1", "rouge2"]),
        "guarded": len(summary.guarded),
        "tokens": summary.summary_tokens,
    }


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="for the summaries, as JSON lines")
    options = parser.parse_args()
    documents = list(islice(read_all([options.data], Columns(("text", "summary"))), options.limit))
    folder = open_model(options.model)
    summarizer = Summarizer.load(folder, EngineSettings())

    written: dict[bool, list[Summary]] = defaultdict(list)
    seconds: dict[bool, float] = defaultdict(float)
    for turn in trange(0, len(documents), TURN):
        texts = [document.text for document in documents[turn : turn + TURN]]
        for guard in (False, True) if turn // TURN % 2 else (True, False):
            began = time.perf_counter()
            written[guard] += summarizer.summarize(texts, folder.decoding(guard=guard))
            seconds[guard] += time.perf_counter() - began

    if options.keep:
        lines = (
            {"id": document.id, "text": off.source, "summary": off.summary, "guarded": on.summary}
            for document, off, on in zip(documents, written[False], written[True], strict=True)
        )
        options.keep.write_text("".join(f"{json.dumps(line)}\n" for line in lines))

    without, under = (list(map(measures, written[guard], documents)) for guard in (False, True))
    changes = {}
    print("| A summary's | Off | On | Difference |")
    for name in SHOWN:
        before, after = ([each[name] for each in side] for side in (without, under))
        change = changes[name] = estimate([b - a for a, b in zip(before, after, strict=True)])
        interval = f"{change.mean:+.2f} ({change.low:+.2f} to {change.high:+.2f})"
        print(f"| {name} | {fmean(before):.2f} | {fmean(after):.2f} | {interval} |")
    slow, fast = (sum(s.summary_tokens for s in written[g]) / seconds[g] for g in (True, False))
    print(f"| tokens a second | {fast:.1f} | {slow:.1f} | {slow / fast - 1:+.1%} |")
    print(f"| seconds in all | {seconds[False]:.0f} | {seconds[True]:.0f} | |")
    conditions = {
        "unsupported numbers fall": (changes["unsupported_numbers"].mean or 0) < 0,
        "misplaced ones do not rise": (changes["misplaced_numbers"].mean or 0) <= 0,
        "ROUGE-1 holds": (changes["rouge1"].high or 0) >= -0.3,
        "speed holds": slow > 0.9 * fast,
    }
    for condition, is_met in conditions.items():
        print(f"{condition}: {'yes' if is_met else 'no'}")


if __name__ == "__main__":
    main()
