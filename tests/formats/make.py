"""Store what a release writes, and what it then does with those files, for a test of its format.

    mkdir /tmp/release && git archive COMMIT | tar -x -C /tmp/release
    .venv/bin/python tests/formats/make.py /tmp/release tests/formats/format-N

It starts Ray five times, and takes a few minutes. A stored format is never made again: a new format
gets a new folder. The texts are generated here, and the ratings are made up.
"""

import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import openpyxl
from packing import header_of, inflated, pack, unpack
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

# It leaves few keys at their defaults, since only the others are in a fingerprint. There is no
# dropout, whose masks may change with PyTorch's release.
RECIPE = """\
name: stored
description: Two tiny stages.
model: ./start
seed: 3
input: {max_tokens: 48}
decoding: {beams: 2, length_penalty: 1.5, no_repeat_ngram: 0, repetition_cost: 1.7, max_tokens: 40}
compute: {device: cpu, precision: fp32, workers: 1, cpus_per_worker: 1}
search:
  trials: 2
  concurrent: 1
  first: {optimizer.learning_rate: 1e-6}
  space:
    optimizer.learning_rate: {low: 0.05, high: 0.1, log: true}
    extractive_weight: [0, 0.1]
stages:
  - name: domain
    objective: denoise
    data: {train: train.jsonl, validation: validation.jsonl}
    steps: 1
    batch_size: 2
    dropout: 0
    noise: {mask_share: 0.2, mean_span: 2}
    validation: {rows: 2, decoded: 0, times: 1}
  - name: lay
    objective: summarize
    data: {train: train.jsonl, validation: validation.jsonl}
    epochs: 2
    batch_size: 4
    optimizer: {learning_rate: 0.02, schedule: noam, warmup: 2, betas: [0.9, 0.98], clip: 0.5}
    label_smoothing: 0.05
    dropout: 0
    max_target_tokens: 40
    extractive_weight: 0.5
    controls: true
    validation: {rows: 3, decoded: 3, times: 2, patience: 2}
"""
LAST_STEP = 4
OPTIONS = ["", "--grade=16", "--words=20", "--beams=1 --no-guard"]
THINGS = ["apples", "boats", "cats", "drums", "eggs", "foxes"]


def main(release, stored):
    lsum = partial(run_release, release)
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch).resolve() / "made"
        made.mkdir()
        write_inputs(made)
        write_outputs(partial(lsum, made), made)
        leave_out_what_is_never_read(made)
        pack(made, stored / "files")
        again = unpack(stored / "files", made.with_name("unpacked"))
        expected = observe(partial(lsum, again), again)
    (stored / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def run_release(release, folder, command, code=0):
    path = os.pathsep.join(str(release / part) for part in (".", "jobs", "serve"))
    done = subprocess.run(
        [sys.executable, "-m", "lsum_jobs", *command.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == code, f"lsum {command} ended with {done.returncode}"
    return done.stdout


def write_inputs(folder):
    rng, texts = random.Random(0), []
    for split, count in {"train": 8, "validation": 3}.items():
        rows = [pair(rng) | {"id": f"{split}-{number}"} for number in range(count)]
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        texts += [row[key] for row in rows for key in ("text", "summary")]
    write_start(folder / "start", texts)
    (folder / "recipe.yaml").write_text(RECIPE)


def pair(rng):
    thing, other, third = rng.sample(THINGS, 3)
    finding = f"The trial found {rng.randint(11, 99)} {thing}."
    return {
        "text": f"Some {other} are red. {finding} Some {third} are blue.",
        "summary": f"{finding} We do not know if the {other} are red.",
    }


def write_start(folder, texts):
    """Its vocabulary has only the texts' characters, so that it is small and writes readably."""
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    bpe.train_from_iterator(texts, trainers.BpeTrainer(special_tokens=special, show_progress=False))
    learnt = json.loads(bpe.to_str())["model"]
    vocabulary = learnt["vocab"] | {"<mask>": len(learnt["vocab"])}
    merges = list(map(tuple, learnt["merges"]))
    BartTokenizer(vocab=vocabulary, merges=merges).save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    both = {f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes}
    config = BartConfig(vocab_size=len(vocabulary), d_model=16, max_position_embeddings=64, **both)
    BartForConditionalGeneration(config).save_pretrained(folder)
    weights = folder / "model.safetensors"
    weights.write_bytes(inflated(header_of(weights.read_bytes()), "start/model.safetensors"))


def write_outputs(lsum, folder):
    lsum("run recipe.yaml --out finished")

    # A dangling link in the place of the last checkpoint ends the run there, whatever its pace.
    [stage] = (folder / "finished/stages").glob("lay-*")
    obstacle = folder / "interrupted/stages" / stage.name / f"checkpoints/step-{LAST_STEP:08}"
    obstacle.parent.mkdir(parents=True)
    obstacle.symlink_to("nowhere")
    lsum("run recipe.yaml --out interrupted --set compute.max_failures=0", code=1)
    obstacle.unlink()

    lsum("tune recipe.yaml --out search")
    lsum("evaluate validation.jsonl --model finished --out evaluation --name short --max-words 6")
    write_study(lsum, folder)


def write_study(lsum, folder):
    """One rater returns a workbook, and the other a CSV file."""
    sheets = "rate sheets evaluation --documents 3 --raters 2 --seed 7"
    lsum(f"{sheets} --out study")
    lsum(f"{sheets} --out as-csv --format csv")
    first, second = sorted((folder / "study/sheets").iterdir())
    rng = random.Random(0)

    book = openpyxl.load_workbook(first)
    for row in book.active.iter_rows(min_row=3, min_col=4):
        for cell in row:
            cell.value = rng.randint(1, 5)
    book.save(first)

    second.unlink()
    with (folder / f"as-csv/sheets/{second.stem}.csv").open(encoding="utf-8", newline="") as blank:
        header, *rows = csv.reader(blank)
    with second.with_suffix(".csv").open("w", encoding="utf-8", newline="") as filled:
        rated = ([*row[:3], *(rng.randint(1, 5) for _ in row[3:])] for row in rows)
        csv.writer(filled).writerows([header, *rated])
    shutil.rmtree(folder / "as-csv")


def leave_out_what_is_never_read(folder):
    """Tune's folder has pickles, TensorBoard's files name the machine, and figures are large."""
    for logs in folder.glob("search/search-*/tune"):
        shutil.rmtree(logs)
    for file in [*folder.rglob("*tfevents*"), *folder.rglob(".lock")]:
        file.unlink()
    page = folder / "search/report.html"
    page.write_text(re.sub(r"<svg.*?</svg>", "", page.read_text(), flags=re.DOTALL))


def observe(lsum, folder):
    """Return what the release itself makes of the unpacked files."""

    def summaries(options):
        lines = lsum(f"summarize finished/model validation.jsonl --json --precision=fp32 {options}")
        return [json.loads(line)["summary"] for line in lines.splitlines()]

    def printed(command):
        return lsum(command).replace(str(folder), "").splitlines()

    expected = {
        "summaries": {options: summaries(options) for options in OPTIONS},
        "run": printed("run recipe.yaml --out finished"),
        "tune": printed("tune recipe.yaml --out search"),
        "report": printed("report evaluation finished search --out report"),
        "ratings": json.loads(lsum("rate results study --json --synthetic")),
    }
    lsum("run recipe.yaml --out interrupted")
    card = json.loads((folder / "interrupted/model/lsum.json").read_text())
    return expected | {"resumed": card["origin"]["stages"][-1]["validations"]}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    release, stored = (Path(each).resolve() for each in sys.argv[1:])
    if not (release / "jobs/lsum_jobs").is_dir() or stored.exists():
        sys.exit("Give a checkout of a release, and a folder that does not exist yet.")
    main(release, stored)
