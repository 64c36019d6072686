"""A real server on the shared cluster, its offline twin, and clients to load it."""

import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from itertools import cycle
from pathlib import Path

import httpx
import yaml
from tiny import toy_pairs, write_tiny_bart
from toy import wait_until

CONFIG = Path(__file__).parents[2] / "serve/config.yaml"
TEXTS = [pair["text"] for pair in toy_pairs(6)]


def write_model(folder, seed=0):
    """Large random weights, so that each text and each seed gives another summary."""
    return write_tiny_bart(folder, seed=seed, init_std=1.0)


def free_port():
    """Not one that the system picks, which it may hand to a Ray worker a moment later."""
    for port in range(8100, 8200):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def offline(model, texts=TEXTS, **options):
    """The reply that each text should get."""
    from lsum_core.decoding.summarizer import Summarizer
    from lsum_core.models.folder import open_model

    folder = open_model(str(model))
    summarizer, decoding = Summarizer.load(folder), folder.decoding(**options)
    return {
        text: asdict(next(summarizer.summarize([text], decoding)))
        | {"notes": [], "model": folder.card.name}
        for text in texts
    }


@cache
def http():
    return httpx.Client(timeout=120, trust_env=False)


def post(url, text, **options):
    return http().post(f"{url}/v1/summarize", json={"text": text, **options})


def serve_deploy(folder, port, **args):
    """Send config.yaml, with these arguments, and return the status that it ends in."""
    import ray
    from ray import serve

    config = yaml.safe_load(CONFIG.read_text())
    config["http_options"]["port"] = port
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
