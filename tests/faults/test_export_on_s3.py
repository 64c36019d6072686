"""Replacing a model on a real S3 server, which has no rename."""

import shutil
import signal
import sys
from itertools import count

import pytest
from s3 import s3_server
from swapping import assert_stops_are_safe, export, model_files, old_run, own_files, scores_of
from transformers import AutoModelForSeq2SeqLM

from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_jobs.pipeline.lock import locked


@pytest.fixture(scope="module")
def store():
    with s3_server("lab") as (port, _):
        options = f"scheme=http&endpoint_override=127.0.0.1:{port}&region=us-east-1"
        yield Location.of(f"s3://key:secret@lab?{options}")


@pytest.fixture
def bucket(store, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return store


def test_a_kill_leaves_one_whole_model_with_its_scores(bucket):
    assert_stops_are_safe(bucket / "killed", signal.SIGKILL, every=12)  # each stop takes seconds


def test_an_edited_file_is_renamed(bucket):
    out = old_run(bucket / "edited")
    (out / "model/tokenizer.json").write_bytes(b"Edited.")
    assert [file.read_bytes() for file in export(out, scores_of("new"))] == [b"Edited."]


def test_an_interrupted_upload_leaves_no_part_of_the_file(bucket, tmp_path):
    (tmp_path / "train.jsonl").write_bytes(b"{}")

    def interrupt(frame, *_):
        if frame.f_code is shutil.copyfileobj.__code__:
            raise KeyboardInterrupt

    sys.settrace(interrupt)  # Python removes a trace function that raises
    with pytest.raises(KeyboardInterrupt):
        Location.of(tmp_path / "train.jsonl").copy_to(bucket / "data/train.jsonl")
    assert not (bucket / "data/train.jsonl").is_file()


@pytest.mark.parametrize("content", [b"", b"[]", b'{"id": 1, "amount": 20}'])
def test_another_programs_claim_file_is_refused_and_kept(bucket, content):
    (bucket / "claims/claim.json").write_bytes(content)
    with pytest.raises(UserError, match="another program's"), locked(bucket / "claims"):
        pass
    assert (bucket / "claims/claim.json").read_bytes() == content


def test_a_missing_shard_is_named(bucket, tiny_bart, tmp_path):
    folder = shutil.copytree(tiny_bart, tmp_path / "a", ignore=lambda *_: ["model.safetensors"])
    AutoModelForSeq2SeqLM.from_pretrained(tiny_bart).save_pretrained(folder, max_shard_size="40KB")
    (shard := max(folder.glob("model-*"))).unlink()
    Location.of(folder).copy_files_to(bucket / "sharded")
    with pytest.raises(UserError, match=f"has no {shard.name}"):
        open_model((bucket / "sharded").uri)


def test_a_download_during_a_swap_gets_one_model(bucket):
    out, copies = old_run(bucket / "replaced"), count()

    def swap_after_the_config(frame, *_):
        if frame.f_code is Location.copy_to.__code__ and next(copies) == 2:
            export(out, scores_of("new"))

    sys.settrace(swap_after_the_config)
    try:
        folder = open_model(out.uri)
    finally:
        sys.settrace(None)
    assert own_files(Location.of(folder.path)) == model_files("new")
