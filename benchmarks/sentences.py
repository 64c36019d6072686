"""Whole reviews to verified and checked summaries, by sentence: lsum beside CTranslate2.

    python benchmarks/sentences.py MODEL [--data FILE] [--cases CASE...] [--rounds N]

MODEL is a run of `rewriter`. Every run is a new process, which first summarises another review.
`batch` takes 32 reviews at once. `single` takes 8 in turn, and for lsum that is over HTTP, where
the latency is the wait for the first whole sentence. The peer, which `sentence_peer.py` describes,
needs no server. Its fastest way is found on a few reviews, one choice at a time, and its layout
again for each case.
"""

import json
import os
import re
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

from decoders import Run
from racing import CTRANSLATE2_BACKENDS, THREADS, Ways, finish, race, report, served

import lsum_core
from lsum_core.checks.settings import default_entailment, entailment_classes, find_entailment
from lsum_core.models.folder import open_model
from lsum_core.settings import fingerprint

REVIEWS = {"single": 8, "batch": 32}
TRIED_ON = {True: 6, False: 2}  # reviews, at once and in turn
CHOICES: dict[str, list[Any]] = {
    "verifier": ["ONNX Runtime", "ONNX Runtime, not spinning", "transformers"],
    "backend": list(CTRANSLATE2_BACKENDS),
    "malloc": ["hugetlb=0", "hugetlb=1"],  # The second gives it huge pages, as lsum has.
    # A layout is the workers, and the sentences in a batch.
    "layout": [(1, 16), (1, 64), (THREADS, 6), (THREADS, 16)],
}


@dataclass(frozen=True)
class Job:
    model: str
    texts: list[str]  # The first is the warm-up.
    at_once: bool
    converted: str = ""  # The peer's models are here. lsum has none.
    choices: dict[str, Any] = field(default_factory=dict)


def peer(job: Job) -> lsum_core.Summarizer:
    os.environ.update(CTRANSLATE2_BACKENDS[job.choices["backend"]])
    import torch
    from sentence_peer import CTranslate2Engine, in_onnx_runtime

    from lsum_core.checks.checker import Checker
    from lsum_core.checks.support.entailment import Entailment, in_transformers
    from lsum_core.summarizers.generators.local import LocalGenerator
    from lsum_core.summarizers.sentences import BySentence

    folder, converted = open_model(job.model), Path(job.converted)
    engine: Any = CTranslate2Engine(folder, converted, THREADS, *job.choices["layout"])
    verifier = find_entailment(default_entailment())
    if job.choices["verifier"] == "transformers":
        classify = in_transformers(verifier.path, torch.device("cpu"))
    else:
        spins = job.choices["verifier"] == "ONNX Runtime"
        classify = in_onnx_runtime(verifier, converted / "verifier.onnx", THREADS, spins=spins)
    checker = Checker(entailment=Entailment(classify, *entailment_classes(verifier)))
    method = BySentence(LocalGenerator(engine, folder.tokenizer))
    return lsum_core.Summarizer(folder.card, method, checker)


def timed(job: Job) -> Run:
    summarizer = peer(job) if job.converted else lsum_core.load(job.model, device="cpu")
    summarizer.summarize(job.texts[0])
    waits, tokens, began = [], 0, time.perf_counter()
    for texts in [job.texts[1:]] if job.at_once else [[text] for text in job.texts[1:]]:
        asked = time.perf_counter()
        for summary in summarizer.summarize_all(texts):
            waits.append(time.perf_counter() - asked)
            tokens += summary.summary_tokens
    return Run(time.perf_counter() - began, tokens, fmean(waits) if job.at_once else 0)


def in_a_process(job: Job) -> Run:
    tuned = ["env", f"GLIBC_TUNABLES=glibc.malloc.{job.choices['malloc']}"] if job.choices else []
    output, _, memory = finish([*tuned, sys.executable, __file__, "-"], json.dumps(asdict(job)))
    return replace(Run(**json.loads(output)), memory=memory)


def over_http(job: Job) -> Run:
    with served(job.model) as client:
        client.post("/v1/summarize", json={"text": job.texts[0]}).raise_for_status()
        waits, tokens, began = [], 0, time.perf_counter()
        for text in job.texts[1:]:
            asked, shown = time.perf_counter(), []
            with client.stream(
                "POST", "/v1/summarize", json={"text": text, "stream": True}
            ) as reply:
                for line in reply.raise_for_status().iter_lines():
                    event = json.loads(line[5:]) if line.startswith("data:") else {}
                    if re.search(r"(?m)\.$", event.get("text") or event.get("summary", "")):
                        shown.append(time.perf_counter() - asked)
                    tokens += event.get("summary_tokens", 0)
            waits.append(shown[0])
        return Run(time.perf_counter() - began, tokens, fmean(waits))


def convert(model: str, converted: Path) -> None:
    from sentence_peer import convert_rewriter, convert_verifier

    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The converters' logs are not results.
    convert_rewriter(open_model(model).path, converted)
    convert_verifier(find_entailment(default_entailment()).path, converted)


def at_its_fastest(job: Job, names: Iterable[str]) -> Job:
    """Try the other options of these choices in turn, and keep each that is faster."""

    def seconds_with(choices: dict[str, Any]) -> float:
        tried = replace(job, texts=job.texts[: 1 + TRIED_ON[job.at_once]], choices=choices)
        seconds = in_a_process(tried).seconds
        print(f"The peer takes {seconds:.1f} s with {choices}", file=sys.stderr, flush=True)
        return seconds

    best, least = job.choices, seconds_with(job.choices)
    for name in names:
        for option in (each for each in CHOICES[name] if each != job.choices[name]):
            if (seconds := seconds_with(tried := best | {name: option})) < least:
                best, least = tried, seconds
    return replace(job, choices=best)


def main(options: Namespace, converted: Path) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    models = open_model(options.model), find_entailment(default_entailment())
    converted /= fingerprint([model.digest for model in models])
    if not (converted / "verifier.onnx").exists():
        # A child's peak memory starts at its parent's, so this process must stay small.
        with get_context("spawn").Pool(1) as process:
            process.apply(convert, (options.model, converted))
    texts = [document.text for document in lsum_core.read(os.path.expandvars(options.data))]
    choices = {name: each[0] for name, each in CHOICES.items()}
    results, undecided = {}, list(CHOICES)
    for case in options.cases:
        ours = Job(options.model, texts[: 1 + REVIEWS[case]], at_once=case == "batch")
        theirs = at_its_fastest(replace(ours, converted=str(converted), choices=choices), undecided)
        choices, undecided = theirs.choices, ["layout"]
        systems: dict[str, Ways] = {
            "lsum": {"defaults": partial(in_a_process if ours.at_once else over_http, ours)},
            "ctranslate2": {str(choices): partial(in_a_process, theirs)},
        }
        results[case] = race(case, systems, options.rounds)
    report(results)


def arguments() -> Namespace:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("--data", default="${LSUM_CORPORA}/cochrane/val.jsonl")
    parser.add_argument("--cases", nargs="+", choices=list(REVIEWS), default=list(REVIEWS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--converted", type=Path, help="a folder to keep the peer's models in")
    return parser.parse_args()


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:  # This is one timed run, which `in_a_process` has started.
        print(json.dumps(asdict(timed(Job(**json.load(sys.stdin))))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(given := arguments(), given.converted or Path(scratch))
