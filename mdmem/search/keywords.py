"""BM25 scores of notes and passages. Queries are built from terms, never parsed."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from tantivy import Occur, Query

from mdmem.index.analysis import SHORT_HASH, is_hash, plain_term
from mdmem.index.catalog import EACH
from mdmem.index.languages import ENGLISH
from mdmem.index.store import Store
from mdmem.index.text import SCHEMA
from mdmem.search.filters import Selection
from mdmem.search.query import Wording, correct_typos, word_query

NAME_BOOST = 0.4
PASSAGES_PER_NOTE = 3


@dataclass
class KeywordScores:
    notes: dict[int, float] = field(default_factory=dict)
    passages: list[tuple[float, int, int]] = field(default_factory=list)
    literals: dict[int, float] = field(default_factory=dict)
    """The share of the query's literals that each note has."""


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _sequence(terms: list[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(SCHEMA, "text", terms[0], "freq")
    return Query.phrase_query(SCHEMA, "text", list(terms))


def _literal(literal: str, wording: Wording) -> Query:
    return _sequence(
        [literal[:SHORT_HASH].lower()] if is_hash(literal) else wording.literals[literal]
    )


def _terms(wording: Wording, name: str) -> list[Query]:
    return [
        Query.boost_query(Query.term_query(SCHEMA, name, term, "freq"), weight)
        for term, weight in wording.terms.items()
    ]


def _filter(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def _of_notes(notes: Collection[int]) -> Query:
    return Query.term_set_query(SCHEMA, "note", list(notes))


class KeywordSearch:
    """One query against one index. Each note is matched in the language it was indexed in."""

    def __init__(self, store: Store, text: str, selection: Selection) -> None:
        self.store, self.selection = store, selection
        sql = "SELECT language FROM notes GROUP BY language ORDER BY count(*) DESC"
        self.languages = store.cached("languages", lambda: store.catalog.column(sql)) or [ENGLISH]
        self.warnings: list[str] = []
        corrections = correct_typos(text, self._frequency)
        self.wordings = [word_query(text, language, corrections) for language in self.languages]
        self._require_phrases()

    def _frequency(self, word: str) -> int:
        terms = {plain_term(word, language) for language in self.languages}
        return sum(map(self.store.text.notes.frequency, terms))

    def _build(
        self, make: Callable[[Wording], Query], among: Collection[int] | None = None
    ) -> Query:
        if len(self.wordings) == 1:
            query = make(self.wordings[0])
        else:
            query = _any(
                [
                    make(wording).and_must_match(
                        _filter(Query.term_query(SCHEMA, "language", wording.language, "basic"))
                    )
                    for wording in self.wordings
                ]
            )
        clauses = [(Occur.Must, query)]
        only = self.selection.only if among is None else among
        if only is not None:
            clauses.append((Occur.Must, _filter(_of_notes(only))))
        if self.selection.without:
            clauses.append((Occur.MustNot, _of_notes(self.selection.without)))
        return Query.boolean_query(clauses)

    def _require_phrases(self) -> None:
        """Narrow the selection to the notes that have each quoted phrase, for vectors too."""
        if not self.wordings[0].phrases:
            return
        query = self._build(
            lambda wording: Query.boolean_query(
                [(Occur.Must, _sequence(p)) for p in wording.phrases]
            )
        )
        found = self.store.text.notes.best(query, self.store.text.notes.searcher.num_docs)
        if found:
            self.selection = self.selection._replace(only=frozenset(note for _, note, _ in found))
        else:
            self.warnings.append("no note has that exact phrase, so its words were searched")

    def scores(self, depth: int) -> KeywordScores:
        def in_text(wording: Wording) -> list[Query]:
            sequences = [s for s in (*wording.phrases, *wording.literals.values()) if len(s) > 1]
            return _terms(wording, "text") + [_sequence(terms) for terms in sequences]

        def in_note(wording: Wording) -> Query:
            return _any(
                [*in_text(wording), Query.boost_query(_any(_terms(wording, "name")), NAME_BOOST)]
            )

        text, scores = self.store.text, KeywordScores()
        scores.notes = {
            note: score for score, note, _ in text.notes.best(self._build(in_note), depth)
        }
        scores.passages = text.passages.best(
            self._build(lambda wording: _any(in_text(wording))), depth * PASSAGES_PER_NOTE
        )
        if self.wordings[0].literals:
            scores.literals = self._literals(depth)
            missed = scores.literals.keys() - scores.notes.keys()
            for score, note, _ in text.notes.best(self._build(in_note, missed), len(missed)):
                scores.notes[note] = score
        return scores

    def _literals(self, depth: int) -> dict[int, float]:
        """Terms drop punctuation, so the passages that have a literal's terms are read."""
        literals = self.wordings[0].literals
        shares: dict[int, float] = {}
        for literal in literals:
            query = self._build(partial(_literal, literal))
            passages = [key for _, _, key in self.store.text.passages.best(query, depth)]
            # Only a hash may go on past its end: people quote the start of one.
            end = "" if is_hash(literal) else r"(?!\.?[0-9a-z])"
            typed = re.compile(rf"(?<![0-9a-z]){re.escape(literal)}{end}", re.I)
            sql = f"SELECT note, context || ' ' || text FROM passages WHERE id IN {EACH}"
            rows = self.store.catalog.rows(sql, json.dumps(passages))
            for note in {note for note, text in rows if typed.search(text)}:
                shares[note] = shares.get(note, 0) + 1 / len(literals)
        return shares

    def best_passage(self, note: int) -> int | None:
        query = self._build(lambda wording: _any(_terms(wording, "text")), [note])
        return next((passage for _, _, passage in self.store.text.passages.best(query, 1)), None)
