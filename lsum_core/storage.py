"""Files and folders on a disk, or at any URI that pyarrow opens.

S3 has no rename, so an output is written under its own prefix with its manifest last, and
readers trust only manifests.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs
from safetensors import SafetensorError

from lsum_core.errors import UserError

MANIFEST = "manifest.json"
PARTIAL = ".partial"  # a file that is being written, or whose writer was killed
SCRATCH = f".lsum{PARTIAL}"  # the folder inside an output in which `writing` collects its files
SET_ASIDE = "A file that is not as lsum wrote it was in the way, and is now %s."
LARGEST_S3_COPY = 5 << 30  # S3 copies no larger object in one request.
READ_BYTES = 16 << 20  # An object store is asked for this much at a time.
LONGEST_NAME = 255  # bytes, on the usual file systems
FORMAT = 1  # the version of manifests, and of the runs, caches and checkpoints they describe


def without_credentials(text: str) -> str:
    """Return the text without its URIs' users and options, which may hold credentials."""
    user = r"[^/@\s\"]*@|[^/:@\s\"]+:(?!\d+/)[^@\s\"]*@"  # A secret may hold a slash.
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

    def __post_init__(self) -> None:
        longest = max(map(len, self.path.encode(errors="replace").split(b"/")))
        if "\0" in self.path or (self.is_local and longest > LONGEST_NAME):
            raise UserError(f"No file can have the name {self.path[-80:]!r}. Give a file's path.")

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
        """The path or URI that `of` turns back into this location. It may hold credentials."""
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
        """Return what exists at this path, in which `*` and `?` stand for characters of a name."""
        if self.is_file() or self.is_folder():
            return [self]
        if not set("*?") & set(self.path):
            return []
        folders = (folder for folder in self.parent.matches() if folder.is_folder())
        return [child for folder in folders for child in folder.children(self.name)]

    def make_folder(self) -> None:
        if self.is_local:  # An object store has prefixes only.
            Path(self.path).mkdir(parents=True, exist_ok=True)

    def delete(self) -> None:
        """Remove a file, or a scratch folder with all that it holds.

        A manifest goes first, so that no part looks whole. For a folder in which a user may keep
        files, use `delete_output`.
        """
        with suppress(FileNotFoundError):
            if self.is_file():
                self.filesystem.delete_file(self.path)
            elif self.is_folder():
                (self / MANIFEST).delete()
                self.filesystem.delete_dir(self.path)

    def delete_output(self, *patterns: str) -> None:
        """Remove the manifest and the files that match. The folder stays if it holds others."""
        if self.is_folder():
            for each in (self / MANIFEST, self / SCRATCH):
                each.delete()
            for name in self.file_sizes():
                if any(fnmatch(name, pattern) for pattern in patterns):
                    (self / name).delete()
            self.delete_partials(MANIFEST, *patterns)
            self.delete_if_empty()

    def delete_partials(self, *patterns: str) -> None:
        """Remove what killed writers left of the files in this folder that match."""
        if self.is_local:
            for file in self.children(f"*{PARTIAL}"):
                if any(fnmatch(file.name, f"{each}.[0-9]*{PARTIAL}") for each in patterns):
                    file.delete()

    def delete_if_empty(self) -> None:
        if self.is_local:
            with suppress(OSError):
                Path(self.path).rmdir()
        elif self.is_folder() and not self.listing():
            self.filesystem.delete_dir(self.path)

    def set_aside(self) -> "Location":
        """Rename this file to NAME.kept, or to NAME.kept-2 and so on, and return its new place."""
        endings = (".kept" if number == 1 else f".kept-{number}" for number in count(1))
        places = (self.parent / (self.name + ending) for ending in endings)
        place = next(each for each in places if not each.is_file() and not each.is_folder())
        self.filesystem.move(self.path, place.path)
        return place

    def flush(self) -> None:
        """Wait until this folder's files are on the disk. An object store has them already."""
        if self.is_local:
            for path in (*Path(self.path).rglob("*"), Path(self.path)):
                with suppress(OSError):  # Not every system can sync a folder.
                    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                    try:
                        os.fsync(descriptor)
                    finally:
                        os.close(descriptor)

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def write_bytes(self, content: bytes) -> None:
        with self._creating() as stream:
            stream.write(content)

    @contextmanager
    def _creating(self) -> Iterator[BinaryIO]:
        """Yield a stream to this file, which appears whole or not at all."""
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
        """Copy this file. A copy that fails leaves no part of it under the target's name."""
        with (
            self.filesystem.open_input_stream(self.path, compression=None) as source,
            target._creating() as sink,
        ):
            try:
                shutil.copyfileobj(source, sink, READ_BYTES)
            except BaseException:
                if not target.is_local:  # pyarrow cannot abort an upload, and completes it
                    with suppress(OSError):
                        sink.close()
                        target.delete()
                raise

    def duplicate_to(self, target: "Location") -> None:
        """Copy this file to a new name in the same store, if possible without moving its bytes."""
        if self.is_local:
            with suppress(OSError):  # The target may be on another disk, or one without hard links.
                return os.link(self.path, target.path)
        elif self.size <= LARGEST_S3_COPY:
            return self.filesystem.copy_file(self.path, target.path)
        return self.copy_to(target)

    def copy_files_to(self, target: "Location") -> None:
        """Copy the files of this folder, without its subfolders."""
        for child in self.children():
            if child.is_file():
                child.copy_to(target / child.name)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield a local path to this file or folder: its own, or that of a temporary copy."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
            copy = Location(scratch) / self.name
            (self.copy_to if self.is_file() else self.copy_files_to)(copy)
            yield Path(copy.path)

    @contextmanager
    def writing(self, facts: Mapping[str, Any], *, hashed: bool = False) -> Iterator[Path]:
        """Yield an empty local folder, whose files then move here and are sealed with `facts`."""
        with self._scratch() as folder:
            try:
                yield folder
            except SafetensorError as error:
                # safetensors has the system's error number only in its text.
                if found := re.search(r"os error (\d+)", str(error)):
                    raise OSError(int(found[1]), os.strerror(int(found[1])), str(self)) from error
                raise
            (self / MANIFEST).delete()
            files = [file for file in sorted(folder.iterdir()) if file.is_file()]
            for file in files:
                if self.is_local:
                    _follow_umask(file)
                    file.replace(Path(self.path, file.name))
                else:
                    Location(str(file)).copy_to(self / file.name)
        self.seal(facts, [file.name for file in files], hashed=hashed)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        if not self.is_local:
            with tempfile.TemporaryDirectory(prefix="lsum-") as folder:
                yield Path(folder)
            return
        scratch = self / SCRATCH  # It is on the same disk, so that its files move without a copy.
        scratch.delete()
        scratch.make_folder()
        try:
            yield Path(scratch.path)
        finally:
            scratch.delete()  # Free the space, since the disk may be full.
            self.delete_if_empty()

    def seal(
        self, facts: Mapping[str, Any], patterns: Collection[str] = ("*",), *, hashed: bool = False
    ) -> None:
        """Declare the files in this folder that match a whole output.

        An output that users may edit is `hashed`, so that `is_as_sealed` sees any change.
        """
        files = {
            name: size
            for name, size in self.file_sizes().items()
            if any(fnmatch(name, each) for each in patterns) and not name.endswith(PARTIAL)
        }
        hashes = {"sha256": {name: (self / name).sha256() for name in files}} if hashed else {}
        (self / MANIFEST).write_json({"format": FORMAT, **facts, "files": files, **hashes})

    def is_as_sealed(self) -> bool:
        """Return whether this file has its manifest's size, and its hash if that lists one."""
        manifest = self.parent._read_manifest()
        if not manifest or manifest["files"].get(self.name) != self.size:
            return False
        return "sha256" not in manifest or manifest["sha256"].get(self.name) == self.sha256()

    def sha256(self) -> str:
        with self.filesystem.open_input_stream(self.path, None, READ_BYTES) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def manifest(self) -> dict[str, Any] | None:
        """Return what `seal` recorded, or None if the output is missing, unfinished or cut."""
        manifest = self._read_manifest()
        is_whole = manifest and manifest["files"].items() <= self.file_sizes().items()
        return manifest if is_whole else None

    def listed_files(self) -> dict[str, int] | None:
        """Return the sizes that `seal` recorded, whether or not the files still have them."""
        manifest = self._read_manifest()
        return manifest["files"] if manifest else None

    def _read_manifest(self) -> dict[str, Any] | None:
        try:
            manifest = (self / MANIFEST).read_json()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
            return None  # It is another program's.
        require_format(manifest, self / MANIFEST, FORMAT)
        return manifest if isinstance(manifest.get("files"), dict) else None

    def file_sizes(self) -> dict[str, int]:
        """Return the size of each file in this folder but its manifest."""
        files = (entry for entry in self.listing() if entry.is_file)
        return {file.base_name: file.size for file in files if file.base_name != MANIFEST}


def _follow_umask(file: Path) -> None:
    """Give a file in a new folder the usual mode, since safetensors creates its files as 0600.

    The folder's mode shows the umask, which a process can read only by changing it.
    """
    with suppress(OSError):  # Some network and FAT disks have no modes.
        file.chmod(file.parent.stat().st_mode & 0o666)


def require_format(stored: object, where: object, known: int) -> None:
    if not isinstance(stored, dict) or not isinstance(stored.get("format", 0), int):
        raise UserError(f"{where} is damaged: it has no format number.")
    if stored.get("format", 0) > known:
        raise UserError(
            f"{where} has format {stored['format']}, and this release reads up to {known}. "
            "Upgrade lsum."
        )
