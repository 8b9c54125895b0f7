"""BM25 scores of notes and passages. Queries are built from terms, never parsed."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from itertools import pairwise

from tantivy import Occur, Query

from mdmem.index.analysis import SHORT_HASH, is_hash, plain_term
from mdmem.index.catalog import EACH
from mdmem.index.languages import ENGLISH
from mdmem.index.store import Store
from mdmem.index.text import SCHEMA
from mdmem.search.filters import Selection
from mdmem.search.query import Wording, correct_typos, telling_words, word_query
from mdmem.search.ranking import Evidence

NAME_BOOST = 0.2
PAIR_BOOST, PAIR_SLOP, MOST_PAIRS = 0.2, 2, 24
PASSAGES_PER_NOTE = 3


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


def _in_text(wording: Wording) -> list[Query]:
    sequences = (s for s in (*wording.phrases, *wording.literals.values()) if len(s) > 1)
    return [*_terms(wording, "text"), *map(_sequence, sequences)]


def _in_note(wording: Wording) -> Query:
    return _any([*_in_text(wording), Query.boost_query(_any(_terms(wording, "name")), NAME_BOOST)])


def _in_passage(wording: Wording) -> Query:
    """Build the query for passages, where words that stand together as typed count for more."""
    pairs = list(dict.fromkeys(pairwise(word[0] for word in wording.words)))[:MOST_PAIRS]
    near = [Query.phrase_query(SCHEMA, "text", list(pair), PAIR_SLOP) for pair in pairs]
    return _any([*_in_text(wording), Query.boost_query(_any(near), PAIR_BOOST)])


def _filter(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def _of_notes(notes: Collection[int]) -> Query:
    return Query.term_set_query(SCHEMA, "note", list(notes))


def _languages(store: Store) -> list[str]:
    """Return the languages of the notes, the most used first."""
    counts = Counter(store.column("language").values())
    return [language for language, _ in counts.most_common()] or [ENGLISH]


class KeywordSearch:
    """One query against one index. Each note is matched in the language it was indexed in."""

    def __init__(self, store: Store, text: str, selection: Selection) -> None:
        self.store, self.selection = store, selection
        self.languages = store.cached("languages", lambda: _languages(store))
        self.warnings: list[str] = []
        self.text = text.strip().strip('"')
        near = correct_typos(text, self._frequency).items()
        self.corrections = {typo: word for typo, word in near if self._is_seen(word)}
        self.wordings = [word_query(text, each, self.corrections) for each in self.languages]
        self._require_phrases()

    def _frequency(self, word: str) -> int:
        terms = {plain_term(word, language) for language in self.languages}
        return sum(map(self.store.text.notes.frequency, terms))

    def _is_seen(self, word: str) -> bool:
        """Tell whether a selected note has `word`.

        A correction must not give away a word of a note that is left out.
        """
        terms = {plain_term(word, language) for language in self.languages}
        query = _any([Query.term_query(SCHEMA, f, t) for t in terms for f in ("text", "name")])
        return bool(self.store.text.notes.best(self._narrowed(query, None), 1))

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
        return self._narrowed(query, among)

    def _narrowed(self, query: Query, among: Collection[int] | None) -> Query:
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

    def score(self, evidence: Evidence, depth: int, among: Collection[int] | None = None) -> None:
        """Add the best notes and passages, of all that are selected or `among` some of them."""
        text = self.store.text
        if not self.wordings[0].terms:
            self._score_symbols(evidence, depth)
        elif among is None and self.wordings[0].literals:
            evidence.literals = self._literals(depth)
        groups = [among]
        if evidence.literals and among is None:
            groups.append(evidence.literals)
        for notes in groups:
            found = text.notes.best(self._build(_in_note, notes), depth)
            evidence.notes |= {note: score for score, note, _ in found}
        evidence.passages += text.passages.best(
            self._build(_in_passage, among), depth * PASSAGES_PER_NOTE
        )

    def _score_symbols(self, evidence: Evidence, depth: int) -> None:
        """Search the text itself for a query with no terms, such as `@>` or an emoji."""
        if len(self.text) > 1 or not self.text.isascii():
            sql = "SELECT note, max(id) FROM passages WHERE instr(text, ?) GROUP BY note"
            rows = [
                row
                for row in self.store.catalog.rows(sql, self.text)
                if self.selection.admits(row[0])
            ]
            evidence.passages += [(1.0, note, passage) for note, passage in rows[-depth:]]
            evidence.literals = {note: 1.0 for note, _ in rows[-depth:]}

    @property
    def asks_for_a_number(self) -> bool:
        """Tell whether the query is mostly a version, a ticket or a hash.

        For those, a near miss is another thing.
        """
        wording = self.wordings[0]
        numbered = (terms for text, terms in wording.literals.items() if re.search(r"\d", text))
        return 2 * sum(map(len, numbered)) > len(wording.words)

    def says_something(self, text: str) -> bool:
        """Tell whether `text` has a word that is not a stop word."""
        return bool(telling_words(text, self.languages[0]))

    def wording_for(self, note: int) -> Wording:
        language = self.store.column("language").get(note)
        return next((w for w in self.wordings if w.language == language), self.wordings[0])

    def share_in(self, note: int, passage: int | None) -> float:
        """Return the share of the query that a passage has. Rare words weigh more, as in BM25."""
        wording = self.wording_for(note)
        table = self.store.text.passages
        stored = self.store.catalog.passage(note, passage)
        sql = "SELECT value FROM facets WHERE note = ? AND kind IN ('name', 'alias', 'tag')"
        text = " ".join(self.store.catalog.column(sql, note))
        if stored:
            text += f" {stored.context} {stored.text}"
        present = wording.terms_in(text)
        total = table.searcher.num_docs
        rarity = {
            word: math.log(1 + (total + 1) / (max(map(table.frequency, word)) + 1))
            for word in wording.words
        }
        matched = sum(
            weight
            * max((wording.terms.get(term, 0) for term in present.intersection(word)), default=0)
            for word, weight in rarity.items()
        )
        return matched / (sum(rarity.values()) or 1)

    def _literals(self, depth: int) -> dict[int, float]:
        """Return, for each note, the share of the query made of literals that the note has.

        Terms drop punctuation, so the passages that have a literal's terms are read.
        """
        literals = self.wordings[0].literals
        words = len(self.wordings[0].words) or 1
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
                shares[note] = min(shares.get(note, 0) + len(literals[literal]) / words, 1)
        return shares

    def best_passage(self, note: int) -> int | None:
        query = self._build(lambda wording: _any(_terms(wording, "text")), [note])
        return next((passage for _, _, passage in self.store.text.passages.best(query, 1)), None)
