"""Which split a file or a document is in."""

import re
from collections.abc import Mapping, Sequence

from lsum_core.documents.streams import name_parts
from lsum_core.storage import Location

SPLITS = ("test", "validation", "train")  # Of two copies, the one in the earlier split stays.

_NAMES = {"train": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
_SHARD = re.compile(r"-\d+-of-\d+.*")  # the suffix that the Hub gives to a split's files


def split_files(path: str) -> list[tuple[Location, str]] | None:
    """Return a folder's files with their splits, if it holds several, as from `data prepare`."""
    if path.startswith("hf://") or not (folder := Location.of(path)).is_folder():
        return None
    names = {file: _SHARD.sub("", name_parts(file)[0].casefold()) for file in folder.children()}
    splits = {file: _NAMES[name] for file, name in names.items() if name in _NAMES}
    if "train" not in splits.values() or len(set(splits.values())) < 2:
        return None
    found = [(file, split) for file, split in splits.items() if file.is_folder() or file.size]
    return sorted(found, key=lambda each: -SPLITS.index(each[1]))


def by_position(
    positions: Sequence[float], shares: Mapping[str, float], settled: Sequence[str | None]
) -> list[str]:
    """Return each document's split: its `settled` one, or else what its own position gives.

    Validation has the lowest positions and test the highest, so neither's share moves the other.
    Only where a split would be empty does it borrow a document.
    """
    low, high = shares.get("validation", 0), 1 - shares.get("test", 0)
    own = ("validation" if at < low else "test" if at >= high else "train" for at in positions)
    splits = [given or split for given, split in zip(settled, own, strict=True)]
    free = sorted((n for n, given in enumerate(settled) if not given), key=positions.__getitem__)
    if free and "train" not in splits:
        splits[free[len(free) // 2]] = "train"
    for split, nearest in (("validation", 0), ("test", -1)):
        spare = [number for number in free if splits[number] == "train"]
        if shares.get(split) and split not in splits and spare and splits.count("train") > 1:
            splits[spare[nearest]] = split
    return splits
