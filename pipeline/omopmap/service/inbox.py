"""The folder where a dictionary is dropped to become a source."""

import re
from pathlib import Path

CODES = "codes"
"""The folder, inside a source's own, that holds its code lists."""

# Temporary and hidden files that editors, browsers and file managers leave behind.
_IGNORED_STARTS = (".", "~$")
_IGNORED_ENDS = ("~", ".tmp", ".part", ".filepart", ".crdownload", "thumbs.db", "desktop.ini")
_EXTENSION = r"\.(?:[ct]sv|txt|xls[xm]?|ods|sql|ddl|json|ya?ml|xml|md|html?|docx)"
_BACKUP = re.compile(
    rf"""
    \.(?:bak|bkp|backup|old|orig|save|swp)\d*(?:\.|$)  # ward.bak, ward.old.csv
    | {_EXTENSION}(?!(?:.*{_EXTENSION})?(?:\.gz)?$)[\W_\d]  # ward.csv.1, ward.csv-2027-01-02
    """,
    re.IGNORECASE | re.VERBOSE,
)


def list_inbox(inbox: Path) -> dict[str, list[Path]]:
    """Each source's files: those that have its name, and those in a folder of its name."""
    spellings: dict[str, str] = {}
    sources: dict[str, list[Path]] = {}
    for entry in _entries(inbox):
        name = entry.name if entry.is_dir() else Path(entry.name.removesuffix(".gz")).stem
        for file in _files(entry):
            sources.setdefault(spellings.setdefault(name.casefold(), name), []).append(file)
    return sources


def list_code_lists(inbox: Path) -> dict[str, list[Path]]:
    """The files in each `NAME/codes/` folder, by the source's name."""
    folders = (folder for folder in _nested(inbox) if folder.name.casefold() == CODES)
    return {folder.parent.name: files for folder in folders if (files := _files(folder))}


def unread_folders(inbox: Path) -> list[Path]:
    """The folders that lie too deep to be read."""
    found: list[Path] = []
    for folder in _nested(inbox):
        found += _folders(folder) if folder.name.casefold() == CODES else [folder]
    return found


def _nested(inbox: Path) -> list[Path]:
    return [inner for outer in _folders(inbox) for inner in _folders(outer)]


def _folders(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.is_dir()]


def _files(entry: Path) -> list[Path]:
    return [file for file in (_entries(entry) if entry.is_dir() else [entry]) if file.is_file()]


def _entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.glob("*")
        if not entry.name.startswith(_IGNORED_STARTS)
        if not entry.name.casefold().endswith(_IGNORED_ENDS)
        if not _BACKUP.search(entry.name)
    )
