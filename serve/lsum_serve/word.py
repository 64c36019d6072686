"""A finished summary as a Word file."""

import io
import re
from typing import Literal

from pydantic import Field

from lsum_serve.limits import MAX_SUMMARY_CHARACTERS
from lsum_serve.schema import Body

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_STYLES = {"title": "Title", "heading": "Heading 1", "bullet": "List Bullet", "text": "Normal"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Paragraph(Body):
    style: Literal["title", "heading", "bullet", "text"] = "text"
    text: str = Field(max_length=MAX_SUMMARY_CHARACTERS)


class WordRequest(Body):
    paragraphs: list[Paragraph] = Field(max_length=1000)

    def file(self) -> bytes:
        import docx

        document = docx.Document()
        document.core_properties.author = document.core_properties.comments = ""
        styles = {name: document.styles[style] for name, style in _STYLES.items()}
        for each in self.paragraphs:
            document.add_paragraph(_NOT_IN_XML.sub(" ", each.text), styles[each.style])
        document.save(file := io.BytesIO())
        return file.getvalue()
