"""Writing small inputs, and looking at what was read from them."""

import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter

from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary

MARKER = "Zq7marker"
"""Stands for a patient's value, which must be found nowhere afterwards."""


def write(path, content):
    """Text, bytes, or for `.xlsx` a dict of sheets, each a list of rows or bar-separated text."""
    if path.suffix != ".xlsx" or isinstance(content, bytes):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in content.items():
            sheet = book.add_worksheet(name)
            if isinstance(rows, str):
                rows = [line.split("|") for line in rows.split("\n")]
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def zipped(parts):
    """The bytes of a zip file with these texts in it."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


def outline(*paths):
    """Each column as `table.name|type|description`, without trailing bars."""
    columns = read_dictionary(paths).dictionary.columns
    return [f"{c.table}.{c.name}|{c.type}|{c.description}".rstrip("|") for c in columns]


def descriptions(*paths):
    return {table.name: table.description for table in read_dictionary(paths).dictionary.tables}


def keys(*paths):
    """The primary keys' columns, and what each foreign key points to."""
    columns = read_dictionary(paths).dictionary.columns
    primary = [f"{c.table}.{c.name}" for c in columns if c.primary_key]
    return primary, {f"{c.table}.{c.name}": c.references for c in columns if c.references}


def notes(*paths):
    return "\n".join(read_dictionary(paths).notes)


def refusal(*paths):
    with pytest.raises(InputError) as caught:
        read_dictionary(paths)
    return caught.value


def specification(path, tables, arrows, deleted=(), **field_members):
    """A Rabbit-in-a-Hat file. `tables` gives the source's columns by table, each arrow is
    ("table.column", "table.field", members), and `deleted` table pairs have lost their arrow."""
    databases = {"sourceDb": {}, "cdmDb": {}}
    ids = iter(range(1, 10_000))

    def place(database, name):
        table, _, field = name.partition(".")
        empty = {"@id": next(ids), "name": table, "isStem": table == "stem_table", "fields": {}}
        node = databases[database].setdefault(table, empty)
        fields = node["fields"].setdefault("@items", [])
        if field not in [f["name"] for f in fields]:
            fields.append({"@id": next(ids), "name": field, "type": None, **field_members})
        return node, next(f for f in fields if f["name"] == field)

    def arrow(source, target, **members):
        return {"sourceItem": {"@ref": source}, "cdmItem": {"@ref": target}, **members}

    for table, columns in tables.items():
        for name, details in columns.items():
            place("sourceDb", f"{table}.{name}")[1].update(details)
    between, live = {}, {}
    for source, target, members in arrows:
        (table, column), (cdm_table, field) = place("sourceDb", source), place("cdmDb", target)
        pair = table["@id"], cdm_table["@id"]
        between.setdefault(pair, []).append(arrow(column["@id"], field["@id"], **members))
        if (table["name"], cdm_table["name"]) not in deleted:
            live[pair] = arrow(*pair)
    root = {name: {"tables": {"@items": list(it.values())}} for name, it in databases.items()}
    root["tableToTableMaps"] = list(live.values())
    root["tableMapToFieldToFieldMaps"] = {
        "@keys": [arrow(*pair) for pair in between],
        "@items": [{"@items": listed} for listed in between.values()],
    }
    content = json.dumps(root).encode()
    return write(path, gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
