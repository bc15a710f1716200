"""The folder where a dictionary is dropped to become a source."""

from pathlib import Path

# Temporary and hidden files that editors, browsers and file managers leave behind.
_IGNORED_STARTS = (".", "~$")
_IGNORED_ENDS = ("~", ".tmp", ".part", ".filepart", ".crdownload", "thumbs.db", "desktop.ini")


def list_inbox(inbox: Path) -> dict[str, list[Path]]:
    """Each source's files: those that have its name, and those in a folder of its name."""
    spellings: dict[str, str] = {}
    sources: dict[str, list[Path]] = {}
    for entry in _entries(inbox) if inbox.is_dir() else []:
        name = entry.name if entry.is_dir() else Path(entry.name.removesuffix(".gz")).stem
        for file in _files(entry):
            sources.setdefault(spellings.setdefault(name.casefold(), name), []).append(file)
    return sources


def _files(entry: Path) -> list[Path]:
    if entry.is_dir():
        return [file for file in _entries(entry) if file.is_file()]
    return [entry] if entry.is_file() else []


def _entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.glob("*")
        if not entry.name.startswith(_IGNORED_STARTS)
        if not entry.name.casefold().endswith(_IGNORED_ENDS)
    )
