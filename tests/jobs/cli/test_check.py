"""`lsum check`, and the flags that other commands give."""

import json
import subprocess
import sys

from tiny import write_jsonl

SOURCE = "We included 12 trials. Walking reduced pain over six months."
ROWS = [
    {"id": "good", "text": SOURCE, "summary": "We found twelve trials."},
    {"id": "bad", "text": SOURCE, "summary": "Walking reduced pain over six weeks."},
]


def test_each_document_gets_its_flags_and_the_exit_code_is_0(lsum, tmp_path):
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    result = lsum("check", rows, "--json")
    good, bad = map(json.loads, result.stdout.splitlines())
    [flag] = bad["flags"]
    assert (result.returncode, good["id"], good["flags"], flag["kind"]) == (0, "good", [], "number")
    assert bad["summary"][flag["start"] : flag["end"]] == flag["text"] == "six weeks"
    assert lsum("check", rows).stdout.splitlines() == [
        "good: no flags, which does not show that it is right",
        "bad: 1 flag(s)",
        '  number: "six weeks". The source gives this number for something else, as in '
        "\u201csix months\u201d.",
    ]


def test_a_summary_can_be_a_file_of_its_own(lsum, tmp_path):
    (source := tmp_path / "paper.txt").write_text(SOURCE)
    (summary := tmp_path / "draft.md").write_text("# 13 trials\n\nWalking reduced pain.")
    [flag] = json.loads(lsum("check", source, "--summary", summary, "--json").stdout)["flags"]
    assert flag["text"] == "13"
    alone = lsum("check", source)
    assert alone.returncode == 2 and "--summary" in alone.stderr


def test_it_needs_neither_pytorch_nor_ray_nor_a_utf8_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    program = f"""
import sys, lsum_jobs.cli.main
assert lsum_jobs.cli.main.main(["check", {str(rows)!r}]) == 0
assert not {{"torch", "ray"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_evaluation_reports_flags_a_summary(lsum, tmp_path):
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    scores = json.loads(lsum("evaluate", rows, "--predictions", rows, "--json").stdout)
    means = {key: each["mean"] for key, each in scores["metrics"].items()}
    assert means["flags"] == means["unsupported_numbers"] == means["supported_numbers"] == 0.5
    assert scores["baselines"]["copy"]["unsupported_numbers"]["mean"] == 0
