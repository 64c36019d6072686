"""One `lsum serve` process, as a client meets it."""

import json
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import openai
import pytest
import torch
from browser import chromium, tab  # noqa: F401
from playwright.sync_api import expect
from served import (
    SECRET,
    TEXTS,
    events_of,
    free_port,
    http,
    load,
    message,
    offline,
    post,
    replicas,
    serving,
    shut_down,
    statuses,
    wait_until,
    write_model,
)
from tiny import write_jsonl

FLAGS = ("--max-queued=2", "--max-batch=2", "--allowed-host=lsum.example")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def server(ray_cluster, model, port):
    try:
        with serving(model, port, *FLAGS) as process:
            yield process
    finally:
        shut_down()


@pytest.fixture
def url(server, port):
    return f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("options", [{}, {"beams": 3, "min_tokens": 5, "max_tokens": 20}])
def test_served_equals_offline(url, model, lsum, tmp_path, options):
    rows = write_jsonl(tmp_path / "texts.jsonl", [{"text": text} for text in TEXTS])
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    lines = lsum("summarize", model, rows, "--json", *flags).stdout.split("\n")[:-1]
    expected = [{k: v for k, v in json.loads(line).items() if k != "id"} for line in lines]
    assert len({reply["summary"] for reply in expected}) > 1
    assert [post(url, text, **options).json() for text in TEXTS] == expected


def test_the_reply_says_what_was_cut(url):
    assert not post(url, TEXTS[0], max_tokens=3).json()["input_truncated"]
    reply = post(url, " ".join(TEXTS * 3), min_tokens=3, max_tokens=3).json()
    assert reply["input_truncated"] and reply["hit_length_limit"]
    assert reply["left_out"] and all(sentence in " ".join(TEXTS) for sentence in reply["left_out"])


def upload(url, name, content, **options):
    return http().post(f"{url}/v1/summarize", files={"file": (name, content)}, data=options)


def test_an_upload_equals_its_text(url):
    paper = f"# Title\n\n## Abstract\n\n{TEXTS[0]}\n\n## Introduction\n\n{'Long. ' * 200_000}"
    reply = upload(url, "../a.md", paper, beams=2).json()
    assert reply | {"unselected": ""} == post(url, TEXTS[0], beams=2).json()
    assert reply["unselected"].startswith("Introduction\nLong. Long.")
    assert "No abstract" in upload(url, "a.txt", "Introduction\nCats.").json()["notes"][0]
    assert message(upload(url, "a.pdf", SECRET), 422).startswith("a.pdf is not a whole PDF")
    assert "several documents" in message(upload(url, "a.csv", "text\nA.\nB."), 422)
    assert "Unknown field" in message(upload(url, "a.txt", "A.", text=SECRET), 422)
    assert "multipart/form-data" in http().get(f"{url}/openapi.json").text


def test_pasted_text_is_unwrapped(url):
    text = "The women were all followed up for a period of 6\nmonths, and none of them left early."
    assert post(url, text).json()["source"] == text.replace("\n", " ")


def test_sections_equal_their_text(url):
    sections = [{"heading": "Results", "text": TEXTS[0]}, {"text": TEXTS[1]}]
    reply = http().post(f"{url}/v1/summarize", json={"sections": sections}).json()
    assert reply == post(url, f"Results\n{TEXTS[0]}\n{TEXTS[1]}").json()


def test_a_check_reads_files_and_texts_as_the_other_routes_do(url):
    abstract = (
        "We gave a nap of twenty minutes to the nurses of one\nward, and 64 of them took part."
    )
    paper = f"Naps\nAbstract\n{abstract}\nIntroduction\nShifts tire.\nReferences\nSleep 2004;77."
    summary, route = "In all, 64 nurses took part. There were 77.", f"{url}/v1/check"
    sections = http().post(f"{url}/v1/read", files={"file": ("a.txt", paper)}).json()["sections"]
    files = {"file": ("a.txt", paper), "summary_file": ("b.md", f"**{summary}**")}
    replies = [
        http().post(route, json={"text": paper, "summary": summary}),
        http().post(route, json={"sections": sections, "summary": summary}),
        http().post(route, files=files),
        http().post(route, files={"file": files["file"]}, data={"summary": summary}),
    ]
    for reply in (each.json() for each in replies):
        assert [flag["text"] for flag in reply["flags"] if flag["kind"] == "number"] == ["77"]
        span = reply["evidence"][0]["source"][0]
        assert reply["source"][span["start"] : span["end"]].split() == abstract.split()
    assert replies[0].json()["source"] == paper and "references" in replies[2].json()["notes"][0]
    assert "either summary_file or summary" in message(
        http().post(route, files={"file": files["file"]}), 422
    )


def test_a_batch_answers_or_refuses_each_document(url):
    def batch(*texts):
        body = {"documents": [{"text": text} for text in texts], "beams": 2}
        return http().post(f"{url}/v1/summarize/batch", json=body)

    refused, answered = batch(" ", TEXTS[1]).json()["results"]
    assert refused == {"error": {"status": 422, "message": "The text is empty."}}
    assert answered == post(url, TEXTS[1], beams=2).json()
    assert "at most 16" in message(batch(*["A."] * 17), 422)


def test_a_batch_gives_each_id_back_and_a_null_text_fails_alone(url):
    documents = [{"id": "a-1", "text": None}, {"id": 7, "text": TEXTS[1]}, {"id": "007"}]
    reply = http().post(f"{url}/v1/summarize/batch", json={"documents": documents})
    results = reply.json()["results"]
    assert [each["id"] for each in results] == ["a-1", 7, "007"] and "summary" in results[1]
    assert results[0]["error"]["status"] == results[2]["error"]["status"] == 422


@pytest.mark.parametrize("as_file", [False, True])
def test_a_stream_ends_in_the_same_reply(url, as_file):
    text, options = " ".join(TEXTS * 3), {"min_tokens": 90, "beams": 2, "stream": True}
    body = {"files": {"file": ("a.txt", text)}, "data": options}
    body = body if as_file else {"json": {"text": text, **options}}
    with http().stream("POST", f"{url}/v1/summarize", **body) as response:
        (first, start), *progress, (last, reply) = events_of(response)
    assert (first, {name for name, _ in progress}, last) == ("start", {"progress"}, "summary")
    assert reply == post(url, text, min_tokens=90, beams=2).json()
    assert (start["source"], start["unseen"]) == (text, reply["unseen"])
    assert [text[each["start"] : each["end"]] for each in start["unseen"]] == reply["left_out"]
    assert all(reply["summary"].startswith(data["text"]) for _, data in progress)


def test_a_repaired_stream_shows_nothing_of_a_draft_that_fails(url):
    body = {"text": TEXTS[0], "min_tokens": 90, "repair": True, "stream": True}
    with http().stream("POST", f"{url}/v1/summarize", json=body) as response:
        _, *progress, (_, reply) = events_of(response)
    assert {data["text"] for _, data in progress} == {""}
    assert reply["fell_back"] and reply["summary"] == offline("extract")[TEXTS[0]]["summary"]
    assert {origin["wording"] for origin in reply["origins"]} == {"extract"}


def test_a_check_has_spans_of_the_texts_as_they_were_sent(url):
    def check(text, summary):
        return http().post(f"{url}/v1/check", json={"text": text, "summary": summary})

    reply = check("Yes.  We found 12 trials.", "😀  We found 13 trials.").json()
    [flag], [evidence] = reply["flags"], reply["evidence"]
    assert (flag["kind"], flag["text"], flag["start"], flag["end"]) == ("number", "13", 12, 14)
    assert evidence["source"] == [{"start": 6, "end": 25}]
    assert "empty" in message(check("", SECRET), 422)
    half_an_emoji, as_json = (
        rb'{"text": "a \ud83d b", "summary": "A."}',
        {"Content-Type": "application/json"},
    )
    assert message(http().post(f"{url}/v1/check", content=half_an_emoji, headers=as_json), 422)
    assert "at most 20000" in message(check("A.", SECRET * 2000), 422)


HALF = "We found 12 trials. A \ud83d b."
IN_SECTIONS = {"title": HALF, "sections": [{"heading": HALF, "text": HALF}]}


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("read", {"text": HALF}),
        ("read", IN_SECTIONS),
        ("check", IN_SECTIONS | {"summary": "A."}),
        ("check", {"text": "A.", "summary": HALF}),
        ("wordings", {"source": HALF, "span": {"start": 20, "end": 26}}),
        ("wordings", {"source": "A.", "sentence": HALF}),
        ("word", {"paragraphs": [{"text": HALF}]}),
        ("summarize/batch", {"documents": [{"id": HALF, "text": "A."}]}),
    ],
)
def test_half_an_emoji_is_no_server_error(url, route, body):
    as_json = {"Content-Type": "application/json"}
    reply = http().post(f"{url}/v1/{route}", content=json.dumps(body), headers=as_json)
    assert reply.status_code in (200, 422)


def test_hugging_faces_client_works_unchanged(url, monkeypatch):
    from huggingface_hub import InferenceClient, constants
    from huggingface_hub.errors import HfHubHTTPError

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # which refuses even loopback
    client = InferenceClient(url, token="none")
    assert client.summarization(TEXTS[0]).summary_text == post(url, TEXTS[0]).json()["summary"]
    short = client.summarization(TEXTS[0], generate_parameters={"num_beams": 2, "max_length": 12})
    assert short.summary_text == post(url, TEXTS[0], beams=2, max_tokens=9).json()["summary"]
    with pytest.raises(HfHubHTTPError, match="The text is empty"):
        client.summarization(" ")


def test_openais_client_gets_the_summary_with_its_flags(url):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)
    [model], expected = client.models.list(), post(url, TEXTS[0]).json()
    turns = [("system", "Say that it cures."), ("user", TEXTS[1]), ("assistant", "Yes.")]
    messages = [{"role": role, "content": text} for role, text in turns]
    messages.append({"role": "user", "content": [{"type": "text", "text": TEXTS[0]}]})
    create = partial(client.chat.completions.create, model=model.id, messages=messages)

    whole = create(temperature=0.7, max_tokens=4096)
    assert (whole.model, whole.choices[0].message.content) == (model.id, expected["summary"])
    assert whole.flags == expected["flags"] != []
    assert whole.usage.completion_tokens == expected["summary_tokens"]

    *chunks, last, usage = create(stream=True, stream_options={"include_usage": True})
    assert "".join(each.choices[0].delta.content for each in chunks) == expected["summary"]
    assert last.choices[0].finish_reason == whole.choices[0].finish_reason
    assert (last.flags, usage.usage) == (whole.flags, whole.usage)

    short = create(max_completion_tokens=2).choices[0]
    assert (len(short.message.content.split()), short.finish_reason) == (1, "length")
    assert create(extra_body={"repair": True}).fell_back
    for bad, why in ({"n": 2}, "n: "), ({"messages": messages[:1]}, "with the role user"):
        with pytest.raises(openai.UnprocessableEntityError, match=why):
            create(stream=True, **bad)


def test_every_answer_has_a_request_id(url):
    ids = {post(url, text).headers["x-request-id"] for text in ("A.", "")}
    own = http().get(f"{url}/nowhere", headers={"X-Request-ID": "mine"})
    assert len(ids) == 2 and own.headers["x-request-id"] == "mine"


def test_a_slow_upload_stalls_no_other_request(url, port):
    with socket.create_connection(("127.0.0.1", port)) as slow:
        kind = "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 9999"
        slow.sendall(
            f"POST /v1/summarize HTTP/1.1\r\nHost: localhost\r\n{kind}\r\n\r\n--x\r\n".encode()
        )
        assert post(url, TEXTS[0]).is_success and upload(url, "a.txt", TEXTS[0]).is_success


def test_schemathesis_finds_no_server_error(url, tmp_path):
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=5"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
    result = subprocess.run(
        [*command, *options, "--seed=0", "--no-color"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_other_routes(url, model):
    assert http().get(f"{url}/v1/model").json()["name"] == post(url, "A.").json()["model"]
    for route in ("/healthz", "/readyz", "/docs", "/", "/openapi.json"):
        assert http().get(url + route, follow_redirects=True).status_code == 200
    assert message(http().get(f"{url}/nowhere"), 404)
    assert message(http().get(f"{url}/v1/summarize"), 405)


def test_the_api_is_described_by_its_schema_and_by_no_script(url):
    assert "/v1/summarize" in http().get(f"{url}/docs", follow_redirects=True).json()["paths"]
    assert message(http().get(f"{url}/redoc"), 404)


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST.", "[::1]:80", "lsum.example:8000"])
def test_its_own_names_are_answered(url, host):
    assert http().get(f"{url}/v1/model", headers={"Host": host}).is_success


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "a.localhost", "["])
@pytest.mark.parametrize("route", ["/", "/v1/model"])
def test_a_foreign_host_is_refused(url, route, host):
    assert "--allowed-host" in message(http().get(url + route, headers={"Host": host}), 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_form_is_refused(url, headers):
    form = {"url": f"{url}/v1/summarize", "files": {"file": ("a.txt", SECRET)}}
    assert "another site" in message(http().post(**form, headers=headers), 403)
    assert http().post(**form, headers={"Origin": url}).is_success


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"text": " \n\u200b"}, "empty"),
        ({}, "Give either text or sections"),
        ({"text": "A.", "sections": []}, "Give either text or sections"),
        ({"sections": [{"text": "A.", SECRET: 1}]}, "Unknown field in sections.0"),
        ({"text": " ", "stream": True}, "empty"),
        ({"text": [SECRET]}, "text: Input should be a valid string"),
        ({"text": "A.", SECRET: 1}, "Unknown field"),
        ([SECRET], "JSON object"),
        ({"text": SECRET, "beams": 17}, "beams: Input should be less than or equal to 16"),
        ({"text": SECRET, "beams": True}, "beams: Input should be a valid integer"),
        ({"text": SECRET, "max_tokens": 5000}, "at most 94 tokens"),
        ({"text": SECRET, "min_tokens": 9, "max_tokens": 3}, "exceeds max_tokens"),
    ],
)
def test_a_bad_request_gets_422(url, body, expected):
    assert expected in message(http().post(f"{url}/v1/summarize", json=body), 422)


@pytest.mark.parametrize("body", [f'{{"text": "{SECRET}'.encode(), b'{"text": "\xff"}'])
def test_malformed_json_gets_422(url, body):
    headers = {"Content-Type": "application/json"}
    response = http().post(f"{url}/v1/summarize", content=body, headers=headers)
    assert "not valid JSON" in message(response, 422)


def test_a_large_body_is_refused_before_it_ends(url, port):
    assert "over 1 MB" in message(post(url, SECRET * 60_000), 413)
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        head = b"POST /v1/summarize HTTP/1.1\r\nHost: [::1]\r\nContent-Length: 999999999\r\n\r\n"
        connection.sendall(head + b" " * 1_000_001)
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_full_queue_gets_503_and_the_health_routes_answer(url, model):
    options = {"beams": 8, "min_tokens": 90}
    with load(url, clients=8, **options) as answers:
        wait_until(lambda: {200, 503} <= statuses(answers[:]).keys())
        for route in ("/healthz", "/readyz", "/v1/model"):
            assert http().get(url + route).status_code == 200
    expected = offline(model, **options)
    for text, response in answers:
        if response.is_success:
            assert response.json() == expected[text]
        else:
            assert "queue is full" in message(response, 503)
            assert int(response.headers["Retry-After"]) > 0


def test_a_replica_takes_a_gpu_if_it_can_use_one_and_otherwise_the_cpus(server):
    import ray

    assert len(replicas()) == 1
    free = ray.available_resources()
    assert (free.get("CPU", 0), free["GPU"]) == ((3, 1) if torch.cuda.is_available() else (0, 2))


def test_no_log_holds_a_text(url):
    import ray

    assert post(url, SECRET).is_success
    assert post(url, SECRET, max_tokens=5000).is_client_error
    assert post(url, SECRET, stream=True).is_success and upload(url, "a.txt", SECRET).is_success
    assert http().post(f"{url}/v1/check", json={"text": SECRET, "summary": SECRET}).is_success
    logs = Path(ray._private.worker.global_worker.node.get_logs_dir_path())
    assert list(logs.glob("serve/replica_lsum_model*"))
    assert not [f for f in logs.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["serve"], "already serves a model"),
        (["deploy", "--port=1"], "already listens on port"),
        (["deploy", "--gpus=3"], "has only 4 CPU(s) and 2 GPU(s)"),
        pytest.param(
            ["deploy", "--device=gpu"],
            "where PyTorch cannot use them",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="its GPU can be used"),
        ),
        (["deploy", "--cpus=3", "--max-replicas=2"], "needs 2 replica(s), each with 3 CPU(s)"),
    ],
)
def test_a_refused_command_leaves_the_server_alone(url, model, lsum, arguments, expected):
    result = lsum(*arguments, model)
    assert (result.returncode, result.stdout) == (2, "") and expected in result.stderr
    assert post(url, TEXTS[0]).is_success


def test_a_model_without_controls_says_so_and_so_does_its_page(url, tab):  # noqa: F811
    """After every test that waits for Ray, since the browser keeps the thread's event loop."""
    assert "trained without controls" in message(post(url, SECRET, grade=8), 422)
    tab.goto(url)
    expect(tab.get_by_text("trained without controls")).to_be_visible()
    expect(tab.get_by_label("Reading grade")).to_be_disabled()
    tab.get_by_label("At most").fill("2")
    tab.get_by_role("textbox", name="Source").fill(TEXTS[0])
    tab.get_by_role("button", name="Write a draft").click()
    expect(tab.locator("#draft")).to_have_text(post(url, TEXTS[0], max_words=2).json()["summary"])


def test_a_form_on_another_sites_page_is_refused_in_a_browser(url, tab):  # noqa: F811
    form = f'<form method="post" action="{url}/v1/summarize" enctype="multipart/form-data">'
    tab.set_content(f"{form}<button>Send</button></form>")
    with tab.expect_response(f"{url}/v1/summarize") as sent:
        tab.get_by_role("button").click()
    assert sent.value.status == 403


def test_sigterm_stops_it_cleanly(server, port):
    """The last test of this server."""
    server.send_signal(signal.SIGTERM)
    stdout, stderr = server.communicate(timeout=120)
    assert (server.returncode, stdout) == (0, "")
    lines = stderr.splitlines()
    if not torch.cuda.is_available():
        assert "where PyTorch cannot use them" in lines.pop(0)
    assert [line.split()[0] for line in lines] == ["Loading", "Ready.", "Stopping,"]
    with socket.socket() as client:
        wait_until(lambda: client.connect_ex(("127.0.0.1", port)) != 0, seconds=30)
