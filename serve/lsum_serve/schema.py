"""The bodies of requests and replies."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lsum_core.checks.flags import Evidence, Flag, Grades
from lsum_core.documents.document import ABSTRACT, Document, Section, joined
from lsum_core.documents.outline import UNRANKED, Block, outline
from lsum_core.documents.prose import read_pasted
from lsum_core.documents.selection import written_text
from lsum_core.models.settings import EASIEST_GRADE, FEWEST_WORDS, HARDEST_GRADE, MAX_BEAMS
from lsum_core.summarizers.layout import Change, Origin
from lsum_core.text.normalize import normalize
from lsum_core.text.span import Span
from lsum_serve.legend import LEGEND
from lsum_serve.limits import MAX_BATCH, MAX_BODY_BYTES, MAX_SUMMARY_CHARACTERS

EXAMPLE = "We included 12 randomised trials."
ONE_OF = "Give either text or sections"
# A reply repeats such a text. The limit makes pydantic refuse half an emoji, which UTF-8 lacks.
Verbatim = Annotated[str, Field(max_length=MAX_BODY_BYTES)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class CheckOptions(Body):
    contradictions: bool | None = Field(
        default=None,
        description="Left out, the server's entailment model is used if it has one. True insists "
        "on that model, and false asks for the fast rules alone.",
    )


class Options(CheckOptions):
    """How to summarise. An option that is left out has the model's value, which /v1/model gives."""

    # The replica checks the lengths against the bounds that depend on its model.
    grade: float | None = Field(
        default=None,
        ge=EASIEST_GRADE,
        le=HARDEST_GRADE,
        description="The Flesch-Kincaid grade to aim at. The model must have controls.",
    )
    words: int | None = Field(
        default=None, ge=FEWEST_WORDS, description="An aim and a ceiling. It needs controls too."
    )
    beams: int | None = Field(default=None, ge=1, le=MAX_BEAMS)
    min_tokens: int | None = Field(default=None, ge=0, description="The shortest summary.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest summary.")
    max_words: int | None = Field(default=None, ge=1, description="Ends on a whole sentence.")
    guard: bool | None = Field(default=None, description="Write no number that the source lacks.")
    repair: bool | None = Field(
        default=None, description="False gives the model's raw output, which is often untrue."
    )
    strict: bool | None = Field(
        default=None, description="Keep only close restatements of the source's sentences."
    )

    def summary_options(self) -> "Options":
        return Options(**{name: getattr(self, name) for name in Options.model_fields})


class Streamable(Options):
    stream: bool = Field(default=False, description="Answer with server-sent events.")


class SectionInput(Body):
    heading: str = ""
    text: str
    part: Literal["abstract", "body", "table"] | None = Field(
        default=None, description="If every section has one, as from /v1/read, none is guessed."
    )
    level: int = Field(default=1, ge=1, le=1000, description="A body's heading's depth.")


class Content(Body):
    sections: list[SectionInput] | None = Field(
        default=None, description="The sections of a paper or an abstract."
    )
    text: str | None = None
    title: str = ""

    @property
    def has_one(self) -> bool:
        return (self.text is None) != (self.sections is None)

    def document(self) -> Document:
        if self.sections is None:
            document = read_pasted(self.text or "")
        elif all(each.part for each in self.sections):
            document = _as_parted(self.sections)
        else:
            pairs = ((Block(each.heading, UNRANKED), Block(each.text)) for each in self.sections)
            document = outline("", "", (block for pair in pairs for block in pair))
        return replace(document, title=normalize(self.title) or document.title)


def _as_parted(given: list[SectionInput]) -> Document:
    sections = [
        Section(normalize(each.heading), normalize(each.text), each.level * (each.part == "body"))
        for each in given
        if each.part != "table"
    ]
    text = joined(each for each in sections if each.level == ABSTRACT)
    tables = (
        line for each in given if each.part == "table" for line in normalize(each.text).splitlines()
    )
    return Document("", text, sections=tuple(sections), asides=tuple(tables))


class Paper(BaseModel):
    id: str = Field(description="Its DOI or PMID, if the file gives one.")
    title: str
    sections: list[SectionInput]
    summary: str = Field(description="Its own lay summary, which is kept out of its sections.")
    written: str = Field(description="All of it in order, for a file that is itself a summary.")
    notes: list[str] = Field(description="What the file lacks, and what was left out of it.")

    @classmethod
    def of(cls, document: Document) -> Self:
        document = replace(document, text=normalize(document.text))  # A pasted text is as sent.
        sections = [
            SectionInput(text=document.text, part="abstract"),
            *(SectionInput(**vars(each), part="body") for each in document.body),
            SectionInput(text="\n".join(document.asides), part="table"),
        ]
        return cls(
            id=next(iter(document.identifiers), ""),
            title=document.title,
            sections=[each for each in sections if each.heading or each.text],
            summary=document.summary,
            written=written_text(document),
            notes=list(document.notes),
        )


class Input(Content):
    """A document to summarise. Give either its text or its sections."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if not self.has_one:
            raise ValueError(ONE_OF)
        return self


class Identified(BaseModel):
    id: Annotated[str, Field(max_length=1000)] | int | None = Field(
        default=None,
        exclude_if=lambda name: name is None,
        description="The caller's own name for a document, which its result repeats.",
    )


class BatchInput(Content, Identified):
    """A document of a batch. With neither a text nor sections, it fails alone."""


class SummaryRequest(Input, Streamable):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": EXAMPLE}]})


class UploadRequest(Streamable):
    model_config = ConfigDict(strict=False)  # A form's fields are all strings.

    file: UploadFile = Field(description="One document. The name's suffix tells its format.")


class BatchRequest(Options):
    documents: list[BatchInput] = Field(min_length=1, max_length=MAX_BATCH)


class CheckRequest(Input, CheckOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": EXAMPLE, "summary": "We found 13 trials."}]}
    )

    text: Verbatim | None = None
    summary: str = Field(max_length=MAX_SUMMARY_CHARACTERS)


class ReadUpload(Body):
    model_config = ConfigDict(strict=False)

    file: UploadFile


class CheckUpload(CheckOptions):
    """Give the source as `file` or `text`, and the summary as `summary_file` or `summary`."""

    model_config = ConfigDict(strict=False)

    file: UploadFile | None = None
    text: Verbatim | None = None
    summary_file: UploadFile | None = None
    summary: str | None = None

    @model_validator(mode="after")
    def _has_one_of_each(self) -> Self:
        if (self.file is None) == (self.text is None):
            raise ValueError("Give the source as either file or text")
        if (self.summary_file is None) == (self.summary is None):
            raise ValueError("Give either summary_file or summary")
        return self


class Check(CheckOptions):
    """What a replica is asked to check."""

    text: str
    summary: str


class SpanInput(Body):
    start: int = Field(ge=0, le=MAX_BODY_BYTES)
    end: int = Field(ge=0, le=MAX_BODY_BYTES)


class WordingsRequest(CheckOptions):
    source: Verbatim = Field(description="The `source` of an earlier reply.")
    span: SpanInput | None = Field(default=None, description="One of its sentences.")
    sentence: str = Field(default="", max_length=MAX_SUMMARY_CHARACTERS, description="A summary's.")


class CheckReply(BaseModel):
    """The checks' findings, with spans in Unicode code points. Unflagged text may be wrong too."""

    flags: list[Flag] = Field(
        description="What to verify, each with the sentences of the `source` that show it. The "
        "kinds are: " + " ".join(f"`{kind}`: {meaning}" for kind, meaning in LEGEND.items())
    )
    evidence: list[Evidence] = Field(
        description="Each sentence's `verdict`, and under `source` the text that is nearest to it, "
        "which need not support it."
    )
    grades: Grades
    not_checked: list[str] = Field(description="What no check looked for, as sentences.")


class CheckedReply(CheckReply):
    summary: str
    source: str = Field(description="The text as it was sent, or else as it was understood.")
    notes: list[str] = Field(description="What was left out of the source.")


class SummaryReply(CheckReply):
    summary: str
    source: str = Field(description="The text as it was understood. Evidence points into it.")
    input_tokens: int = Field(description="How many tokens the model read.")
    input_truncated: bool = Field(description="The model did not read the whole text.")
    left_out: list[str] = Field(description="The sentences that the model did not read whole.")
    unseen: list[Span] = Field(description="The spans of `left_out` in the source.")
    unselected: str = Field(description="The rest of a paper, which the model is not given.")
    notes: list[str] = Field(description="What the file lacks, or why a model's reply was no use.")
    summary_tokens: int
    hit_length_limit: bool = Field(description="The summary was cut at a limit on its length.")
    origins: list[Origin] = Field(
        description="For each passage, whether its `wording` is the `model`'s or `extract`'s, and "
        "the sentences of the `source` that it restates."
    )
    fell_back: bool = Field(description="The draft mostly failed, so this summary is `extract`'s.")
    changes: list[Change] = Field(description="What a repair that is not strict did, and why.")
    model: str = Field(description="The model that wrote this summary.")


class SummaryStarted(BaseModel):
    """The first event of a stream."""

    source: str
    unseen: list[Span]
    max_tokens: int


class SummaryProgress(BaseModel):
    tokens: int
    text: str = Field(description="The sentences that have passed, or raw output's settled words.")


class Problem(BaseModel):
    status: int
    message: str


class ErrorReply(BaseModel):
    error: Problem


class BatchSummary(SummaryReply, Identified):
    pass


class BatchError(ErrorReply, Identified):
    pass


class BatchReply(BaseModel):
    results: list[BatchSummary | BatchError] = Field(description="One for each document, in order.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
