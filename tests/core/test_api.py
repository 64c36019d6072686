"""`load`, `read` and `check`, as docs/python.md shows them."""

import json
import shutil

import pytest
from tiny import write_tiny_entailment
from transformers.utils import logging

from lsum_core import UserError, check, load, read

PAPER = "A trial\nAbstract\nThe trial found 12 eggs.\nIntroduction\nSome 40 cats are red."


@pytest.fixture
def paper(tmp_path):
    (tmp_path / "paper.txt").write_text(PAPER)
    return tmp_path / "paper.txt"


def test_a_summary_equals_the_commands(lsum, tiny_bart, paper):
    summary = load(tiny_bart).summarize(read(paper)[0], max_tokens=9)
    printed = json.loads(lsum("summarize", tiny_bart, paper, "--max-tokens=9", "--json").stdout)
    assert printed == {"id": "paper", **summary.as_json()}
    assert load(tiny_bart).summarize(PAPER, max_tokens=9) == summary
    assert (summary.text, summary.source) == (printed["summary"], "The trial found 12 eggs.")


def test_select_overrides_the_parts_that_a_model_reads(tiny_bart, paper):
    usual, whole = (
        load(tiny_bart, select=each).summarize(read(paper)[0]) for each in (None, "all")
    )
    assert "40 cats" in usual.unselected and "40 cats" in whole.source and not whole.unselected


def test_read_takes_several_files_and_columns_by_name(tmp_path, paper):
    (table := tmp_path / "pairs.csv").write_text("id,full,lay\n7,It helped a lot.,It helped.\n")
    [pair] = read(str(table), text_column="full", summary_column="lay")
    assert (pair.id, pair.text, pair.summary) == ("7", "It helped a lot.", "It helped.")
    assert [each.id for each in read([paper, table], text_column="full")] == ["paper", "7"]


@pytest.mark.parametrize("as_document", [True, False])
def test_check_compares_with_the_whole_paper(paper, as_document):
    source = read(paper)[0] if as_document else PAPER
    flags = check(source=source, summary="The trial found 13 eggs and 40 red cats.").flags
    assert [(flag.kind, flag.text) for flag in flags] == [("number", "13")]


def test_nothing_is_printed(tiny_bart, paper, tmp_path, capfd):
    judge = write_tiny_entailment(tmp_path / "judge", "contradiction")
    logging.enable_progress_bar()
    logging.set_verbosity_warning()
    capfd.readouterr()
    load(tiny_bart, entailment=judge).summarize(read(paper)[0], max_tokens=4)
    flags = check(PAPER, "The trial found no eggs at all.", entailment=judge).flags
    assert [flag.kind for flag in flags] == ["contradiction"]
    assert capfd.readouterr() == ("", "")
    assert logging.is_progress_bar_enabled() and logging.get_verbosity() == logging.WARNING


def test_the_entailment_model_is_the_default_and_is_loaded_once(tiny_bart, tmp_path, monkeypatch):
    def kinds(**options):
        checked = check(PAPER, "Some 40 of the cats are red.", **options)
        return [flag.kind for flag in checked.flags if flag.kind != "omission"]

    monkeypatch.setenv("LSUM_ENTAILMENT_MODEL", str(write_tiny_entailment(tmp_path, "entailment")))
    assert not check(PAPER, "It helped.").not_checked and not kinds()
    assert load(tiny_bart).checker.entailment is load(tiny_bart).checker.entailment is not None
    write_tiny_entailment(tmp_path, "contradiction")  # A folder that has changed is read again.
    assert (kinds(), kinds(entailment=False)) == (["contradiction"], [])
    assert load(tiny_bart, entailment=False).summarize(PAPER, max_tokens=2).not_checked


def test_an_entailment_model_that_lacks_its_classifier_is_refused(tiny_bart, tmp_path):
    judge = write_tiny_entailment(tmp_path, "neutral")
    shutil.copy(tiny_bart / "model.safetensors", judge)
    with pytest.raises(UserError, match="of its weights, such as classification_head"):
        check(PAPER, "It helped.", entailment=judge)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: load(model / "none"), "No such model"),
        (lambda model: load(None), "was expected"),
        (lambda model: load(model, precision="fp4"), "precision: "),
        (lambda model: load(model, select="body"), "select: "),
        (lambda model: load(model, glossary=model / "none.csv"), "No such glossary"),
        (lambda model: load(model).summarize(" "), "The text is empty"),
        (lambda model: load(model).summarize(["A text."]), "one document from `read`"),
        (lambda model: load(model).summarize(model), "one document from `read`"),
        (lambda model: load(model).summarize("A text.", words=50), "trained without controls"),
        (lambda model: load(model).summarize("A text.", beams="many"), "beams: "),
        (lambda model: load(model).summarize("A text.", wrods=50), "wrods is no option"),
        (lambda model: load(model).summarize_all("A text."), "takes several"),
        (lambda model: read(model / "none.pdf"), "No such file"),
        (lambda model: read("A text. " * 99), "No file can have the name"),
        (lambda model: read("a\0b"), "No file can have the name"),
        (lambda model: load("m" * 300), "No file can have the name"),
        (lambda model: load(model).summarize(str(model / "config.json")), "is a file's name"),
        (lambda model: read(3), "was expected"),
        (lambda model: read(model, text_column=0), "not its number"),
        (lambda model: check("A.", "B.", entailment=model / "none"), "entailment=False"),
        (lambda model: check("A.", "B.", device="tpu"), "device: "),
        (lambda model: check("", "A summary."), "The source is empty"),
        (lambda model: check("A text.", None), "its summary as a text"),
    ],
)
def test_a_mistake_raises_the_one_type_of_error(tiny_bart, mistake, message):
    with pytest.raises(UserError, match=message):
        list(mistake(tiny_bart))
