"""BM25 scores of notes and passages. Queries are built from terms, never parsed."""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter

from tantivy import Occur, Query

from mdmem.index.analysis import SHORT_HASH, analyse, is_hash, plain_term
from mdmem.index.catalog import EACH
from mdmem.index.languages import ENGLISH
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.index.text import SCHEMA
from mdmem.search.completions import complete
from mdmem.search.filters import Selection
from mdmem.search.query import Wording, correct_typos, telling_words, word_query
from mdmem.search.ranking import Evidence, Scored
from mdmem.search.rarity import Rarity

NAME_BOOST = 0.2
PAIR_BOOST, PAIR_SLOP, MOST_PAIRS = 0.2, 2, 24
PASSAGES_PER_NOTE = 3
COMPOUND_PASSAGES = 20

Boost = Callable[[str, Sequence[str]], float]
"""Gives the factor for a term or a phrase in a field."""
MakeQuery = Callable[[Wording, Boost], Query]


def _any(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _sequence(terms: list[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(SCHEMA, "text", terms[0], "freq")
    return Query.phrase_query(SCHEMA, "text", list(terms))


def _literal(literal: str, wording: Wording, boost: Boost) -> Query:
    return _sequence(
        [literal[:SHORT_HASH].lower()] if is_hash(literal) else wording.literals[literal]
    )


def _phrases(wording: Wording, boost: Boost) -> Query:
    return Query.boolean_query([(Occur.Must, _sequence(each)) for each in wording.phrases])


def _terms(wording: Wording, boost: Boost, field: str = "text", weight: float = 1) -> list[Query]:
    return [
        Query.boost_query(Query.term_query(SCHEMA, field, term, "freq"), weight * own * factor)
        for term, own in wording.terms.items()
        if (factor := boost(field, [term]))
    ]


def _sequences(
    sequences: Iterable[Sequence[str]], boost: Boost, slop: int = 0, weight: float = 1
) -> list[Query]:
    return [
        Query.boost_query(Query.phrase_query(SCHEMA, "text", list(terms), slop), weight * factor)
        for terms in sequences
        if len(terms) > 1 and (factor := boost("text", terms))
    ]


def _in_text(wording: Wording, boost: Boost) -> list[Query]:
    sequences = (*wording.phrases, *wording.literals.values())
    return _terms(wording, boost) + _sequences(sequences, boost)


def _in_note(wording: Wording, boost: Boost) -> Query:
    return _any(_in_text(wording, boost) + _terms(wording, boost, "name", NAME_BOOST))


def _in_passage(wording: Wording, boost: Boost) -> Query:
    """Build the query for passages, where words that stand together as typed count for more."""
    pairs = list(dict.fromkeys(pairwise(word[0] for word in wording.words)))[:MOST_PAIRS]
    return _any(_in_text(wording, boost) + _sequences(pairs, boost, PAIR_SLOP, PAIR_BOOST))


def _filter(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def _of_notes(notes: Collection[int]) -> Query:
    return Query.term_set_query(SCHEMA, "note", list(notes))


def _languages(store: Store) -> Counter[str]:
    return store.cached("languages", lambda: Counter(store.column("language").values()))


class KeywordSearch:
    """One query against the sources. Each note is matched in the language it was indexed in."""

    def __init__(
        self, stores: Stores, text: str, selection: Selection, *, as_typed: bool = False
    ) -> None:
        """With `as_typed`, no word is corrected or completed."""
        self.stores, self.selection = stores, selection
        self.notes, self.passages = Rarity(stores, "notes"), Rarity(stores, "passages")
        used = sum(map(_languages, stores), Counter[str]())
        self.languages = [language for language, _ in used.most_common()] or [ENGLISH]
        self.warnings: list[str] = []
        self._shares: dict[tuple[int, int | None], float] = {}
        self.text = text.strip().strip('"')
        self.corrections: dict[str, str] = {}
        self.wordings = [word_query(text, each, {}, {}) for each in self.languages]
        if as_typed:
            return
        longer = complete(text, stores, used, self._frequency, self._terms_ending)
        near = correct_typos(text, self._frequency).items()
        self.corrections = {typo: word for typo, word in near if self._is_seen(word)}
        if self.corrections or longer:
            self.wordings = [
                word_query(text, each, self.corrections, longer) for each in self.languages
            ]
        self._require_phrases()

    def _terms_ending(self, endings: set[str]) -> set[str]:
        """Return the terms of selected notes that are compounds with one of these at their end."""
        query = Query.regex_query(SCHEMA, "text", f".{{3,}}({'|'.join(sorted(endings))})")
        found = self._best(self.passages, lambda wording, boost: query, COMPOUND_PASSAGES)
        terms = set()
        for _, note, key in found:
            if passage := self.stores.passage(note, key):
                text = f"{passage.context} {passage.text}"
                terms |= set(analyse(text, self.wording_for(note).language).main.split())
        return {term for term in terms if term[3:].endswith(tuple(endings))}

    def notes_with_all(self) -> frozenset[int]:
        """Return the selected notes that have the query's words, in that order."""

        def in_order(wording: Wording, boost: Boost) -> Query:
            terms = analyse(self.text, wording.language).main.split()
            return _sequence(terms) if terms else Query.empty_query()

        return frozenset(note for _, note, _ in self._best(self.notes, in_order, sys.maxsize))

    def _frequency(self, word: str) -> int:
        terms = {plain_term(word, language) for language in self.languages}
        return sum(store.text.notes.frequency(term) for store in self.stores for term in terms)

    def _is_seen(self, word: str) -> bool:
        """Tell whether a selected note has `word`.

        A correction must not give away a word of a note that is left out.
        """
        terms = {plain_term(word, language) for language in self.languages}
        query = _any([Query.term_query(SCHEMA, f, t) for t in terms for f in ("text", "name")])
        return bool(self._best(self.notes, lambda wording, boost: query, 1))

    def _best(
        self, rarity: Rarity, make: MakeQuery, limit: int, among: Collection[int] | None = None
    ) -> list[Scored]:
        """Return the best matches in all the sources, of the selected notes or `among` some."""
        selection = self.selection
        if among is not None:
            selection = selection._replace(only=frozenset(among))
        found: list[Scored] = []
        for store, (only, without, *_) in selection.by_store(self.stores):
            clauses = [(Occur.Must, self._in_languages(store, make, partial(rarity.boost, store)))]
            if only is not None:
                clauses.append((Occur.Must, _filter(_of_notes(only))))
            if without:
                clauses.append((Occur.MustNot, _of_notes(without)))
            found += rarity.table_of(store).best(Query.boolean_query(clauses), limit)
        return sorted(found, key=itemgetter(0), reverse=True)[:limit]

    def _in_languages(self, store: Store, make: MakeQuery, boost: Boost) -> Query:
        wordings = [each for each in self.wordings if each.language in _languages(store)]
        if len(wordings) == 1:
            return make(wordings[0], boost)
        return _any(
            [
                make(wording, boost).and_must_match(
                    _filter(Query.term_query(SCHEMA, "language", wording.language, "basic"))
                )
                for wording in wordings
            ]
        )

    def _require_phrases(self) -> None:
        """Narrow the selection to the notes that have each quoted phrase, for vectors too."""
        if not self.wordings[0].phrases:
            return
        if found := self._best(self.notes, _phrases, sys.maxsize):
            self.selection = self.selection._replace(only=frozenset(note for _, note, _ in found))
        else:
            self.warnings.append("no note has that exact phrase, so its words were searched")

    def score(self, evidence: Evidence, depth: int, among: Collection[int] | None = None) -> None:
        """Add the best notes and passages, of all that are selected or `among` some of them."""
        if not self.wordings[0].terms:
            self._score_symbols(evidence, depth)
        elif among is None and self.wordings[0].literals:
            evidence.literals = self._literals(depth)
        groups = [among]
        if evidence.literals and among is None:
            groups.append(evidence.literals)
        for notes in groups:
            found = self._best(self.notes, _in_note, depth, notes)
            evidence.notes |= {note: score for score, note, _ in found}
        evidence.passages += self._best(
            self.passages, _in_passage, depth * PASSAGES_PER_NOTE, among
        )

    def _score_symbols(self, evidence: Evidence, depth: int) -> None:
        """Search the text itself for a query with no terms, such as `@>` or an emoji."""
        if len(self.text) < 2 and self.text.isascii():
            return
        sql = "SELECT note, max(id) FROM passages WHERE instr(text, ?) GROUP BY note"
        for store in self.stores:
            rows = [r for r in store.catalog.rows(sql, self.text) if self.selection.admits(r[0])]
            evidence.passages += [(1.0, note, passage) for note, passage in rows[-depth:]]
            evidence.literals |= {note: 1.0 for note, _ in rows[-depth:]}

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
        language = self.stores.of(note).column("language").get(note)
        return next((w for w in self.wordings if w.language == language), self.wordings[0])

    def share_in(self, note: int, passage: int | None) -> float:
        """Return the share of the query that a passage has. Rare words weigh more, as in BM25."""
        if (note, passage) not in self._shares:
            self._shares[note, passage] = self._share_in(note, passage)
        return self._shares[note, passage]

    def _share_in(self, note: int, passage: int | None) -> float:
        wording = self.wording_for(note)
        stored = self.stores.passage(note, passage)
        sql = "SELECT value FROM facets WHERE note = ? AND kind IN ('name', 'alias', 'tag')"
        text = " ".join(self.stores.of(note).catalog.column(sql, note))
        if stored:
            text += f" {stored.context} {stored.text}"
        present = wording.terms_in(text)
        total = sum(store.text.passages.searcher.num_docs for store in self.stores)
        rarity = {
            word: math.log(1 + (total + 1) / (max(map(self.passages.frequency, word)) + 1))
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
            found = self._best(self.passages, partial(_literal, literal), depth)
            # Only a hash may go on past its end: people quote the start of one.
            end = "" if is_hash(literal) else r"(?!\.?[0-9a-z])"
            typed = re.compile(rf"(?<![0-9a-z]){re.escape(literal)}{end}", re.I)
            sql = f"SELECT note, context || ' ' || text FROM passages WHERE id IN {EACH}"
            rows = (
                row
                for store, passages in self.stores.split(key for _, _, key in found)
                for row in store.catalog.rows(sql, json.dumps(passages))
            )
            for note in {note for note, text in rows if typed.search(text)}:
                shares[note] = min(shares.get(note, 0) + len(literals[literal]) / words, 1)
        return shares

    def best_passage(self, note: int) -> int | None:
        found = self._best(self.passages, lambda *given: _any(_terms(*given)), 1, [note])
        return next((passage for _, _, passage in found), None)
