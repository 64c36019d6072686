"""A file's bytes, text or lines, unpacked if it is gzipped, and within limits."""

import io
import re
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, BinaryIO

import pyarrow as pa

from lsum_core.documents.encoding import decoded_lines, undamaged
from lsum_core.errors import UserError
from lsum_core.storage import Location

MIB = 1 << 20
MAX_FILE_BYTES = 256 * MIB  # for a file that is read whole
MAX_TEXT_BYTES = 10 * MIB  # for a text file that is one document
MAX_LINE_CHARACTERS = 25_000_000
MAX_UNPACKING = 200  # times a file's size, beyond the first MAX_TEXT_BYTES. Prose unpacks to 3.
REQUEST_BYTES = 8 * MIB  # An object store is asked for this much at once, as each request is slow.
CACHED_REQUESTS = 12  # Parquet is read at one place for each column, and lsum uses up to ten.


@dataclass(frozen=True)
class FileCopy:
    """A file's content in memory, which can be read many times and sent to another process."""

    name: str
    label: str  # what messages call the file
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.label

    @property
    def size(self) -> int:
        return len(self.content)


File = Location | FileCopy


def name_parts(file: File) -> tuple[str, str]:
    """Return the name's stem, and its suffix in lower case. A final .gz is part of neither."""
    name = PurePath(re.sub(r"(?i)\.gz$", "", file.name))
    return name.stem, name.suffix.lower()


def is_gzipped(file: File) -> bool:
    return file.name.lower().endswith(".gz")


def fetched(file: File) -> File:
    """Copy a small remote file into memory, so that it is requested only once."""
    if not _is_remote(file):
        return file
    with _open(file) as stream:
        if stream.size() > REQUEST_BYTES:
            return file
        return FileCopy(file.name, str(file), stream.read())


def _open(file: File) -> Any:
    if isinstance(file, FileCopy):
        return pa.BufferReader(file.content)
    return file.filesystem.open_input_file(file.path)


def _is_remote(file: File) -> bool:
    return isinstance(file, Location) and not file.is_local


class _Limited(io.RawIOBase):
    """A file's unpacked bytes from start to end, refused once they pass a limit."""

    def __init__(self, file: File, limit: int | None) -> None:
        self._stream = _open(file)
        size = self._stream.size()
        self._left = MAX_TEXT_BYTES + MAX_UNPACKING * size
        self._refusal = f"{file} unpacks to over {MAX_UNPACKING} times its size. Unpack it first."
        if limit and limit < self._left:
            self._left = limit
            self._refusal = (
                f"{file} is over the {limit // MIB} MiB that its format may have. Split it."
            )
            if size > limit:
                raise UserError(self._refusal)
        # The buffer must lie below gzip, which asks for small pieces.
        self._stream = pa.input_stream(
            self._stream,
            compression="gzip" if is_gzipped(file) else None,
            buffer_size=REQUEST_BYTES if _is_remote(file) else None,
        )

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


def _with_block_cache(stream: Any) -> Any:
    """Wrap a remote file so that small and scattered reads are requested in large blocks."""
    from fsspec.spec import AbstractBufferedFile  # It is slow to import.

    class Cached(AbstractBufferedFile):
        def _fetch_range(self, start: int, end: int) -> bytes:
            return stream.read_at(end - start, start)

    cache = {"cache_type": "blockcache", "cache_options": {"maxblocks": CACHED_REQUESTS}}
    return Cached(fs=None, path="", block_size=REQUEST_BYTES, size=stream.size(), **cache)


def open_bytes(file: File, limit: int | None = None) -> BinaryIO:
    return io.BufferedReader(_Limited(file, limit), MIB)


def open_seekable(file: File) -> Any:
    """Open a file for reading in any order. A gzipped one is unpacked into memory for that."""
    if is_gzipped(file):
        return pa.BufferReader(whole_bytes(file))
    return _with_block_cache(_open(file)) if _is_remote(file) else _open(file)


def whole_bytes(file: File, limit: int = MAX_FILE_BYTES) -> bytes:
    with open_bytes(file, limit) as stream:
        return stream.read()


def whole_text(file: File, limit: int = MAX_TEXT_BYTES) -> str:
    return "".join(undamaged(decoded_lines([whole_bytes(file, limit)], str(file)), str(file)))


def lines_of(file: File) -> Iterator[str]:
    """Stream a text file's lines, each with its own line ending."""
    return undamaged(lines_as_found(file), str(file))


def lines_as_found(file: File) -> Generator[str, None, None]:
    """Stream the lines for a reader that can go on after a `DamagedLine`."""
    with open_bytes(file) as stream:
        # A block ends with a line, so that no character of UTF-8 is cut in two.
        blocks = iter(lambda: stream.read(MIB) + stream.readline(MAX_LINE_CHARACTERS), b"")
        yield from decoded_lines(blocks, str(file), MAX_LINE_CHARACTERS)


def office_file(file: File, most_xml_bytes: int) -> io.BytesIO:
    """Return an xlsx or docx file once its parts' sizes are checked, which zipfile enforces."""
    content = whole_bytes(file)
    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UserError(
            f"{file} is damaged, locked with a password, or in an older format. Save it again as "
            "a plain .docx or .xlsx."
        ) from error
    xml = sum(part.file_size for part in parts if "/media/" not in part.filename)
    if xml > most_xml_bytes or sum(part.file_size for part in parts) > xml + MAX_FILE_BYTES:
        raise UserError(f"{file} unpacks to over {most_xml_bytes // MIB} MiB. Split it.")
    if xml > MAX_TEXT_BYTES + MAX_UNPACKING * file.size:
        raise UserError(
            f"{file} unpacks to over {MAX_UNPACKING} times its size. Copy what it says into a "
            "new file, without the empty cells or paragraphs."
        )
    return io.BytesIO(content)


@contextmanager
def refusing_malformed(file: File | str, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises over a damaged file into a `UserError`."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        reason = str(error)[:100] or type(error).__name__
        raise UserError(f"{file} is not a whole {kind} ({reason}).") from error
