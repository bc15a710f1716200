import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from omopmap.exports.formats import FORMATS
from omopmap.readers.mapping import read_mapping
from omopmap.readers.values import read_values
from omopmap.schema.release import Manifest, Progress
from tests.exports.mappings import exported
from tests.exports.test_values import mapped

SIGNED_AT = datetime(2030, 5, 6, 7, 8, tzinfo=UTC)
MANIFEST = Manifest("s", 12, "lead1", SIGNED_AT, 1, "", "5.4", "", 0, "0" * 64, Progress(*[0] * 7))
SIGNATURE = b"Release 12, signed by lead1 on 2030-05-06 07:08 UTC"


def unpacked(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"stcm"}))
def test_an_export_says_which_release_it_is_and_who_signed(format):
    said = b"number: 12\n  signed_by: lead1" if format == "yaml" else SIGNATURE
    assert said in unpacked(exported(format, replace(mapped(), release=MANIFEST)))


def test_value_maps_that_were_added_are_not_passed_off_as_signed():
    amended = replace(mapped(), release=MANIFEST, amended=True)
    assert SIGNATURE + b", with value maps that were added after" in exported("html", amended)


@pytest.mark.parametrize("format", ["csv", "xlsx", "riah", "values", "usagi", "sssom"])
def test_the_signature_changes_nothing_that_is_read_back(format, tmp_path):
    spec, path, read = mapped(), tmp_path / f"mapping{FORMATS[format].suffix}", []
    for release in (None, MANIFEST):
        path.write_bytes(exported(format, replace(spec, release=release)))
        if format in ("csv", "xlsx", "riah"):
            read.append(read_mapping(path, spec.dictionary, spec.cdm))
        else:
            read.append(read_values(path, spec.dictionary, spec.pairs))
    assert read[0] == read[1] != []
