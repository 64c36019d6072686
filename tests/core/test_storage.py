import pytest

from lsum_core.errors import UserError
from lsum_core.storage import Location, require_format, without_credentials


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
    (folder / "weights").write_bytes(b"12")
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
