"""Does a model write at the grade and the length that it is asked for?

    python benchmarks/controls.py MODEL DATA [--limit 100] [--keep FILE]

At its easiest it should be 2 Flesch-Kincaid grades below its default, within 2 ROUGE-1, with no
more number flags. Nine in ten summaries should end on a whole sentence within 15% of the words
asked for. The documents take the lengths in turn, however little they have to say.
"""

import json
from statistics import fmean
from typing import Any

from comparison import arguments, print_changes, print_verdicts
from tqdm import tqdm

from lsum_core.documents.document import Document
from lsum_core.evaluation.measure import measure_all
from lsum_core.metrics.intervals import Measures
from lsum_core.metrics.readability import words_and_syllables
from lsum_core.models.settings import EASIEST_GRADE
from lsum_core.summarizers.load import load_summarizer
from lsum_core.text.sentences import STATED

LENGTHS = (50, 100, 200, 300, 500)
TOLERANCE = 0.15
SHOWN = [
    *("flesch_kincaid", "sentence_words", "word_syllables", "jargon", "rouge1", "rouge2"),
    *("words", "number_flags", "supported_numbers"),
]


def measures(summaries: list[str], documents: list[Document]) -> list[Measures]:
    rows: list[Measures] = []
    for each in measure_all(summaries, documents):
        found = each.row.measures
        words, syllables = words_and_syllables(each.row.summary)
        flags = found.get("unsupported_numbers", 0) + found.get("misplaced_numbers", 0)
        more = {"sentence_words": words, "word_syllables": syllables, "number_flags": flags}
        rows.append(found | more)
    return rows


def compare_grades(default: list[Measures], easiest: list[Measures]) -> dict[str, bool]:
    changes = print_changes(SHOWN, {"Default": default, "Easiest": easiest})
    return {
        "two grades easier": (changes["flesch_kincaid"].mean or 0) <= -2,
        "ROUGE-1 holds": (changes["rouge1"].mean or 0) >= -2,
        "number flags do not rise": (changes["number_flags"].mean or 0) <= 0,
    }


def compare_lengths(written: dict[int, list[str]]) -> dict[str, bool]:
    fits: list[bool] = []
    print("| Words asked for | Mean written | Whole, and within 15% |")
    for asked, summaries in written.items():
        lengths = [len(summary.split()) for summary in summaries]
        these = [
            abs(length - asked) <= TOLERANCE * asked and bool(STATED.search(summary))
            for length, summary in zip(lengths, summaries, strict=True)
        ]
        print(f"| {asked} | {fmean(lengths):.0f} | {sum(these)} of {len(these)} |")
        fits += these
    return {"nine in ten fit": fmean(fits) >= 0.9}


def main() -> None:
    folder, documents, keep = arguments(__doc__, kept_as="JSON")
    summarizer = load_summarizer(folder)

    def write(some: list[Document], **asked: Any) -> list[str]:
        summaries = summarizer.summarize_all((each.text for each in some), repair=False, **asked)
        return [each.text for each in tqdm(summaries, str(asked or "default"), len(some))]

    easiest, default = write(documents, grade=EASIEST_GRADE), write(documents)
    by_length = {
        words: write(documents[turn :: len(LENGTHS)], words=words)
        for turn, words in enumerate(LENGTHS[: len(documents)])
    }
    if keep:
        kept = {"default": default, "easiest": easiest, "words": by_length}
        keep.write_text(json.dumps(kept, indent=2))

    conditions = compare_grades(measures(default, documents), measures(easiest, documents))
    print_verdicts(conditions | compare_lengths(by_length))


if __name__ == "__main__":
    main()
