import os
from types import SimpleNamespace

import pytest
from served import add_controls, free_port, serving, write_model
from tiny import write_tiny_entailment

from lsum_core.text.window import InputSettings


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A server on its own Ray, with a key, metrics, every check, and a model that can run on."""
    folder = tmp_path_factory.mktemp("full")
    (glossary := folder / "glossary.csv").write_text("term,plain\nblister,<b>sore</b>\n")
    port, metrics_port, key = free_port(8200), free_port(8300), "open sesame"
    flags = [
        *(f"--metrics-port={metrics_port}", "--max-batch=1", "--max-seconds=12"),
        f"--glossary={glossary}",
        f"--entailment-model={write_tiny_entailment(folder / 'entailment', 'contradiction')}",
    ]
    environment = os.environ | {
        "LSUM_API_KEY": key,
        "RAY_ADDRESS": "",
        "RAY_AUTH_TOKEN": "ray-token",
    }
    lengths = {"min_length": 40, "max_length": 60}
    model = write_model(folder / "model", lengths=lengths, positions=50_000)
    # A source that filled its positions could take a slow machine longer than the time limit.
    add_controls(model, input=InputSettings(max_tokens=512))
    with serving(model, port, *flags, environment=environment) as process:
        yield SimpleNamespace(
            pid=process.pid,
            url=f"http://127.0.0.1:{port}",
            model=model,
            port=port,
            metrics=f"http://127.0.0.1:{metrics_port}/metrics",
            key=key,
        )
