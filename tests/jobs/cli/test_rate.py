"""`lsum rate`. Every rating here is synthetic: a rule or a random draw, never a person's."""

import csv
import io
import json
import math
import random
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsum_core.evaluation.ratings.blank import csv_sheet, xlsx_sheet
from lsum_core.evaluation.ratings.filled import read_sheets
from lsum_core.evaluation.ratings.key import Key
from lsum_core.evaluation.ratings.questions import QUESTIONS, SCALE
from lsum_core.evaluation.ratings.study import Case, assign
from lsum_core.evaluation.stored import Evaluation, Row
from lsum_core.metrics.scores import Scores
from lsum_core.storage import Location

SOURCE = 'A "trial", of 5 µg; in\ttwo arms | one site.\nIt ran for a year. '


def write_run(folder, name, ids=range(6), reference="Lay"):
    rows = [
        Row(
            id=f"doc{n}",
            source=f"{SOURCE}{n}",
            reference=f"{reference} {n}",
            summary=f"- Draft {len(name)} of {n}",
            measures={},
        )
        for n in ids
    ]
    scores = Scores(n=len(rows), metrics={}, baselines={})
    Evaluation(name, scores, rows).save(Location.of(folder))
    return folder


def toy_cases(documents, systems):
    summaries = {f"system{n}": f"Lay {n}" for n in range(systems)}
    return {f"doc{n}": Case(SOURCE, summaries) for n in range(documents)}


def csv_table(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def save_text(file, rows, encoding="utf-8", **dialect):
    with file.open("w", encoding=encoding, errors="replace", newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)


def key_of(study):
    return Key.read(Location.of(study))


def fill(study, synthetic_rating):
    items = key_of(study).items
    for file in (study / "sheets").iterdir():
        header, *rows = csv_table(file.read_bytes())
        rows = [[*row[:3], *[synthetic_rating(items[row[0]])] * 4] for row in rows]
        save_text(file, [header, *rows])


def edit(file, row, column, value):
    rows = csv_table(file.read_bytes())
    rows[row][column] = value
    save_text(file, rows)


def results(lsum, study, *files):
    done = lsum("rate", "results", study, *files, "--synthetic", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(done):
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr.splitlines()[-1]


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", "zebra")


@pytest.fixture
def study(lsum, run, tmp_path):
    lsum("rate", "sheets", run, "--out", tmp_path / "study", "--format", "csv", "--seed", 1)
    return tmp_path / "study"


@given(st.integers(1, 12), st.integers(2, 4), st.integers(1, 3), st.data())
def test_loads_are_even_and_a_source_recurs_only_if_it_must(documents, systems, panel, data):
    raters = data.draw(st.integers(panel, min(14, documents * systems * panel)))
    key = assign(toy_cases(documents, systems), raters, panel, data.draw(st.integers()))
    items = [(item.rater, item.document, item.system) for item in key.items.values()]
    assert len(set(items)) == len(items) == documents * systems * panel
    assert set(Counter(item[1:] for item in items).values()) == {panel}
    loads = list(map(len, key.sheets.values()))
    assert len(loads) == raters and max(loads) - min(loads) <= 1
    assert max(Counter(item[:2] for item in items).values()) == math.ceil(systems * panel / raters)


def test_each_rater_meets_each_system_equally_and_in_no_telling_order():
    keys = [assign(toy_cases(12, 3), None, 2, seed) for seed in range(600)]
    for key in keys:
        assert set(Counter((i.rater, i.system) for i in key.items.values()).values()) == {4}
    for pick in (lambda codes: codes[0], lambda codes: codes[-1], min):
        picked = Counter(key.items[pick(key.sheets["rater-1"])].system for key in keys)
        assert len(picked) == 3 and min(picked.values()) >= 160  # 200 expected, with SD 12
    assert assign(toy_cases(12, 3), None, 2, 0) == keys[0]


def test_workbooks_show_the_keys_texts_and_name_no_system(lsum, run, tmp_path):
    other = write_run(tmp_path / "other", "okapi-large", range(2, 9))
    done = lsum("rate", "sheets", run, other, "--out", study := tmp_path / "study")
    assert "Only 4 documents" in done.stderr
    key = key_of(study)
    assert key.systems == ["experts", "zebra", "okapi-large"] and len(key.sheets) == 6
    openings = {"experts": "Lay", "zebra": "- Draft 5 of", "okapi-large": "- Draft 11 of"}
    for file in (study / "sheets").iterdir():
        with zipfile.ZipFile(file) as archive:
            content = b"".join(map(archive.read, archive.namelist())).decode()
        assert not any(word in content for word in (*key.systems, "doc2", str(key.seed)))
        book = openpyxl.load_workbook(file)
        assert book.active.freeze_panes == "A3"
        for code, _, summary, *answers in book.active.iter_rows(min_row=3):
            item = key.items[code.value]
            assert summary.value == f"{openings[item.system]} {item.document[-1]}"
            for cell in answers:
                assert cell.coordinate in book.active.data_validations.dataValidation[0]
                cell.value = 5 if item.system == "experts" else 2  # synthetic
        book.save(file)
    assert results(lsum, study)["differences"]["zebra"]["correctness"]["mean"] == -3


def test_awkward_texts_stay_whole_readable_and_never_formulas():
    long = " ".join(f"Sentence {n} is one of many." for n in range(2000))
    texts = {"B": (long, "=1+1"), "C": ("a\x00b\x0bc\uffff", " @SUM(A1)"), "D": ("=" * 40_000, "")}
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_sheet(texts))).active
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    for row in sheet.iter_rows(min_row=3):
        assert len(row[1].value) / 62 * 15 <= sheet.row_dimensions[row[1].row].height <= 409
    written = csv_table(csv_sheet(texts))[1:]
    assert all(len(c) < 32_767 and not c.startswith(("=", "@")) for row in written for c in row)
    for rows in (written, list(sheet.values)[2:]):
        shown = {code: [row[1].lstrip("'") for row in rows if row[0] == code] for code in texts}
        assert " ".join(shown["B"]) == long and all(piece[-1] == "." for piece in shown["B"])
        assert (shown["C"], "".join(shown["D"])) == (["a b c"], "=" * 40_000)


def test_a_study_and_its_sheets_are_never_overwritten(lsum, run, study):
    fill(study, lambda item: 3)
    before = {file: file.read_bytes() for file in (study / "sheets").iterdir()}
    for _ in ("with its key", "without"):
        assert "another --out" in refusal(lsum("rate", "sheets", run, "--out", study))
        (study / "key.json").unlink(missing_ok=True)
    assert {file: file.read_bytes() for file in (study / "sheets").iterdir()} == before


def test_runs_must_fit_together_and_namesakes_stay_apart(lsum, run, tmp_path):
    sheets = ("rate", "sheets", "--out", tmp_path / "study", run)
    unrelated = write_run(tmp_path / "unrelated", "okapi", reference="Other")
    assert "no document in common" in refusal(lsum(*sheets, unrelated))
    assert "from 2 to 24 raters" in refusal(lsum(*sheets, "--raters", 1))
    lsum(*sheets, twin := write_run(tmp_path / "twin", "zebra"))
    assert key_of(tmp_path / "study").systems == ["experts", f"zebra ({run})", f"zebra ({twin})"]


SPELLINGS = ("{0}", "{0}.0", "{0},0", " {0} ", "{0}\xa0", "{0} - {1}", "{0} ({1})", "{0}: hm, so")
SAVINGS = st.fixed_dictionaries(
    {
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\r\n", "\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


@settings(max_examples=120)
@given(st.none() | SAVINGS, st.sampled_from([str, str.upper, str.lower]), st.integers(0, 10**6))
def test_a_sheet_reads_the_same_however_it_was_saved(saving, case, seed):
    rng, key = random.Random(seed), assign(toy_cases(5, 2), None, 2, 0)
    codes = key.sheets["rater-3"]
    synthetic = {c: {q: rng.randint(1, 5) for q in QUESTIONS if rng.random() < 0.8} for c in codes}

    def spelled(rating):
        if rating is None:
            return rng.choice(["", " ", "n/a"])
        return rng.choice([rating, rng.choice(SPELLINGS).format(rating, SCALE[rating])])

    header, *rows = csv_table(csv_sheet(dict.fromkeys(codes, (SOURCE, "=Lay"))))
    rows = [[case(r[0]), *r[1:3], *map(spelled, map(synthetic[r[0]].get, QUESTIONS))] for r in rows]
    rows = [[*row, "3, or 4"] for row in rows] + [[""] * 8] * rng.randrange(3)
    rng.shuffle(rows)
    order = rng.sample(range(8), 8)
    table = [[row[n] for n in order] for row in [[*map(case, header), "Correctness notes"], *rows]]
    table = [["Synthetic ratings; final, really"], []][: rng.randrange(3)] + table
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "Mine (2)" + rng.choice([".XLSX", ".csv", ".tsv", ".txt"]))
        if saving:
            save_text(file, table, **saving)
        else:
            book = openpyxl.Workbook()
            for row in table:
                book.active.append(row)
            book.save(file)
        read = read_sheets([Location.of(file)], key)
    assert {code: answers.ratings for code, answers in read.items()} == synthetic


@pytest.mark.parametrize(
    "cell", ["3.5", "3,5", "6", "0", "44", "3/4", "3-4", "3 or 4", "4?", "3 or so", "4 - poor"]
)
def test_a_doubtful_rating_is_refused_with_its_place(lsum, study, cell):
    edit(file := study / "sheets/rater-2.csv", 1, 5, cell)
    message = refusal(lsum("rate", "results", study))
    code = key_of(study).sheets["rater-2"][0]
    assert f"{file}, line 2 (item {code}): Understandability is {cell!r}" in message


@pytest.mark.parametrize(
    ("row", "column", "value", "expected"),
    [
        (1, 0, "ABC", "line 2: ratings with the unknown item code 'ABC'"),
        (1, 0, "", "line 2: ratings with no item code"),
        (0, 6, "Facts", "line 1: no columns are called 'Correctness'"),
        (0, 1, "correctness", "line 1: 2 columns are called 'Correctness'"),
    ],
)
def test_a_broken_sheet_is_refused_with_its_place(lsum, study, row, column, value, expected):
    fill(study, lambda item: 3)
    edit(file := study / "sheets/rater-1.csv", row, column, value)
    assert f"{file}, {expected}" in refusal(lsum("rate", "results", study))


def test_another_studys_sheet_is_known_even_with_the_same_seed(lsum, study, tmp_path):
    other = write_run(tmp_path / "other", "okapi-large")
    lsum("rate", "sheets", other, "--out", tmp_path / "second", "--seed", 1)
    message = refusal(lsum("rate", "results", study, tmp_path / "second/sheets/rater-1.xlsx"))
    assert "rater-1.xlsx, sheet 'Ratings', row 3" in message and "another study" in message


def test_copies_and_repeated_rows_count_once_and_must_agree(lsum, study):
    assert "No rating is filled in" in refusal(lsum("rate", "results", study))
    blank = (first := study / "sheets/rater-1.csv").read_bytes()
    fill(study, lambda item: 1 + int(item.document[-1]) % 5)
    expected = results(lsum, study)
    for name in ("as sent.csv", "unopened.csv"):
        (study / "sheets" / name).write_bytes(blank)
    rows = csv_table(first.read_bytes())
    save_text(copy := study / "sheets/second try.csv", [*rows, rows[1]])
    assert results(lsum, study) == expected
    edit(copy, -1, 3, 1 + int(rows[1][3]) % 5)
    assert "on an earlier row of this item" in refusal(lsum("rate", "results", study))
    edit(copy, 1, 3, "")
    message = refusal(lsum("rate", "results", study))
    assert f"{copy}, line 2" in message and f"{first}, line 2" in message


def test_what_is_missing_is_counted(lsum, study):
    fill(study, lambda item: 3)
    (study / "sheets/rater-4.csv").unlink()
    for row, column in [(1, 3), (2, 3), (2, 4), (2, 5), (2, 6)]:
        edit(study / "sheets/rater-1.csv", row, column, "")
    found = results(lsum, study)
    assert list(found["sheets"]["rater-1"].values()) == [["rater-1.csv"], 4, 1, 1]
    assert list(found["sheets"]["rater-4"].values()) == [[], 0, 0, 6]
    assert found["agreement"]["correctness"] == {
        "mean": None,
        "pairs": [{"raters": ["rater-1", "rater-2"], "summaries": 5, "tau": None}],
    }
    done = lsum("rate", "results", study, "--synthetic")
    assert "8 of 24 items lack a rating, and 1 of 4 sheets are missing" in done.stderr
    assert done.stdout.startswith("These ratings are synthetic") and found["synthetic"]
    assert "| rater-4 | missing " in done.stdout and "undefined, n=5" in done.stdout


def test_documents_are_resampled_and_differences_are_paired(lsum, run, study, tmp_path):
    lsum("rate", "sheets", run, "--out", crowd := tmp_path / "b", "--format=csv", "--per-summary=9")
    for each in (study, crowd):
        fill(each, lambda item: (1 if item.document < "doc3" else 4) + (item.system == "experts"))
    for found in (results(lsum, study), results(lsum, crowd)):
        # Of six draws, none or all are high with probability 1/64, which is under 2.5%, and at
        # most one with 7/64. More raters who say the same do not narrow that.
        mean, difference = (found[k]["zebra"]["correctness"] for k in ("means", "differences"))
        assert mean == {"mean": 2.5, "low": 1.5, "high": 3.5, "documents": 6}
        assert difference == {"mean": -1, "low": -1, "high": -1, "documents": 6}


def test_tau_equals_a_count_of_concordant_pairs(lsum, study):
    rng = random.Random(0)
    items = sorted((i.rater, i.document, i.system) for i in key_of(study).items.values())
    synthetic = {item: rng.randint(1, 5) for item in items}
    fill(study, lambda item: synthetic[item.rater, item.document, item.system])

    def signs(rater):
        ratings = [rating for item, rating in synthetic.items() if item[0] == rater]
        return [(a > b) - (a < b) for a, b in combinations(ratings, 2)]

    expected = []
    for x, y in (map(signs, pair) for pair in (("rater-1", "rater-2"), ("rater-3", "rater-4"))):
        untied = sum(map(abs, x)) * sum(map(abs, y))
        expected.append(sum(a * b for a, b in zip(x, y, strict=True)) / math.sqrt(untied))
    found = results(lsum, study)["agreement"]["grammaticality"]
    assert [pair["tau"] for pair in found["pairs"]] == pytest.approx(expected, abs=1e-4)
    assert found["mean"] == pytest.approx(sum(expected) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "expected"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "Upgrade")]
)
def test_a_bad_key_is_refused(lsum, study, content, expected):
    (study / "key.json").write_text(content)
    assert expected in refusal(lsum("rate", "results", study))


def test_neither_command_imports_pytorch_or_ray(run, study, tmp_path):
    fill(study, lambda item: 3)
    script = f"""
import sys
from lsum_jobs.cli.main import main
assert main(["rate", "sheets", {str(run)!r}, "--out", {str(tmp_path / "new")!r}]) == 0
assert main(["rate", "results", {str(study)!r}, "--synthetic"]) == 0
assert not {{"torch", "ray"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sheet_that_would_be_garbled_is_refused_as_a_document_is(lsum, study):
    fill(study, lambda item: 3)
    file = study / "sheets/rater-1.csv"
    file.write_bytes(file.read_bytes() + "5 \xb5g ".encode() + b"\xff")
    assert f"{file}, line 14 is damaged, or is not text" in refusal(lsum("rate", "results", study))
