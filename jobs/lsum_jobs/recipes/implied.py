"""The keys that a recipe leaves to its model: the kind, and the window."""

import os

from lsum_core.errors import UserError
from lsum_core.models.families import family_of, routes_by_input, window_of
from lsum_core.models.folder import config_of
from lsum_core.summarizers.kinds import KINDS
from lsum_jobs.recipes.overrides import Change, Tree


def implied_by_model(tree: Tree) -> list[Change]:
    """Return the changes that suit a recipe to its model. A BART that trains in full needs none."""
    kind, model, has_lora = tree.get("kind"), tree.get("model"), tree.get("lora") is not None
    is_open = kind is None or any(k.name == kind and "prompt" in k.keys for k in KINDS.values())
    if not (is_open and isinstance(model, str)):
        return []
    try:
        config = config_of(os.path.expandvars(model))
    except UserError:
        has_prompt = any("prompt" in stage for stage in tree.get("stages", []))
        if kind is None and (has_lora or has_prompt):
            raise  # Otherwise the message would be that BART has no such key.
        return []  # The checks before a run report this, beside any other problem.
    is_own_engine = config.get("model_type") == "bart" and kind is None and not has_lora
    if is_own_engine or (family := family_of(config)) is None:
        return []
    compute = tree.get("compute")
    if isinstance(compute, dict) and compute.get("zero_stage") == 3 and routes_by_input(config):
        raise UserError(f"{model} could hang under ZeRO 3. Set compute.zero_stage to 1.")
    own = tree["input"] if isinstance(tree.get("input"), dict) else {}
    window = [(f"input.{key}", value) for key, value in window_of(config).items() if key not in own]
    return [("kind", kind or family), *window]
