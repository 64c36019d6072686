"""Systems that take turns at a job, each in a process of its own, and the table of their times."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from typing import TYPE_CHECKING

from conclusion import conclude
from decoders import Run

from lsum_core.markdown import markdown_table

if TYPE_CHECKING:
    import httpx

LSUM = [sys.executable, "-m", "lsum_jobs"]
THREADS = os.cpu_count() or 1
CTRANSLATE2_BACKENDS = {
    "oneDNN": {"CT2_USE_MKL": "0"},
    "MKL": {"CT2_USE_MKL": "1"},
    "packed MKL": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
}

Ways = dict[str, Callable[[], Run]]  # to run one system, by their description


def finish(command: Sequence[str], given: str = "") -> tuple[str, float, float]:
    """A process's output, its seconds, and its peak resident memory in GiB."""
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdin and child.stdout
        child.stdin.write(given)
        child.stdin.close()
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return output, time.perf_counter() - began, usage.ru_maxrss / 2**20


@contextmanager
def served(model: str) -> Iterator["httpx.Client"]:
    """Start `lsum serve` on all cores, and yield a client of it."""
    import httpx

    with socket.create_server(("127.0.0.1", 0)) as probe:
        command = [*LSUM, "serve", model, f"--cpus={THREADS}", f"--port={probe.getsockname()[1]}"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        assert server.stdout
        yield httpx.Client(base_url=server.stdout.readline().strip(), timeout=None)
    finally:
        server.terminate()
        server.wait()


def speed(run: Run) -> float:
    return run.tokens / run.seconds


def race(name: str, systems: dict[str, Ways], rounds: int) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = {system: [] for system in systems}
    for _ in range(rounds):
        for system, ways in systems.items():
            tried = {}
            for way, run in ways.items():
                tried[way] = run()
                print(f"{name}, {system}, {way}: {tried[way]}", file=sys.stderr, flush=True)
            best = min(tried, key=lambda way: tried[way].seconds)
            systems[system] = {best: ways[best]}
            runs[system].append(tried[best])
    return runs


def spread(values: Iterable[float], digits: int) -> str:
    ordered = sorted(values)
    low, middle, high = (f"{x:.{digits}f}" for x in (ordered[0], median(ordered), ordered[-1]))
    return f"{middle} ({low} to {high})" if high != low else middle if ordered[-1] else "-"


def report(results: dict[str, dict[str, list[Run]]]) -> None:
    """Medians with their range. A speed-up is a ratio of times within one round."""
    rows = [["Case", "System", "Tokens/s", "Latency, s", "Peak GiB", "lsum's speed-up"]]
    speedups: dict[str, dict[str, float]] = {}
    for case, systems in results.items():
        for system, runs in systems.items():
            pairs = zip(runs, systems["lsum"], strict=True)
            ratios = [theirs.seconds / ours.seconds for theirs, ours in pairs]
            speedups.setdefault(case, {})[system] = round(median(ratios), 2)
            figures = (
                spread(map(speed, runs), 1),
                spread((run.latency for run in runs), 1),
                spread((run.memory for run in runs), 2),
                spread(ratios, 2),
            )
            rows.append([case, system, *figures])
    devices = {run.device for each in results.values() for runs in each.values() for run in runs}
    print(markdown_table(rows), end="\n\n")
    conclude(speedups, devices=sorted(devices))
