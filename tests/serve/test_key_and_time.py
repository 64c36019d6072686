"""A server with a key and a time limit, and its metrics."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from processes import beyond_loopback, family, listeners
from served import SECRET, TEXTS, events_of, http, message, wait_until

ENDLESS = {"text": TEXTS[0], "min_tokens": 49_000, "max_tokens": 49_000, "beams": 4}


@pytest.fixture
def client(full):
    headers = {"Authorization": f"Bearer {full.key}"}
    with httpx.Client(base_url=full.url, headers=headers, timeout=120, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("given", [b"", b"Bearer", b"Bearer \xff", b"Basic open sesame"])
@pytest.mark.parametrize("route", ["/", "/v1/summarize", "/v1/summarize/batch", "/v1/check"])
def test_work_needs_the_key(full, route, given):
    response = http().post(
        full.url + route, json={"text": SECRET}, headers={"Authorization": given}
    )
    assert "API key" in message(response, 401) and response.headers["WWW-Authenticate"] == "Bearer"


def test_the_page_and_the_health_routes_need_none(full, client):
    for route in ("/", "/page/main.js", "/healthz", "/readyz", "/openapi.json"):
        assert http().get(full.url + route).status_code == 200
    assert message(http().get(f"{full.url}/v1/model"), 401) and client.get("/v1/model").is_success


def test_with_a_key_any_name_and_site_may_ask(client):
    headers = {"Host": "lsum.example", "Origin": "https://editor.example"}
    assert client.post("/v1/summarize", json={"text": TEXTS[0]}, headers=headers).is_success


def test_its_embedded_ray_listens_on_loopback_alone(full):
    listening = listeners(family(full.pid))
    assert sum("ServeReplica" in name for name, _ in listening) >= 2
    assert not beyond_loopback(listening)


def test_the_servers_glossary_and_entailment_model_are_used(client):
    body = {"text": "Walking gave them blisters.", "summary": "Walking gave them some blisters."}
    for asked in ({}, {"contradictions": True}, {"contradictions": False}):
        reply = client.post("/v1/check", json=body | asked).json()
        has_model = asked.get("contradictions", True)
        assert [flag["kind"] for flag in reply["flags"]] == ["contradiction"] * has_model + [
            "jargon"
        ]
        draft = client.post("/v1/summarize", json={"text": body["text"]} | asked).json()
        assert bool(reply["not_checked"]) == bool(draft["not_checked"]) != has_model


def counted(full, name, label):
    response = http().get(full.metrics, headers={"Authorization": "Bearer ray-token"})
    lines = response.raise_for_status().text.splitlines()
    found = (line for line in lines if line.startswith(f"ray_{name}{{") and label in line)
    return sum(float(line.split()[-1]) for line in found)


def test_a_client_that_leaves_frees_the_one_place_and_prometheus_hears(full, client):
    with client.stream("POST", "/v1/summarize", json=ENDLESS | {"stream": True}) as response:
        assert next(name for name, _ in events_of(response) if name != "start") == "progress"
    with pytest.raises(httpx.ReadTimeout):
        client.post("/v1/summarize", json=ENDLESS, timeout=2)
    assert client.post("/v1/summarize", json={"text": TEXTS[0]}).is_success
    wait_until(lambda: counted(full, "lsum_summaries_total", 'outcome="abandoned"') >= 2)
    wait_until(lambda: counted(full, "lsum_tokens_total", 'side="output"') >= 38)
    wait_until(lambda: counted(full, "serve_num_http_requests_total", 'status_code="200"'))


def test_whatever_takes_too_long_gets_504(full, client):
    with (
        ThreadPoolExecutor() as threads,
        socket.create_connection(("127.0.0.1", full.port)) as slow,
    ):
        head = f"Host: a\r\nAuthorization: Bearer {full.key}\r\nContent-Length: 99"
        slow.sendall(f"POST /v1/check HTTP/1.1\r\n{head}\r\n\r\n{{".encode())
        plain = threads.submit(client.post, "/v1/summarize", json=ENDLESS)
        with client.stream("POST", "/v1/summarize", json=ENDLESS | {"stream": True}) as response:
            *_, (name, data) = events_of(response)
        assert (name, data["error"]["status"]) == ("error", 504)
        assert "12 seconds" in message(plain.result(), 504)
        assert slow.recv(12) == b"HTTP/1.1 504"
    assert client.post("/v1/summarize", json={"text": TEXTS[0]}).is_success
