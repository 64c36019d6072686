"""Keeps MLflow and W&B within a test's folder, and reads back what they recorded."""

import json
import os
import socket
import struct
import sys
from contextlib import chdir, contextmanager
from unittest.mock import patch


@contextmanager
def own_accounts(folder, **variables):
    """Hide the user's accounts and files from both clients, and turn their telemetry off."""
    with chdir(folder), patch.dict(os.environ), socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(("MLFLOW_", "WANDB_"))]:
            del os.environ[name]
        os.environ.update(
            MLFLOW_DISABLE_TELEMETRY="true",
            MLFLOW_HTTP_REQUEST_MAX_RETRIES="0",
            NETRC=str(folder / "netrc"),
            WANDB_BASE_URL=f"http://127.0.0.1:{unanswered.getsockname()[1]}",
            WANDB_CACHE_DIR=str(folder / ".cache"),
            WANDB_CONFIG_DIR=str(folder / ".config"),
            WANDB_ERROR_REPORTING="false",
            **variables,
        )
        try:
            yield
        finally:
            if wandb := sys.modules.get("wandb"):
                wandb.teardown()  # Otherwise W&B keeps the variables that it first read.


def mlflow_runs(experiment, store=None):
    from mlflow import MlflowClient

    client, runs = MlflowClient(store), {}
    for run in client.search_runs([client.get_experiment_by_name(experiment).experiment_id]):
        history = client.get_metric_history(run.info.run_id, "score")
        runs[run.info.run_name] = {
            "search": run.data.tags["search"],
            "values": run.data.params,
            "scores": sorted((point.step, point.value) for point in history),
            "outcome": run.data.tags["outcome"],
            "succeeded": run.info.status == "FINISHED",
        }
    return runs


def wandb_records(file):
    """An offline run is a LevelDB log of protocol buffers, for which W&B has no Python reader."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, block, header, whole_or_last = file.read_bytes(), 32768, 7, (1, 4)
    at, record = header, b""
    while at + header <= len(content):
        if (left := block - at % block) < header:
            at += left
        _, size, kind = struct.unpack_from("<IHB", content, at)
        record += content[at + header : (at := at + header + size)]
        if kind in whole_or_last:
            yield Record.FromString(record)
            record = b""


def wandb_runs(folder, project):
    def plain(items):
        return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}

    runs = {}
    for file in folder.glob("wandb/offline-run-*/*.wandb"):
        records = list(wandb_records(file))
        start, *_ = (each.run for each in records if each.HasField("run"))
        [end] = (each.exit for each in records if each.HasField("exit"))
        history = [plain(each.history.item) for each in records if each.HasField("history")]
        values = plain(start.config.update)
        assert start.project == project
        runs[start.display_name] = {
            "search": start.run_group,
            "values": {key: str(value) for key, value in values.items() if key != "_wandb"},
            "scores": [(row["_step"], row["score"]) for row in history],
            "outcome": plain(item for each in records for item in each.summary.update)["outcome"],
            "succeeded": end.exit_code == 0,
        }
    return runs
