"""Finds the files that paths, patterns, folders and URIs name."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

from pyarrow import fs

from lsum_core.documents.corpora import LAYSUMM_FILE, main_file
from lsum_core.documents.formats import FORMATS
from lsum_core.documents.streams import name_parts
from lsum_core.errors import UserError
from lsum_core.storage import Location

log = logging.getLogger(__name__)

MAX_FOLDER_DEPTH = 32
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e|dataset_documentation)(\.\w+)?|dropped\.jsonl", re.I
)
# DuckDB and Polars have this short name for the branch with the Hub's own Parquet copy.
_REVISION_ALIASES = {"~parquet": "refs/convert/parquet"}

Lister = Callable[[Location], list[fs.FileInfo]]


def find_files(patterns: Iterable[str]) -> list[Location]:
    """Return the files that match. `*` and `?` are as in a shell, and a folder is searched."""
    files: list[Location] = []
    for pattern in patterns:
        where = _from_the_hub(pattern) if pattern.startswith("hf://") else _unresolved(pattern)
        if not (matches := where.matches()):
            raise UserError(f"No such file: {pattern if pattern.startswith('hf://') else where}")
        matches = [each for each in matches if not each.name.endswith(".parts")] or matches
        listed = _files_among(matches)
        for match in matches:
            files += [main_file(match, listed)] if match in listed else _in_folder(match)
    return list(dict.fromkeys(files))  # Patterns may overlap.


def _files_among(matches: list[Location]) -> set[Location]:
    """Tell files from folders. In an object store, one listing saves a request for each file."""
    if len(matches) == 1 or matches[0].is_local:
        return {match for match in matches if not match.is_folder()}
    parents = {match.parent for match in matches}
    return {each / entry.base_name for each in parents for entry in each.listing() if entry.is_file}


def _unresolved(pattern: str) -> Location:
    """Locate a path without following a final link, whose target may have a hash for a name."""
    path = PurePath(pattern)
    is_plain = "://" not in pattern and path.name not in ("", "..") and path.name[0] != "~"
    return Location.of(str(path.parent)) / path.name if is_plain else Location.of(pattern)


def _in_folder(folder: Location) -> list[Location]:
    listed = dict.fromkeys(_below(folder, MAX_FOLDER_DEPTH, _lister(folder)))
    found = dict.fromkeys(main_file(file, listed) for file in listed)
    files = [file for file in found if _holds_documents(file)]
    if not files:
        raise UserError(f"{folder} has no file that ends in {', '.join(FORMATS)}.")
    if others := [file.path.removeprefix(f"{folder.path}/") for file in found.keys() - files]:
        some = ", ".join(sorted(others)[:5]) + (", ..." if len(others) > 5 else "")
        log.warning("%s: %d file(s) are not documents: %s", folder, len(others), some)
    return files


def _lister(top: Location) -> Lister:
    """Return a function that lists any folder below `top`. An object store lists all at once."""
    if top.is_local:  # A link may loop there, so folders are listed one by one.
        return Location.listing
    entries = top.filesystem.get_file_info(fs.FileSelector(top.path, recursive=True))
    by_folder: defaultdict[str, list[fs.FileInfo]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.base_name):
        by_folder[entry.path.rpartition("/")[0]].append(entry)
    return lambda folder: by_folder[folder.path]


def _below(folder: Location, depth: int, listing: Lister) -> Iterator[Location]:
    if not depth:
        raise UserError(f"{folder} lies over {MAX_FOLDER_DEPTH} folders deep. Does a link loop?")
    for entry in listing(folder):
        # Skip hidden files, Office's locks, what macOS leaves in an archive, and lsum's own parts.
        name = entry.base_name
        if not (name.startswith((".", "~$", "__MACOSX")) or name.endswith(".parts")):
            child = folder / name
            yield from [child] if entry.is_file else _below(child, depth - 1, listing)


def _holds_documents(file: Location) -> bool:
    if _ABOUT_THE_DATA.fullmatch(file.name) or file.parent.name == "url_lists":  # CNN/DM's splits
        return False
    return name_parts(file)[1] in FORMATS or bool(LAYSUMM_FILE.fullmatch(file.name))


def _from_the_hub(uri: str) -> Location:
    """Download a dataset's files into Hugging Face's cache, since a run reads them repeatedly."""
    from huggingface_hub import parse_hf_uri, snapshot_download
    from huggingface_hub.errors import HfUriError

    remedy = (
        "name a dataset and one split's files, as in "
        "hf://datasets/abisee/cnn_dailymail/3.0.0/train-*.parquet."
    )
    try:
        parsed = parse_hf_uri(uri)
    except HfUriError as error:
        raise UserError(f"{str(error).rstrip('. ')}: {remedy}") from error
    if parsed.type != "dataset" or not (files := parsed.path_in_repo):
        raise UserError(f"{uri}: {remedy}")
    try:
        folder = snapshot_download(
            parsed.id,
            repo_type="dataset",
            revision=_REVISION_ALIASES.get(parsed.revision or "", parsed.revision),
            allow_patterns=[files, f"{files}/*"],
        )
    except Exception as error:  # The Hub's client and its HTTP client have their own errors.
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"Cannot download {uri} from the Hugging Face Hub: {reason}") from error
    return Location.of(str(folder)) / files
