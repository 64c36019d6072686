"""The files in cluster/, as Ray reads them."""

import copy
from pathlib import Path

import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
MANIFESTS = {
    manifest["kind"]: manifest
    for manifest in (yaml.safe_load(file.read_text()) for file in CLUSTER.glob("ray-*.yaml"))
}
CLUSTERS = {
    "RayCluster": MANIFESTS["RayCluster"]["spec"],
    "RayJob": MANIFESTS["RayJob"]["spec"]["rayClusterSpec"],
    "RayService": MANIFESTS["RayService"]["spec"]["rayClusterConfig"],
}
AWS = yaml.safe_load((CLUSTER / "aws.yaml").read_text())


def autoscaler_config(target):
    """The cluster as Ray's autoscaler reads it. Both ways only read files."""
    if target == "aws":
        return prepare_config(copy.deepcopy(AWS))
    resource = {"metadata": {"name": "lsum", "namespace": "default"}, "spec": CLUSTERS[target]}
    return _derive_autoscaling_config_from_ray_cr(resource)


def node_groups(target):
    """The head's CPUs and GPUs, and each worker group's with its bounds."""
    config = autoscaler_config(target)
    groups = {
        name: {
            "resources": {kind: group["resources"].get(kind, 0) for kind in ("CPU", "GPU")},
            "min_workers": group.get("min_workers", 0),
            "max_workers": group["max_workers"],
        }
        for name, group in config["available_node_types"].items()
    }
    return groups.pop(config["head_node_type"])["resources"], groups
