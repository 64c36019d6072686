"""An export never loses the earlier model or a user's file, and a run's folder is known as one."""

import json
import shutil
import signal

import pytest
from swapping import (
    RUN,
    USERS,
    assert_stops_are_safe,
    contents,
    export,
    model_files,
    old_run,
    own_files,
    scores_of,
)
from toy import settings, write_toy_recipe

from lsum_core.errors import UserError
from lsum_core.evaluation.stored import Evaluation
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_jobs.evaluation import output
from lsum_jobs.pipeline import swap
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.search.report import write_report
from lsum_jobs.search.search import Search
from lsum_jobs.search.space import Space
from lsum_jobs.search.trial_log import Trial, TrialLog

FOREIGN = [
    b"",
    b"not JSON",
    b"\xff\xfe",
    b"[1]",
    b"[" * 5000,
    b"{}",
    b'{"format": 7, "run_id": "a"}',
    b'{"format": 1, "recipe": "soup", "model": "a", "data": {}, "stages": []}',
    b'{"format": 1, "recipe": {"name": "a", "stages": [1]}, "model": "", "data": {}, "stages": []}',
]


@pytest.fixture
def out(tmp_path):
    return old_run(Location.of(tmp_path / "run"))


@pytest.mark.parametrize(("stop", "every"), [(signal.SIGKILL, 1), (signal.SIGINT, 4)])
def test_a_stop_at_any_step_leaves_one_whole_model_with_its_scores(tmp_path, stop, every):
    assert_stops_are_safe(Location.of(tmp_path), stop, every)


def test_a_users_file_with_one_of_lsums_names_is_renamed(out):
    (out / "model/tokenizer.json").write_bytes(b"Edited.")
    (out / "model/tokenizer.json.kept").write_bytes(b"Edited before.")
    (out / "validation/scores.json").write_bytes(b"Edited.")
    moved = export(out, scores_of("new"))
    assert moved == [out / "validation/scores.json.kept", out / "model/tokenizer.json.kept-2"]
    assert [file.read_bytes() for file in moved] == [b"Edited."] * 2

    (out / "test/summaries.jsonl").write_bytes(b"Mine.")
    output.begin(out / "test")
    output.finish(scores_of("new"), out / "test")
    assert (out / "test/summaries.jsonl.kept").read_bytes() == b"Mine."
    for split in ("validation", "test"):
        assert list((out / split).manifest()["files"]) == ["scores.json", "summaries.jsonl"]


def test_a_users_file_stays_though_a_manifest_lists_it(out):
    (out / "model/vocab.json").delete()  # lsum writes one too, so if it is listed it is lsum's
    for name in ("model", "validation", "test"):
        (out / name).seal({"name": "old"})
    export(out, scores_of("new"))
    assert USERS.keys() - contents(out).keys() == {"model/vocab.json"}
    assert own_files(out / "model") == model_files("new")


def test_parts_of_a_model_with_no_manifest_do_not_join_the_next(out):
    (out / "model/manifest.json").delete()
    assert out / "model/controls.safetensors.kept" in export(out, scores_of("new"))
    assert not (out / "model/controls.safetensors").is_file()


def test_the_old_models_unfinished_summaries_go_and_a_users_stay(out):
    output.begin(out / "test")
    (out / "test/unfinished/0123456789abcdef.json").write_json({})
    (out / "test/unfinished/mine.json").write_json({})
    export(out, scores_of("new"))
    assert contents(out / "test").keys() == {".comments", "unfinished/mine.json"}


def test_an_evaluation_is_not_written_into_a_runs_model(out):
    before = contents(out)
    with pytest.raises(UserError, match="where a run keeps its model"):
        output.begin(out / "model")
    assert contents(out) == before


def test_an_edit_that_keeps_a_files_size_is_kept_too(out):
    (out / "model/model.safetensors").write_bytes(b"own")
    rows = out / "test/summaries.jsonl"
    rows.write_bytes(rows.read_bytes().replace(b"old", b"own"))
    moved = export(out, scores_of("new"))
    assert moved == [out / "test/summaries.jsonl.kept", out / "model/model.safetensors.kept"]


@pytest.mark.parametrize("name", ["model", "validation", "test"])
def test_a_folder_that_a_link_points_to_is_left_as_it_is(out, tmp_path, name):
    published = Location.of(shutil.move(tmp_path / "run" / name, tmp_path / "published"))
    (tmp_path / "run" / name).symlink_to(published.path)
    before = contents(published)
    assert export(out, scores_of("new")) == [out / f"{name}.kept"]
    assert contents(published) == before and own_files(out / "model") == model_files("new")


@pytest.mark.parametrize("content", FOREIGN, ids=range(len(FOREIGN)))
def test_another_programs_run_file_is_refused_and_kept(lsum, tiny_bart, tmp_path, content):
    write_toy_recipe(tmp_path, tiny_bart)
    out = Location.of(tmp_path / "out")
    (out / "run.json").write_bytes(content)
    (out / "model/weights").write_bytes(b"Theirs.")
    before = contents(out)
    flags = [f"--data={tmp_path}/train.jsonl", f"--set=model={tiny_bart}", f"--out={out}"]
    for command in (["run"], ["run", "--dry-run"], ["tune"], ["tune", "--dry-run"]):
        done = lsum(*command, "finetune", *flags)
        assert done.returncode == 2 and "run.json is another program's" in done.stderr
    assert "holds no finished evaluation" in lsum("report", out, "--out", tmp_path / "r").stderr
    with pytest.raises(UserError, match="neither a model folder nor a run"):
        open_model(str(out))
    assert contents(out) == before


@pytest.mark.parametrize("place", ["run.json", "model/run.json"])
def test_a_model_opens_beside_another_programs_run_file(tiny_bart, tmp_path, place):
    model = shutil.copytree(tiny_bart, tmp_path / "model")
    for content in FOREIGN:
        (tmp_path / place).write_bytes(content)
        assert open_model(str(model)).path == model


def test_a_run_with_no_model_or_of_a_later_release_says_so(lsum, tiny_bart, tmp_path):
    recipe, out = write_toy_recipe(tmp_path, tiny_bart), Location.of(tmp_path / "out")
    (out / "run.json").write_json(RUN)
    with pytest.raises(UserError, match="no finished model yet"):
        open_model(str(out))
    (out / "run.json").write_json({"format": 2, "recipe": {}})
    assert "Upgrade lsum" in lsum("run", recipe, "--out", out, "--dry-run").stderr


def test_a_search_keeps_a_users_report_and_notes(tiny_bart, tmp_path):
    recipe, out = (
        load_recipe(str(write_toy_recipe(tmp_path, tiny_bart))),
        Location.of(tmp_path / "o"),
    )
    space = Space.of(recipe)
    search = Search(space, prepare(space.recipe, out), out)
    loser = Trial(number=1, values=space.first, status="diverged")
    trial_log, folder = TrialLog(objective="rouge1", trials={1: loser}), search.folder_of(loser)
    notes = {"a.txt", "last/checkpoints/a.txt"}
    weights = {f"last/{at}/weights.safetensors" for at in ("output", "checkpoints/step-00000001")}
    for name in notes | weights:
        (folder / name).write_bytes(b"")
    search.remove_losers_weights(trial_log)
    assert contents(folder).keys() == notes and not (folder / "last/output").is_folder()

    (out / "report.html").write_bytes(b"Mine.")
    write_report(search, trial_log)
    write_report(search, trial_log)
    assert [file.read_bytes() for file in out.children("report.html.*")] == [b"Mine."]


@pytest.mark.slow
def test_a_real_export_that_fails_and_one_that_is_left_half_done(lsum, ray_cluster, tmp_path):
    recipe, out = write_toy_recipe(tmp_path, steps=2), Location.of(tmp_path / "run")
    run = ["run", recipe, "--out", out, *settings("decoding.max_tokens=4", "compute.workers=1")]
    assert lsum(*run).returncode == 0
    usual = (tmp_path / "toy.yaml").stat().st_mode, (tmp_path / "start").stat().st_mode
    assert {path.stat().st_mode for path in (tmp_path / "run").rglob("*")} == set(usual)
    assert all(name in swap.MODEL_FILES for name in (out / "model").manifest()["files"])
    for file, content in USERS.items():
        (out / file).write_bytes(content)
    before = [contents(out / name) for name in ("model", "validation")]

    # This file is first read after the new model has been scored.
    config = tmp_path / "start/tokenizer_config.json"
    intact = config.read_bytes()
    config.write_text("{")
    other = [*run, *settings("decoding.beams=1")]
    with pytest.raises(json.JSONDecodeError):
        lsum(*other)
    assert [contents(out / name) for name in ("model", "validation")] == before
    assert not swap.is_unfinished(out)

    # A folder where the weights belong makes the swap fail half-way.
    config.write_bytes(intact)
    (weights := tmp_path / "run/model/model.safetensors").unlink()
    weights.mkdir()
    assert lsum(*other).returncode == 1
    card = open_model(str(out)).card
    assert card.decoding.beams == 1 and card.scores == Evaluation.read(out / "validation").scores
    assert "to do" in lsum(*other, "--dry-run").stdout
    with pytest.raises(UserError, match="Run its command again"):
        output.begin(out / "test")

    weights.rmdir()
    assert lsum(*other).returncode == 0 and not swap.is_unfinished(out)
    folder = open_model(str(out))
    assert folder.path == tmp_path / "run/model" and folder.card == card
    assert USERS.items() <= contents(out).items()
    assert "NOTES.txt" not in (out / "model").manifest()["files"]
