"""Tables as Parquet files in the workspace. pyarrow is imported late, to keep `status` fast."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from omopmap.errors import StoreError
from omopmap.store.files import Files


def encode(columns: Mapping[str, Any], about: object) -> bytes:
    """A file of `columns`, with `about` as JSON in its metadata."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    table = pa.table(columns, metadata={"omopmap": json.dumps(about)})
    pq.write_table(table, sink, use_dictionary=False, write_page_checksum=True)
    return bytes(sink.getvalue())


def keep(files: Files, folder: str, columns: Mapping[str, Any], about: object) -> str:
    """Write a Parquet file named by the hash of its content, and return its path."""
    digest = hashlib.sha256(json.dumps([columns, about]).encode()).hexdigest()
    path = f"{folder}/{digest[:16]}.parquet"
    files.write({path: encode(columns, about)})
    return path


def read(files: Files, path: str) -> tuple[Any, Any]:
    """Read a file's Arrow table, and the JSON metadata that `encode` stored with it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    content = pa.BufferReader(files.read(path))
    try:
        table = pq.ParquetFile(content, page_checksum_verification=True).read()
    except (pa.ArrowException, OSError) as error:
        raise StoreError(f"{files.locate(path)} is damaged, or is not a whole copy.") from error
    return table, json.loads(table.schema.metadata[b"omopmap"])
