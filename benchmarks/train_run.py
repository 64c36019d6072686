"""`lsum run` from its first update to its last, against the bare step on the same updates.

    python benchmarks/train_run.py [--minutes 10]

The run writes one checkpoint and does not validate in that time. After every third update all its
processes are suspended, and the bare step is timed on that update. The run's clock leaves those
pauses out, and the bare step's time is scaled by FLOPs to all updates.
"""

import os
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import psutil
from conclusion import conclude
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from train_examples import MODEL, STAGES, real_examples
from trainers import started

from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.bart.costs import flops
from lsum_core.models.folder import open_model
from lsum_core.training.batches import rows_of_update
from lsum_core.training.points import METRICS_FILE

FILE, BATCH_SIZE = STAGES["cochrane"]
ROWS, EVERY = 200, 3


def start(scratch: Path, steps: int, minutes: float) -> psutil.Popen:
    with Path(os.environ["LSUM_CORPORA"], FILE).open() as lines:
        (scratch / "train.jsonl").write_text("".join(islice(lines, ROWS)))
        (scratch / "validation.jsonl").write_text(next(lines))
    settings = {
        "stages.finetune.data.validation": scratch / "validation.jsonl",
        "steps": steps,
        "controls": False,  # as in the bare step
        "batch_size": BATCH_SIZE,
        "validation": "{rows: 1, decoded: 0, times: 1, best: loss}",
        "compute.checkpoint_minutes": 0.8 * minutes,
    }
    command = [sys.executable, "-m", "lsum_jobs", "run", "finetune", f"--out={scratch / 'run'}"]
    overrides = [f"--set={key}={value}" for key, value in settings.items()]
    data = f"--data={scratch / 'train.jsonl'}"
    return psutil.Popen([*command, data, *overrides], stdout=sys.stderr)


def updates_done(scratch: Path) -> int:
    files = scratch.glob(f"run/stages/*/{METRICS_FILE}")
    return sum(file.read_text().count('"train"') for file in files)


@contextmanager
def suspended(run: psutil.Popen) -> Iterator[None]:
    with ExitStack() as resume:
        for process in (run, *run.children(recursive=True)):
            process.suspend()
            resume.callback(process.resume)
        yield


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=10)
    minutes = parser.parse_args().minutes
    examples = real_examples("cochrane", ROWS)
    shape = Architecture.model_validate(open_model(MODEL).config)
    updates = [
        [examples[row] for row in rows_of_update(step, ROWS, BATCH_SIZE, 0)[1]]
        for step in range(1, 1000)
    ]

    sampled: dict[int, float] = {}
    paused = 0.0
    with started("lsum") as bare, tempfile.TemporaryDirectory() as folder:
        scratch, seconds = Path(folder), sum(bare(update).seconds for update in updates[:2]) / 2
        del updates[max(EVERY + 2, round(60 * minutes / seconds)) :]  # One at least is sampled.
        launched, run = time.time(), start(scratch, len(updates), minutes)
        for step in range(EVERY, len(updates) - 1, EVERY):
            while updates_done(scratch) < step and run.poll() is None:
                time.sleep(1)
            with suspended(run):
                began = time.time()
                sampled[step - 1] = bare(updates[step - 1]).seconds
                paused += time.time() - began
        if run.wait():
            raise SystemExit("The run failed.")
        [stage] = (scratch / "run/stages").iterdir()
        curves = EventAccumulator(str(stage)).Reload()

    points, speeds = curves.Scalars("train/tokens"), curves.Scalars("train/tokens_per_second")
    tokens = [sum(example.tokens for example in update) for update in updates]
    if [point.value for point in points] != tokens:
        raise SystemExit("The run took other examples than the bare step.")
    began = points[0].wall_time - tokens[0] / speeds[0].value
    whole = points[-1].wall_time - began - paused
    work = [sum(flops(shape, example) for example in update) for update in updates]
    ideal = sum(sampled.values()) * sum(work) / sum(work[number] for number in sampled)
    inside = sum(count / speed.value for count, speed in zip(tokens, speeds, strict=True)) - paused
    print(f"Start-up: {began - launched:.0f} s")
    print(f"{len(updates)} updates: {whole:.0f} s, of which {whole - inside:.1f} s between updates")
    print(f"lsum run: {sum(tokens) / whole:.0f} tokens/s; bare: {sum(tokens) / ideal:.0f} tokens/s")
    print(f"Share of the bare step's speed: {ideal / whole:.1%}")
    conclude({"run": round(ideal / whole, 3)}, start_up_seconds=round(began - launched, 1))


if __name__ == "__main__":
    main()
