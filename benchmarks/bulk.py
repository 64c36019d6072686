"""A backlog on Ray Data: memory as it grows, and the gain from a second worker.

    python benchmarks/bulk.py [SMALL LARGE]

Each abstract is four sentences of the PubMed abstracts in LSUM_CORPORA. A tiny random model writes
16 tokens for it, which the rules check, so that lsum's own work is what is measured. Each case is
a whole command with its own Ray. The rate is taken between its first saved part and its last, and
memory is the peak of all its processes together, with shared pages counted once.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from conclusion import conclude
from data import write_corpus
from random_model import TINY, write_tokenizer

VOCABULARY = 16_000  # The bundled samples alone give 13,000 tokens.
FLAGS = ["--no-entailment", "--no-repair", "--max-tokens=16", "--beams=1", "--device=cpu"]


def write_model(folder: Path) -> None:
    from transformers import BartConfig, BartForConditionalGeneration

    BartForConditionalGeneration(BartConfig(vocab_size=VOCABULARY, **TINY)).save_pretrained(folder)
    write_tokenizer(folder, VOCABULARY)


def measure(model: Path, backlog: Path, workers: int) -> dict[str, float]:
    out = backlog.with_name(f"{backlog.stem}-{workers}.parquet")
    command = [sys.executable, "-m", "lsum_jobs", "summarize", model, backlog, *FLAGS, "--out", out]
    began, total, driver, saved = time.time(), 0, 0, dict[Path, tuple[float, int]]()
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    with psutil.Popen([*command, f"--workers={workers}"], stdout=sys.stderr, env=one_thread) as job:
        while job.poll() is None:
            time.sleep(3)
            with suppress(psutil.Error, OSError):
                sizes = [each.memory_full_info().pss for each in (job, *job.children(True))]
                total, driver = max(total, sum(sizes)), max(driver, sizes[0])
                for part in set(Path(f"{out}.parts").glob("*.part")) - saved.keys():
                    if not out.exists():  # By then the parts are merged into one.
                        saved[part] = part.stat().st_mtime, part.read_bytes().count(b"\n")
    if job.returncode:
        raise subprocess.CalledProcessError(job.returncode, "lsum summarize")
    table, parts = pq.read_table(out, columns=["id", "error"]), sorted(saved.values())
    assert len(table["id"].unique()) == table["error"].null_count == len(table)
    return {
        "rows": len(table),
        "workers": workers,
        "seconds": round(time.time() - began),
        "rows_a_second": round(sum(n for _, n in parts[1:]) / (parts[-1][0] - parts[0][0]), 1),
        "total_gib": round(total / 2**30, 2),
        "driver_gib": round(driver / 2**30, 2),
    }


def main() -> None:
    small, large = map(int, sys.argv[1:] or (10_000, 100_000))
    cases = []
    with tempfile.TemporaryDirectory() as scratch:
        write_model(model := Path(scratch, "model"))
        for rows, workers in ((small, 1), (small, 2), (large, 2)):
            if not (backlog := Path(scratch, f"{rows}.csv")).exists():
                write_corpus(backlog, rows, sentences_each=4)
            cases.append(measure(model, backlog, workers))
            print(json.dumps(cases[-1]), flush=True)
    one, two, many = cases
    speedup, growth = (
        two["rows_a_second"] / one["rows_a_second"],
        many["total_gib"] / two["total_gib"],
    )
    conclude({"two workers": round(speedup, 2)}, memory=round(growth, 2))


if __name__ == "__main__":
    main()
