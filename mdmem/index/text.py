"""The keyword index. Notes and passages have a Tantivy index each, for their own statistics."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import tantivy

from mdmem.errors import MdmemError
from mdmem.index.languages import LANGUAGES
from mdmem.index.record import Record

# A writer that fills its heap starts another segment, and segments must be merged.
LEAST_HEAP_BYTES, MOST_HEAP_BYTES, HEAP_PER_BYTE = 24_000_000, 64_000_000, 3
TABLES = ("notes", "passages")


class DamagedIndex(Exception):
    """Derived files cannot be read, so they are to be built again."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("note", indexed=True, fast=True)
    builder.add_unsigned_field("passage", fast=True)
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    # `analysis` has already made the terms.
    builder.add_text_field("name", tokenizer_name="whitespace")
    builder.add_text_field("text", tokenizer_name="whitespace")
    return builder.build()


SCHEMA = _schema()


@contextmanager
def _tantivy_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Tantivy reports every failure as a ValueError, or as a panic, which is no Exception.
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        if "StorageFull" in str(error) or "No space left" in str(error):
            raise MdmemError("storage", "the disk is full", "free some space") from error
        raise DamagedIndex(str(error)) from error


class Table:
    def __init__(self, folder: Path, *, create: bool) -> None:
        with _tantivy_errors():
            if create:
                folder.mkdir()
                self.index = tantivy.Index(SCHEMA, str(folder))
            else:
                self.index = tantivy.Index.open(str(folder))
            self.index.config_reader("manual")
            self.searcher = self.index.searcher()

    def reload(self) -> None:
        with _tantivy_errors():
            self.index.reload()
            self.searcher = self.index.searcher()

    def frequency(self, term: str, field: str = "text") -> int:
        with _tantivy_errors():
            return self.searcher.doc_freq(field, term)

    def terms_starting(self, start: str, limit: int) -> list[tuple[str, int]]:
        """Return the commonest terms that start so, each with its frequency."""
        with _tantivy_errors():
            return self.searcher.terms_with_prefix("text", start, limit=limit)

    def size(self) -> int:
        """Count its documents as BM25 does, with the removed ones that no merge has dropped yet."""
        return sum(self.frequency(language, "language") for language in LANGUAGES)

    def best(self, query: tantivy.Query, limit: int) -> list[tuple[float, int, int]]:
        """Return the score, note and passage of the best matches."""
        with _tantivy_errors():
            limit = min(limit, self.searcher.num_docs)
            hits = self.searcher.search(query, limit, count=False).hits if limit else []
            addresses = [address for _, address in hits]
            notes = self.searcher.fast_field_values("note", addresses)
            passages = self.searcher.fast_field_values("passage", addresses)
        rows = zip(hits, notes, passages, strict=True)
        return [(score, int(note or 0), int(passage or 0)) for (score, _), note, passage in rows]


class TextIndex:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.notes, self.passages = (Table(folder / name, create=create) for name in TABLES)

    def reload(self) -> None:
        self.notes.reload()
        self.passages.reload()

    @contextmanager
    def writing(self, size: int) -> Iterator["TextWriter"]:
        """Open a writer for `size` bytes of notes, and commit it at the end.

        The caller holds the index lock, since Tantivy allows one writer.
        """
        heap = min(LEAST_HEAP_BYTES + HEAP_PER_BYTE * size, MOST_HEAP_BYTES)
        with _tantivy_errors():
            writers = [t.index.writer(heap, 1) for t in (self.notes, self.passages)]
        try:
            yield TextWriter(*writers)
            with _tantivy_errors(), ThreadPoolExecutor(1) as beside:
                other = beside.submit(writers[0].commit)
                writers[1].commit()
                other.result()
        finally:
            with _tantivy_errors():
                for writer in writers:
                    writer.wait_merging_threads()


class TextWriter:
    def __init__(self, notes: tantivy.IndexWriter, passages: tantivy.IndexWriter) -> None:
        self.notes, self.passages = notes, passages

    def remove(self, note: int) -> None:
        query = tantivy.Query.term_query(SCHEMA, "note", note)
        with _tantivy_errors():
            self.notes.delete_documents_by_query(query)
            self.passages.delete_documents_by_query(query)

    def add(self, records: list[Record], notes: Iterable[int], passages: Iterable[int]) -> None:
        """Index the records under the note and passage ids that the catalog gave them."""

        def document(record: Record, note: int, passage: int, terms: str) -> tantivy.Document:
            made = tantivy.Document()
            made.add_unsigned("note", note)
            made.add_unsigned("passage", passage)
            made.add_text("language", record.language)
            made.add_text("text", terms)
            return made

        keys = iter(passages)
        wholes = []
        parts = []
        for note, record in zip(notes, records, strict=True):
            wholes.append(document(record, note, 0, record.terms))
            wholes[-1].add_text("name", record.name_terms)
            parts += [document(record, note, next(keys), terms) for terms in record.passage_terms]
        with _tantivy_errors():
            for writer, documents in ((self.notes, wholes), (self.passages, parts)):
                for each in documents:
                    writer.add_document(each)
