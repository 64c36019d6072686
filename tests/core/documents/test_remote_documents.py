"""Documents in S3 equal those on a disk, and take few requests. The server is a real one."""

import base64
import gzip
import io
import json
import random
import threading
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_any
from lsum_core.documents.streams import REQUEST_BYTES, lines_of
from lsum_core.storage import Location


@pytest.fixture(scope="module")
def s3():
    """Yields a bucket, and a count of the server's requests by their method."""
    requests, moto = Counter(), DomainDispatcherApplication(create_backend_app)

    def counting(environ, start_response):
        requests[environ["REQUEST_METHOD"]] += 1
        return moto(environ, start_response)

    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = f"scheme=http&endpoint_override=127.0.0.1:{server.port}&region=us-east-1"
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("AWS_EC2_METADATA_DISABLED", "true")
        bucket = Location.of(f"s3://key:secret@lab?{options}&allow_bucket_creation=true")
        bucket.filesystem.create_dir(bucket.path)
        yield bucket, requests
    server.shutdown()


@pytest.fixture(scope="module")
def texts():
    """Random texts that fill more than one request, even when they are packed."""
    rng = random.Random(0)
    return [base64.b64encode(rng.randbytes(90_000)).decode() for _ in range(100)]


def each(template, texts):
    return "".join(map(template.format, texts)).encode()


def as_parquet(texts):
    table = pa.table({"text": texts, "summary": [text[:20_000] for text in texts]})
    pq.write_table(table, file := io.BytesIO(), row_group_size=5)
    return file.getvalue()


def as_pubmed(texts):
    abstract = "<Article><Abstract><AbstractText>{}</AbstractText></Abstract></Article>"
    record = f"<PubmedArticle><MedlineCitation>{abstract}</MedlineCitation></PubmedArticle>"
    return b"<PubmedArticleSet>%b</PubmedArticleSet>" % each(record, texts)


FORMATS = {
    "a.csv": lambda texts: b"text\n" + each("{}\n", texts),
    "a.jsonl": lambda texts: each('{{"text": "{}"}}\n', texts),
    "a.jsonl.gz": lambda texts: gzip.compress(each('{{"text": "{}"}}\n', texts), 1),
    "a.json": lambda texts: json.dumps({"text": texts}).encode(),
    "a.parquet": as_parquet,
    "a.xml": as_pubmed,
    "a.nbib": lambda texts: each("PMID- 1\nAB  - {}\n", texts),
}


def read(file):
    return [document.text for document in read_any([file.uri], Columns())]


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_takes_a_request_for_each_block(s3, texts, name):
    bucket, requests = s3
    for rows, blocks in ((texts[:10], 1), (texts, 2)):
        (bucket / name).write_bytes(content := FORMATS[name](rows))
        assert len(content) // REQUEST_BYTES + 1 == blocks
        requests.clear()
        assert read(bucket / name) == rows
        assert requests["GET"] == blocks and requests["HEAD"] <= 5


def test_aligned_files_are_read_twice_in_blocks(s3, texts):
    bucket, requests = s3
    (bucket / "a.source").write_bytes(each("{}\n", texts))
    (bucket / "a.target").write_bytes(b"Lay.\n" * len(texts))
    requests.clear()
    assert read(bucket / "a.source") == texts
    assert requests["GET"] <= 6  # also one for the target, and a listing that finds no a.doi


def test_word_vectors_are_read_in_blocks(s3, texts):
    bucket, requests = s3
    (bucket / "glove.txt").write_bytes(each("{}\n", texts))
    requests.clear()
    assert [line.strip() for line in lines_of(bucket / "glove.txt")] == texts
    assert requests["GET"] == 2


@pytest.mark.parametrize("pattern", ["papers", "papers/*/*.txt"])
def test_a_small_file_among_many_takes_two_requests(s3, pattern):
    bucket, requests = s3
    expected = [f"Paper {number}." for number in range(10, 40)]
    for number, text in enumerate(expected, 10):
        (bucket / f"papers/{number // 20}/{number}.txt").write_bytes(text.encode())
    requests.clear()
    assert read(bucket / pattern) == expected
    assert requests.total() <= 2 * len(expected) + 25  # the rest find the files
