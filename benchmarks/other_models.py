"""Real models other than BART: trained under ZeRO 3, killed, resumed, compared and served.

    python benchmarks/other_models.py OUT [--models NAME ...] [--steps train compare serve]

`compare` holds lsum's validation loss and greedy output against plain transformers on the export,
and for LoRA against peft with the stage's adapter too.
"""

import json
import os
import re
import signal
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import httpx
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from lsum_core import load
from lsum_core.models.folder import open_model
from lsum_core.objectives.pairs import sentence_pairs
from lsum_core.summarizers.generators.replies import as_sentence
from lsum_core.summarizers.method import Generating
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.recipes.request import RunRequest

RECIPE = str(Path(__file__).with_name("arms") / "pairs.yaml")
LSUM = [sys.executable, "-m", "lsum_jobs"]
RANK, PORT, DECODED = 16, 8470, 4
T5, SMOL = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
RUNS: dict[str, dict[str, Any]] = {
    "t5": {"model": T5, "optimizer.learning_rate": 3e-4},
    "t5-lora": {"model": T5, "optimizer.learning_rate": 1e-3, "lora.rank": RANK},
    "smollm2": {"model": SMOL, "optimizer.learning_rate": 1e-4},
    "smollm2-lora": {"model": SMOL, "optimizer.learning_rate": 1e-3, "lora.rank": RANK},
}
TEXT = "We included 12 trials. Walking probably reduces lumbar pain in elderly participants."


def train(name: str, out: Path) -> str:
    """Kill the run once its first checkpoint is whole, and run it again."""
    changes = [f"--set={key}={value}" for key, value in (RUNS[name] | {"name": name}).items()]
    command = [*LSUM, "run", RECIPE, f"--out={out}", *changes]
    with subprocess.Popen(command, start_new_session=True) as process:
        while not (saved := list(out.glob("stages/*/checkpoints/*/manifest.json"))):
            try:
                raise SystemExit(f"{name} ended with {process.wait(1)} before it was killed.")
            except subprocess.TimeoutExpired:
                continue
        os.killpg(process.pid, signal.SIGKILL)
    size = sum(file.stat().st_size for file in saved[0].parent.iterdir())
    log = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
    resumed = re.search(r".*resum.*", log)
    return f"a checkpoint of {size / 1e6:.0f} MB; {resumed[0] if resumed else log}"


@torch.no_grad()
def compare(name: str, out: Path) -> str:
    spec = RunRequest(recipe=RECIPE, out=str(out), settings=list(RUNS[name].items())).resolve()
    documents = prepare(spec.recipe, spec.out).jobs[0].validation_documents
    pairs = [pair for each in documents for pair in sentence_pairs(each.text, each.summary, None)]
    summarizer = load(out, precision="fp32", entailment=False)
    card, method = summarizer.card, summarizer.method
    assert isinstance(method, Generating) and card.input.prompt
    asked = [
        method.generator.rewrite(p.sentence, card.input, card.decoding) for p in pairs[:DECODED]
    ]
    while method.generator.step():
        pass
    ours = [future.result() for future in asked if future]
    [stage] = card.origin["stages"]
    losses = {each["step"]: each["loss"] for each in stage["validations"]}
    lines = [f"lsum's loss {losses[0]:.4f} to {losses[stage['best_step']]:.4f}"]

    tokenizer = AutoTokenizer.from_pretrained(out / "model")
    auto: Any = AutoModelForCausalLM if tokenizer.chat_template else AutoModelForSeq2SeqLM
    theirs = {"transformers": auto.from_pretrained(out / "model")}
    if "lora.rank" in RUNS[name]:
        base = auto.from_pretrained(open_model(RUNS[name]["model"]).path, dtype=torch.float32)
        config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
        adapter = load_file(out / stage["folder"] / "output/weights.safetensors")
        theirs["peft"] = adapted = get_peft_model(base, config).eval()
        adapted.load_state_dict({k.removeprefix("model."): v for k, v in adapter.items()}, False)
    for library, model in theirs.items():
        total = tokens = same = 0
        for number, (sentence, rewrite) in enumerate(pairs):
            prompt, ids, labels = _inputs(tokenizer, card.input.prompt, sentence, rewrite)
            count = int((labels >= 0).sum())
            total, tokens = total + count * model(input_ids=ids, labels=labels).loss, tokens + count
            if number < len(ours):
                [output] = model.generate(input_ids=prompt, max_new_tokens=ours[number].tokens + 1)
                new = output[prompt.shape[1] if tokenizer.chat_template else 1 :]
                text = tokenizer.decode(new[: ours[number].tokens], skip_special_tokens=True)
                same += as_sentence(str(text)) == ours[number].texts[0]
        lines.append(f"{library} {total / tokens:.4f}, with {same} of {len(ours)} outputs the same")
    return "; ".join(lines)


def _inputs(tokenizer: Any, prompt: str, sentence: str, rewrite: str) -> tuple[Any, Any, Any]:
    """Return the prompt's tokens, and the inputs and labels of the loss."""
    prompt = prompt.replace("{text}", sentence)
    if not tokenizer.chat_template:
        ids, labels = (tokenizer(each, return_tensors="pt").input_ids for each in (prompt, rewrite))
        return ids, ids, labels
    turn = [{"role": "user", "content": prompt}]
    chat = tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")
    reply = tokenizer(rewrite + tokenizer.eos_token, return_tensors="pt").input_ids
    ignored = torch.full_like(ids := chat["input_ids"], -100)
    return ids, torch.cat([ids, reply], 1), torch.cat([ignored, reply], 1)


def serve(name: str, out: Path) -> str:
    command = [*LSUM, "serve", str(out), f"--port={PORT}", "--cpus=1", "--no-entailment"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            url, body = process.stdout.readline().strip(), {"text": TEXT, "repair": False}
            reply = httpx.post(f"{url}/v1/summarize", json=body, timeout=300, trust_env=False)
        finally:
            process.terminate()
    return f"served, unverified: {json.dumps(reply.raise_for_status().json()['summary'])}"


def main() -> None:
    steps = {step.__name__: step for step in (train, compare, serve)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--models", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    for name in arguments.models:
        for step in arguments.steps:
            print(f"{name}: {steps[step](name, arguments.out.resolve() / name)}", flush=True)


if __name__ == "__main__":
    main()
