"""`omopmap export`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from omopmap.cli.saving import ForceOption, cdm_inputs
from omopmap.errors import OmopmapError

if TYPE_CHECKING:
    from omopmap.exports.specification import Specification

_DIALECTS = "postgres, duckdb, tsql, mysql, oracle, snowflake, bigquery, redshift or databricks"


def export(
    format: Annotated[str, Option(help="csv, xlsx, html, riah, sssom, sql or dbt.")],
    out: Annotated[Path, Option(help="The file to write; for dbt, a folder or a .zip.")],
    name: Annotated[str | None, Argument(help="A source in the workspace.")] = None,
    release: Annotated[
        int | None, Option(help="Which release of NAME. Default: the newest, or else the draft.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="The draft of NAME, with its guesses.")] = False,
    dictionary: Annotated[
        list[str] | None, Option(help="Instead of NAME: a dictionary. Repeat it for more files.")
    ] = None,
    mapping: Annotated[Path | None, Option(help="The mapping of --dictionary.")] = None,
    cdm: Annotated[
        str | None, Option(help="The CDM of --mapping: a version or a path. Default: 5.4.")
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Count arrows that are not marked complete as decided.")
    ] = False,
    dialect: Annotated[str, Option(help=f"For sql and dbt: {_DIALECTS}.")] = "postgres",
    force: ForceOption = False,
) -> None:
    """Write a mapping for Rabbit-in-a-Hat, Excel, an ETL document, SSSOM, SQL or dbt."""
    from omopmap.exports import formats
    from omopmap.service.saving import save_export

    if name and not (dictionary or mapping or cdm or trust or (draft and release is not None)):
        chosen, which = _from_workspace(name, release, draft)
    elif dictionary and mapping and not (name or draft or release is not None):
        chosen, which = _from_files(dictionary, mapping, cdm or "5.4", trust), str(mapping)
    else:
        raise OmopmapError(
            "Give either NAME, with --release or --draft if you wish, "
            "or both --dictionary and --mapping, with --cdm and --trust if you wish."
        )
    inputs: list[Path | str] = [
        *(dictionary or ()),
        *filter(None, [mapping]),
        *(cdm_inputs(cdm) if cdm else ()),
    ]
    save_export(format, formats.export(format, chosen, dialect=dialect), out, inputs, force=force)
    counts = Counter(pair.status for pair in chosen.pairs)
    rows = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    typer.echo(f"Wrote {out} from {which}. Rows: {rows or 'none'}.")


def _from_workspace(name: str, release: int | None, draft: bool) -> tuple["Specification", str]:
    from omopmap.service.exporting import specification_of
    from omopmap.store.workspace import open_workspace

    return specification_of(open_workspace(create=False), name, release=release, draft=draft)


def _from_files(files: Sequence[str], mapping: Path, ref: str, trust: bool) -> "Specification":
    from omopmap.exports.specification import Specification
    from omopmap.readers.cdm import read_cdm_definition
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.readers.document import Document
    from omopmap.readers.mapping import read_mapping
    from omopmap.readers.mappings.annotations import read_annotations

    cdm, dictionary = read_cdm_definition(ref), read_dictionary(files).dictionary
    pairs = read_mapping(mapping, dictionary, cdm, trust=trust)
    annotations = read_annotations(mapping, dictionary, cdm)
    return Specification(Document(files[0]).stem, dictionary, cdm, pairs, annotations)
