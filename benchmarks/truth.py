"""How many false sentences the check flags, how many true ones, and how long a sentence takes.

    python benchmarks/truth.py [--half tuning] [--no-entailment | --entailment-model M] [--show]

Each corpus is halved by review. Develop on the tuning half, which also has `claims.csv`: 720
model-written and model-labelled sentences about 60 of the training and validation reviews.
"""

import csv
import json
import os
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conclusion import conclude
from scipy.stats import binomtest

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.settings import CheckSettings, default_entailment
from lsum_core.checks.source import ParsedSource

TRUE_KINDS = ("finding", "studies", "limits", "background")

Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    source: str
    sentence: str
    is_true: bool
    groups: tuple[str, ...]  # the rows of the table in which it counts


def rows_of(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def half_of(rows: Sequence[Row], review: Callable[[Row], str], half: str) -> list[Row]:
    """Return the rows of every other review, in the order of the reviews' names."""
    chosen = sorted(set(map(review, rows)))[half == "held-out" :: 2]
    return [row for row in rows if review(row) in chosen]


def claims(corpora: Path, half: str) -> Iterator[Case]:
    rows = half_of(rows_of(corpora / "claims/dev.jsonl"), lambda row: row["review"], half)
    if half == "tuning":
        with Path(__file__).with_name("claims.csv").open(encoding="utf-8") as file:
            rows += csv.DictReader(file)
    files = ("cochrane_recent/reviews", "cochrane/train", "cochrane/val")
    abstracts = {r["id"]: r["abstract"] for f in files for r in rows_of(corpora / f"{f}.jsonl")}
    for row in rows:
        side = "True" if (is_true := row["kind"] in TRUE_KINDS) else "False"
        groups = f"{side} claims", f"{side} claims: {row['kind']}"
        yield Case(abstracts[row["review"]], row["sentence"], is_true, groups)


def rewrites(corpora: Path, half: str) -> Iterator[Case]:
    rows = rows_of(corpora / "judgements/dev.jsonl")
    rows = half_of(rows, lambda row: row["id"].rpartition("/")[0].partition(".")[0], half)
    for row in {(row["text"], row["summary"]): row for row in reversed(rows)}.values():
        rating = "faithful" if row["faithful"] else "severe" if row["severe"] else "minor"
        yield Case(row["text"], row["summary"], row["faithful"], (f"Rewrites: {rating}",))


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--half", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--entailment-model", dest="model", default=default_entailment())
    parser.add_argument("--no-entailment", dest="model", action="store_const", const=None)
    parser.add_argument("--show", action="store_true", help="print each mistake")
    options = parser.parse_args()
    corpora = Path(os.environ["LSUM_CORPORA"])
    checker = Checker.load(CheckSettings(entailment=options.model))

    flagged: dict[str, list[bool]] = {}
    for name, cases in (("claim", claims), ("rewrite", rewrites)):
        seconds, sentences = 0.0, 0
        for case in cases(corpora, options.half):
            began = time.perf_counter()
            result = checker.check(ParsedSource(case.source), case.sentence)
            seconds += time.perf_counter() - began
            sentences += len(result.evidence)
            reasons = [flag.reason for flag in result.flags if flag.kind in UNTRUTHS]
            for group in case.groups:
                flagged.setdefault(group, []).append(bool(reasons))
            if options.show and bool(reasons) == case.is_true:
                print(f"    {case.groups[-1]}: {case.sentence}", *reasons)
        print(f"A {name}'s sentence takes {seconds / sentences:.2f} s, with parsing its source.")

    print("| Sentences | Flagged | Share | 95% interval |\n|---|---|---|---|")
    for group, hits in sorted(flagged.items()):
        low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
        share = f"{sum(hits) / len(hits):.0%} | {low:.0%} to {high:.0%}"
        print(f"| {group} | {sum(hits)} of {len(hits)} | {share} |")
    conclude(flagged={group: [sum(hits), len(hits)] for group, hits in flagged.items()})


if __name__ == "__main__":
    main()
