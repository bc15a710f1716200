"""Making the search indexes: names by their words, and words by their trigrams."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tantivy import Document, Index, SchemaBuilder

from omopmap.progress import progress
from omopmap.vocabulary.kinds import NameKinds
from omopmap.vocabulary.parts import IndexTables
from omopmap.vocabulary.words import SHORTEST_MISSPELT, WORDS, plain, trigrams

_AT_ONCE = 50_000
_MEMORY = 1_000_000_000


def index_words(tables: Path, folder: Path) -> None:
    """Write the folders `names` and `spellings`."""
    schema = (
        SchemaBuilder()
        .add_text_field("text", tokenizer_name="words", index_option="freq")
        .add_unsigned_field("row", fast=True)
        .add_unsigned_field("kind", indexed=True)
    )
    names = _write(schema, folder / "names", _names(tables))
    found = names.searcher().terms_with_prefix("text", "")
    words = sorted(word for word, _ in found if word.isalpha() and len(word) >= SHORTEST_MISSPELT)
    schema = (
        SchemaBuilder()
        .add_text_field("grams", tokenizer_name="whitespace", index_option="freq")
        .add_unsigned_field("number", fast=True)
    )
    _write(schema, folder / "spellings", _spellings(words))
    (folder / "spellings/words.txt").write_text("\n".join(words), "utf-8")


def _write(schema: SchemaBuilder, folder: Path, documents: Iterable[Document]) -> Index:
    folder.mkdir()
    index = Index(schema.build(), str(folder))
    index.register_tokenizer("words", WORDS)
    # One thread keeps the documents in order, so that ties are always broken the same way.
    writer = index.writer(_MEMORY, num_threads=1)
    try:
        for document in documents:
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
    except ValueError as error:  # Tantivy's error for a full disk, too.
        raise OSError(str(error)) from error
    index.reload()
    return index


def _names(folder: Path) -> Iterator[Document]:
    tables = IndexTables(folder)
    blocks = [
        (each.kind, start, min(start + _AT_ONCE, each.stop))
        for each in NameKinds(folder, tables).ranges
        for start in range(each.start, each.stop, _AT_ONCE)
    ]
    query = "SELECT row, text FROM names WHERE row >= ? AND row < ?"
    for kind, start, stop in progress(blocks, "Indexing words"):
        for row, text in tables.rows(query, start, stop):
            document = Document()
            document.add_text("text", plain(text))
            document.add_unsigned("row", row)
            document.add_unsigned("kind", kind)
            yield document


def _spellings(words: list[str]) -> Iterator[Document]:
    for number, word in enumerate(words):
        document = Document()
        document.add_text("grams", " ".join(trigrams(word)))
        document.add_unsigned("number", number)
        yield document
