"""Check offline, in minutes, that lsum trains, tunes and serves on this machine's GPU.

    python benchmarks/gpu_check.py [--steps STEP...] [--limit SECONDS] [--logs DIR]

The model has bart-large's shape and random weights. With no GPU, the same steps run on the CPU with
a tiny model. A step that fails does not stop the others, and makes the exit code 1.
"""

import shutil
import signal
import sys
import tempfile
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch
from command import Failed, interrupted
from gpu_check_steps import STEPS, Step

from lsum_core.devices import gpu_problem
from lsum_core.markdown import markdown_table

# The steps of a lane run in turn, and lanes run side by side. Most of their time goes to starting
# Ray and writing checkpoints, so one GPU serves them all. Each benchmark has the machine to itself.
LANES = (("job", "serve"), ("search",), ("tests",))
BENCHMARKS = ("train", "decode")
SIDE_BY_SIDE_GIB = 40  # With less GPU memory or main memory than this, the lanes take turns.
DISK_GIB = 30  # A checkpoint takes 4.6 GiB, and each finished stage or export 1.5 GiB.


@dataclass(frozen=True)
class Outcome:
    passed: bool
    seconds: float
    figure: str  # For a failed step, this says what went wrong.


def attempt(name: str, options: Namespace, scratch: Path, gpu: bool) -> Outcome:
    began, log = time.monotonic(), options.logs / f"{name}.log"
    log.write_text("")
    try:
        if interrupted.is_set():
            raise Failed("interrupted")
        passed, figure = True, STEPS[name](Step(scratch, gpu, log, began + options.limit))
    except Exception as error:
        with log.open("a") as file:
            traceback.print_exc(file=file)
        reason = error if isinstance(error, Failed) else type(error).__name__
        passed, figure = False, f"{reason}: see {log}"
    seconds = time.monotonic() - began
    verdict = "passed" if passed else "FAILED"
    print(f"{name} {verdict} in {seconds:.0f} s: {figure}", file=sys.stderr, flush=True)
    return Outcome(passed, seconds, figure)


def run_steps(options: Namespace, scratch: Path, gpu: bool) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}

    def in_turn(names: Sequence[str]) -> None:
        for name in names:
            if name in ("model", *options.steps):
                outcomes[name] = attempt(name, options, scratch, gpu)

    in_turn(["model"])
    with ThreadPoolExecutor(len(LANES) if not gpu or has_room_for_lanes() else 1) as lanes:
        list(lanes.map(in_turn, LANES))
    in_turn(BENCHMARKS)
    return {name: outcomes[name] for name in STEPS if name in outcomes}


def has_room_for_lanes() -> bool:
    gpu, main = torch.cuda.get_device_properties(0).total_memory, psutil.virtual_memory().available
    return min(gpu, main) >= SIDE_BY_SIDE_GIB * 2**30


def describe_machine() -> str:
    if problem := gpu_problem():
        return (
            "No GPU can be used, so the steps run on the CPU with a tiny model, and say nothing "
            f"about a GPU. {problem}"
        )
    cards = f"{torch.cuda.device_count()} x {torch.cuda.get_device_name(0)}"
    return f"{cards}, PyTorch {torch.__version__}, random weights of bart-large's shape."


def arguments() -> Namespace:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    names = [name for name in STEPS if name != "model"]
    parser.add_argument("--steps", nargs="+", choices=names, default=names)
    parser.add_argument("--limit", type=float, default=420, metavar="SECONDS", help="for each step")
    parser.add_argument("--logs", type=Path, default=Path("runs/gpu-check"), metavar="DIR")
    return parser.parse_args()


def main() -> int:
    options, began, gpu = arguments(), time.monotonic(), gpu_problem() is None
    if gpu and (free := shutil.disk_usage(tempfile.gettempdir()).free / 2**30) < DISK_GIB:
        raise SystemExit(
            f"The check writes up to {DISK_GIB} GiB, and {tempfile.gettempdir()} has {free:.0f} "
            "free. Set TMPDIR to a folder on a larger disk."
        )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    options.logs.mkdir(parents=True, exist_ok=True)
    print(machine := describe_machine(), f"Logs: {options.logs}", sep="\n", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="lsum-gpu-check-") as scratch:
        outcomes = run_steps(options, Path(scratch), gpu)

    rows = [["Step", "Result", "Seconds", "Key figure"]]
    for name, each in outcomes.items():
        rows.append(
            [name, "passed" if each.passed else "FAILED", f"{each.seconds:.0f}", each.figure]
        )
    whole = f"{time.monotonic() - began:.0f} seconds in all."
    print(machine, markdown_table(rows), whole, sep="\n\n")
    return 0 if all(each.passed for each in outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
