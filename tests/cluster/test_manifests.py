"""The files in cluster/ cannot be run without a cloud, so they are checked against what reads them.

Nothing here starts Ray, or opens an s3:// URI.
"""

import copy
import inspect
import json
import re
import shlex
import tomllib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml

from lsum_jobs.arguments import make_parser
from lsum_jobs.recipe_files import load_recipe, parse_assignment
from lsum_jobs.resources import Capacity, Node, choose_workers

with pytest.MonkeyPatch.context() as environment:
    # Ray reads this once, on import, and the session's cluster needs it to stay on loopback.
    environment.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    from ray.autoscaler._private.kuberay.autoscaling_config import (
        _derive_autoscaling_config_from_ray_cr,
    )
    from ray.autoscaler._private.util import prepare_config, validate_config
    from ray.dashboard.http_server_agent import PUBLIC_EXACT_PATHS
    from ray.serve.schema import ServeDeploySchema

    from lsum_serve.app import APPLICATION
    from lsum_serve.room import Share
    from lsum_serve.settings import ServeSettings

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
PAGE = (ROOT / "docs/kubernetes-and-aws.md").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
MANIFESTS = {
    manifest["kind"]: manifest
    for manifest in (yaml.safe_load(file.read_text()) for file in CLUSTER.glob("ray-*.yaml"))
}
CLUSTERS = {
    "RayCluster": MANIFESTS["RayCluster"]["spec"],
    "RayJob": MANIFESTS["RayJob"]["spec"]["rayClusterSpec"],
    "RayService": MANIFESTS["RayService"]["spec"]["rayClusterConfig"],
}
SERVE = yaml.safe_load(MANIFESTS["RayService"]["spec"]["serveConfigV2"])
AWS = yaml.safe_load((CLUSTER / "aws.yaml").read_text())

each_kind = pytest.mark.parametrize("kind", CLUSTERS)


def mappings(tree):
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        yield from mappings(child)


def pods(cluster):
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    return [group["template"]["spec"] for group in groups]


def containers(cluster):
    return [container for pod in pods(cluster) for container in pod["containers"]]


def closed(schema):
    """Kubernetes drops or refuses an unknown field, where JSON Schema would let it pass."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    children = [schema.get("items"), schema.get("additionalProperties")]
    for child in [*children, *schema.get("properties", {}).values()]:
        if isinstance(child, dict):
            closed(child)
    return schema


@cache
def validator(folder, kind):
    text = (folder / f"ray.io_{kind.lower()}s.yaml").read_text()
    definition = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))  # a megabyte
    (v1,) = (each for each in definition["spec"]["versions"] if each["name"] == "v1")
    return jsonschema.Draft4Validator(closed(v1["schema"]["openAPIV3Schema"]))


def autoscaler_config(target):
    """The cluster as Ray's autoscaler reads it. Both ways only read files."""
    if target == "aws":
        return prepare_config(copy.deepcopy(AWS))
    resource = {"metadata": {"name": "lsum", "namespace": "default"}, "spec": CLUSTERS[target]}
    return _derive_autoscaling_config_from_ray_cr(resource)


def largest_size(target):
    return [
        Node(each["resources"]["CPU"], each["resources"].get("GPU", 0))
        for each in autoscaler_config(target)["available_node_types"].values()
        for _ in range(each["max_workers"])
    ]


def command_under(heading):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    (command,) = re.findall(r"^ +(lsum .*)", section, re.MULTILINE)
    return command


@each_kind
def test_a_manifest_fits_kuberays_schema(corpora, kind):
    assert MANIFESTS[kind]["apiVersion"] == "ray.io/v1"
    validator(corpora / "kuberay", kind).validate(MANIFESTS[kind])


@each_kind
@pytest.mark.parametrize(
    ("right", "wrong"),
    [("maxReplicas", "maxReplica"), ("sizeLimit", "sizelimit"), ("ClusterIP", 1), ("v2", "v3")],
)
def test_a_misspelt_field_or_a_wrong_value_is_caught(corpora, kind, right, wrong):
    broken = json.loads(json.dumps(MANIFESTS[kind]).replace(f'"{right}"', json.dumps(wrong)))
    with pytest.raises(jsonschema.ValidationError, match=str(wrong)):
        validator(corpora / "kuberay", kind).validate(broken)


def test_the_aws_file_fits_rays_schema():
    config = autoscaler_config("aws")
    validate_config(config)
    with pytest.raises(jsonschema.ValidationError, match="idle_timeout_minute"):
        validate_config(config | {"idle_timeout_minute": 5})


@pytest.mark.parametrize(
    ("target", "command"),
    [
        ("RayJob", MANIFESTS["RayJob"]["spec"]["entrypoint"]),
        ("RayCluster", command_under("Kubernetes")),
        ("aws", command_under("AWS")),
    ],
)
def test_a_command_parses_and_its_cluster_can_grow_to_run_it(target, command):
    program, *words = shlex.split(command)
    arguments = make_parser().parse_args(words)
    recipe = load_recipe(arguments.recipe, map(parse_assignment, arguments.set))
    workers = choose_workers(recipe.compute, Capacity([], [], largest_size(target)))

    assert program in PROJECT["project"]["scripts"]
    assert arguments.out.startswith("s3://")  # the nodes share no disk
    assert workers.gpu
    assert workers.count > 1
    assert "LSUM_CORPORA" in json.dumps(AWS if target == "aws" else CLUSTERS[target])


def test_the_serve_config_fits_rays_schema_and_the_applications_settings():
    config = ServeDeploySchema.model_validate(SERVE)
    (application,) = config.applications
    # Serve lets unknown keys pass. The builder is not called, since it would open the model.
    assert SERVE.keys() <= ServeDeploySchema.model_fields.keys()
    assert SERVE["applications"][0].keys() <= type(application).model_fields.keys()
    (parameter,) = inspect.signature(resolve_name(application.import_path)).parameters.values()
    settings = parameter.annotation.model_validate(application.args)

    assert application.name == APPLICATION
    assert f"--out {settings.model} " in MANIFESTS["RayJob"]["spec"]["entrypoint"]
    for container in containers(CLUSTERS["RayService"]):
        assert {"name": "serve", "containerPort": config.http_options.port} in container["ports"]


def test_the_service_has_room_for_a_new_replica_beside_all_the_old():
    settings = ServeSettings.model_validate(SERVE["applications"][0]["args"])
    nodes = [{"CPU": node.cpus, "GPU": node.gpus} for node in largest_size("RayService")]
    assert Share(settings.cpus, settings.gpus).fit_in(nodes) > settings.most_replicas


@each_kind
def test_gpu_workers_autoscale_and_the_head_takes_no_tasks(kind):
    head, workers = autoscaler_config(kind)["available_node_types"].values()
    assert CLUSTERS[kind]["enableInTreeAutoscaling"]
    assert CLUSTERS[kind]["autoscalerOptions"]["version"] == "v2"
    assert head["resources"]["CPU"] == 0
    assert workers["resources"]["GPU"] == 1
    assert workers["min_workers"] < workers["max_workers"]


@each_kind
def test_every_pod_has_shared_memory_and_probes_that_need_no_token(kind):
    for pod in pods(CLUSTERS[kind]):
        (container,) = pod["containers"]
        mounts = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        assert volumes[mounts["/dev/shm"]]["emptyDir"]["medium"] == "Memory"
        assert container["livenessProbe"]["httpGet"]["path"] in PUBLIC_EXACT_PATHS
        assert container["readinessProbe"]["httpGet"]["path"] in [*PUBLIC_EXACT_PATHS, "/-/healthz"]


def test_the_manifests_can_share_a_namespace():
    names = {manifest["metadata"]["name"] for manifest in MANIFESTS.values()}
    assert len(names) == len(MANIFESTS)  # KubeRay names its services after them


def test_versions_are_the_installed_ones():
    images = {each["image"] for cluster in CLUSTERS.values() for each in containers(cluster)}
    assert images | {AWS["docker"]["image"]} == {f"REGISTRY/lsum:{PROJECT['project']['version']}"}
    assert {cluster["rayVersion"] for cluster in CLUSTERS.values()} == {version("ray")}


@each_kind
def test_secrets_are_references_that_the_page_explains(kind):
    everything = list(mappings(MANIFESTS[kind]))
    inline = {each["name"] for each in everything if "name" in each and "value" in each}
    references = {
        each[key]["name"]
        for each in everything
        for key in ("secretRef", "secretKeyRef")
        if key in each
    }
    assert inline <= {"LSUM_CORPORA"}
    assert CLUSTERS[kind]["authOptions"]["mode"] == "token"
    references.add(CLUSTERS[kind]["authOptions"]["secretName"])
    explained = set(re.findall(r"^\| `(lsum-\w+)` \| `", PAGE, re.MULTILINE))
    assert references == (explained if kind == "RayService" else explained - {"lsum-api"})


@pytest.mark.parametrize("file", sorted(CLUSTER.iterdir()), ids=lambda file: file.name)
def test_no_file_holds_a_credential(file):
    shapes = [
        r"A[KS]IA[0-9A-Z]{16}",
        r"hf_\w{30}",
        r"://[^/\s]+@",
        r"(?i:(token|secret|password|access_key|key_id)\s*[=:] *[\w\"'])",
    ]
    assert not re.search("|".join(shapes), file.read_text())


@each_kind
def test_no_port_is_exposed_outside_kubernetes(kind):
    ways_out = {"enableIngress", "headService", "serveService", "hostNetwork", "hostPort"}
    assert CLUSTERS[kind]["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert not ways_out & {key for each in mappings(MANIFESTS[kind]) for key in each}


def test_no_port_is_exposed_on_aws():
    config = autoscaler_config("aws")
    starts = " ".join(config["head_start_ray_commands"])
    assert re.findall(r"--dashboard-host[= ](\S+)", starts) == ["127.0.0.1"]
    assert "security_group" not in config["provider"]  # Ray's own opens SSH alone
    assert config["auth_mode"] == "token"


def test_on_aws_only_workers_are_spot_and_every_node_has_a_role():
    config = autoscaler_config("aws")
    for name, node_type in config["available_node_types"].items():
        machine = node_type["node_config"]
        spot = machine.get("InstanceMarketOptions") == {"MarketType": "spot"}
        assert spot == (name != config["head_node_type"]) == ("GPU" in node_type["resources"])
        assert f"`{machine['IamInstanceProfile']['Name']}`" in PAGE
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []


def test_the_build_context_is_what_the_install_needs():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    first, *rules = (line for line in lines if not line.startswith("#"))
    packages = PROJECT["tool"]["setuptools"]["package-dir"].values()
    needed = {"pyproject.toml", "constraints.txt", "LICENSE", PROJECT["project"]["readme"]}
    assert first == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == {*needed, *packages}
