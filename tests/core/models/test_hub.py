"""The real huggingface_hub client, against a small Hub on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import torch
from tiny import write_tiny_bert
from transformers import AutoModelForSeq2SeqLM

from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.settings import fingerprint
from lsum_core.text.sentences import ParsedText
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.wordpieces import WordPieces

COMMIT = "a" * 40
OPEN = """
import sys
from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.summarizers.kinds import open_summarizing_model
try:
    named = sys.argv[1]
    print((open_model("lab/tiny", named) if named else open_summarizing_model("lab/tiny")).digest)
except UserError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    """Serves `server.folder` as lab/tiny, and `server.refusals` for the files that they name."""

    def do_GET(self):
        path, folder = urlsplit(self.path).path, self.server.folder
        name, status, headers, body = path.rpartition("/")[2], 200, {}, b""
        if "/tree/" in path:
            files = [
                {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": COMMIT}
                for file in folder.iterdir()
            ]
            body = json.dumps(files).encode()
        elif path.startswith("/api/"):
            body = json.dumps({"id": "lab/tiny", "sha": COMMIT}).encode()
        elif name in self.server.refusals:
            status, headers = self.server.refusals[name]
        else:
            body = (folder / name).read_bytes()
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(body).hexdigest()}
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def from_hub(tmp_path):
    """Opens a folder through the Hub, and returns its digest or the message."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        others = {k: v for k, v in os.environ.items() if not k.upper().startswith(("HF_", "HTTP"))}

        def run(folder, refusals=(), architecture="bart", offline=False):
            server.folder, server.refusals = folder, dict(refusals)
            environment = others | {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "HF_HOME": str(tmp_path / "home"),
                "HF_HUB_OFFLINE": str(int(offline)),
                "HF_HUB_DISABLE_TELEMETRY": "1",
            }
            command = [sys.executable, "-c", OPEN, architecture]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout.strip()

        yield run
        server.shutdown()


@pytest.fixture
def weightless(tiny_bart, tmp_path):
    return shutil.copytree(tiny_bart, tmp_path / "bart", ignore=lambda *_: ["model.safetensors"])


@pytest.fixture
def sharded(tiny_bart, weightless):
    model = AutoModelForSeq2SeqLM.from_pretrained(tiny_bart)
    model.save_pretrained(weightless, max_shard_size="40KB")
    return weightless


@pytest.fixture
def bert(tmp_path):
    """It has both tokenizer.json and vocab.txt, as bert-base-uncased has."""
    folder = write_tiny_bert(tmp_path / "bert")
    words = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(words, key=words.get)) + "\n")
    return folder


@pytest.mark.parametrize("pattern", ["model-00002-*", "generation_config.json"])
def test_a_download_that_was_cut_is_not_whole_and_is_resumed(from_hub, sharded, pattern):
    [file] = sharded.glob(pattern)
    assert "Cannot download lab/tiny" in from_hub(sharded, {file.name: (400, {})})
    assert "Cannot download lab/tiny" in from_hub(sharded, offline=True)
    assert from_hub(sharded) == from_hub(sharded, offline=True) == open_model(str(sharded)).digest


def test_pickled_weights_are_fetched_only_if_there_are_no_others(from_hub, tiny_bart, weightless):
    model = AutoModelForSeq2SeqLM.from_pretrained(tiny_bart)
    torch.save(model.state_dict(), weightless / "pytorch_model.bin")
    assert from_hub(weightless) == open_model(str(weightless)).digest
    shutil.rmtree(weightless.parent / "home")
    shutil.copy(tiny_bart / "model.safetensors", weightless)
    assert (
        from_hub(weightless, {"pytorch_model.bin": (400, {})}) == open_model(str(tiny_bart)).digest
    )


@pytest.mark.parametrize(
    ("file", "status", "code", "message"),
    [
        ("config.json", 401, "GatedRepo", "lab/tiny is a gated model"),
        ("model.safetensors", 403, "GatedRepo", "lab/tiny is a gated model"),
        ("config.json", 403, "", "refused access to lab/tiny"),
        ("config.json", 401, "RepoNotFound", "No such model"),
    ],
)
def test_a_refusal_says_why(from_hub, tiny_bart, file, status, code, message):
    said = from_hub(tiny_bart, {file: (status, {"X-Error-Code": code})})
    assert message in said and "HF_TOKEN" in said


@pytest.mark.parametrize("index", [True, False])
def test_a_local_folders_missing_shard_is_named(sharded, index):
    (shard := max(sharded.glob("model-*"))).unlink()
    if not index:
        (sharded / "model.safetensors.index.json").unlink()
    with pytest.raises(UserError, match=f"has no {shard.name}"):
        open_model(str(sharded))


@pytest.mark.parametrize("file", ["vocab.json", "merges.txt", "vocab.txt"])
def test_a_part_of_a_tokenizer_is_not_enough_for_bart(sharded, file):
    (sharded / "tokenizer.json").rename(sharded / file)
    with pytest.raises(UserError, match=r"has no tokenizer|tokenizer is damaged"):
        open_model(str(sharded)).load_tokenizer(Tokenizer)


def test_a_bert_with_only_a_word_list_opens_and_reads_the_same(from_hub, bert):
    def opened():
        return open_model(str(bert), "bert")

    text = "The trial found Cats and zebras. Some hats are pink, [CLS] too."
    expected = opened().load_tokenizer(WordPieces).read(ParsedText(text), 64)
    (bert / "tokenizer.json").unlink()
    assert opened().load_tokenizer(WordPieces).read(ParsedText(text), 64) == expected
    assert from_hub(bert, architecture="bert") == opened().digest
    digests = {opened().digest}

    (bert / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert opened().load_tokenizer(WordPieces).read(ParsedText(text), 64) != expected
    digests.add(opened().digest)
    (bert / "tokenizer_config.json").unlink()
    assert opened().load_tokenizer(WordPieces).read(ParsedText(text), 64) == expected
    digests.add(opened().digest)
    (bert / "vocab.txt").write_text("")
    assert len(digests | {opened().digest}) == 4
    with pytest.raises(UserError, match="tokenizer is damaged"):
        opened().load_tokenizer(WordPieces).read(ParsedText(text), 64)


def test_a_word_list_beside_tokenizer_json_is_no_part_of_the_digest(bert):
    files = ("config.json", "model.safetensors", "tokenizer.json")
    hashes = [hashlib.sha256((bert / file).read_bytes()).hexdigest() for file in files]
    assert open_model(str(bert), "bert").digest == fingerprint(hashes)


def test_a_model_of_any_kind_is_fetched_only_if_lsum_trained_it(from_hub, bert):
    assert "lsum needs BART" in from_hub(bert, architecture="")
    (bert / "lsum.json").write_text("{}")
    assert from_hub(bert, architecture="") == open_model(str(bert)).digest
