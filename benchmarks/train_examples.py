"""The updates that the training benchmarks time."""

import os
import random
from itertools import islice
from pathlib import Path

import numpy as np

from lsum_core.models.example import Example

MODEL = "facebook/bart-base"
STAGES = {  # the files, and the examples in an update
    "cnn": ("cnn_dailymail/*.csv", 4),
    "pubmed": ("pubmed/*/*.csv", 8),
    "cochrane": ("cochrane/train.jsonl", 4),
    "sentences": ("rewrites/cochrane.jsonl", 32),
}
RANDOM_STAGES = {  # the median source and target, and the examples in an update of guo-2021
    "cnn": (800, 65, 64),
    "pubmed": (290, 380, 192),
    "cochrane": (880, 440, 64),
    "sentences": (35, 32, 256),
}
GROUPED_UPDATES = 50  # the Trainer sorts this many updates' examples by length


def real_examples(stage: str, count: int) -> list[Example]:
    from lsum_core.documents.columns import Columns
    from lsum_core.documents.read import read_any
    from lsum_core.models.folder import open_model
    from lsum_core.objectives.denoise import NoiseSettings
    from lsum_core.objectives.objective import DocumentObjective
    from lsum_core.objectives.seq2seq import Denoise, Summarize
    from lsum_core.text.window import InputSettings

    tokenizer, window = open_model(MODEL).tokenizer, InputSettings(max_tokens=1024)
    objective: DocumentObjective = Summarize(tokenizer, window, 1024)
    columns = Columns(("text", "summary"))
    if stage == "pubmed":
        objective, columns = Denoise(tokenizer, window, NoiseSettings()), Columns(("text",))
    files = str(Path(os.environ["LSUM_CORPORA"], STAGES[stage][0]))
    documents = (document for document in read_any([files], columns, None) if document.text.strip())
    rng = np.random.default_rng(0)
    return [objective.example(objective.tokenize(each), rng) for each in islice(documents, count)]


def random_examples(stage: str, count: int) -> list[Example]:
    rng = random.Random(0)

    def tokens(median: int) -> list[int]:
        return rng.choices(range(4, 50000), k=min(1024, int(median * rng.lognormvariate(0, 0.4))))

    source, target, _ = RANDOM_STAGES[stage]
    return [Example(tokens(source), tokens(target)) for _ in range(count)]


def grouped_updates(stage: str, count: int, size: int | None, *, real: bool) -> list[list[Example]]:
    """Updates as the Trainer's grouping by length makes them, evenly spread from short to long."""
    size = size or (STAGES[stage][1] if real else RANDOM_STAGES[stage][2])
    pool = (real_examples if real else random_examples)(stage, GROUPED_UPDATES * size)
    pool.sort(key=lambda example: len(example.source))
    firsts = (int((n + 0.5) / count * (len(pool) // size)) * size for n in range(count))
    return [pool[first : first + size] for first in firsts]
