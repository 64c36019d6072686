"""Two one-core workers against one, with bart-base on Cochrane pairs.

    python benchmarks/train_scaling.py [--zero-stages N...] [--updates N]

A barrier before each exchange tells waiting for the other worker from the exchange itself.
"""

import os
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
import torch.distributed as dist
import torch.multiprocessing
from conclusion import conclude
from train_examples import MODEL, real_examples
from trainers import RATE, WARM_UP, bart, engine_of

from lsum_core.markdown import markdown_table
from lsum_core.models.example import Example
from lsum_core.training.ranks import from_every_rank
from lsum_core.training.settings import HUGE_PAGES

BATCH_SIZE = 8
# Each with how often a ring sends its whole tensor from a worker, when there are many.
EXCHANGES = {
    "all_reduce": 2,
    "reduce": 1,
    "broadcast": 1,
    "all_gather_into_tensor": 1,
    "all_gather_single": 1,
    "reduce_scatter_tensor": 1,
    "reduce_scatter_single": 1,
}


def timed(exchange: Callable[..., Any], sends: int, spent: Counter[str]) -> Callable[..., Any]:
    @wraps(exchange)
    def run(*arguments: Any, **options: Any) -> Any:
        began = time.perf_counter_ns()
        dist.barrier()
        met = time.perf_counter_ns()
        if (handle := exchange(*arguments, **options)) is not None:
            handle.wait()
        size = max(each.nbytes for each in (*arguments, *options.values()) if torch.is_tensor(each))
        spent.update(waiting=met - began, exchanging=time.perf_counter_ns() - met)
        spent.update(bytes=sends * size)
        return handle

    return run


def work(
    rank: int, ranks: int, zero: int | None, updates: list[list[Example]], meeting: str, out: Any
) -> None:
    os.environ.update(LOCAL_RANK=str(rank), RANK=str(rank), WORLD_SIZE=str(ranks))
    os.environ.update(DS_ACCELERATOR="cpu", GLOO_SOCKET_IFNAME="lo")
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=ranks)
    spent: Counter[str] = Counter()
    for name in EXCHANGES.keys() & set(dir(dist)):
        setattr(dist, name, timed(getattr(dist, name), EXCHANGES[name], spent))
    engine = engine_of(bart(MODEL), zero_stage=zero)
    engine.update(engine.collate(WARM_UP), 1, RATE)
    spent.clear()
    began = time.perf_counter_ns()
    for update in updates:
        engine.update(engine.collate(update), 1, RATE)
    spent["all"] = time.perf_counter_ns() - began
    both = sum(from_every_rank(spent.copy()), Counter())
    if rank == 0:
        out.put((engine.layout, {name: value / 1e9 / ranks for name, value in both.items()}))


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--zero-stages", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--updates", type=int, default=1)
    options = parser.parse_args()
    examples = real_examples("cochrane", BATCH_SIZE * options.updates)
    updates = [examples[first :: options.updates] for first in range(options.updates)]
    tokens, out = sum(each.tokens for each in examples), torch.multiprocessing.get_context("spawn")

    os.environ.update(HUGE_PAGES)
    rows, speedups, alone, queue = [], {}, 0.0, out.SimpleQueue()
    for ranks, zero in [(1, None), *((2, zero) for zero in options.zero_stages)]:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = (ranks, zero, updates, f"{scratch}/meeting", queue)
            torch.multiprocessing.spawn(work, arguments, nprocs=ranks)
        layout, spent = queue.get()
        alone = alone or spent["all"]
        speedups[layout] = round(alone / spent["all"], 2)
        parts = spent["all"] - spent["exchanging"] - spent["waiting"], spent["exchanging"]
        each = [
            f"{value / len(updates):.1f}" for value in (*parts, spent["waiting"], spent["bytes"])
        ]
        rows.append([layout, f"{tokens / spent['all']:.0f}", f"{speedups[layout]:.2f}", *each])
    seconds = ["Computing, s", "Exchanging, s", "Waiting, s"]
    print(markdown_table([["Workers", "Tokens/s", "Speed-up", *seconds, "GB sent"], *rows]))
    conclude(speedups)


if __name__ == "__main__":
    main()
