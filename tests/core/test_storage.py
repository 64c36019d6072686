import os

import pytest
import torch

from lsum_core.errors import UserError
from lsum_core.storage import Location, require_format, without_credentials
from lsum_core.training.state import TrainingState, Validation
from lsum_core.training.store import StageStore


def test_a_uri_keeps_its_options_and_shows_no_secret():
    where = Location.of("s3://key:secret@bucket/runs/?region=eu-west-1") / "model"
    assert str(where) == "s3://bucket/runs/model"
    assert where.uri == "s3://key:secret@bucket/runs/model?region=eu-west-1"
    assert Location.of(where.uri) == where


def test_an_output_is_trusted_only_while_it_is_whole(tmp_path):
    output = Location.of(tmp_path / "output")
    with output.writing({"step": 3}) as folder:
        (folder / "weights").write_bytes(b"1234")
        assert output.manifest() is None
    assert output.manifest() == {"format": 1, "step": 3, "files": {"weights": 4}}
    (output / "weights").write_bytes(b"12")
    assert output.manifest() is None


def test_a_write_that_fails_gives_its_space_back(tmp_path):
    with pytest.raises(OSError, match="full"), Location.of(tmp_path / "a").writing({}) as folder:
        (folder / "weights").write_bytes(b"12")
        raise OSError("full")
    assert list(tmp_path.iterdir()) == []


def test_a_later_format_is_refused_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="Upgrade lsum"):
        Location.of(tmp_path).manifest()


@pytest.mark.parametrize("content", ["[]", '{"format": 1, "files": ["a"]}', '{"format": "es"}'])
def test_another_programs_manifest_is_none(tmp_path, content):
    (tmp_path / "manifest.json").write_text(content)
    assert Location.of(tmp_path).manifest() is None


def test_what_a_killed_writer_left_is_no_part_of_an_output(tmp_path):
    folder = Location.of(tmp_path)
    (folder / "a.arrow").write_bytes(b"12")
    (tmp_path / "a.arrow.7.partial").write_bytes(b"1")
    folder.seal({})
    assert folder.manifest()["files"] == {"a.arrow": 2}


@pytest.mark.parametrize(
    ("uri", "shown"),
    [("s3://key:se/cret@bucket/x", "s3://bucket/x"), ("hdfs://host:80/a@b", "hdfs://host:80/a@b")],
)
def test_a_secret_with_a_slash_is_not_shown(uri, shown):
    assert without_credentials(uri) == shown


@pytest.mark.parametrize("stored", [[], {"format": "1"}])
def test_a_format_that_is_no_number_is_named(stored):
    with pytest.raises(UserError, match=r"run\.json is damaged"):
        require_format(stored, "run.json", 1)


def test_writing_neither_deletes_nor_lists_a_users_file(tmp_path):
    (tmp_path / "before.txt").write_text("Mine.")
    with Location.of(tmp_path).writing({}) as folder:
        (folder / "weights").write_bytes(b"12")
        (tmp_path / "meanwhile.txt").write_text("Mine.")
    with pytest.raises(KeyboardInterrupt), Location.of(tmp_path).writing({}) as folder:
        (folder / "weights").write_bytes(b"3")
        raise KeyboardInterrupt
    assert Location.of(tmp_path).manifest()["files"] == {"weights": 2}
    assert files_in(tmp_path) == {"before.txt", "meanwhile.txt", "manifest.json", "weights"}


def save(store, step):
    progress = TrainingState(step=step, validations=[Validation(step=step, loss=1)], best_step=step)
    store.save(progress, {"a": torch.zeros(2)}, {"a": torch.ones(2)})
    return progress


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


def test_a_stage_deletes_only_its_own_files(tmp_path):
    store = StageStore(Location.of(tmp_path))
    save(store, 1)
    store.checkpoint(1).copy_files_to(store.checkpoints / "step-00000009-copy")
    notes = {"checkpoints/a.txt", "checkpoints/step-00000001/a.txt", "output/a.txt"}
    for name in notes:
        (store.folder / name).write_bytes(b"Mine.")
    users = notes | {name for name in files_in(tmp_path) if "copy" in name}
    for leftover in (".tmpAb12Cd", ".lsum.partial/weights.safetensors", "manifest.json.7.partial"):
        (store.checkpoint(2) / leftover).write_bytes(b"Of a killed writer.")

    *_, last = (save(store, step) for step in (3, 4, 5))
    assert store.latest() == (last, [])
    store.finish(last)
    assert list(store.output.manifest()["files"]) == ["weights.safetensors"]
    assert files_in(tmp_path) - users == {"output/weights.safetensors", "output/manifest.json"}
    store.delete_weights()
    assert files_in(tmp_path) == users


@pytest.mark.parametrize("umask", [0o022, 0o007, 0o077])
def test_checkpoints_and_outputs_follow_the_umask(tmp_path, umask):
    def assert_modes():
        for path in tmp_path.rglob("*"):
            assert path.stat().st_mode & 0o777 == (0o777 if path.is_dir() else 0o666) & ~umask, path

    before = os.umask(umask)
    try:
        progress = save(store := StageStore(Location.of(tmp_path / "stage")), 1)
        assert_modes()
        store.finish(progress)
        assert_modes()
    finally:
        os.umask(before)
