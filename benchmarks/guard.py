"""Does the number guard earn its place as the default?

    python benchmarks/guard.py MODEL DATA [--limit 100] [--keep FILE]

It does if unsupported numbers fall, misplaced ones do not rise, the interval of the paired ROUGE-1
difference does not lie wholly below -0.3, and it costs under 10% of the speed. The two ways take
turns, a batch at a time, so that a machine's moods fall on both.
"""

import json
import time
from collections import defaultdict

from comparison import arguments, print_changes, print_verdicts
from tqdm import trange

from lsum_core.checks.checker import Checker
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.evaluation.truth import truth_measures
from lsum_core.metrics.rouge import rouge
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.load import load_summarizer
from lsum_core.summarizers.summary import Summary

TURN = 20  # documents
SHOWN = [
    *("unsupported_numbers", "misplaced_numbers", "supported_numbers", "guarded"),
    *("rouge1", "rouge2", "tokens"),
]


def measures(summary: Summary, document: Document) -> dict[str, float]:
    return {
        **truth_measures(Checker(), ParsedSource(summary.source), summary.text),
        **rouge(summary.text, document.summary, ["rouge1", "rouge2"]),
        "guarded": sum(flag.kind == "guarded" for flag in summary.flags),
        "tokens": summary.summary_tokens,
    }


def main() -> None:
    folder, documents, keep = arguments(__doc__, kept_as="JSON lines")
    summarizer = load_summarizer(folder, EngineSettings())

    written: dict[bool, list[Summary]] = defaultdict(list)
    seconds: dict[bool, float] = defaultdict(float)
    for turn in trange(0, len(documents), TURN):
        texts = [document.text for document in documents[turn : turn + TURN]]
        for guard in (False, True) if turn // TURN % 2 else (True, False):
            began = time.perf_counter()
            written[guard] += summarizer.summarize_all(texts, guard=guard, repair=False)
            seconds[guard] += time.perf_counter() - began

    if keep:
        lines = (
            {"id": document.id, "text": off.source, "summary": off.text, "guarded": on.text}
            for document, off, on in zip(documents, written[False], written[True], strict=True)
        )
        keep.write_text("".join(f"{json.dumps(line)}\n" for line in lines))

    without, under = (list(map(measures, written[guard], documents)) for guard in (False, True))
    changes = print_changes(SHOWN, {"Off": without, "On": under})
    slow, fast = (sum(s.summary_tokens for s in written[g]) / seconds[g] for g in (True, False))
    print(f"| tokens a second | {fast:.1f} | {slow:.1f} | {slow / fast - 1:+.1%} |")
    print(f"| seconds in all | {seconds[False]:.0f} | {seconds[True]:.0f} | |")
    conditions = {
        "unsupported numbers fall": (changes["unsupported_numbers"].mean or 0) < 0,
        "misplaced ones do not rise": (changes["misplaced_numbers"].mean or 0) <= 0,
        "ROUGE-1 holds": (changes["rouge1"].high or 0) >= -0.3,
        "speed holds": slow > 0.9 * fast,
    }
    print_verdicts(conditions, {"guard": round(slow / fast, 3)})


if __name__ == "__main__":
    main()
