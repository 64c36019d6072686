"""serve/config.yaml, through Ray's own `serve deploy`."""

import pytest
from served import (
    TEXTS,
    free_port,
    offline,
    post,
    replicas,
    serve_deploy,
    shut_down,
    write_model,
)


def test_an_open_host_needs_a_key_or_consent(ray_cluster, tmp_path):
    from ray import serve

    model = write_model(tmp_path / "model")
    try:
        assert serve_deploy(tmp_path, free_port(), "0.0.0.0", model=str(model)) == "DEPLOY_FAILED"
        assert "Set LSUM_API_KEY" in serve.status().applications["lsum"].message
    finally:
        shut_down()


@pytest.mark.slow
def test_two_replicas_share_a_gpu(ray_cluster, tmp_path):
    import ray

    model, port = write_model(tmp_path / "model"), free_port()
    try:
        assert serve_deploy(tmp_path, port, model=str(model), min_replicas=2, gpus=0.5) == "RUNNING"
        assert len(replicas()) == 2
        assert ray.available_resources()["GPU"] == 1
        served = {text: post(f"http://127.0.0.1:{port}", text).json() for text in TEXTS}
        assert served == offline(model)
    finally:
        shut_down()
