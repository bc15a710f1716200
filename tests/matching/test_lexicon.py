"""A site's own lexicon."""

import re
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.errors import InputError
from omopmap.matching import lexicon
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.matcher import Matcher

LINES = "# Ours\npatient: klnt\nbirth: gbrt\ndate: dtm\nsex: gslcht\nheight: größe\n"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    return tmp_path / "ours.txt"


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        LINES.replace("\n", "\r").encode(),
        LINES.replace("ö", "o\u0308").replace(": ", " :\xa0").encode(),
        LINES.replace(": klnt", ":\tklnt; psid").title().encode(),
    ],
    ids=["BOM", "UTF-16", "Notepad", "CR", "decomposed", "capitals and semicolons"],
)
def test_a_lexicon_means_the_same_however_it_was_saved(file, saved):
    file.write_bytes(saved)
    assert load_lexicon().spell_out("klnt_gbrtdtm_größe") == "patient birth date height"


@pytest.mark.parametrize(
    "line",
    [
        *(f"klnt{between}patient" for between in ("=", ",", ";", "\t", " ", " -> ", "\uff1a")),
        '"patient: klnt, psid"',
        '  "patient": "klnt",',
        "patient: [klnt]",
        "- patient: klnt",
        ": klnt",
        "patient: klnt_nr",
        "klnt: patient",
        "death: gbrt",
    ],
)
def test_a_line_that_would_not_do_what_it_says_is_refused_by_its_row(file, line):
    file.write_text(f"birth: gbrt\n\n{line}\nsex: gslcht\n")
    with pytest.raises(InputError, match=re.escape(f"{file}, row 3: ")) as raised:
        load_lexicon()
    assert len(raised.value.faults) == 1


def test_an_inferred_encoding_is_named_once(file, caplog):
    text = "# Сокращения нашей больницы\npatient: пациент больной\ndate: дата\n"
    file.write_bytes(text.encode("cp1251"))
    assert [load_lexicon().spell_out(name) for name in ("дата", "пациент")] == ["date", "patient"]
    assert caplog.text.count("cp1251") == 1


def test_a_missing_lexicon_is_named(file):
    with pytest.raises(InputError, match=r"ours\.txt"):
        load_lexicon()


def test_the_built_in_lines_are_a_good_site_lexicon_and_change_nothing(monkeypatch):
    plain = Matcher().version
    monkeypatch.setenv("OMOPMAP_LEXICON", str(lexicon._BUILT_IN))
    assert Matcher().version == plain


def test_only_a_change_of_meaning_changes_the_version_and_none_changes_the_model(file):
    def version(text):
        file.write_text(text)
        return Matcher().version

    plain, ours, other = version(""), version(LINES), version(LINES.replace("dtm", "dtum"))
    assert len({plain, ours, other}) == 3
    assert {own.split("-")[0] for own in (plain, ours, other)} == {Matcher().model.digest}
    assert version("# Nothing yet\n") == plain
    assert version("\n".join(LINES.split("\n")[::-1]) + "\nsex | gender") == ours


@given(st.text(ascii_lowercase + "éж", min_size=1, max_size=50))
def test_any_abbreviation_that_is_accepted_is_spelled_out(tmp_path_factory, abbreviation):
    file = tmp_path_factory.getbasetemp() / "lexicon.txt"
    file.write_text(f"patient: {abbreviation}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMOPMAP_LEXICON", str(file))
        assert load_lexicon().spell_out(f"{abbreviation.upper()}_1") == "patient 1"
