"""`lsum run` from its first update to its last, against the bare step on the same updates.

    python benchmarks/train_run.py [--minutes 10]

The run writes one checkpoint and does not validate in that time. The bare step is timed on the
first few of its updates before it and on the last few after it, and scaled by FLOPs to all.
"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from itertools import islice
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from train_examples import MODEL, STAGES, real_examples
from trainers import started

from lsum_core.models.checkpoint import Architecture
from lsum_core.models.folder import open_model
from lsum_core.training.costs import flops
from lsum_core.training.plan import rows_of_update

FILE, BATCH_SIZE = STAGES["cochrane"]
ROWS, SAMPLED = 200, 3


def run(scratch: Path, steps: int, minutes: float) -> EventAccumulator:
    with Path(os.environ["LSUM_CORPORA"], FILE).open() as lines:
        (scratch / "train.jsonl").write_text("".join(islice(lines, ROWS)))
        (scratch / "validation.jsonl").write_text(next(lines))
    settings = {
        "stages.finetune.data.validation": scratch / "validation.jsonl",
        "steps": steps,
        "batch_size": BATCH_SIZE,
        "validation": "{rows: 1, decoded: 0, times: 1}",
        "compute.checkpoint_minutes": 0.6 * minutes,
    }
    command = [sys.executable, "-m", "lsum_jobs", "run", "finetune", f"--out={scratch / 'run'}"]
    overrides = [f"--set={key}={value}" for key, value in settings.items()]
    data = f"--data={scratch / 'train.jsonl'}"
    subprocess.run([*command, data, *overrides], check=True, stdout=sys.stderr)
    [stage] = (scratch / "run/stages").iterdir()
    return EventAccumulator(str(stage)).Reload()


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

    with started("lsum") as bare, tempfile.TemporaryDirectory() as scratch:
        seconds = sum(bare(update).seconds for update in updates[:SAMPLED])
        del updates[round(60 * minutes * SAMPLED / seconds) :]
        launched = time.time()
        curves = run(Path(scratch), len(updates), minutes)
        seconds += sum(bare(update).seconds for update in updates[-SAMPLED:])

    points, speeds = curves.Scalars("train/tokens"), curves.Scalars("train/tokens_per_second")
    tokens = [sum(example.tokens for example in update) for update in updates]
    if [point.value for point in points] != tokens:
        raise SystemExit("The run took other examples than the bare step.")
    began = points[0].wall_time - tokens[0] / speeds[0].value
    whole = points[-1].wall_time - began
    work = [sum(flops(shape, example) for example in update) for update in updates]
    ideal = seconds * sum(work) / sum(work[:SAMPLED] + work[-SAMPLED:])
    inside = sum(count / speed.value for count, speed in zip(tokens, speeds, strict=True))
    print(f"Start-up: {began - launched:.0f} s")
    print(f"{len(updates)} updates: {whole:.0f} s, of which {whole - inside:.1f} s between updates")
    print(f"lsum run: {sum(tokens) / whole:.0f} tokens/s; bare: {sum(tokens) / ideal:.0f} tokens/s")
    print(f"Share of the bare step's speed: {ideal / whole:.1%}")


if __name__ == "__main__":
    main()
