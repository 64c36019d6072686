"""A file's bytes, text or lines, unpacked if it is gzipped, and within limits."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

from lsum_core.errors import UserError
from lsum_core.storage import Location

MIB = 1 << 20
MAX_FILE_BYTES = 256 * MIB  # of a file that is read whole
MAX_TEXT_BYTES = 10 * MIB  # of a text file that is one document
MAX_LINE_CHARACTERS = 25_000_000
MAX_UNPACKING = 200  # times a file's size, beyond the first MAX_TEXT_BYTES. Prose unpacks to 3.


class _Limited(io.RawIOBase):
    def __init__(self, file: Location, limit: int | None) -> None:
        self._stream = file.filesystem.open_input_stream(
            file.path, compression="gzip" if file.name.lower().endswith(".gz") else None
        )
        size = file.size
        self._left = MAX_TEXT_BYTES + MAX_UNPACKING * size
        self._refusal = f"{file} unpacks to over {MAX_UNPACKING} times its size. Unpack it first."
        if limit and limit < self._left:
            self._left = limit if size <= limit else 0
            self._refusal = f"{file} is over the {limit // MIB} MiB that its format may have."

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._left -= count
        if self._left < 0:
            raise UserError(self._refusal)
        return count

    def close(self) -> None:
        if stream := getattr(self, "_stream", None):
            stream.close()
        super().close()


def open_bytes(file: Location, limit: int | None = None) -> BinaryIO:
    return io.BufferedReader(_Limited(file, limit), MIB)


def open_text(file: Location, limit: int | None = None) -> TextIO:
    return io.TextIOWrapper(open_bytes(file, limit), encoding="utf-8-sig", newline="")


def whole_bytes(file: Location) -> bytes:
    with open_bytes(file, MAX_FILE_BYTES) as stream:
        return stream.read()


def whole_text(file: Location, limit: int = MAX_TEXT_BYTES) -> str:
    with open_text(file, limit) as stream:
        return stream.read()


def lines_of(file: Location) -> Iterator[str]:
    with open_text(file) as stream:
        while line := stream.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise UserError(f"{file} has a line of over {MAX_LINE_CHARACTERS:,} characters.")
            yield line


def office_file(file: Location, most_xml_bytes: int) -> io.BytesIO:
    """An xlsx or docx file. zipfile holds each part to the size that is checked here."""
    content = io.BytesIO(whole_bytes(file))
    try:
        parts = zipfile.ZipFile(content).infolist()
    except zipfile.BadZipFile as error:
        raise UserError(
            f"{file} is damaged, locked with a password, or in an older format. Save it again as "
            "a plain .docx or .xlsx."
        ) from error
    xml = sum(part.file_size for part in parts if "/media/" not in part.filename)
    if xml > most_xml_bytes or sum(part.file_size for part in parts) > xml + MAX_FILE_BYTES:
        raise UserError(f"{file} unpacks to over {most_xml_bytes // MIB} MiB. Split it.")
    return content


@contextmanager
def malformed(file: Location | str, kind: str) -> Iterator[None]:
    """Around a format's library, which may raise anything at all over a damaged file."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error)[:100] or type(error).__name__
        raise UserError(f"{file} is not a whole {kind} ({reason}).") from error
