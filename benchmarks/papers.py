"""Every row of both papers' tables, at a scale that shows only that it works.

    python benchmarks/papers.py OUT [ROW...] [--wordnet FOLDER] [--set KEY=VALUE]...

A trained row gets bart-base in place of bart-large, a dozen updates of two examples, and 20 test
documents. Yu et al.'s rows read eLife and PLOS articles. Run again, it resumes.
"""

import os
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from lsum_jobs.cli.arguments import BASELINES
from lsum_jobs.recipes.files import built_in_names, load_recipe

SMALL = [
    "stages.*.steps=4",
    "steps=12",
    "stages.*.batch_size=2",
    "stages.*.optimizer.warmup=0.2",
    "stages.*.validation={rows: 4, decoded: 0, times: 1}",
    "evaluation.test_rows=20",
]
BY_KIND = {
    "bart": ["model=facebook/bart-base"],
    "bert-extractive": ["steps=24"],
    "pointer-generator": ["steps=30"],
}


def lsum(*arguments: object) -> None:
    words = list(map(str, arguments))
    print(f"$ lsum {shlex.join(words)}", flush=True)
    subprocess.run([sys.executable, "-m", "lsum_jobs", *words], check=True)


def main() -> None:
    recipes = [name for name in built_in_names() if name.startswith(("guo-", "yu-"))]
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="*", default=[*BASELINES, *recipes])
    parser.add_argument("--wordnet", help="for yu-augmented, which otherwise has only GloVe")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    corpora, papers = Path(os.environ["LSUM_CORPORA"]), options.out / "articles"

    for row in options.rows:
        out = f"--out={options.out / row}"
        if row in BASELINES:
            lsum("evaluate", corpora / "cochrane/test.jsonl", f"--baseline={row}", out)
            continue
        data, changes = [], SMALL + BY_KIND[load_recipe(row).kind]
        if row.startswith("yu-"):
            if not papers.exists():
                articles = corpora / "elife/jats", corpora / "plos/jats"
                shares = "--validation-share=0.05", "--test-share=0.3"
                lsum("data", "prepare", *articles, "--complete-papers", *shares, "--out", papers)
            data, changes = ["--data", papers], [*changes, "validation.decoded=2"]
        if row == "yu-augmented" and options.wordnet:
            changes.append(f"augment.synonyms={options.wordnet}")
        lsum("run", row, out, *data, *(f"--set={each}" for each in changes + options.set))


if __name__ == "__main__":
    main()
