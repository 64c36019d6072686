"""T5 and a chat model through a whole run, a search and the server, and a real chat server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import openai
import pytest
import yaml
from tiny import toy_pairs, write_jsonl
from tiny_transformers import auto_class, plain_output, write_tiny
from toy import wait_until
from transformers import AutoTokenizer

import lsum_core
from lsum_core.models import hub
from lsum_jobs.cli.main import main

pytestmark = pytest.mark.slow

TEXT = toy_pairs(1, seed=5)[0]["text"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_recipe(folder, name, **keys):
    write_jsonl(folder / "train.jsonl", toy_pairs(60))
    stage = {"data": {"train": "train.jsonl"}, "steps": 6, "validation": {"times": 1, "decoded": 2}}
    recipe = {
        "model": str(write_tiny(folder / "start", name)),
        "decoding": {"beams": 1, "no_repeat_ngram": 0, "guard": False},
        "compute": {"device": "cpu", "cpus_per_worker": 1, "workers": 2, "zero_stage": 3},
        "stages": [
            {"name": "domain", "objective": "denoise", **stage},
            {
                "name": "lay",
                "objective": "summarize",
                "optimizer": {"learning_rate": 0.01},
                **stage,
            },
        ],
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe | keys))
    return str(folder / "recipe.yaml")


def assert_transformers_agrees(folder, name):
    summarizer = lsum_core.load(folder, precision="fp32")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = summarizer.card.input.prompt.replace("{text}", TEXT)
    theirs = plain_output(auto_class(name).from_pretrained(folder), tokenizer, name, prompt)
    assert summarizer.summarize(TEXT, repair=False).text.split() == theirs.split() != []
    assert summarizer.card.input.prompt in (folder / "README.md").read_text()


def test_t5_trains_in_full_through_both_objectives(ray_cluster, tmp_path):
    assert main(["run", write_recipe(tmp_path, "t5"), "--out", str(tmp_path / "run")]) == 0
    assert_transformers_agrees(tmp_path / "run/model", "t5")


def test_a_search_over_loras_rank_exports_a_merged_chat_model(ray_cluster, tmp_path):
    search = {"trials": 2, "concurrent": 1, "objective": "loss"}
    search["space"] = {"lora.rank": [2, 4], "optimizer.learning_rate": None}
    recipe = write_recipe(tmp_path, "llama", lora={"rank": 2}, search=search)
    assert main(["tune", recipe, "--out", str(tmp_path / "run")]) == 0
    assert json.loads((tmp_path / "run/model/lsum.json").read_text())["origin"]["lora"]["rank"] in (
        2,
        4,
    )
    assert_transformers_agrees(tmp_path / "run/model", "llama")


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_a_real_chat_server_writes_for_lsums_own(tmp_path):
    if not hub.cached(CHAT_MODEL):
        pytest.skip(f"{CHAT_MODEL} has not been downloaded")
    theirs, ours = "http://127.0.0.1:8461", "http://127.0.0.1:8462"
    programs, alone = Path(sys.executable).parent, os.environ | {"RAY_ADDRESS": ""}
    commands = {
        f"{theirs}/health": [
            programs / "transformers",
            "serve",
            CHAT_MODEL,
            "--port=8461",
            "--host=127.0.0.1",
            "--dtype=float32",
        ],
        f"{ours}/readyz": [
            programs / "lsum",
            "serve",
            CHAT_MODEL,
            "--port=8462",
            f"--endpoint={theirs}/v1",
            "--method=sentences",
        ],
    }
    servers = []
    try:
        for health, command in commands.items():
            servers.append(subprocess.Popen(command, env=alone))
            wait_until(lambda health=health: answers(health) or servers[-1].poll() is not None)
        client = openai.OpenAI(base_url=f"{ours}/v1", api_key="any")
        turn = [{"role": "user", "content": "Walking probably reduces back pain in adults."}]
        reply = client.chat.completions.create(model=CHAT_MODEL, messages=turn)
        assert "probably" in reply.choices[0].message.content and reply.usage.completion_tokens
    finally:
        for server in reversed(servers):
            server.terminate()
            server.wait(120)
