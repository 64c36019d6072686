"""Truth, degenerate text, circular figures, and the standard measures beside their references."""

import shutil

import pytest
import torch
from tiny import toy_pairs, write_tiny_entailment, write_tiny_roberta

from lsum_core.checks.checker import RULES_ONLY
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.evaluation import circular, settings
from lsum_core.evaluation.bertscore import BertScore
from lsum_core.evaluation.measure import evaluation, measure
from lsum_core.evaluation.settings import BERTSCORE_MODEL, ScoringModels, ScoringSettings
from lsum_core.metrics.degeneracy import is_degenerate
from lsum_core.metrics.goal import Goal
from lsum_core.metrics.sari import sari
from lsum_core.models import hub
from lsum_core.models.folder import open_model

CPU = torch.device("cpu")
SOURCE = (
    "Main results\nWe included 12 trials with 840 women. Exercise reduced back pain in women. "
    "Exercise caused no serious adverse events.\nAuthors' conclusions\n"
    "Exercise reduces back pain in women."
)
TRUE = "What did we find?\nExercise reduces back pain in women. We included 12 trials."
REVIEW = Document("1", SOURCE, TRUE)


# These are from EASSE's corpus_sari at commit 2933cf0. It is not on PyPI, so they are pinned.
@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("Aspirin eased pain in adults. It also eased fever in adults.", 91.666667),
        ("ASPIRIN eased pain in adults, and fever in adults in adults.", 65.848208),
        ("Aspirin reduced pain (RR 0.75).\nIt also eased fever.", 49.906466),
        (".....", 33.731546),
        ("", 30.367701),
        (None, 8.12605),
    ],
)
def test_sari_is_easses(summary, expected):
    source = (
        "Aspirin reduced pain (RR 0.75, 95% CI 0.6-0.9) in adults. "
        "Aspirin reduced fever in adults, too."
    )
    reference = "Aspirin eased pain in adults. It also eased fever in adults."
    written = source if summary is None else summary
    assert sari(written, source, reference) == pytest.approx(expected)


def test_bertscore_is_the_packages(tmp_path):
    import bert_score
    from bert_score.utils import lang2model, model2layers
    from transformers import AutoTokenizer

    assert BERTSCORE_MODEL.endswith(f"/{lang2model['en']}")
    assert settings.BERTSCORE_LAYERS["roberta"][24] == model2layers[lang2model["en"]] == 17

    ours = write_tiny_roberta(tmp_path / "ours", layers=6)
    # The package asks for a space before each text, in a way that only transformers 4 heeds.
    theirs = shutil.copytree(ours, tmp_path / "theirs")
    spaced = AutoTokenizer.from_pretrained(ours, add_prefix_space=True, model_max_length=64)
    spaced.save_pretrained(theirs)
    pairs = [(each["text"], each["summary"]) for each in toy_pairs(3)]
    pairs += [(SOURCE, TRUE), ("  women women women ", TRUE), (TRUE, TRUE)]  # Some are cut.
    summaries, references = map(list, zip(*pairs, strict=True))
    model = {"model_type": str(theirs), "num_layers": model2layers["distilroberta-base"]}
    _, _, expected = bert_score.score(summaries, references, **model, batch_size=1, device="cpu")

    scorer = BertScore.load(str(ours), CPU)
    found = [scorer.against(reference)(summary) for summary, reference in pairs]
    assert found == pytest.approx(expected.tolist(), abs=1e-6)
    assert scorer.against(TRUE)(" ") == 0


@pytest.mark.slow
@pytest.mark.skipif(not hub.cached(BERTSCORE_MODEL), reason="roberta-large is not downloaded")
def test_the_default_bertscore_is_biolaysumms():
    # This is from bert-score 0.3.13 under transformers 4.46.3.
    score = BertScore.load(BERTSCORE_MODEL, CPU).against("Pain fell with aspirin.")
    assert score("Aspirin eased pain.") == pytest.approx(0.870725, abs=1e-5)


@pytest.mark.parametrize(
    ("summary", "support", "unflagged"),
    [
        (TRUE, 1, 1),
        (TRUE.replace("12", "13"), 0.5, 0),
        (TRUE.replace("reduces", "increases"), 0.5, 0),
        ("What did we find?", 0, 0),
    ],
)
def test_support_is_the_share_of_claims_with_no_flag(summary, support, unflagged):
    measures = measure(summary, REVIEW).row.measures
    assert (measures["support"], measures["unflagged"]) == (support, unflagged)


def test_flags_are_counted_by_kind():
    measured = measure(TRUE.replace("12", "13") + " Our pools were costly to heat.", REVIEW)
    counts = measured.row.measures
    assert (counts["unsupported_numbers"], counts["unsupported_sentences"]) == (1, 1)
    assert counts["flags"] == 2 + counts["omissions"] + counts["jargon"]
    assert counts["omissions"] > measured.baselines["copy"]["omissions"] == 0


@pytest.mark.parametrize(
    "summary", ["", ".....", "women women women", "It was. . . . . . . .", "Pain fell a lot. " * 4]
)
def test_a_system_that_says_nothing_is_degenerate_and_gains_nothing_by_it(summary):
    scores = evaluation("mute", [summary], [REVIEW]).scores
    means = {key: estimate.mean for key, estimate in scores.metrics.items()}
    assert (means["support"], means["unflagged"], means["degenerate"]) == (0, 0, 1)
    assert means["flags"] is means["grade"] is None
    assert means["omissions"] >= scores.reference["omissions"].mean
    assert scores.degenerate and "mute (degenerate)" in scores.table("mute")


def test_prose_is_not_degenerate_and_a_few_bad_summaries_are_counted():
    doses = " ".join(f"At {n} mg, {n + 1} of {n + 9} people slept." for n in range(30))
    assert not any(map(is_degenerate, [SOURCE, TRUE, "Pain fell.", doses]))
    scores = evaluation("mixed", [TRUE, TRUE, "..."], [REVIEW] * 3).scores
    assert not scores.degenerate and "1 of 3 summaries are degenerate" in scores.table()


def test_the_entailment_model_judges_and_is_named(tmp_path):
    doubter = str(write_tiny_entailment(tmp_path, "contradiction"))
    models = ScoringSettings(entailment_model=doubter).models()
    reworded = "Back pain in women was reduced by exercise."
    by_rules, by_model = (
        evaluation("", [reworded], [REVIEW], models=each).scores
        for each in (ScoringModels(), models)
    )
    assert (by_rules.metrics["support"].mean, by_model.metrics["support"].mean) == (1, 0)
    assert RULES_ONLY in by_rules.table() and RULES_ONLY not in by_model.not_checked
    assert by_rules.metrics["bertscore"].mean is None and by_model.metrics["bertscore"].mean > 0
    named = {"entailment_model": doubter, "bertscore_model": models.bertscore, "bertscore_layer": 1}
    assert named.items() <= by_model.settings["scoring"].items()


def test_only_a_default_model_may_be_missing(monkeypatch, tmp_path, tiny_bart):
    monkeypatch.delenv("LSUM_BERTSCORE_MODEL")
    monkeypatch.setattr(settings, "BERTSCORE_MODEL", absent := str(tmp_path / "absent"))
    models = ScoringSettings(entailment=False).models().at_hand()
    table = evaluation("", [TRUE], [REVIEW], models=models).scores.table()
    assert "BERTScore was not measured" in table and f"{absent} could not be downloaded" in table
    for named, message in {
        f"{absent}2": "No such model",
        str(tiny_bart): "BERTScore needs",
    }.items():
        with pytest.raises(UserError, match=message):
            ScoringSettings(bertscore_model=named).models().at_hand()


def test_figures_are_circular_under_the_guard_and_on_the_rows_that_chose_by_them(tiny_bart):
    card, other = open_model(str(tiny_bart)).card, Document("2", "Another text.", "Its summary.")
    assert {"support", "omissions"} <= circular.of_model(card, [REVIEW]).keys()  # It is repaired.
    card = card.raw()
    assert circular.of_model(card, [REVIEW]) == {} == circular.choice_record(Goal("sari"), [REVIEW])

    origin = circular.choice_record(Goal.parse("sari with support >= 0.9"), [REVIEW])
    chosen = card.model_copy(update={"origin": origin})
    assert circular.of_model(chosen, [other]) == {}
    reasons = circular.of_model(chosen, [REVIEW, other])
    assert reasons["support"] == "The model was chosen by its support on 1 of these rows."
    assert not {"sari", "omissions"} & reasons.keys()

    guarded = card.model_copy(update={"decoding": card.decoding.model_copy(update={"guard": True})})
    reasons = circular.of_model(guarded, [REVIEW])
    table = evaluation("", [TRUE], [REVIEW], circular=reasons).scores.table()
    assert "| Unsupported numbers † " in table and "| SARI  " in table
    assert "† Circular (Unsupported numbers): The number guard" in table
