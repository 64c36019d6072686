"""`lsum check`, and the flags that other commands give."""

import json
import os
import re
import subprocess
import sys

import pytest
from tiny import write_jsonl, write_tiny_entailment

from lsum_core.checks.flags import CheckResult, Evidence, Flag, Grades
from lsum_core.checks.totals import CorpusTotals, counts_of
from lsum_core.text.span import Span
from lsum_jobs.cli import progress
from lsum_jobs.cli.findings import described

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
    assert lsum("check", rows).stdout.splitlines()[:3] == [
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


def test_the_model_judges_unless_it_is_turned_off_and_then_the_output_says_so(
    lsum, tmp_path, monkeypatch
):
    row = {"text": SOURCE, "summary": "Walking reduced the pain over six months."}
    rows, usual = write_jsonl(tmp_path / "a.jsonl", [row]), os.environ["LSUM_ENTAILMENT_MODEL"]
    doubter = write_tiny_entailment(tmp_path / "judge", "contradiction")
    monkeypatch.setenv("LSUM_ENTAILMENT_MODEL", str(doubter))

    def judged(*flags):
        line = json.loads(lsum("check", rows, "--json", *flags).stdout)
        return line["evidence"][0]["verdict"], bool(line["not_checked"])

    assert judged() == judged("--entailment") == ("flagged", False)
    assert judged("--entailment-model", usual) == ("supported", False)
    assert judged("--no-entailment") == ("supported", True)
    assert "  not checked: " in lsum("check", rows, "--no-entailment").stdout


@pytest.mark.parametrize("command", ["check", "summarize", "serve"])
def test_a_default_model_that_is_missing_stops_the_command_and_names_the_ways_out(
    lsum, tiny_bart, tmp_path, monkeypatch, command
):
    monkeypatch.setenv("LSUM_ENTAILMENT_MODEL", str(tmp_path / "absent"))
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    arguments = {"check": [rows], "summarize": [tiny_bart, rows], "serve": [tiny_bart]}[command]
    result = lsum(command, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--no-entailment" in result.stderr and "--entailment-model" in result.stderr


def test_a_flag_quotes_its_evidence_and_an_omission_has_nothing_else_to_quote():
    left_out = Flag(9, 9, "omission", "", "It is left out.", source=[Span(0, 22)])
    assert described(left_out, SOURCE).splitlines() == [
        "omission: It is left out.",
        '    Source: "We included 12 trials."',
    ]


def test_a_corpus_ends_with_its_total_which_stays_out_of_the_json(lsum, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    rows = write_jsonl(tmp_path / "pairs.jsonl", [*ROWS, {"id": "empty", "text": SOURCE}])
    text, as_json = (lsum("check", rows, "--limit=2", *flags) for flags in ([], ["--json"]))
    total = text.stdout.partition("\n\n")[2]
    assert re.search(r"Summaries with no such flag +\| 1 of 2 +\| 50.0 \(0.0 to 100.0\)", total)
    assert "flags some true sentences" in total and text.stderr.startswith("Checked 1/2, ")
    assert [json.loads(line)["id"] for line in as_json.stdout.splitlines()] == ["good", "bad"]
    assert as_json.stderr.endswith(total)
    assert "summaries" not in lsum("check", rows, "--limit=1").stdout


def test_the_total_counts_each_claim_once_and_resamples_whole_summaries():
    def result(verdicts, *flags):
        sentences = [Evidence(n, n + 1, [], each) for n, each in enumerate(verdicts)]
        flagged = [Flag(n, n + 1, kind, "", "") for n, kind in flags]
        return CheckResult(flagged, sentences, Grades({}, {}))

    totals = CorpusTotals()
    for _ in range(50):
        wrong = result(["flagged", "no claim"], (0, "number"), (0, "number"), (0, "overstated"))
        for each in (wrong, result(["supported"] * 3, (0, "jargon"), (3, "omission"))):
            totals.add(counts_of(each), [])
    cells = [re.split(r" *\| *", line)[1:-1] for line in totals.report().splitlines()[2:10]]
    counts = {title: count for title, count, _ in cells}
    assert counts["- number"] == counts["- overstated"] == cells[0][1] == "50 of 200"
    assert counts["Summaries with no such flag"] == counts["Summaries with an omission"]
    # Of 100 summaries drawn, 40 to 60 are of the first sort: 40 of 220 claims, to 60 of 180.
    share, low, high = map(float, re.findall(r"[\d.]+", cells[0][2]))
    assert (share, low, high) == (25, pytest.approx(18.2, abs=1.5), pytest.approx(33.3, abs=1.5))


def test_the_rules_need_neither_pytorch_nor_ray_nor_a_utf8_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    program = f"""
import sys, lsum_jobs.cli.main
assert lsum_jobs.cli.main.main(["check", {str(rows)!r}, "--no-entailment"]) == 0
assert not {{"torch", "ray"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_evaluation_reports_flags_a_summary(lsum, tmp_path):
    rows = write_jsonl(tmp_path / "pairs.jsonl", ROWS)
    scores = json.loads(lsum("evaluate", rows, "--predictions", rows, "--json").stdout)
    means = {key: each["mean"] for key, each in scores["metrics"].items()}
    assert means["flags"] == means["unsupported_numbers"] == means["supported_numbers"] == 0.5
    assert scores["baselines"]["copy"]["unsupported_numbers"]["mean"] == 0
