"""Does lsum's method beat the papers' on the test reviews, at equal compute?

    python benchmarks/equal_compute.py [--ours DIR] [--papers DIR] [--sections DIR]

A DIR is from `lsum evaluate --out`. Its measures replace that system's file in arms/scores, and the
comparison is made from those files. So the arms need not be trained on one day or one machine.

The arms are arms/ours-final.yaml and arms/papers-final.yaml. Their settings were chosen on 100
validation reviews, from runs of about 250,000 tokens: a search of ours.yaml, and the papers' orders
of stages in papers.yaml, papers-alone.yaml, papers-cnn.yaml and papers-pubmed.yaml.
"""

import csv
from argparse import ArgumentParser
from pathlib import Path
from statistics import fmean

from comparison import print_changes, print_verdicts

from lsum_core.evaluation.stored import find_evaluation
from lsum_core.metrics.intervals import Measures
from lsum_core.storage import Location

SCORES = Path(__file__).parent / "arms" / "scores"
SYSTEMS = ("ours", "papers", "sections")
KEPT = [
    *("rouge1", "rouge2", "flesch_kincaid", "words", "novel_3grams", "copied_sentences"),
    *("unsupported_numbers", "misplaced_numbers", "supported_numbers"),
]


def keep(system: str, folder: str) -> None:
    _, evaluation = find_evaluation(Location.of(folder))
    rows = [[row.id, *(f"{row.measures[name]:.5g}" for name in KEPT)] for row in evaluation.rows]
    with (SCORES / f"{system}.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([["id", *KEPT], *rows])


def kept(system: str) -> dict[str, Measures]:
    """Each review's measures, by its id."""
    path = SCORES / f"{system}.csv"
    if not path.exists():
        raise SystemExit(f"No scores are kept for {system}. Give its evaluation with --{system}.")
    with path.open(newline="") as file:
        rows = csv.DictReader(file)
        return {row["id"]: {name: float(row[name]) for name in KEPT} for row in rows}


def beside(system: str, ours: dict[str, Measures]) -> list[Measures]:
    other = kept(system)
    if other.keys() != ours.keys():
        raise SystemExit(f"The scores of {system} and of ours are not of the same reviews.")
    return [other[review] for review in ours]


def compare_with_sections(sections: list[Measures], ours: list[Measures]) -> dict[str, bool]:
    changes = print_changes(KEPT, {"sections": sections, "lsum": ours})
    return {"beats sections in ROUGE-1": (changes["rouge1"].low or 0) > 0}


def compare_with_papers(papers: list[Measures], ours: list[Measures]) -> dict[str, bool]:
    gain = print_changes(KEPT, {"The papers' way": papers, "lsum": ours})["rouge1"]
    old, new = ({name: fmean(row[name] for row in arm) for name in KEPT} for arm in (papers, ours))

    def at_most(share: float, name: str) -> bool:
        return new[name] <= share * old[name]

    def at_least(share: float, name: str) -> bool:
        return new[name] >= share * old[name]

    return {
        "gains 1 ROUGE-1, and surely some": (gain.mean or 0) >= 1 and (gain.low or 0) > 0,
        "half the unsupported numbers": at_most(0.5, "unsupported_numbers"),
        "copies no more": at_most(1, "copied_sentences") and at_least(1, "novel_3grams"),
        "reads no harder": at_most(1, "flesch_kincaid"),
        "misplaces no more numbers": at_most(1, "misplaced_numbers"),
        "keeps 80% of the supported numbers": at_least(0.8, "supported_numbers"),
    }


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    for system in SYSTEMS:
        parser.add_argument(f"--{system}", metavar="DIR")
    for system, folder in vars(parser.parse_args()).items():
        if folder:
            keep(system, folder)

    ours = kept("ours")
    conditions = compare_with_sections(beside("sections", ours), list(ours.values()))
    print_verdicts(conditions | compare_with_papers(beside("papers", ours), list(ours.values())))


if __name__ == "__main__":
    main()
