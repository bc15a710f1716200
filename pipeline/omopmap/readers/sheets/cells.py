"""What a cell looks like: a data type, a column's name, a description, or a value of a record."""

import re

from omopmap.readers.sheets.header_words import plain

_TYPE_WORD = re.compile(
    r"n?(var)?char\w*|(tiny|small|medium|big|long|u)?(int|text|blob|serial)|integer|n[tc](ext|lob)|"
    r"str|string|num|number|numeric\w*|dec|decimal|float|double|real|money|bool|boolean|logical|"
    r"(small)?date(time\w*)?|time(stamp\w*)?|bit|bytea?|(var)?binary|clob|jsonb?|xml|uuid|enum|"
    r"radio|checkbox|dropdown|yesno|calc|uniqueidentifier|categor\w+|factor|continuous|nominal|ordinal|alpha(num\w*)?|"
    r"te[kx]s?t[eo]?|testo|datum|data|dato|fecha|zahl|enti?er[o]?|inteiro|numer\w+|tal|getal|heltal"
)
_TYPE_MODIFIER = re.compile(
    r"varying|precision|with(out)?|zone|unsigned|not|null|max|long|short|free|[nl]?tz"
)
# Words that most dictionaries use, in names and in descriptions, and that are nobody's name.
_COMMON_WORDS = """
    id identifier key code cd name nm surname forename type date dt dttm datetime time timestamp
    year month age sex gender race ethnicity birth dob death number num nr flag status source
    value unit units amount count total start end description desc category indicator address
    postcode zip phone email mrn ssn weight height diagnosis procedure visit encounter whether
    datum nummer geschlecht alter fecha codigo sexo edad nombre sexe nom numero data nome kod
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*")
_CODE_NAME = re.compile(
    r"[a-zà-ÿ]+([A-Z][A-Za-z]*|(_[a-z]+){2,})?|"  # hgb, wardRef, days_on_ward
    r"[A-Za-z_]+(\d\d?[A-Za-z_]+)*\d\d?[A-Za-z_]*|"  # q1, but not P001
    r"[B-DF-HJ-NP-TV-XZ]{3,4}"  # WBC
)
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{2,4}", re.IGNORECASE)
_COMPOUND = re.compile(r"\w+(date|datum|code|nummer)|(pat|patient|person|u?subj|subject)(id|no)")
_DATE = re.compile(
    r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./ -](\d\d?|[A-Za-z]{3})[./ -]\d{4}|\d\d?/\d\d?/\d\d)"
    r"\b.{0,20}"
)
_DATE_TIME = re.compile(r"[\d./-]{8,10}[ T]\d\d?:\d\d.*")
_IDENTIFIER = re.compile(r"[A-Za-z]{0,4}-?\d{5,}|\d{3}[ -]\d{2,3}[ -]\d{4}")
_NUMBER = re.compile(r"[\d\s.,:/+-]*\d[\d\s.,:/+-]*")


def is_data_type(cell: str) -> bool:
    """Whether a cell names a data type and nothing else, as `double precision` does."""
    words = re.findall(r"[^\W\d_]+", cell.casefold().partition("(")[0])
    types = [word for word in words if not _TYPE_MODIFIER.fullmatch(word)]
    return bool(types) and all(map(_TYPE_WORD.fullmatch, types))


def is_common_name(cell: str) -> bool:
    """Whether a cell is made like the usual names of columns: `visit_id`, "Date of birth"."""
    if any(map(str.isdigit, cell)):  # "Name 1" and ID_001 number people.
        return False
    parts = [plain(part) for part in _PART.findall(cell)]
    return any(part in _COMMON or _COMPOUND.fullmatch(part) for part in parts)


def is_column_name(cell: str) -> bool:
    """Whether a name looks like a column's, and unlike a person's name or number.

    >>> all(map(is_column_name, ["hgb", "q1", "WBC", "visit_id", "Date seen"]))
    True
    >>> any(map(is_column_name, ["Ann Key", "OKAFOR", "okafor_mary", "McKay", "PT_0001"]))
    False
    """
    if " " in cell:
        return is_common_name(cell) and not (cell.istitle() or cell.isupper())
    return is_common_name(cell) or _CODE_NAME.fullmatch(cell) is not None


def is_abbreviated(cell: str) -> bool:
    """Whether a name has a short part with no vowel, and is not a numbered one such as PT_001.

    >>> [is_abbreviated(name) for name in ("hh_no", "SBP", "okafor_mary", "McKay", "PT_001")]
    [True, True, False, False, False]
    """
    parts = cell.split("_")
    return not re.search(r"\d{3}| ", cell) and any(_CONSONANTS.fullmatch(part) for part in parts)


def is_technical(cell: str) -> bool:
    """Whether a name is more than a plain word with capitals: `hb`, `PAT_NO` or `wardRef`."""
    return " " not in cell and not (cell.isalpha() and (cell.istitle() or cell.isupper()))


def has_common_word(cell: str) -> bool:
    """Whether a text has a word that descriptions often have, such as "date" or "code"."""
    return any(plain(word) in _COMMON for word in cell.split())


def is_description(cell: str) -> bool:
    """Whether a text reads like a description, and not like a name, an address or a number."""
    first, *rest = cell.split()
    lower = any(word.isalpha() and word.islower() for word in rest)
    shouted = cell.isupper() and len(rest) > 1
    # Text in a script without spaces or capitals, such as Chinese, always passes.
    phrase = not first[0].isdigit() and (lower or shouted or max(cell) >= "\u2e80")
    return phrase or has_common_word(cell)


def abbreviations(name: str, text: str) -> set[str]:
    """The beginnings of the words of `text` that are found in `name`: "pat" of "Patient".

    A capitalised word that is a whole part of a name does not count: notes do mention a person.
    """
    letters, parts = plain(name), set(map(plain, _PART.findall(name)))
    words = [word for word in re.findall(r"\w+", text) if word.isalpha()]
    words = [word for word in words if word.islower() or plain(word) not in parts]
    return {stem for word in words if len(stem := plain(word)[:3]) == 3 and stem in letters}


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def is_date_time(cell: str) -> bool:
    return _DATE_TIME.fullmatch(cell) is not None and not cell.endswith("00:00:00")


def is_date_or_identifier(cell: str) -> bool:
    return is_date(cell) or _IDENTIFIER.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a cell is only digits and punctuation, as a number or a date is."""
    return _NUMBER.fullmatch(cell) is not None
