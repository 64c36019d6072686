"""The tokenised cache: Arrow shards that are mapped into memory and read a row at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lsum_core.models.example import Record
from lsum_core.storage import Location

# Part of every fingerprint. Raise it when the same documents would give other records.
# A better number check does not count, though it moves the controls' conditioning a little.
PREPROCESSING_VERSION = 1

SCHEMA = pa.schema(
    {
        "order": pa.int64(),  # Shards are written in parallel, so a row has its document's place.
        "source": pa.list_(pa.int32()),
        "target": pa.list_(pa.int32()),
        "labels": pa.list_(pa.int8()),
        "sentence_ends": pa.list_(pa.int32()),
        "passages": pa.list_(pa.list_(pa.float32())),  # this and the next only with controls
        "words": pa.list_(pa.int32()),  # the word counts of the whole source and target
        "source_cut": pa.bool_(),
        "target_cut": pa.bool_(),
    }
)


def write_shard(cache: Location, records: list[Record]) -> None:
    """Write a shard named after its first row, so that a retried task overwrites its own file."""
    table = pa.Table.from_pylist(records, schema=SCHEMA)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, SCHEMA) as writer:
        writer.write_table(table)
    (cache / f"{records[0]['order']:016x}.arrow").write_bytes(sink.getvalue())


class Dataset:
    """The cache's rows in the corpus's order. It holds 8 bytes a row; the rest stays on disk."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._positions = np.argsort(table["order"].to_numpy(), kind="stable")

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, row: int) -> Record:
        return self._table.slice(self._positions[row], 1).to_pylist()[0]

    def target_lengths(self, special_tokens: int) -> NDArray[np.int32]:
        """Return each target's length in tokens, without the special tokens around it."""
        return (pc.list_value_length(self._table["target"]).to_numpy() - special_tokens).clip(0)


@contextmanager
def open_dataset(cache: Location) -> Iterator[Dataset]:
    manifest = cache.manifest()
    assert manifest is not None, f"{cache} has not been built"
    with cache.reading() as folder:
        tables = []
        for shard in manifest["files"]:
            with pa.memory_map(str(folder / shard)) as file:  # The map outlives its descriptor.
                tables.append(pa.ipc.open_file(file).read_all())
        yield Dataset(pa.concat_tables(tables))
