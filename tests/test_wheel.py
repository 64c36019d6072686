"""The wheel, installed where neither the checkout nor its editable install can be imported."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "lsum_core": "lsum_core",
    "lsum_jobs": "jobs/lsum_jobs",
    "lsum_serve": "serve/lsum_serve",
}


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file for file in files if "__pycache__" not in file.parts and file.name[0] != "."}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A new virtual environment that has the wheel, and borrows this one's dependencies."""
    source, prefix = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("venv")
    for folder in PACKAGES.values():
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-index", "--no-deps", "--no-cache-dir")
    run(*pip, "wheel", *offline, "--no-build-isolation", ".", cwd=source)
    [wheel] = source.glob("*.whl")
    venv.create(prefix, symlinks=True)
    run(*pip, "--python", prefix, "install", *offline, "--no-compile", wheel, cwd=prefix)
    shutil.rmtree(source)
    # Python runs no .pth file in a folder that is added this way, so the editable install is idle.
    (site_packages(prefix) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return prefix


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))


@pytest.fixture
def installed_lsum(prefix, tmp_path):
    return lambda *arguments: run(prefix / "bin/lsum", *arguments, cwd=tmp_path)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_has_every_module_and_data_file(prefix, package):
    assert files_in(site_packages(prefix) / package) == files_in(ROOT / PACKAGES[package])


def test_the_packages_can_come_only_from_the_wheel(prefix, tmp_path):
    script = f"""
import importlib.util, json, sys
origins = [importlib.util.find_spec(name).origin for name in {list(PACKAGES)}]
sys.path.remove({str(site_packages(prefix))!r})
print(json.dumps([origins, [name for name in {list(PACKAGES)} if importlib.util.find_spec(name)]]))
"""
    origins, elsewhere = json.loads(run(prefix / "bin/python", "-c", script, cwd=tmp_path))
    assert origins == [str(site_packages(prefix) / name / "__init__.py") for name in PACKAGES]
    assert elsewhere == []


def test_the_command_finds_its_recipes_and_their_samples(installed_lsum, tiny_bart):
    assert "cochrane-cpu" in installed_lsum("recipes")
    planned = installed_lsum("run", "demo", f"--set=model={tiny_bart}", "--dry-run")
    assert "1,000 training and 4 validation rows" in planned


def test_the_command_checks_a_summary_and_reports_on_a_baseline(installed_lsum, prefix, tmp_path):
    samples = site_packages(prefix) / "lsum_jobs/samples"
    (tmp_path / "lay.txt").write_text("The placebo helped 98765 people.")
    checked = installed_lsum("check", samples / "review.txt", "--summary", "lay.txt", "--json")
    assert {"98765", "placebo"} <= {flag["text"] for flag in json.loads(checked)["flags"]}
    plain = installed_lsum("summarize", "extract", samples / "review.txt", "--no-entailment")
    assert "We wanted to find out the benefits and harms of uroquessin" in plain

    installed_lsum(
        "evaluate",
        samples / "reviews-validation.jsonl",
        "--baseline=lead",
        "--out=lead",
        "--no-entailment",
        "--no-bertscore",
    )
    installed_lsum("report", "lead")
    page = (tmp_path / "report/index.html").read_text()
    assert "ROUGE-1" in page
    assert (ROOT / PACKAGES["lsum_jobs"] / "report/style.css").read_text() in page


def test_the_server_has_its_page(prefix, tmp_path):
    files = sorted((ROOT / PACKAGES["lsum_serve"] / "page").iterdir())
    # The page's routes call no replica, so this needs no Ray.
    script = f"""
import json
from fastapi.testclient import TestClient
from lsum_serve.api import make_api
from lsum_serve.settings import ServeSettings
client = TestClient(make_api(None, ServeSettings(model="none")), "http://127.0.0.1")
paths = ["/", *("/page/" + name for name in {[file.name for file in files]})]
print(json.dumps([client.get(path).raise_for_status().text for path in paths]))
"""
    home, *served = json.loads(run(prefix / "bin/python", "-c", script, cwd=tmp_path))
    assert home in served and served == [file.read_text() for file in files]


def test_the_python_api_works_and_is_typed(prefix, tiny_bart, tmp_path):
    script = f"""
from lsum_core import UserError, check, load, read
from lsum_jobs import run

[paper] = read({str(site_packages(prefix) / "lsum_jobs/samples/review.txt")!r})
summary = load({str(tiny_bart)!r}).summarize(paper, min_tokens=5, max_tokens=5)
print(summary.summary_tokens, check(source=paper, summary="It had 98765 women.").flags[0].text)
try:
    run("finetune", data="absent.xlsx")
except UserError as error:
    print(str(error).partition(":")[0])
"""
    assert run(prefix / "bin/python", "-c", script, cwd=tmp_path) == "5 98765\nNo such file\n"
    assert all((site_packages(prefix) / name / "py.typed").is_file() for name in PACKAGES)
