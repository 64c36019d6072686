"""The files in cluster/ are checked against what reads them, since applying one needs a cloud.

Nothing here starts Ray, or opens an s3:// URI.
"""

import inspect
import json
import re
import shlex
import tomllib
from functools import cache
from importlib.metadata import version
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml
from ray.autoscaler._private.util import validate_config
from ray.dashboard.http_server_agent import PUBLIC_EXACT_PATHS
from ray.serve.schema import ServeDeploySchema
from shipped import AWS, CLUSTER, CLUSTERS, MANIFESTS, ROOT, autoscaler_config, node_groups

from lsum_jobs.cli.arguments import make_parser
from lsum_jobs.recipes.files import load_recipe, parse_assignment
from lsum_serve.app import APPLICATION
from lsum_serve.capacity import Bundle
from lsum_serve.settings import ServeSettings

PAGE = (ROOT / "docs/kubernetes-and-aws.md").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SERVE = yaml.safe_load(MANIFESTS["RayService"]["spec"]["serveConfigV2"])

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
def test_a_command_parses_and_trains_on_gpus_or_not_at_all(target, command):
    program, *words = shlex.split(command)
    arguments = make_parser().parse_args(words)
    recipe = load_recipe(arguments.recipe, map(parse_assignment, arguments.set))

    assert program in PROJECT["project"]["scripts"]
    assert arguments.out.startswith("s3://")  # the nodes share no disk
    assert recipe.compute.device == "gpu"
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
    (group,) = node_groups("RayService")[1].values()
    nodes = [Bundle.of(group["resources"])] * group["max_workers"]
    assert settings.bundle.fit_in(nodes) > settings.most_replicas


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


@each_kind
def test_every_pod_runs_as_the_service_account_that_the_page_creates(kind):
    (account,) = {pod["serviceAccountName"] for pod in pods(CLUSTERS[kind])}
    assert f"kubectl create serviceaccount {account}\n" in PAGE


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
        r"(?i:(token|secret|password|access_key|key_id)\s*[=:] *(?!false )[\w\"'])",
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
