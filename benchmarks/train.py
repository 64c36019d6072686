"""lsum's training step beside `Seq2SeqTrainer`'s, with bart-base on each stage's real examples.

    python benchmarks/train.py [--rounds N] [--stages STAGE...] [--model MODEL] [--short]
    python benchmarks/train.py --random     # for a GPU machine: bart-large's shape, random tokens

The systems take turns on the same updates, and lsum runs at its defaults. The Trainer, which needs
accelerate, gets the batch size that is fastest on the middle update. Its other ways to run are
timed on that update alone, and --short leaves them out.

Both have dropout 0.1, no attention dropout, label smoothing 0.1, fp32 weights and huge pages. A
stage has a short, a middling and a long update, as the Trainer's grouping by length makes them:
four examples each, eight for PubMed, or 32 sentence pairs. The peak is the fastest square product
seen in the same run.
"""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from conclusion import conclude
from train_examples import MODEL, STAGES, grouped_updates
from trainers import Timing, started

from lsum_core.devices import best_device, bf16_is_fast, matmul_peak
from lsum_core.markdown import markdown_table
from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.bart.costs import flops
from lsum_core.models.example import Example
from lsum_core.models.folder import open_model

DEFAULT_BATCH = 8  # the Trainer's

Update = list[Example]


@dataclass(frozen=True)
class Result:
    system: str
    timings: dict[int, Timing]  # by the update's number

    @property
    def memory(self) -> float:
        return max(timing.memory for timing in self.timings.values())

    def seconds(self, numbers: Sequence[int] = ()) -> float:
        return sum(self.timings[number].seconds for number in numbers or self.timings)


def try_batch_sizes(
    precision: str, updates: dict[str, Update], model: str | None
) -> dict[str, dict[int, Timing]]:
    with started(precision, model) as time:
        return {
            stage: {2**n: time(update, 2**n) for n in range(min(len(update), 64).bit_length())}
            for stage, update in updates.items()
        }


def compare(
    updates: dict[str, list[Update]],
    precision: str,
    model: str | None,
    peaks: list[float],
    *,
    short: bool,
) -> dict[str, list[Result]]:
    """For each stage: lsum, the Trainer's best, and its other ways. Adds to `peaks` as it goes."""
    middle = len(next(iter(updates.values()))) // 2
    middles = {stage: each[middle] for stage, each in updates.items()}
    tried = try_batch_sizes(precision, middles, model)
    best = {stage: min(each, key=lambda size: each[size].seconds) for stage, each in tried.items()}
    print(f"The Trainer by batch size: {tried}", file=sys.stderr)

    results = {}
    dtype = torch.float32 if precision == "fp32" else torch.bfloat16
    with started("lsum", model) as lsum, started(precision, model) as trainer:
        for stage, size in best.items():
            ours, theirs = Result("lsum", {}), Result(f"Trainer, {precision}, batch {size}", {})
            for number, update in enumerate(updates[stage]):
                for result, time in [(ours, lsum), (theirs, trainer)][:: (-1) ** number]:
                    result.timings[number] = time(update, size)
                if theirs.memory == torch.inf and size > 1:  # longer than the middle update
                    theirs.timings[number] = trainer(update, size // 2)
                peaks.append(matmul_peak(best_device(), dtype, seconds=0.1))
            results[stage] = [ours, theirs]
    if short:
        return results

    def also(system: str, name: str, sizes: dict[str, int]) -> None:
        with started(name, model) as time:
            for stage, size in sizes.items():
                known = tried[stage].get(size) if name == precision else None
                results[stage].append(Result(system, {middle: known or time(middles[stage], size)}))

    also(
        "Its default precision and batch",
        "fp32",
        {s: min(DEFAULT_BATCH, len(u)) for s, u in middles.items()},
    )
    if precision == "bf16":
        also("In pure bf16", "pure bf16", best)
    return results


def report(
    results: dict[str, list[Result]],
    updates: dict[str, list[Update]],
    shape: Architecture,
    peak: float,
) -> None:
    def share(stage: str, result: Result) -> float:
        examples = [example for n in result.timings for example in updates[stage][n]]
        return sum(flops(shape, example) for example in examples) / result.seconds() / peak

    rows = []
    for stage, (ours, *_) in results.items():
        for result in results[stage]:
            tokens = sum(example.tokens for n in result.timings for example in updates[stage][n])
            gains = [result.seconds([n]) / ours.seconds([n]) for n in result.timings]
            gain = f"{result.seconds() / ours.seconds(list(result.timings)):.2f}"
            gain += f" ({min(gains):.2f} to {max(gains):.2f})" if len(gains) > 1 else ""
            figures = f"{tokens / result.seconds():,.0f}", f"{share(stage, result):.0%}"
            memory = f"{result.memory:.2f}"
            rows.append([stage, result.system, *figures, memory, "" if result is ours else gain])
    header = ["Stage", "System", "Tokens/s", "Share of the peak", "Peak GiB", "lsum's speed-up"]
    print(f"Matmul peak: {peak / 1e9:,.0f} GFLOP/s\n\n{markdown_table([header, *rows])}\n")

    pairs = {stage: each[:2] for stage, each in results.items()}
    conclude(  # The share and the ratio are the worst stage's.
        {stage: round(b.seconds() / a.seconds(), 3) for stage, (a, b) in pairs.items()},
        peak_share=round(min(share(stage, a) for stage, (a, _) in pairs.items()), 3),
        memory_ratio=round(max(a.memory / b.memory for a, b in pairs.values()), 3),
        devices=sorted({t.device for p in pairs.values() for r in p for t in r.timings.values()}),
    )


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    parser.add_argument("--random", action="store_true", help="random weights and tokens")
    parser.add_argument("--model", help="with --random, in place of a new bart-large")
    parser.add_argument("--examples", type=int, help="in an update; default: the stage's")
    parser.add_argument("--short", action="store_true", help="only the Trainer's fastest way")
    options = parser.parse_args()
    if options.model and not options.random:
        parser.error("--model needs --random")
    # The Trainer would use every GPU that it sees, and lsum's step here uses one.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    model = options.model if options.random else MODEL
    shape = Architecture.model_validate(open_model(model).config if model else {})
    precision = "bf16" if bf16_is_fast(best_device()) else "fp32"
    if precision == "fp32":
        emulated = matmul_peak(best_device(), torch.bfloat16) / 1e9
        print(f"bf16 is left out: this device emulates it, at {emulated:.1f} GFLOP/s.")
    updates = {
        stage: grouped_updates(stage, options.rounds, options.examples, real=not options.random)
        for stage in options.stages
    }
    peaks: list[float] = []
    results = compare(updates, precision, model, peaks, short=options.short)
    report(results, updates, shape, max(peaks))


if __name__ == "__main__":
    main()
