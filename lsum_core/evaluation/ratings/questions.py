"""What raters are asked, and the scale of their answers."""

from dataclasses import dataclass

ITEM_COLUMN = "Item"
SCALE = {1: "very poor", 2: "poor", 3: "fair", 4: "good", 5: "very good"}


@dataclass(frozen=True)
class Question:
    title: str  # Its column is found again by this, so the wording is free to change.
    wording: str


QUESTIONS = {
    "grammaticality": Question("Grammaticality", "How sound is the summary's English?"),
    "meaning_preservation": Question(
        "Meaning preservation", "How fully does it keep what matters in the source?"
    ),
    "understandability": Question(
        "Understandability", "Next to the source, how easy is it to follow?"
    ),
    "correctness": Question("Correctness", "How true to the source are its main facts?"),
}
