"""The steps of `gpu_check.py`. Each runs lsum as a user would, and returns its key figure."""

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import httpx
import yaml
from command import Command, Failed
from random_model import SAMPLES

from lsum_core.settings import DeviceName
from lsum_core.storage import Location
from lsum_core.training.points import METRICS_FILE, read_points
from lsum_jobs.search.trial_log import TrialLog

BENCHMARKS = Path(__file__).resolve().parent
TESTS = BENCHMARKS.parent / "tests" / "core"
EQUIVALENCE_TESTS = (
    "training/test_trainer.py::TestEachVariant",
    "models/test_packed.py",
    "decoding/test_engine.py",
    "models/test_gpu_kernels.py",
)
LSUM = ("-m", "lsum_jobs")
SUMMARY_TOKENS = 24
# The steps must start their own Ray and ask for no key, whatever the user's shell has set.
UNSET = ("RAY_ADDRESS", "LSUM_API_KEY")


@dataclass(frozen=True)
class Step:
    scratch: Path  # All steps share this folder.
    gpu: bool
    log: Path
    deadline: float

    @property
    def model(self) -> Path:
        return self.scratch / "model"

    @property
    def device(self) -> DeviceName:
        return "gpu" if self.gpu else "cpu"

    def start(self, *arguments: object) -> Command:
        """Start this Python with these arguments."""
        environment = {name: value for name, value in os.environ.items() if name not in UNSET}
        environment["HF_HUB_OFFLINE"] = "1"
        if not self.gpu:  # The tests would try a card that PyTorch sees but has no kernels for.
            environment["CUDA_VISIBLE_DEVICES"] = ""
        return Command([sys.executable, *arguments], self.log, self.deadline, environment)

    def run(self, *arguments: object) -> str:
        with self.start(*arguments) as command:
            return command.finish()


def model(step: Step) -> str:
    size = [] if step.gpu else ["--tiny"]
    return step.run(BENCHMARKS / "random_model.py", step.model, *size).splitlines()[-1]


def tests(step: Step) -> str:
    """Compare each ZeRO layout on this device with fp32, and lsum's BART with transformers'."""
    report, files = step.scratch / "tests.xml", [TESTS / name for name in EQUIVALENCE_TESTS]
    chosen = f"not two_ranks and not {'one_rank' if step.gpu else 'on_gpu'}"
    folders = f"--junitxml={report}", f"--basetemp={step.scratch / 'tests'}"
    step.run("-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", *folders, "-k", chosen, *files)
    [suite] = ElementTree.parse(report).getroot()
    count, skipped = int(suite.attrib["tests"]), int(suite.attrib["skipped"])
    if step.gpu and any(each.get("message") == "needs a GPU" for each in suite.iter("skipped")):
        raise Failed("the tests saw no GPU")
    return f"{count - skipped} passed" + (f", {skipped} skipped" if skipped else "")


def job(step: Step) -> str:
    stages = train(step, "run", ["news", "abstracts", "reviews"])
    losses = [[p["loss"] for p in points if p["split"] == "validation"] for points in stages]
    if len(losses) != 3 or not all(each[-1] < each[0] for each in losses):
        raise Failed("not every stage lowered its validation loss")
    return f"3 stages, loss {losses[0][0]:.2f} to {losses[-1][-1]:.2f}{gpu_memory(step, stages)}"


def search(step: Step) -> str:
    stages = train(step, "tune", ["reviews"], "--trials=2")
    [folder] = (step.scratch / "tune").glob("search-*")
    trial_log = TrialLog.read(Location.of(folder))
    trials = trial_log.in_order() if trial_log else []
    if (ends := [trial.status for trial in trials]) != ["finished"] * 2:
        raise Failed(f"the trials are {ends}")
    losses = " and ".join(f"{trial.curve[-1].loss:.2f}" for trial in trials)
    return f"2 trials, losses {losses}{gpu_memory(step, stages)}"


def train(step: Step, verb: str, names: list[str], *flags: str) -> list[list[dict[str, Any]]]:
    """Run a recipe of these stages on the bundled samples, and return each stage's curves."""
    validation = SAMPLES / "reviews-validation.jsonl"
    stages: dict[str, dict[str, Any]] = {
        "news": {"objective": "summarize", "data": {"train": str(SAMPLES / "news.jsonl")}},
        "abstracts": {"objective": "denoise", "data": {"train": str(SAMPLES / "abstracts.jsonl")}},
        "reviews": {
            "objective": "summarize",
            "data": {"train": str(SAMPLES / "reviews-train.jsonl"), "validation": str(validation)},
            "extractive_weight": 0.1,
            "controls": True,
        },
    }
    # One validation at its end makes a stage write one checkpoint. Updates are cheap beside that.
    common = {"steps": 8, "batch_size": 4, "validation": {"rows": 2, "decoded": 2, "times": 1}}
    # At bart-large's rate, the tiny model's loss would fall by less than rounding moves it.
    common["optimizer"] = {"learning_rate": 3e-5 if step.gpu else 3e-3}
    recipe = {
        "model": str(step.model),
        "decoding": {"max_tokens": SUMMARY_TOKENS},
        "compute": {"device": step.device, "max_failures": 0},
        "stages": [{"name": name, **common, **stages[name]} for name in names],
    }
    file, out = step.scratch / f"{verb}.yaml", step.scratch / verb
    file.write_text(yaml.safe_dump(recipe))
    step.run(*LSUM, verb, file, f"--out={out}", *flags)
    curves = sorted(out.rglob(METRICS_FILE), key=lambda each: each.stat().st_mtime_ns)
    return [read_points(Location.of(each.parent)) for each in curves]


def gpu_memory(step: Step, stages: list[list[dict[str, Any]]]) -> str:
    """Require that every stage trained on the GPU, if there is one, and describe its peak."""
    if not step.gpu:
        return ""
    peaks = [max(point.get("gpu_gib", 0) for point in points) for points in stages]
    if not (peaks and all(peaks)):
        raise Failed("a stage did not use the GPU")
    return f", {max(peaks):.1f} GiB on the GPU"


def serve(step: Step) -> str:
    """Serve the job's model or, if the job made none, the starting one."""
    exported = Location.of(step.scratch / "run" / "model")
    served = exported.path if exported.manifest() else step.model
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = [f"--port={probe.getsockname()[1]}", f"--device={step.device}"]
    text = (SAMPLES / "review.txt").read_text(encoding="utf-8")
    body = {
        "text": text,
        "min_tokens": SUMMARY_TOKENS,
        "max_tokens": SUMMARY_TOKENS,
        "repair": False,
    }
    with step.start(*LSUM, "serve", served, *flags) as server:
        url, seconds = f"{server.first_line()}/v1/summarize", step.deadline - time.monotonic()
        response = httpx.post(url, json=body, timeout=seconds, trust_env=False)
        with step.log.open("a") as log:
            print(response.text, file=log)
        server.stop()
    if response.is_error:
        raise Failed(f"HTTP {response.status_code}")
    if not (tokens := response.json()["summary_tokens"]):
        raise Failed("the summary is empty")
    return f"{tokens} tokens in {response.elapsed.total_seconds():.2f} s"


def train_benchmark(step: Step) -> str:
    size = [] if step.gpu else ["--examples=2"]
    summary = benchmark(step, "train.py", "--stages=cochrane", *size)
    speedup, share = summary["speedup"]["cochrane"], summary["peak_share"]
    return f"{speedup:.2f} x the Trainer's speed, {share:.0%} of the matmul peak"


def decode_benchmark(step: Step) -> str:
    skipped = "it is timed on CPUs only" if step.gpu else ""
    skipped = skipped if find_spec("ctranslate2") else "not installed"
    rivals = ["transformers"] if skipped else ["transformers", "ctranslate2"]
    size = ["--documents=16", "--tokens=100"] if step.gpu else ["--documents=2", "--tokens=16"]
    speedups = benchmark(step, "decode.py", *size, "--rivals", *rivals)["speedup"]["random"]
    figure = ", ".join(f"{speedups[rival]:.2f} x {rival}" for rival in rivals)
    return figure + (f" (ctranslate2 skipped: {skipped})" if skipped else "")


def benchmark(step: Step, script: str, *flags: str) -> dict[str, Any]:
    """Run a benchmark's short form, and return the summary on its last line."""
    short = "--random", f"--model={step.model}", "--short", "--rounds=1"
    summary = json.loads(step.run(BENCHMARKS / script, *short, *flags).splitlines()[-1])
    if summary["devices"] != ["cuda" if step.gpu else "cpu"]:
        raise Failed(f"it ran on {' and '.join(summary['devices'])}")
    return summary


STEPS: dict[str, Callable[[Step], str]] = {
    "model": model,
    "tests": tests,
    "job": job,
    "search": search,
    "serve": serve,
    "train": train_benchmark,
    "decode": decode_benchmark,
}
