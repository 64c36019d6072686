import pytest

from lsum_core.errors import UserError
from lsum_core.storage import Location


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
