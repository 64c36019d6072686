"""Small files that ask their readers for far more time or memory than their size suggests."""

import io
import unicodedata
import zipfile
import zlib

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

HEADER_ROW = b'<row><c t="inlineStr"><is><t>text</t></is></c></row>'


def with_part(document, name, change):
    """Save a workbook or a Word document, with one of its parts changed."""
    document.save(saved := io.BytesIO())
    with (
        zipfile.ZipFile(saved) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for part in source.namelist():
            target.writestr(part, change(source.read(part)) if part == name else source.read(part))
    return file.getvalue()


def workbook(rows):
    def change(xml):
        empty = b"<sheetData></sheetData>" if b"</sheetData>" in xml else b"<sheetData/>"
        return xml.replace(empty, b"<sheetData>%b%b</sheetData>" % (HEADER_ROW, rows))

    return with_part(openpyxl.Workbook(), "xl/worksheets/sheet1.xml", change)


def wide_workbook(cells):
    return workbook(b"<row>%b</row>" % (b"<c/>" * cells))


def word(body):
    def change(xml):
        return xml.replace(b"<w:body>", b"<w:body>" + body)

    return with_part(docx.Document(), "word/document.xml", change)


def pdf(packed_drawing):
    """Return a PDF of one page, which draws a form with this deflated content."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/MediaBox[0 0 600 800]/Resources<</XObject<</X 5 0 R>>>>/Contents 4 0 R>>",
        b"<</Length 5>>stream\n/X Do\nendstream",
        b"<</Subtype/Form/BBox[0 0 600 800]/Filter[/FlateDecode/FlateDecode]/Length %d>>stream\n"
        b"%b\nendstream" % (len(twice := zlib.compress(packed_drawing)), twice),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def deflated_spaces(mebibytes):
    """Repeat one packed block, which is much quicker than packing so many bytes."""
    packer, spaces = zlib.compressobj(), b" " * (1 << 20)
    first, block = (packer.compress(spaces) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * (mebibytes - 1)


def repeating_parquet(characters, rows):
    """Return a Parquet file that stores one text once, and has it in every row."""
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, rows), ["a" * characters])
    file = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), file, compression="zstd", store_schema=False)
    return file.getvalue()


def endless_reader(file):
    """Yield a row that fills the child's buffer, and then stay inside one C call for hours."""
    yield "a" * 100_000
    yield unicodedata.normalize("NFC", "\u0301" * 2_000_000 + "\u0316" * 2_000_000)
