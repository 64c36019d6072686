"""A three-stage recipe for the tiny model, and the command in a process of its own."""

import signal
import subprocess
import sys
import time

import torch
import yaml
from safetensors.torch import load_file
from tiny import toy_pairs, write_jsonl, write_tiny_bart

VALIDATION_ROWS = 7  # two workers cannot share them equally


def write_toy_recipe(folder, model=None, **last_stage):
    # Like bart-large-cnn it has no row for <mask>. Wide weights let so small a model learn to copy.
    model = model or write_tiny_bart(folder / "start", mask_row=False, init_std=0.2)
    write_jsonl(folder / "train.jsonl", toy_pairs(200))
    write_jsonl(folder / "validation.jsonl", toy_pairs(VALIDATION_ROWS, seed=1))
    common = {
        "data": {"train": "train.jsonl", "validation": "validation.jsonl"},
        "batch_size": 16,
        "optimizer": {"learning_rate": 0.01},
        "steps": 4,
        "validation": {"times": 1},
    }
    last = {
        "steps": 300,
        "dropout": 0.03,
        "extractive_weight": 0.5,
        "validation": {"times": 3},
    } | last_stage
    recipe = {
        "model": str(model),
        "decoding": {"beams": 2},
        "compute": {"device": "cpu", "precision": "fp32", "cpus_per_worker": 1},
        "stages": [
            {"name": "first", "objective": "summarize", **common},
            {"name": "second", "objective": "denoise", **common},
            {"name": "last", "objective": "summarize", **common | last},
        ],
    }
    (folder / "toy.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "toy.yaml"


def settings(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def exported_weights(run):
    model = run / "model"
    return load_file(model / "model.safetensors") | load_file(model / "extractive_head.safetensors")


def assert_same_model(run, other, rounding=0):
    torch.testing.assert_close(
        exported_weights(run), exported_weights(other), rtol=0, atol=rounding
    )


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.2)
    return result


class Command:
    """`lsum ...` in the background. Leaving the block ends it."""

    def __init__(self, log, *arguments, **options):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "lsum_jobs", *map(str, arguments)],
                stdout=output,
                stderr=output,
                # A shell's background job ignores Ctrl-C, and its children would too.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                **options,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, condition):
        def met():
            assert self.process.poll() is None, self.output
            return condition()

        return wait_until(met)

    def wait_for_text(self, text):
        self.wait_for(lambda: text in self.output)

    def exit_code(self):
        return self.process.wait(600)
