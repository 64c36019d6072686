"""A folder, or any URI that pyarrow opens.

S3 has no rename, so an output is written under its own prefix with its manifest last, and
readers trust only manifests.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs
from safetensors import SafetensorError

from lsum_core.errors import UserError

MANIFEST = "manifest.json"
PARTIAL = ".partial"  # a file that is being written, or whose writer was killed
FORMAT = 1  # of manifests, and of the runs, caches and checkpoints that they describe


def without_credentials(text: str) -> str:
    """A URI's user and options may hold credentials, so they are never shown or stored."""
    user = r"[^/@\s\"]*@|[^/:@\s\"]+:(?!\d+/)[^@\s\"]*@"  # a secret may hold a slash
    return re.sub(rf"://(?:{user})?([^?\s\"]*)(?:\?[^\s\"\\]*)?", r"://\1", text)


@cache
def _filesystem(root: str) -> fs.FileSystem:
    try:
        return fs.FileSystem.from_uri(root)[0] if root else fs.LocalFileSystem()
    except (pa.ArrowException, OSError) as error:
        raise UserError(without_credentials(f"Cannot open {root} ({error})")) from error


@dataclass(frozen=True)
class Location:
    path: str
    root: str = ""  # a URI's scheme, bucket and options; empty on a local disk

    @classmethod
    def of(cls, where: str | Path) -> Self:
        try:
            if "://" not in str(where):
                return cls(str(Path(where).expanduser().resolve()))
            uri = urlsplit(str(where))
        except (RuntimeError, ValueError) as error:
            raise UserError(f"{where} is neither a path nor a URI ({error}).") from error
        if uri.scheme == "file":
            return cls.of(uri.path)
        bucket = uri.netloc.rpartition("@")[2]
        return cls((bucket + uri.path).rstrip("/"), uri._replace(path="").geturl())

    def __str__(self) -> str:
        return without_credentials(self.uri)

    @property
    def uri(self) -> str:
        """What `of` turns back into this location."""
        if self.is_local:
            return self.path
        return urlsplit(self.root)._replace(path=self.path.partition("/")[2]).geturl()

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.path}/{name}", self.root)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.path.rpartition("/")[0], self.root)

    @property
    def is_local(self) -> bool:
        return not self.root

    @property
    def filesystem(self) -> fs.FileSystem:
        return _filesystem(self.root)

    @property
    def size(self) -> int:
        return self.filesystem.get_file_info(self.path).size

    def is_file(self) -> bool:
        return self.filesystem.get_file_info(self.path).type == fs.FileType.File

    def is_folder(self) -> bool:
        return self.filesystem.get_file_info(self.path).type == fs.FileType.Directory

    def listing(self) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path, allow_not_found=True)
        return sorted(self.filesystem.get_file_info(selector), key=lambda entry: entry.base_name)

    def children(self, pattern: str = "*") -> list["Location"]:
        names = (entry.base_name for entry in self.listing())
        return [self / name for name in names if fnmatch(name, pattern)]

    def matches(self) -> list["Location"]:
        """What exists at this path, in which `*` and `?` stand for characters of a name."""
        if self.is_file() or self.is_folder():
            return [self]
        if not set("*?") & set(self.path):
            return []
        folders = (folder for folder in self.parent.matches() if folder.is_folder())
        return [child for folder in folders for child in folder.children(self.name)]

    def make_folder(self) -> None:
        if self.is_local:  # an object store has prefixes only
            Path(self.path).mkdir(parents=True, exist_ok=True)

    def delete(self) -> None:
        """Remove a file or a folder. A manifest goes first, so that no part looks whole."""
        with suppress(FileNotFoundError):
            if self.is_file():
                self.filesystem.delete_file(self.path)
            elif self.is_folder():
                (self / MANIFEST).delete()
                self.filesystem.delete_dir(self.path)

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def write_bytes(self, content: bytes) -> None:
        with self._creating() as stream:
            stream.write(content)

    @contextmanager
    def _creating(self) -> Iterator[BinaryIO]:
        """A file that appears whole or not at all."""
        self.parent.make_folder()
        if not self.is_local:
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                yield stream
            return
        partial = Path(f"{self.path}.{os.getpid()}{PARTIAL}")
        try:
            with partial.open("wb") as stream:
                yield stream
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: object) -> None:
        self.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")

    def copy_to(self, target: "Location") -> None:
        """Copy this file."""
        with (
            self.filesystem.open_input_stream(self.path, compression=None) as source,
            target._creating() as sink,
        ):
            shutil.copyfileobj(source, sink, 1 << 24)

    def copy_files_to(self, target: "Location") -> None:
        """Copy the files of this folder, without its subfolders."""
        for child in self.children():
            if child.is_file():
                child.copy_to(target / child.name)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """This file or folder on a local disk: itself, or a copy that lasts for the block."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
            copy = Location(scratch) / self.name
            (self.copy_to if self.is_file() else self.copy_files_to)(copy)
            yield Path(copy.path)

    @contextmanager
    def writing(self, facts: Mapping[str, Any]) -> Iterator[Path]:
        """A local folder whose files replace this one's, and are then sealed with `facts`."""
        self.delete()
        self.make_folder()
        with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
            folder = self if self.is_local else Location(scratch)
            try:
                yield Path(folder.path)
            except (OSError, SafetensorError) as error:
                folder.delete()  # the disk may be full
                # safetensors has the system's error number only in its text.
                if found := re.search(r"os error (\d+)", str(error)):
                    raise OSError(int(found[1]), os.strerror(int(found[1])), str(self)) from error
                raise
            if not self.is_local:
                folder.copy_files_to(self)
        self.seal(facts)

    def seal(self, facts: Mapping[str, Any]) -> None:
        """Declare the files in this folder a whole output."""
        files = {name: size for name, size in self._sizes().items() if not name.endswith(PARTIAL)}
        (self / MANIFEST).write_json({"format": FORMAT, **facts, "files": files})

    def manifest(self) -> dict[str, Any] | None:
        """What `seal` recorded, or None if this output is missing, unfinished or cut short."""
        try:
            manifest = (self / MANIFEST).read_json()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
            return None  # another program's
        require_format(manifest, self / MANIFEST, FORMAT)
        if not isinstance(manifest.get("files"), dict):
            return None
        return manifest if manifest["files"].items() <= self._sizes().items() else None

    def _sizes(self) -> dict[str, int]:
        files = (entry for entry in self.listing() if entry.is_file)
        return {file.base_name: file.size for file in files if file.base_name != MANIFEST}


def require_format(stored: object, where: object, known: int) -> None:
    if not isinstance(stored, dict) or not isinstance(stored.get("format", 0), int):
        raise UserError(f"{where} is damaged: it has no format number.")
    if stored.get("format", 0) > known:
        raise UserError(
            f"{where} has format {stored['format']}, and this release reads up to {known}. "
            "Upgrade lsum."
        )
