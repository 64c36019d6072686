"""PDFs whose text is not simply what the page shows. All are invented."""

import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_content
from lsum_core.errors import UserError

LINES = [
    "We gave 64 nurses a nap of twenty minutes at night, and",
    "12 of them recalled more words than before, while the",
    "rest recalled just as many as the others had done.",
]
TEXT = " ".join(LINES)


def drawn(draw):
    canvas = Canvas(file := io.BytesIO(), pageCompression=0)
    canvas.setFont("Helvetica", 10)
    draw(canvas)
    canvas.save()
    return file.getvalue()


def read(content):
    [document] = read_content("a.pdf", content, Columns())
    return document


def write(canvas, lines=LINES, left=72, top=700, size=10, font="Helvetica", mode=0):
    text = canvas.beginText(left, top)
    text.setFont(font, size, leading=12)
    text.setTextRenderMode(mode)
    text.textLines(lines)
    canvas.drawText(text)


def white(canvas):
    canvas.setFillColorCMYK(0, 0, 0, 0)
    write(canvas, ["Is it 46?"], top=640)


def covered(canvas):
    write(canvas, ["Is it 46?"], top=640)
    canvas.setFillGray(1)
    canvas.rect(60, 630, 200, 25, stroke=0, fill=1)


@pytest.mark.parametrize(
    "hide",
    [
        white,
        covered,
        lambda canvas: write(canvas, ["Is it 46?"], top=640, mode=3),
        lambda canvas: write(canvas, ["Is it 46?"], left=900),
    ],
)
def test_hidden_text_is_left_out_and_named(hide):
    paper = read(drawn(lambda canvas: (write(canvas), hide(canvas))))
    assert paper.text == TEXT and "does not show" in paper.notes[0]


def test_a_white_box_that_is_clipped_or_clear_hides_nothing():
    def clipped(canvas):
        (path := canvas.beginPath()).rect(0, 0, 50, 50)
        canvas.clipPath(path, stroke=0)

    for change in (clipped, lambda canvas: canvas.setFillAlpha(0)):
        canvas = Canvas(file := io.BytesIO())
        write(canvas)
        canvas.setFillGray(1)
        change(canvas)
        canvas.rect(0, 0, 600, 690, stroke=0, fill=1)
        canvas.save()
        assert read(file.getvalue()).text == TEXT


def test_white_on_a_colour_and_a_scans_unseen_text_stay():
    def on_blue(canvas):
        write(canvas)
        canvas.setFillColorRGB(0, 0, 0.6)
        canvas.rect(60, 630, 200, 25, stroke=0, fill=1)
        white(canvas)

    assert read(drawn(on_blue)).text.endswith("Is it 46?")
    scan = drawn(lambda canvas: (write(canvas, ["Stamped."], top=600), write(canvas, mode=3)))
    assert read(scan).text.startswith(TEXT)


@pytest.mark.parametrize("right", [66, 350])
def test_line_numbers_in_either_margin(right):
    def draw(canvas):
        write(canvas)
        for row in range(3):
            canvas.drawRightString(right, 700 - 12 * row, str(98 + row))

    assert read(drawn(draw)).text == TEXT


def test_a_glyph_with_no_text_leaves_a_mark_and_a_soft_hyphen_is_a_minus():
    content = drawn(lambda canvas: write(canvas, ["The mean change was @2.4 and then #3.1 kg."]))
    paper = read(content.replace(b"@2.4", b"\x022.4").replace(b"#3.1", b"\xad3.1"))
    assert "\ufffd2.4" in paper.text and "\ufffd" in paper.notes[0]
    assert "then -3.1" in paper.text


def test_a_box_at_the_top_of_a_column_does_not_break_a_sentence():
    def draw(canvas):
        write(canvas, LINES[:1], left=40)
        write(canvas, ["Key points"], left=320, top=730, font="Helvetica-Bold")
        write(canvas, ["Naps are cheap."], left=320, top=718)
        write(canvas, LINES[2:], left=320, top=660)

    paper = read(drawn(draw))
    assert paper.text == f"{LINES[0]} {LINES[2]}" and paper.asides == (
        "Key points",
        "Naps are cheap.",
    )


def test_methods_in_small_print_stay_and_a_caption_goes():
    def draw(canvas):
        for top, heading in ((700, "Introduction"), (600, "Materials and methods")):
            write(canvas, [heading], top=top + 16, font="Helvetica-Bold")
        write(canvas)
        write(canvas, ["Nurses drew lots."], top=600, size=8)
        write(canvas, ["Figure 1. Recall by hour."], top=500, size=8)

    paper = read(drawn(draw))
    assert paper.body[-1].text == "Nurses drew lots." and "captions" in paper.notes[0]


def test_a_cut_pdf_is_not_called_scanned():
    with pytest.raises(UserError, match="its end is missing"):
        read(drawn(write)[:-200])
