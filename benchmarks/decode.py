"""lsum's decoding beside CTranslate2's and transformers', with bart-large-cnn and four beams.

    python benchmarks/decode.py [--data FILE] [--cases CASE...] [--rivals NAME...] [--rounds N]
    python benchmarks/decode.py --random     # for a GPU machine: no model, corpus or Ray needed

Every run is a new process, and the systems take turns. lsum runs at its defaults. The first round
tries each way to run a rival, and later rounds repeat its fastest. CTranslate2 is skipped if it is
not installed, and with --random it runs only if --rivals names it.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from typing import Any

from decoders import Job, Run
from racing import CTRANSLATE2_BACKENDS, LSUM, THREADS, Ways, finish, race, report, served

from lsum_core.models.settings import DecodingSettings
from lsum_core.text.sentences import ParsedText

MODEL = "facebook/bart-large-cnn"
CLIENTS = 8
RIVALS = ("ctranslate2", "transformers")
MIXED_LENGTHS = (40, 320, 80, 160)


def run_decoder(job: Job) -> Run:
    """With no warm-up, the time is the whole process's."""
    script = str(Path(__file__).with_name("decoders.py"))
    output, seconds, memory = finish([sys.executable, script], json.dumps(asdict(job)))
    run = Run(**json.loads(output))
    run = replace(run, memory=run.memory or memory)
    return run if job.warm_up else replace(run, seconds=seconds, latency=seconds)


def run_command(texts: Sequence[str], scratch: Path) -> Run:
    file = scratch / "texts.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    output, seconds, memory = finish(
        [*LSUM, "summarize", MODEL, str(file), "--json", "--no-repair", "--no-entailment"]
    )
    tokens = sum(json.loads(line)["summary_tokens"] for line in output.strip().split("\n"))
    return Run(seconds, tokens, seconds, memory)


def run_server(texts: Sequence[str], lengths: Sequence[int]) -> Run:
    with served(MODEL) as client:

        def ask(text: str, length: int) -> tuple[int, float]:
            body = {"text": text, "min_tokens": length, "max_tokens": length, "repair": False}
            response = client.post("/v1/summarize", json=body).raise_for_status()
            return response.json()["summary_tokens"], response.elapsed.total_seconds()

        ask("A warm-up.", 4)
        began = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            tokens, waits = zip(*clients.map(ask, texts, lengths), strict=True)
        return Run(time.perf_counter() - began, sum(tokens), fmean(waits))


def convert(model: str, converted: Path) -> None:
    if not converted.exists():
        converter = [sys.executable, "-m", "ctranslate2.converters.transformers"]
        options = [f"--model={model}", f"--output_dir={converted}", "--quantization=int8"]
        subprocess.run([*converter, *options], check=True, capture_output=True)


@dataclass(frozen=True)
class Case:
    job: Job
    systems: dict[str, Ways]  # the first is compared with the others


def set_up_ctranslate2(job: Job, converted: Path | None, *, short: bool) -> dict[str, Any]:
    """The options for whichever of its matmul libraries runs a short job fastest."""
    if not (job.model and converted):
        return {}
    convert(job.model, converted)
    layout = {"converted": str(converted), "workers": 1, "batch": len(job.sources)}
    if short:
        return layout | {"environment": {}}
    seconds = {}
    for name, environment in CTRANSLATE2_BACKENDS.items():
        options = layout | {"environment": environment}
        seconds[name] = run_decoder(replace(job, system="ctranslate2", options=options)).seconds
    print(f"CTranslate2's backends, in seconds: {seconds}", file=sys.stderr)
    return layout | {"environment": CTRANSLATE2_BACKENDS[min(seconds, key=seconds.__getitem__)]}


def side_by_side(job: Job, set_up: dict[str, Any]) -> Case:
    def ways(system: str, options: dict[str, dict[str, Any]]) -> Ways:
        jobs = {name: replace(job, system=system, options=each) for name, each in options.items()}
        return {name: partial(run_decoder, each) for name, each in jobs.items()}

    count = len(job.sources)
    layouts = {(1, count), (1, max(1, count // 2)), (min(count, THREADS), max(1, count // THREADS))}
    ctranslate2 = {
        f"{workers} worker(s), batches of {batch}": set_up | {"workers": workers, "batch": batch}
        for workers, batch in sorted(layouts)
    }
    transformers = {f"batches of {n}": {"batch": n} for n in sorted({count, max(1, count // 4)})}
    systems = {
        "lsum": ways("lsum", {"defaults": {}}),
        "ctranslate2": ways("ctranslate2", ctranslate2),
        "transformers": ways("transformers", transformers),
    }
    return Case(job, systems)


def real_cases(data: str, scratch: Path, converted: Path | None, *, short: bool) -> dict[str, Case]:
    from lsum_core.documents.columns import Columns
    from lsum_core.documents.read import read_all
    from lsum_core.models.folder import open_model
    from lsum_core.text.window import encode_source

    folder = open_model(MODEL)
    texts = [document.text for document in islice(read_all([data], Columns()), 2 * CLIENTS)]
    sources = [
        encode_source(ParsedText(text), folder.tokenizer, folder.card.input).tokens
        for text in texts
    ]

    def job(lengths: Sequence[int | None], **options: Any) -> Job:
        decodings = [folder.decoding(min_tokens=n, max_tokens=n).model_dump() for n in lengths]
        return Job(str(folder.path), sources[: len(lengths)], decodings, THREADS, **options)

    brief = replace(job([20] * 2), sources=[source[:100] for source in sources[:2]])
    set_up = set_up_ctranslate2(brief, converted, short=short)
    process = side_by_side(job([None] * 8, warm_up=False), set_up)
    process.systems["lsum"] = {"defaults": partial(run_command, texts[:8], scratch)}
    lengths = list(islice(cycle(MIXED_LENGTHS), len(texts)))
    mixed = job(lengths, options={"clients": CLIENTS})
    over_http: dict[str, Ways] = {
        "lsum": {"served": partial(run_server, texts, lengths)},
        "engine": {"in process": partial(run_decoder, mixed)},
    }
    return {
        "batch": side_by_side(job([400] * 8), set_up),
        "single": side_by_side(job([400]), set_up),
        "process": process,
        "http": Case(mixed, over_http),
    }


def random_case(options: Namespace, converted: Path | None) -> Case:
    rng, documents, length = random.Random(0), options.documents, options.tokens
    sources = [[0, *rng.choices(range(4, 50_000), k=998), 2] for _ in range(documents)]
    decoding = DecodingSettings(beams=4, min_tokens=length, max_tokens=length).model_dump()
    job = Job(options.model, sources, [decoding] * documents, THREADS)
    return side_by_side(job, set_up_ctranslate2(job, converted, short=options.short))


def arguments() -> Namespace:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--data", default="${LSUM_CORPORA}/cochrane/val.jsonl")
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument("--cases", nargs="+", choices=["batch", "single", "process", "http"])
    parser.add_argument("--rivals", nargs="*", choices=RIVALS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--converted", type=Path, help="a folder to keep CTranslate2's model in")
    inputs.add_argument("--random", action="store_true", help="random weights and tokens")
    parser.add_argument("--documents", type=int, default=64, help="with --random")
    parser.add_argument("--tokens", type=int, default=400, help="with --random")
    parser.add_argument("--model", help="with --random, a folder in place of a new bart-large")
    parser.add_argument("--short", action="store_true", help="try one way to run each rival")
    options = parser.parse_args()
    if options.model and not options.random:
        parser.error("--model needs --random")
    if options.rivals is None:
        options.rivals = ["transformers"] if options.random else RIVALS
    if "ctranslate2" in options.rivals and options.random and not options.model:
        parser.error("with --random, CTranslate2 needs a --model to convert")
    return options


def main(options: Namespace, scratch: Path) -> None:
    rivals = set(options.rivals)
    if "ctranslate2" in rivals and not find_spec("ctranslate2"):
        print("CTranslate2 is skipped: it is not installed.")
        rivals.remove("ctranslate2")
    converted = (options.converted or scratch / "converted") if "ctranslate2" in rivals else None
    if converted or not options.random:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # CTranslate2 runs on the CPU here, so all do
    if options.random:
        cases = {"random": random_case(options, converted)}
    else:
        cases = real_cases(
            os.path.expandvars(options.data), scratch, converted, short=options.short
        )
    results = {}
    for name in options.cases or cases:
        systems = {
            system: dict(list(ways.items())[-1:]) if options.short else ways
            for system, ways in cases[name].systems.items()
            if system in rivals or system not in RIVALS
        }
        results[name] = race(name, systems, options.rounds)

    from decode_limit import describe  # only now: a child's peak memory starts at its parent's

    for name in results.keys() & {"batch", "single", "random"}:
        step = median(run.step for run in results[name]["lsum"])
        print(f"{name}: {describe(cases[name].job, step)}\n")
    report(results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(arguments(), Path(folder))
