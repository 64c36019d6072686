"""The prompts that a model gets where neither the user nor its training gave it one."""

from pathlib import Path

from lsum_core.models.settings import MethodName

DEFAULT_GRADE = 8  # A prompt asks for this grade, unless the model or the user has another.

# A model that is trained learns the task from its pairs, so its prompt is short. These are part of
# stages' fingerprints, and so must never change.
_TRAINED_WHOLE = "Summarise in plain language:\n{text}"
_TRAINED_CONTROLLED = "Summarise in plain language, in {words} words at grade {grade}:\n{text}"
_TRAINED_SENTENCE = "Rewrite in plain language:\n{text}"


def short_prompt(method: MethodName, *, controls: bool = False) -> str:
    if method == "sentences":
        return _TRAINED_SENTENCE
    return _TRAINED_CONTROLLED if controls else _TRAINED_WHOLE


def chat_prompt(method: MethodName) -> str:
    """Return the full instructions, for a chat model that was never trained on the task."""
    return _read("sentence" if method == "sentences" else "summary")


def correction_prompt() -> str:
    return _read("correction")


def _read(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").strip()
