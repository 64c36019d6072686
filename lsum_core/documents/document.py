"""What every reader gives."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Document:
    id: str
    text: str  # normalised, like the summary; either is empty where the file has none
    summary: str = ""
    place: str = field(default="", compare=False)  # for messages: "pairs.csv, line 12"
