"""The denoising cache's speed and memory, beside the bare tokenizer's speed on the same cores.

    python benchmarks/data.py [ROWS...]

The abstracts are distinct, and made of the sentences of the PubMed abstracts in LSUM_CORPORA.
Memory is the peak resident size of the largest process, the driver and Ray's included.
"""

import csv
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import psutil
import tokenizers
from conclusion import conclude

from lsum_core.documents.columns import Columns
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.documents.read import read_any
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.objectives.seq2seq import Denoise
from lsum_core.storage import Location
from lsum_core.text.sentences import split_sentences
from lsum_jobs.cluster.connection import connected
from lsum_jobs.data.corpus import select_training_rows
from lsum_jobs.data.held_out import split
from lsum_jobs.recipes.schema import Recipe, Stage


def write_corpus(file: Path, rows: int, sentences_each: int | None = None) -> None:
    real = read_any([os.path.expandvars("${LSUM_CORPORA}/pubmed/*/*.csv")], Columns())
    abstracts = [split_sentences(each.text) for each in real if each.text]
    sentences, rng = sorted({each for one in abstracts for each in one}), random.Random(0)
    lengths = (sentences_each or max(4, len(rng.choice(abstracts))) for _ in range(rows))
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["abstract"])
        writer.writerows([" ".join(rng.sample(sentences, length))] for length in lengths)


def tokenize_alone(file: Path, model: ModelFolder) -> float:
    """Seconds inside its fastest call, on every core. Reading the file is not counted."""
    tokenizer, seconds = tokenizers.Tokenizer.from_file(str(model.path / "tokenizer.json")), 0.0
    with file.open(newline="", encoding="utf-8") as stream:
        texts = (row["abstract"] for row in csv.DictReader(stream))
        while batch := list(islice(texts, 2000)):
            began = time.perf_counter()
            tokenizer.encode_batch_fast(batch)
            seconds += time.perf_counter() - began
    return seconds


@contextmanager
def measured(figures: dict[str, float], name: str) -> Iterator[None]:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while True:
            for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            if done.wait(1):
                return

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    yield
    done.set()
    figures[f"{name}_s"] = round(time.perf_counter() - began, 1)
    figures[f"{name}_gib"] = round(peak / 2**30, 2)


def measure(rows: int, folder: Path) -> dict[str, float]:
    from lsum_jobs.data.cache import build_cache

    write_corpus(file := folder / "abstracts.csv", rows)
    model = open_model("facebook/bart-base")
    stage = Stage.model_validate(
        {"name": "a", "objective": "denoise", "data": {"train": str(file)}}
    )
    figures = {"rows": rows, "tokenizer_s": round(tokenize_alone(file, model), 1)}

    with measured(figures, "leaks"):  # what `lsum run` does first: it holds out and sifts
        corpus = select_training_rows(
            split(
                stage,
                Recipe(name="data", model=model.name, stages=(stage,)),
                held_out := DuplicateIndex(),
            ),
            held_out,
        )
    with measured(figures, "cache"):
        objective = Denoise(model.tokenizer, model.card.input, stage.noise)
        build_cache(corpus, objective, Location.of(folder / "cache"))
    with measured(figures, "duplicates"):  # what `lsum data prepare` does: each against all
        seen = DuplicateIndex()
        for sketch in map(Sketch.of, read_any([str(file)], Columns())):
            if not seen.match(sketch):
                seen.add(sketch, "train")
    return figures | {"of_tokenizer_speed": round(figures["tokenizer_s"] / figures["cache_s"], 2)}


if __name__ == "__main__":
    cases = []
    with connected():
        for rows in list(map(int, sys.argv[1:])) or [30_000, 300_000]:
            with tempfile.TemporaryDirectory() as scratch:
                cases.append(measure(rows, Path(scratch)))
                print(cases[-1], flush=True)
    conclude(cases=cases)
