"""Does a process's memory grow with the corpus? Builds the denoising cache at two sizes.

    python benchmarks/cache_memory.py [ROWS...]

The abstracts are the bundled samples' sentences, drawn at random. It prints the peak resident
memory of the largest process, the driver and Ray's included.
"""

import csv
import random
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

import lsum_jobs
from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.models.folder import open_model
from lsum_core.objectives.objective import Denoise
from lsum_core.storage import Location
from lsum_core.text.sentences import split_sentences
from lsum_jobs.cluster import connected
from lsum_jobs.corpus import survey
from lsum_jobs.recipe import Stage


def write_corpus(file: Path, rows: int) -> None:
    samples = read_all([str(Path(lsum_jobs.__file__).parent / "samples/*.jsonl")], Columns())
    sentences = [sentence for each in samples for sentence in split_sentences(each.text)]
    rng = random.Random(0)
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["abstract"])
        writer.writerows([" ".join(rng.sample(sentences, 16))] for _ in range(rows))


def watch_memory(peaks: list[int], done: threading.Event) -> None:
    while not done.wait(0.2):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            with suppress(psutil.Error):
                peaks[0] = max(peaks[0], process.memory_info().rss)


def measure(rows: int, folder: Path) -> str:
    write_corpus(file := folder / "abstracts.csv", rows)
    model = open_model("facebook/bart-base")
    stage = Stage.model_validate(
        {"name": "a", "objective": "denoise", "data": {"train": str(file)}}
    )
    peaks, done = [0], threading.Event()
    with connected():
        from lsum_jobs.cache import build_cache

        threading.Thread(target=watch_memory, args=(peaks, done), daemon=True).start()
        began = time.perf_counter()
        objective = Denoise(model.tokenizer, model.card.input, stage.noise)
        build_cache(survey(stage), objective, Location.of(folder / "cache"))
        seconds = time.perf_counter() - began
        done.set()
    size = file.stat().st_size / 2**20
    return f"{rows:,} rows ({size:.0f} MiB): {peaks[0] / 2**20:.0f} MiB at most, {seconds:.0f} s"


if __name__ == "__main__":
    for rows in list(map(int, sys.argv[1:])) or [30_000, 300_000]:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(rows, Path(scratch)), flush=True)
