"""Building the tokenised cache: a small corpus in this process, and any other on Ray Data."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

from lsum_core.errors import UserError
from lsum_core.objectives.augment import Augmenter, AugmentSettings
from lsum_core.objectives.objective import DocumentObjective, Objective
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_jobs.cluster.connection import not_shared
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.data.shards import BLOCK_BYTES, COUNTS, read_tables, tokenize

NO_EXAMPLES = (
    "{files}: no sentence of a summary restates a sentence of its text closely enough to learn "
    "from. Add rows that each have one sentence and its plain rewrite."
)


def build_cache(
    corpus: Corpus, objective: Objective, cache: Location, augment: AugmentSettings | None = None
) -> dict[str, Any]:
    """Tokenise the training rows unless that is done, and return the cache's manifest."""
    # Two trials of a search may want the same cache. Their drivers are on one node.
    with FileLock(Path(tempfile.gettempdir(), f"lsum-{fingerprint(str(cache))}.lock")):
        return cache.manifest() or _build(corpus, objective, cache, augment)


def is_light(corpus: Corpus, objective: Objective) -> bool:
    """Return whether Ray Data would take longer to start than to do its one task.

    Finding sentence pairs is never light, since it loads the entailment model.
    """
    return corpus.characters <= BLOCK_BYTES and isinstance(objective, DocumentObjective)


def _build(
    corpus: Corpus, objective: Objective, cache: Location, augment: AugmentSettings | None
) -> dict[str, Any]:
    cache.delete()
    texts = (document.text for document in corpus.documents())
    augmenter = Augmenter.for_texts(texts, augment) if augment else None
    work = partial(tokenize, objective=objective, cache=cache, augmenter=augmenter)
    if is_light(corpus, objective):
        tables = list(read_tables(corpus.reader, enumerate(corpus.files.items())))
        shards = work(pa.concat_tables(tables)).to_pylist() if tables else []
    else:
        from lsum_jobs.data.spread import map_blocks

        shards = map_blocks(corpus, work)

    totals = {key: sum(int(shard[key]) for shard in shards) for key in COUNTS}
    if totals["rows"] != corpus.rows:
        raise UserError("A data file changed while it was read. Run the command again.")
    if not totals["examples"]:
        raise UserError(NO_EXAMPLES.format(files=", ".join(map(str, corpus.files))))
    written = sum(bool(shard["examples"]) for shard in shards)
    if len(cache.children("*.arrow")) < written:  # A new node may not share the folder.
        raise not_shared(cache.parent.parent)
    cache.seal(totals)
    return totals
