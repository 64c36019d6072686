"""Ray's real autoscaler, whose fake provider starts each node as processes on this machine."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import yaml
from serve.served import free_port
from toy import wait_until

BIN = Path(sys.executable).parent
HEAD_ID = "f" * 51 + "00000"  # The provider expects this one.
FAKE_PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
IDLE_SECONDS = 15
OBJECT_STORE_BYTES = 200_000_000
EMPTY_LISTS = [
    *(f"{when}_commands" for when in ("initialization", "setup", "head_setup", "worker_setup")),
    *("head_start_ray_commands", "worker_start_ray_commands"),
    *("cluster_synced_files", "rsync_exclude", "rsync_filter"),
]


@dataclass(frozen=True)
class Cluster:
    dashboard: str
    environment: dict

    def submit(self, *arguments, program=("lsum",), seconds=1800):
        """Runs `ray job submit -- lsum ARGUMENTS`, and returns its exit code and the job's log."""
        command = [BIN / "ray", "job", "submit", "--address", self.dashboard, "--", *program]
        done = subprocess.run(
            [*command, *map(str, arguments)],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=seconds,
        )
        print(done.stdout)
        return done

    def ask(self, path):
        token = {"Authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        reply = httpx.get(self.dashboard + path, headers=token, timeout=60, trust_env=False)
        return reply.raise_for_status().json()

    def listed(self, kind):
        """What `ray list KIND --detail` shows."""
        return self.ask(f"/api/v0/{kind}?limit=1000&detail=1")["data"]["result"]["result"]

    def worker_nodes(self):
        nodes = (node for node in self.listed("nodes") if node["state"] == "ALIVE")
        return {node["node_id"] for node in nodes} - {HEAD_ID}


@contextmanager
def autoscaling_cluster(head, groups, provider=FAKE_PROVIDER, **variables):
    """Yields a head with no worker up. `variables` are in every node's environment."""
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as name:
        folder, port, dashboard_port = Path(name), free_port(6400), free_port(8400)
        (folder / "cluster.yaml").write_text(yaml.safe_dump(_config(head, groups, provider, port)))
        # With this file in its home, the head does not ask which cloud it is on.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        environment = {key: value for key, value in os.environ.items() if key[:4] != "RAY_"}
        environment |= variables | {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HOME": name,
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_FAKE_CLUSTER": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_enable_autoscaler_v2": "1",
            # These spare the few real cores the work of many nodes.
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
            "RAY_enable_metrics_collection": "0",
        }
        command = [
            *(BIN / "ray", "start", "--head", "--block", f"--port={port}", f"--temp-dir={folder}"),
            *(f"--num-cpus={head['CPU']}", f"--num-gpus={head['GPU']}"),
            *(f"--dashboard-port={dashboard_port}", f"--object-store-memory={OBJECT_STORE_BYTES}"),
            f"--dashboard-agent-listen-port={free_port(8500)}",
            f"--ray-client-server-port={free_port(8600)}",
            f"--autoscaling-config={folder / 'cluster.yaml'}",
        ]
        ids = dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), HEAD_ID)
        with (log := folder / "head.log").open("w") as output:
            started = psutil.Popen(command, env=environment | ids, stdout=output, stderr=output)
        try:
            wait_until(lambda: "--block" in log.read_text() or started.poll() is not None)
            assert started.poll() is None, log.read_text()
            yield Cluster(f"http://127.0.0.1:{dashboard_port}", environment)
        finally:
            for process in [started, *started.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            started.wait()


def _config(head, groups, provider, port):
    workers = {
        name: group
        | {"resources": group["resources"] | {"object_store_memory": OBJECT_STORE_BYTES}}
        for name, group in groups.items()
    }
    types = {"ray.head.default": {"resources": head, "max_workers": 0}} | workers
    return {key: [] for key in EMPTY_LISTS} | {
        "cluster_name": "fake",
        "max_workers": sum(group["max_workers"] for group in groups.values()),
        "idle_timeout_minutes": IDLE_SECONDS / 60,
        "upscaling_speed": 8,
        "provider": {
            # The wheel lacks a file that `type: fake_multinode` needs.
            "type": "external",
            "module": provider,
            "gcs_address": f"127.0.0.1:{port}",
            "head_node_id": HEAD_ID,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {name: each | {"node_config": {}} for name, each in types.items()},
        **{key: {} for key in ("auth", "docker", "file_mounts")},
        "file_mounts_sync_continuously": False,
    }
