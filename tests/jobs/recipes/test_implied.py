"""A recipe's kind and window follow from its model."""

import json
import shutil

import pytest
from tiny import toy_pairs, write_jsonl
from tiny_transformers import write_tiny

from lsum_core.errors import UserError
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.recipes.request import RunRequest
from lsum_jobs.search.space import Space


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("implied")
    write_jsonl(folder / "pairs.jsonl", toy_pairs(30))
    for name in ("led", "llama"):
        write_tiny(folder / name, name)
    return folder


def resolved(folder, model, recipe="finetune", **settings):
    changes = [("model", str(folder / model))]
    changes += [(key.replace("__", "."), value) for key, value in settings.items()]
    data, out = str(folder / "pairs.jsonl"), str(folder / "run")
    return RunRequest(recipe=recipe, data=data, out=out, settings=changes).resolve()


def test_the_model_gives_the_kind_and_the_window_unless_the_recipe_does(folder, tiny_bart):
    def implied(*arguments, **settings):
        recipe = resolved(folder, *arguments, **settings).recipe
        return recipe.kind, recipe.input.max_tokens, recipe.input.select

    assert implied("led") == ("encoder-decoder", 4096, "all")
    assert implied("led", input__max_tokens=1024, input__select="abstract")[1:] == (
        1024,
        "abstract",
    )
    assert implied("llama") == ("decoder-only", 96, "abstract")
    assert implied(tiny_bart) == ("bart", 1024, "abstract")
    assert implied(tiny_bart, lora__rank=4)[0] == "encoder-decoder"


def test_lora_and_the_prompt_are_in_a_stages_fingerprint(folder):
    variants = [{}, {"lora": {}}, {"lora__rank": 4}, {"prompt": "Simply: {text}"}]
    specs = [resolved(folder, "llama", **each) for each in variants]
    assert len({prepare(spec.recipe, spec.out).jobs[0].store for spec in specs}) == len(variants)


def test_the_rank_is_searchable():
    space = Space.of(load_recipe("llama-8b"))
    assert space.first == {"optimizer.learning_rate": 1e-4, "lora.rank": 16}
    assert space.recipe_for({"lora.rank": 64}).lora.rank == 64 and space.shared_stages == 0


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"extractive_weight": 0.3}, r"add --set 'stages.\*.extractive_weight=0.0'"),
        ({"prompt": "In {words} words: {text}", "controls": False}, "needs controls: true"),
        ({"prompt": "Summarise."}, r"write \{text\} once"),
        ({"kind": "bart", "lora__rank": 4}, "lora is for kind encoder-decoder or decoder-only"),
    ],
)
def test_what_a_model_cannot_do_is_refused_with_the_remedy(folder, settings, remedy):
    with pytest.raises(UserError, match=remedy):
        resolved(folder, "llama", **settings)


def test_zero_3_is_refused_where_the_ranks_could_run_different_modules(folder, tmp_path):
    config = shutil.copytree(folder / "llama", tmp_path / "mixture") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_local_experts": 8}))
    with pytest.raises(UserError, match="could hang under ZeRO 3"):
        resolved(folder, config.parent, compute__zero_stage=3)
