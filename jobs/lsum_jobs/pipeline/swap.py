"""Replacing a run's model and its scores, so that a failure at any moment leaves a whole model.

The new ones are written to a staging folder, the model's manifest last. Until that manifest exists,
the old ones are untouched. Once it exists, lsum reads the staged ones (`readable_folder`), and
they are copied into place. That step can be repeated, so the next run finishes an interrupted one.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from lsum_core.runs import MODEL, SPLITS, STAGING, is_swapping
from lsum_core.storage import MANIFEST, Location
from lsum_jobs.evaluation import output

# transformers opens no folder without this file, so it is removed first and put in place last.
CONFIG_FILE = "config.json"
# The files that lsum or transformers would take for a part of the model.
MODEL_FILES = (
    CONFIG_FILE,
    "generation_config.json",
    "lsum.json",
    "README.md",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
    "trained_on.npy",
    "controls.safetensors",
    "extractive_head.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "vocab.json",
    "merges.txt",
)


@contextmanager
def staging(out: Location) -> Iterator[Location]:
    """Yield a staging folder. Write `validation`, then `model`, whose manifest commits both."""
    finish(out)
    try:
        yield out / STAGING
    except BaseException:
        with suppress(OSError):  # If the storage is unreachable, the next run clears the folder.
            if not is_swapping(out):
                (out / STAGING).delete()
        raise


def is_unfinished(out: Location) -> bool:
    """Return whether an export was stopped, before or after its model was whole."""
    return (out / STAGING).is_folder()


def finish(out: Location) -> list[Location]:
    """Put a whole staged model in place, or discard an unfinished one.

    Return the new places of the user's files that were in the way.
    """
    staged, moved = out / STAGING, []
    if manifest := (staged / MODEL).manifest():
        staged.flush()  # A power cut must not lose the new model after the old one is gone.
        # A link leads to a folder of the user's own, such as a model that is being served.
        for place in (out / name for name in (*SPLITS, MODEL)):
            if place.is_local and Path(place.path).is_symlink():
                moved.append(place.set_aside())
        # The old scores go first and the new ones come last, so no model lies beside another's.
        for split in SPLITS:
            moved += output.clear(out / split)
        moved += _clear_model(out / MODEL, manifest["files"])
        for name in (MODEL, *SPLITS):
            _copy_into_place(staged / name, out / name)
        (staged / MODEL / MANIFEST).delete()
    staged.delete()
    return moved


def _clear_model(folder: Location, incoming: Collection[str]) -> list[Location]:
    """Delete the files that lsum wrote, and rename others that would join the new model."""
    # The manifest stays until the next one overwrites it, since it shows whose the files are.
    listed, moved = folder.listed_files(), []
    for name in sorted(folder.file_sizes(), key=lambda name: name != CONFIG_FILE):
        if name not in incoming and not any(fnmatch(name, each) for each in MODEL_FILES):
            continue
        if (folder / name).is_as_sealed():
            (folder / name).delete()
        elif listed is None or name in listed or name in incoming:
            moved.append((folder / name).set_aside())
    if listed is None and (folder / MANIFEST).is_file():
        moved.append((folder / MANIFEST).set_aside())
    return moved


def _copy_into_place(source: Location, target: Location) -> None:
    if manifest := source.manifest():
        names = sorted(manifest["files"], key=lambda name: name == CONFIG_FILE)
        target.delete_partials(MANIFEST, *names)
        # The manifest goes first, so that a repeat knows the files as lsum's. It does not make the
        # folder look whole, since the files that it lists are missing.
        (target / MANIFEST).write_json(manifest)
        for name in names:
            (source / name).duplicate_to(target / name)
        target.flush()
