"""The commands that take `--endpoint`, against a stand-in for a large model."""

import json

import pytest
from stand_in import Answer, between, stand_in
from tiny import write_jsonl

from lsum_core.objectives.pairs import sentence_pairs

KEY = "sk-very-secret"
REWRITES = {
    "Walking probably alleviates lumbar discomfort.": "Walking probably eases back pain.",
    "Swimming may alleviate nocturnal wakefulness.": "Swimming may help you sleep.",
    "Cycling was enjoyable for 12 volunteers.": "Cycling was fun for 15 folk.",
    "Rowing was fun for all of them.": "Rowing was fun for all of them.",
    "Gardening was considered enjoyable by everybody.": "They all said gardening was fun.",
}
SOURCE = "We included 12 trials. Walking probably reduces back pain. Walking may improve sleep."
DRAFT = "We found 12 studies.\n\n* Walking probably eases back pain.\n* Walking improves sleep."


def rewrite(request):
    sentence = between("sentence", request)
    return next(new for old, new in REWRITES.items() if old.split()[0] == sentence.split()[0])


@pytest.fixture
def abstracts(tmp_path):
    rows = [{"id": f"paper-{n}", "text": text} for n, text in enumerate(REWRITES)]
    return write_jsonl(tmp_path / "abstracts.jsonl", rows)


@pytest.mark.slow
def test_teach_keeps_what_verifies_and_resumes(lsum, ray_cluster, abstracts, tmp_path):
    def is_down_at_the_last(request):
        return Answer("Gone", status=400) if "Gardening" in str(request) else rewrite(request)

    out = tmp_path / "pairs.jsonl"
    command = ("teach", abstracts, "--out", out, "--device", "cpu", "--workers", 1)
    with stand_in(is_down_at_the_last) as server:
        stopped = lsum(*command, "--endpoint", server.url)
    assert stopped.returncode == 2 and "answered 400: Gone" in stopped.stderr and not out.exists()
    assert f"big at {server.url}: up to 5 sentences" in stopped.stderr

    with stand_in(rewrite) as server:
        done = lsum(*command, "--endpoint", server.url)
    assert len(server.requests) == 1 and "4 documents are done already" in done.stderr
    assert "Left out: 2 that failed verification, 1 no plainer." in done.stdout
    rows = list(map(json.loads, out.read_text().splitlines()))
    assert [(row["document"], row["label"], row["model"]) for row in rows] == [
        ("paper-0", "model-written", "big"),
        ("paper-4", "model-written", "big"),
    ]
    assert all(sentence_pairs(row["text"], row["summary"], None) for row in rows)


def test_teach_sends_nothing_in_a_dry_run_and_overwrites_nothing(lsum, abstracts, tmp_path):
    with stand_in(rewrite, models=["big", "small"]) as server:
        command = ("teach", abstracts, "--endpoint", server.url, "--out")
        assert "Name one with --model" in lsum(*command, tmp_path / "new.jsonl").stderr
        assert "would be overwritten" in lsum(*command, abstracts, "--model", "big").stderr
        said = lsum(*command, tmp_path / "new.jsonl", "--model", "big", "--dry-run").stdout
    assert "of 5 documents" in said and "<sentence>" in said
    assert not server.requests and list(tmp_path.iterdir()) == [abstracts]


def test_check_repairs_a_draft_from_anywhere_and_keeps_its_layout(lsum, tmp_path):
    pair = write_jsonl(tmp_path / "pair.jsonl", [{"text": SOURCE, "summary": DRAFT}])
    alone = lsum("check", pair, "--repair")
    assert alone.stdout.splitlines()[-2:] == [
        "* Walking probably eases back pain.",
        "* Walking may improve sleep.",
    ]
    assert 'replaced: "Walking improves sleep."' in alone.stderr

    with stand_in("Walking may help you sleep.") as server:
        line = json.loads(
            lsum("check", pair, "--repair", "--json", "--endpoint", server.url).stdout
        )
        assert lsum("check", pair, "--endpoint", server.url).returncode == 2
    assert line["summary"] == line["draft"].replace("improves", "may help you")
    assert len(server.requests) == len(line["changes"]) == 1 and not line["fell_back"]


def test_an_endpoint_is_evaluated_with_a_users_prompt_and_its_key_is_not_stored(
    lsum, tmp_path, monkeypatch
):
    monkeypatch.setenv("LSUM_ENDPOINT_KEY", KEY)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    pair = write_jsonl(tmp_path / "pair.jsonl", [{"text": SOURCE, "summary": DRAFT}])
    (prompt := tmp_path / "prompt.txt").write_text("For a child: {text}")
    with stand_in("Walking probably eases back pain.") as server:
        model = ("big", "--endpoint", server.url, "--prompt", prompt)
        assert lsum("summarize", *model, pair).stdout == "Walking probably eases back pain.\n"
        scored = lsum("evaluate", pair, "--model", *model, "--out", tmp_path / "scores")
    assert scored.returncode == 0 and KEY not in scored.stdout + scored.stderr
    assert [each["messages"][1]["content"] for each in server.requests] == [
        f"For a child: {SOURCE}"
    ] * 2
    assert not any(KEY in file.read_text() for file in (tmp_path / "scores").iterdir())
