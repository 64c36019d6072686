"""A real server on the shared cluster, its offline twin, and clients to load it."""

import json
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import cycle
from pathlib import Path

import httpx
import yaml
from tiny import toy_pairs, without_repair, write_tiny_bart
from toy import wait_until

CONFIG = Path(__file__).parents[2] / "serve/config.yaml"
SECRET = "unpublished-finding"
TEXTS = [pair["text"] for pair in toy_pairs(6)]


def write_model(folder, seed=0, lengths=None, **shape):
    """Large random weights and no repair, so that each text and seed gives another summary."""
    write_tiny_bart(folder, seed=seed, init_std=1.0, **shape)
    if lengths:
        (folder / "generation_config.json").write_text(json.dumps(lengths))
    return without_repair(folder)


def add_controls(folder, **card_keys):
    """Random ones, to a plain checkpoint."""
    import torch
    from safetensors.torch import save_file

    from lsum_core.models.controls import CONDITIONING_WIDTH
    from lsum_core.models.folder import open_model

    card = open_model(str(folder)).card.model_copy(update={"controls": True} | card_keys)
    (folder / "lsum.json").write_text(card.model_dump_json())
    weight = torch.randn(64, CONDITIONING_WIDTH, generator=torch.Generator().manual_seed(0)) / 8
    save_file({"weight": weight}, folder / "controls.safetensors")


def free_port(first=8100):
    """Not one that the system picks, which it may hand to a Ray worker a moment later."""
    for port in range(first, first + 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def offline(model, texts=TEXTS, **options):
    """The reply that each text should get."""
    from lsum_core import load

    summarizer = load(model)
    return {text: summarizer.summarize(text, **options).as_json() for text in texts}


@cache
def http():
    return httpx.Client(timeout=120, trust_env=False)


def post(url, text, **options):
    return http().post(f"{url}/v1/summarize", json={"text": text, **options})


def events_of(response):
    """(name, data) of each server-sent event, as it comes."""
    assert response.headers["content-type"].startswith("text/event-stream")
    lines = filter(None, response.iter_lines())
    for name, data in zip(lines, lines, strict=True):
        yield name.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def message(response, status):
    """Of an error, which must have the one shape and quote nothing of the request."""
    assert response.status_code == status
    assert SECRET not in response.text
    error = response.json()["error"]
    assert error.keys() == {"status", "message"} and error["status"] == status
    return error["message"]


@contextmanager
def serving(model, port, *flags, environment=None):
    command = [sys.executable, "-m", "lsum_jobs", "serve", model, f"--port={port}", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            assert process.stdout.readline().endswith(f":{port}\n"), process.stderr.read()
            yield process
        finally:
            process.terminate()
            process.wait(120)


def serve_deploy(folder, port, host="127.0.0.1", **args):
    """Send config.yaml, with these arguments, and return the status that it ends in."""
    import ray
    from ray import serve

    config = yaml.safe_load(CONFIG.read_text())
    config["http_options"] = {"host": host, "port": port}
    config["applications"][0]["args"] |= args
    (file := folder / "config.yaml").write_text(yaml.safe_dump(config))
    dashboard = f"http://{ray._private.worker.get_dashboard_url()}"
    command = [Path(sys.executable).with_name("serve"), "deploy", file, "--address", dashboard]
    subprocess.run(command, check=True, timeout=120)
    wait_until(lambda: serve.status().applications["lsum"].status in ("RUNNING", "DEPLOY_FAILED"))
    return serve.status().applications["lsum"].status


def replicas():
    """The details of each running replica of the model."""
    from ray.serve.context import _get_global_client

    application = _get_global_client().get_serve_details()["applications"]["lsum"]
    everyone = application["deployments"]["model"]["replicas"]
    return [replica for replica in everyone if replica["state"] == "RUNNING"]


@contextmanager
def load(url, clients, **options):
    """Clients that ask without pause. Yields the growing list of (text, response)."""
    answers, done = [], threading.Event()

    def client():
        for text in cycle(TEXTS):
            answers.append((text, response := post(url, text, **options)))
            if done.wait(0 if response.is_success else 0.2):
                return

    with ThreadPoolExecutor(clients) as threads:
        running = [threads.submit(client) for _ in range(clients)]
        try:
            yield answers
        finally:
            done.set()
    for each in running:
        each.result()  # raises if a request hung, or lost its connection
    print("Requests by status:", dict(statuses(answers)))


def statuses(answers):
    return Counter(response.status_code for _, response in answers)


def wait_for_more(answers, count=10):
    wanted = statuses(answers[:])[200] + count
    wait_until(lambda: statuses(answers[:])[200] >= wanted)


def shut_down():
    import ray
    from ray import serve

    serve.shutdown()
    total = ray.cluster_resources()
    wait_until(lambda: all(ray.available_resources().get(k) == total[k] for k in ("CPU", "GPU")))
