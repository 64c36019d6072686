"""`lsum report`, on evaluations of toy documents. The page is read in a real browser."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from browser import PHONE, chromium, tab  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt
from tiny import toy_pairs, write_jsonl

from lsum_core.documents.document import Document
from lsum_core.evaluation.circular import by_guard
from lsum_core.evaluation.measure import evaluation
from lsum_core.evaluation.stored import find_evaluation
from lsum_core.metrics.copied_spans import SHORTEST_COPY, copied_spans
from lsum_core.metrics.intervals import estimate
from lsum_core.storage import Location

DOCUMENTS = [Document(**pair) for pair in toy_pairs(50)]
FEW = DOCUMENTS[:4]
HOSTILE = r'=1+1 <script>alert(1)</script> <img src="x.png"> a|b *c* [d](e) $\f_{g}$ 5% & #~^ 試験'


def scored(folder, name, documents=FEW, write=lambda document: document.text):
    summaries = list(map(write, documents))
    evaluation(name, summaries, documents).save(Location.of(folder))
    return folder


def trained(run, name, stages, split="validation"):
    """A run's folder, with curves for each of `stages`: its folder, objective and head."""
    scored(run / split, name)
    (run / "run.json").write_text("{}")
    (run / "model").mkdir()
    origin = []
    for folder, objective, head in stages:
        stage = folder.rpartition("/")[2]
        origin.append({"name": stage, "objective": objective, "folder": folder, "best_step": 500})
        losses = ["loss", "abstractive_loss", "extractive_loss"]
        points = [
            {"split": "train", "step": s} | dict.fromkeys(losses, 9 / s) for s in range(1, 501)
        ]
        last = {"split": "validation", "step": 500, "loss": 1.0}
        if head:
            last["extractive_loss"] = 0.5
        (run / folder).mkdir(parents=True)
        write_jsonl(run / folder / "metrics.jsonl", [*points, last])
    (run / "model/lsum.json").write_text(json.dumps({"origin": {"stages": origin}}))
    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"


@pytest.fixture
def report(lsum, out):
    def run(*arguments):
        done = lsum("report", *arguments, "--out", out)
        assert done.returncode == 0, done.stderr
        return html.parse(out / "index.html").getroot()

    return run


def texts(element, path):
    return [" ".join(found.text_content().split()) for found in element.xpath(path)]


def table(out):
    with (out / "table.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def copied(summary, source):
    return [summary[start:end] for start, end in copied_spans(summary, source)]


def test_a_changed_number_or_sign_is_not_marked_as_copied():
    source = "The risk ratio was 0.75 in the treated group, with P < 0.05 in all five trials."
    summary = "the RISK\nratio was 0.7 in the treated group, with P > 0.05 in all"
    assert copied(summary, source) == ["the RISK\nratio was", "in the treated group, with P"]


def test_a_spliced_sentence_shows_its_seam():
    source = "Aspirin given at night did nothing. Exercise halved the death rate."
    spliced = ["Aspirin given at night", "halved the death rate."]
    assert copied(" ".join(spliced), source) == spliced


WORDS = st.lists(st.sampled_from(["a", "ab", "b", "0.5", "0.55", "ß"]), max_size=25)


@given(WORDS, WORDS, st.sampled_from([" ", "\n", " \t"]))
def test_spans_are_the_longest_runs_and_leave_no_run_out(summary, source, space):
    def is_in_source(words):
        return any(source[at : at + len(words)] == words for at in range(len(source)))

    text, marked = space.join(summary), []
    for start, end in copied_spans(text, " ".join(source).upper()):
        first, run = len(text[:start].split()), text[start:end].split()
        assert len(run) >= SHORTEST_COPY and is_in_source(run)
        longer = summary[first : first + len(run) + 1]
        assert longer == run or not is_in_source(longer)
        marked += range(first, first + len(run))
    assert marked == sorted(set(marked))
    for first in set(range(len(summary) - SHORTEST_COPY + 1)) - set(marked):
        assert not is_in_source(summary[first : first + SHORTEST_COPY])


@given(st.text(), st.text())
def test_spans_of_any_text_are_in_order_and_in_the_source(summary, rest):
    source = rest + " " + summary[len(summary) // 3 :]
    bounds = [bound for span in copied_spans(summary, source) for bound in span]
    assert bounds == sorted(bounds)
    for span in copied(summary, source):
        assert "".join(span.casefold().split()) in "".join(source.casefold().split())


def test_the_tables_and_the_differences_hold_the_evaluations_figures(report, tmp_path, out):
    whole = scored(tmp_path / "a", "whole", DOCUMENTS)
    exact = scored(tmp_path / "b", "exact", DOCUMENTS[::-1], lambda document: document.summary)
    page = report(whole, exact, "--examples", 3)
    first, second = (find_evaluation(Location.of(each))[1] for each in (whole, exact))

    rows = table(out)
    baselines = [f"{name} baseline" for name in first.scores.baselines]
    assert [row["system"] for row in rows] == ["whole", "exact", *baselines, "source", "expert"]
    rouge = first.scores.metrics["rouge1"]
    assert {b: float(rows[0][f"rouge1_{b}"]) for b in ("mean", "low", "high")} == dict(rouge)
    assert float(rows[-1]["gunning_fog_mean"]) == first.scores.reference["gunning_fog"].mean
    assert str(rouge) in (out / "table.md").read_text()
    assert (
        f"{{whole}} & ${rouge.mean:.1f}_{{\\,{rouge.low:.1f}}}" in (out / "table.tex").read_text()
    )

    before = {row.id: row.measures["rouge1"] for row in first.rows}
    gain = estimate([row.measures["rouge1"] - before[row.id] for row in second.rows])
    cell = page.xpath("//*[@id='differences']//table[.//th='ROUGE-1']//td")[0]
    assert texts(cell, ".") == [f"{gain.mean:+.2f} {gain.low:+.2f} to {gain.high:+.2f}"]
    assert "clear" in cell.classes and gain.low > 0
    graded = texts(page, "//*[@id='readability']//th[@scope='row']")
    assert graded == ["source", "expert", "whole", "exact"]
    assert len(page.find_class("example")) == 3


def test_few_documents_rank_nothing_and_empty_summaries_have_no_grade(report, tmp_path, out):
    page = report(
        scored(tmp_path / "a", "whole"), scored(tmp_path / "b", "mute", write=lambda _: "")
    )
    assert "rank nothing" in texts(page, "//*[@class='note']")[0] and not page.find_class("clear")
    assert (table(out)[-1]["rouge1_mean"], table(out)[-1]["gunning_fog_mean"]) == ("0.0", "")
    assert len(page.find_class("example")) == len(FEW)


def test_every_format_puts_a_degenerate_system_last_and_marks_circular_figures(
    report, tmp_path, out
):
    guarded = evaluation("guarded", [each.summary for each in FEW], FEW, circular=by_guard())
    guarded.scores.settings["scoring"]["entailment_model"] = "another"
    guarded.save(Location.of(tmp_path / "b"))
    dots = scored(tmp_path / "a", "dots", write=lambda _: "....")
    page, rows = report(dots, tmp_path / "b"), table(out)
    assert [(row["system"], row["degenerate"]) for row in (rows[0], rows[-1])] == [
        ("guarded", ""),
        ("dots", "degenerate"),
    ]
    assert "support" in rows[0]["circular"].split() and not rows[-1]["circular"]
    assert texts(page, "(//table)[1]//th[@scope='row']")[-1] == "dots degenerate"
    assert texts(page, "(//table)[1]//td/span")[0] == "1.00\u2020"
    assert texts(page, "(//table[.//th='Against guarded'])[1]//td")[0] == ""
    markdown, latex = ((out / f"table.{ending}").read_text() for ending in ("md", "tex"))
    assert "1.00 (1.00 to 1.00) \u2020" in markdown and r"{\,1.00}$\dag{}" in latex
    for text in (page.text_content(), markdown, latex):
        assert "Circular for guarded (Support, No truth flag)" in text
        assert "dots: This system is degenerate" in text and "not comparable: Support" in text


def test_systems_on_other_documents_are_set_apart(report, tmp_path, out):
    same_ids = [replace(document, summary="Nothing was found.") for document in FEW]
    data = {"a": FEW, "fewer": FEW[:3], "other": same_ids, "b": FEW}
    page = report(*(scored(tmp_path / name, name, documents) for name, documents in data.items()))
    systems = [(r["system"], r["group"], r["n"]) for r in table(out) if r["kind"] == "system"]
    assert systems == [("a", "1", "4"), ("b", "1", "4"), ("fewer", "2", "3"), ("other", "3", "4")]
    against_first = "(//table[.//th='Against a'])[1]//th[@scope='row']"
    assert texts(page, against_first) == ["b"]
    for text in (page.text_content(), *((out / f"table.{e}").read_text() for e in ("md", "tex"))):
        assert "Not comparable with a: its 4 documents and these 3 have 3 in common" in text
        assert "these 4 have 0 in common" in text


def test_other_inputs_of_the_same_papers_pair_and_keep_their_baselines(report, tmp_path, out):
    longer = [replace(d, text=f"{d.text} Four more words follow.") for d in FEW]
    page = report(scored(tmp_path / "a", "short"), scored(tmp_path / "b", "long", longer))
    assert texts(page, "(//table[.//th='Against short'])[1]//th[@scope='row']") == ["long"]
    words = {row["system"]: float(row["words_mean"]) for row in table(out)}
    for line in ("source", "copy baseline"):
        assert words[f"{line} (input of long)"] == words[f"{line} (input of short)"] + 4
    assert texts(page, "//article[last()]//mark")[0].endswith("Four more words follow.")


def test_namesakes_are_told_apart_and_a_repeated_run_counts_once(report, tmp_path, out):
    one, two = (scored(tmp_path / seed / "scores", "bart") for seed in ("one", "two"))
    report(two, one, two)
    names = [row["system"] for row in table(out) if row["kind"] == "system"]
    assert names == ["bart (two/scores)", "bart (one/scores)"]


def test_each_stage_gets_the_curves_of_its_own_losses(report, tmp_path):
    stages = [("stages/cleared", "denoise", False), ("search-1/trial-002/tune", "summarize", True)]
    search = trained(tmp_path / "search", "winner", stages)
    (search / "stages/cleared/metrics.jsonl").unlink()
    bert = trained(tmp_path / "bert", "bert", [("stages/pick", "extract", True)], split="test")
    page = report(search, bert / "test")
    assert texts(page, "//figcaption") == [
        "winner Stage cleared: its curves are no longer in the run's folder",
        "winner Stage tune: abstractive loss",
        "winner Stage tune: extractive loss",
        "bert Stage pick: extractive loss",
    ]
    assert len(page.xpath("//figure/svg")) == 3
    names = texts(page, "//*[@id='results']//th[@scope='row']")
    assert names[:2] == ["winner validation rows", "bert test rows"]


def test_a_mistake_gets_one_message_and_writes_nothing(lsum, tmp_path, out):
    run = trained(tmp_path / "run", "bart", [("stages/tune", "summarize", False)])
    (run / "stages/tune/metrics.jsonl").write_text("{}\ncut\n")
    for arguments, message in [
        ([tmp_path / "none", "--out", out], "none holds no finished evaluation"),
        ([run, "--out", run / "run.json"], "run.json is a file"),
        ([run, "--out", out], "metrics.jsonl, line 2, is not JSON"),
    ]:
        done = lsum("report", *arguments)
        assert done.returncode == 2 and message in done.stderr and not out.exists()


@pytest.mark.parametrize("name", ["index.html", "table.csv"])
def test_it_replaces_only_its_own_files(lsum, report, tmp_path, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    done = lsum("report", scored(tmp_path / "a", "a"), "--out", out)
    assert done.returncode == 2 and f"{out / name} is not part of an earlier report" in done.stderr
    assert [file.name for file in out.iterdir()] == [name]

    (out / name).rename(out / "report.html")
    report(tmp_path / "a")
    report(scored(tmp_path / "b", "b"))
    assert table(out)[0]["system"] == "b" and (out / "report.html").read_text() == "mine"


def test_it_prints_the_table_and_imports_neither_pytorch_nor_ray(tmp_path, out):
    run = trained(tmp_path / "run", "bart", [("stages/tune", "summarize", False)])
    program = (
        f"import sys; from lsum_jobs.cli.main import main;"
        f"assert not main(['report', {str(run)!r}]);"
        "assert not {'torch', 'ray'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == f"{(out / 'table.md').read_text()}\nReport: {out / 'index.html'}\n"


def test_a_name_stays_text_in_every_table(report, tmp_path, out):
    report(scored(tmp_path / "a", HOSTILE))
    assert table(out)[0]["system"] == f"'{HOSTILE}"
    markdown = MarkdownIt().enable("table").render((out / "table.md").read_text())
    assert texts(html.fromstring(markdown), "//td")[0] == HOSTILE
    escaped = r"\$\textbackslash{}f\_\{g\}\$ 5\% \& \#\textasciitilde{}\textasciicircum{}"
    assert escaped in (out / "table.tex").read_text()


def test_in_a_browser_text_stays_text_and_nothing_is_fetched(report, tmp_path, out, tab):  # noqa: F811
    summary = f"Title\nWe saw {HOSTILE} today\n\nEnd"
    document = Document(HOSTILE, f"Before {HOSTILE} after", f"{HOSTILE}\nMore")
    run = trained(tmp_path / "run", "bart", [("stages/<script>$_$", "summarize", False)])
    report(scored(tmp_path / "a", HOSTILE, [document], lambda _: summary), run)
    tab.goto((out / "index.html").as_uri())

    assert tab.asked_for == [tab.url] and not tab.locator("script, img").count()
    assert tab.locator("#results .system .name").first.inner_text() == HOSTILE
    shown = tab.locator("article.system .text").first
    assert shown.text_content() == summary
    assert shown.inner_text().splitlines()[0] == "Title"
    assert shown.locator("mark").all_inner_texts() == [HOSTILE.removeprefix("=")]
    assert tab.locator("figure svg").is_visible()
    tab.set_viewport_size(PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
