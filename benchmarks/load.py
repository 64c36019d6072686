"""What a server does under three times the load that it can take.

    python benchmarks/load.py MODEL DATA [--minutes 5] [--max-tokens 64]

It starts `lsum serve`, and finds its capacity with clients that keep the batch full. Then requests
arrive at random at three times that rate, whatever becomes of the earlier ones. Half are streams.
Memory is the proportional set size of the server's processes, Ray's included.
"""

import asyncio
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle, islice
from random import Random
from statistics import median

import httpx
import psutil
from conclusion import conclude

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all

CLIENTS, ROUNDS = 20, 5  # while capacity is measured
OVERLOAD = 3


@dataclass
class Load:
    client: httpx.AsyncClient
    bodies: Iterator[dict[str, object]]
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # by outcome

    async def request(self) -> None:
        began = time.perf_counter()
        try:
            reply = await self.client.post("/v1/summarize", json=next(self.bodies))
            is_broken = reply.is_success and '"hit_length_limit"' not in reply.text
            outcome = "a broken stream" if is_broken else str(reply.status_code)
        except httpx.HTTPError as error:
            outcome = type(error).__name__
        self.seconds[outcome].append(time.perf_counter() - began)

    async def capacity(self) -> float:
        async def keep_asking() -> None:
            for _ in range(ROUNDS):
                await self.request()

        began = time.perf_counter()
        await asyncio.gather(*(keep_asking() for _ in range(CLIENTS)))
        return len(self.seconds.pop("200")) / (time.perf_counter() - began)

    async def arrivals(self, rate: float, seconds: float) -> None:
        rng, due = Random(0), (began := time.perf_counter())
        async with asyncio.TaskGroup() as group:
            while (due := due + rng.expovariate(rate)) < began + seconds:
                await asyncio.sleep(due - time.perf_counter())
                group.create_task(self.request())

    async def watch(self, server: psutil.Process, minutes: int) -> None:
        for minute in range(1, minutes + 1):
            for _ in range(60):
                began = time.perf_counter()
                status = (await self.client.get("/healthz")).status_code
                self.seconds[f"/healthz {status}"].append(took := time.perf_counter() - began)
                await asyncio.sleep(1 - took)
            gib = await asyncio.to_thread(memory, server) / 2**30
            print(f"Minute {minute}: {gib:.3f} GiB", flush=True)


def memory(server: psutil.Process) -> int:
    total = 0
    for process in server, *server.children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


async def measure(
    url: str, server: psutil.Process, bodies: Iterator[dict[str, object]], minutes: int
) -> None:
    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(base_url=url, timeout=None, limits=limits) as client:
        load = Load(client, bodies)
        capacity = await load.capacity()
        print(f"Capacity: {capacity:.2f} requests a second, in {memory(server) / 2**30:.3f} GiB")
        arrivals = load.arrivals(OVERLOAD * capacity, 60 * minutes)
        await asyncio.gather(arrivals, load.watch(server, minutes))
    print("| Outcome | Requests | Median seconds | Longest |")
    for outcome, seconds in sorted(load.seconds.items()):
        print(f"| {outcome} | {len(seconds)} | {median(seconds):.3f} | {max(seconds):.3f} |")
    conclude(capacity=capacity, outcomes={name: len(each) for name, each in load.seconds.items()})


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--max-tokens", type=int, default=64)
    options = parser.parse_args()
    documents = islice(read_all([options.data], Columns(("text",))), 500)
    bodies: list[dict[str, object]] = [
        {"text": document.text, "max_tokens": options.max_tokens, "stream": bool(number % 2)}
        | {"repair": False}
        for number, document in enumerate(documents)
    ]
    command = [sys.executable, "-m", "lsum_jobs", "serve", options.model]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            asyncio.run(measure(url, server, cycle(bodies), options.minutes))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
