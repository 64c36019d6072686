"""The published checkpoint that a model comes from, and its licence, for the model card."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import ModelCard, hf_hub_download

from lsum_core.models import hub
from lsum_core.models.folder import ModelFolder

README = "README.md"
# These are used where the Hub cannot be asked. The built-in recipes start from them.
KNOWN_LICENCES = {
    "facebook/bart-base": "apache-2.0",
    "facebook/bart-large-cnn": "mit",
    "google-bert/bert-base-uncased": "apache-2.0",
}


def lineage(start: ModelFolder) -> dict[str, str]:
    """Return `base_model` and the keys of its licence, as far as they are known.

    A model on a local disk is not published, so it passes on what it has from its own start.
    """
    stated = _metadata(start.path / README)
    name = start.public_name if start.path.parent.name == "snapshots" else None
    if name and not stated:
        with suppress(Exception):  # The Hub's client and its HTTP client have their own errors.
            stated = _metadata(Path(hf_hub_download(name, README)))
    # An earlier release recorded only its own start, which may be a name on the Hub.
    earlier = stated.get("base_model"), start.card.origin.get("model")
    names = (x for x in earlier if isinstance(x, str) and "/" in x and hub.is_name(x))
    found = {
        "base_model": (base := name or next(names, None)),
        "license": KNOWN_LICENCES.get(base or ""),
    }
    found |= {
        key: stated[key]
        for key in ("license", "license_name")
        if stated.get(key, "unknown") != "unknown"
    }
    if str(link := stated.get("license_link")).startswith("https://"):
        found["license_link"] = link
    return {key: value for key, value in found.items() if isinstance(value, str)}


def _metadata(readme: Path) -> dict[str, str]:
    with suppress(Exception):  # It may be missing, or not be YAML.
        return ModelCard(readme.read_text(encoding="utf-8"), True).data.to_dict()
    return {}
