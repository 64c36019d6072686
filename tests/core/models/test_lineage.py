"""What a model's card says of where it comes from, and of whether it is fit to serve."""

import shutil

import pytest
from huggingface_hub import ModelCard

from lsum_core.models import hub
from lsum_core.models.folder import open_model
from lsum_core.models.lineage import lineage

STAGE = {"name": "lay", "objective": "summarize", "rows": 9, "best_step": 2}


def card_of(folder, **origin):
    return open_model(str(folder)).card.model_copy(update={"origin": {"stages": [STAGE]} | origin})


def test_a_model_trained_on_from_another_keeps_the_published_base(tiny_bart, tmp_path):
    if not (cached := hub.cached("facebook/bart-base")):
        pytest.skip("bart-base is not downloaded")
    expected = {"base_model": "facebook/bart-base", "license": "apache-2.0"}
    assert lineage(open_model("facebook/bart-base")) == lineage(open_model(str(cached))) == expected
    card = card_of(tiny_bart, model="facebook/bart-base", **expected)
    last_month = shutil.copytree(tiny_bart, tmp_path / "model")
    (last_month / "README.md").write_text(card.markdown("A model", "", "summarization", None))
    assert ModelCard.load(last_month / "README.md").data.to_dict().items() >= expected.items()
    assert lineage(open_model(str(last_month))) == expected
    assert lineage(open_model(str(tiny_bart))) == {}


def test_a_card_loses_its_paths_and_uris_and_keeps_the_hubs_names(tiny_bart):
    places = {"a": "/home/me/nli", "b": ["s3://key:secret@lab/nli"], "c": "lab/nli"}
    origin = card_of(tiny_bart, **places).without_places().origin
    assert (origin["a"], origin["b"], origin["c"]) == ("nli", ["nli"], "lab/nli")


def test_degeneracy_is_that_of_the_drafts_and_of_the_chosen_checkpoint(tiny_bart):
    def stages(*shares):
        points = [{"step": step, "degenerate": share} for step, share in enumerate(shares, 1)]
        return [STAGE | {"validations": points}]

    assert card_of(tiny_bart, degenerate_drafts=0.75).is_degenerate
    assert card_of(tiny_bart, stages=stages(0, 1)).is_degenerate
    assert not card_of(tiny_bart, stages=stages(1, 0), degenerate_drafts=0.25).is_degenerate
    assert not open_model(str(tiny_bart)).card.is_degenerate
