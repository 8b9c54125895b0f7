"""What is injected into a session: the briefing at its start, and recall on each prompt."""

from mdmem.access.combined_view import CombinedView, with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.sync import sync_now
from mdmem.access.view import VaultView
from mdmem.capture import team_news
from mdmem.capture.events import RECALL_HEADING, without_injected
from mdmem.capture.injected import forget_old_sessions, telling, told_so_far
from mdmem.capture.session_state import session_state
from mdmem.ops.stats import record_briefing
from mdmem.privacy.redaction import REDACTED
from mdmem.recall.briefing import as_agent, briefing, injectable, search_injectable
from mdmem.recall.by_code import oldest_tie
from mdmem.recall.gists import note_line
from mdmem.recall.page import quoted
from mdmem.recall.why import commit_index
from mdmem.results.search import Hit
from mdmem.results.sessions import Injected
from mdmem.search.search import Request

SYNC_SECONDS = 1.0
QUERY_BYTES = 1500
HIT_BYTES = 700
# "Yes, go on" asks for nothing, whatever note has those words.
LEAST_PROMPT_BYTES = 16
CANDIDATES = 8
SCORED_NOTES = 100
_PAST_SESSIONS = ("session", "conversation")


def start_session(view: VaultView, *, fresh: bool, by: float | None) -> Injected:
    """Brief a session. `fresh` is false when its earlier text is still in the agent's context."""
    questions = view.caller.questions
    if not (questions and questions.answers):  # Else its first round has synced.
        sync_now(view, SYNC_SECONDS, teams=True)
    state = session_state(view) if fresh else ""
    rules_follow = view.settings.recalls_for_tools and bool(view.caller.session)
    sources = with_sources(as_agent(view), wait=False)
    news = team_news.news_since(sources, told_so_far(view).team_heads)
    changed = news.lines(with_text=False)
    made = briefing(
        sources, None, None, session_state=state, rules_follow=rules_follow, team_news=changed
    )
    with telling(view, by) as told:
        if fresh:
            told.texts, told.seen, told.sessions = [], [], 0
        team_news.record(sources, told, news)
        has_something = made.notes or made.docs or state or changed
        text = made.text if has_something and made.text not in told.texts else ""
        told.texts.append(text)
        told.seen += made.quoted
    if text:
        record_briefing(view.location, made.tokens, made.source_tokens)
    forget_old_sessions(view)
    if view.is_watched:
        commit_index(sources, 0)  # So that they have been read when the first file is.
    return Injected(text)


def recall(view: VaultView, prompt: str, by: float | None) -> Injected:
    sources = with_sources(as_agent(view), wait=False)
    return Injected(team_news.with_news(sources, _for_prompt(sources, prompt, by), by))


def _for_prompt(view: CombinedView, prompt: str, by: float | None) -> str:
    query = view.redact(without_injected(prompt), QUERY_BYTES, is_prompt=True).replace(REDACTED, "")
    if len(query.encode()) < LEAST_PROMPT_BYTES:
        return ""
    query = query.replace('"', " ")
    hits = _strong_hits(view, query) if view.settings.recall_hits else []
    shown = view.read(lambda notes: {hit.path: _shown(view, notes, hit) for hit in hits})
    scores = {}
    if view.settings.recalls_for_tools and view.read(oldest_tie):
        scores = view.scores(Request(query, limit=SCORED_NOTES, rerank=False), injectable)
    if not shown and not scores:
        return ""
    with telling(view, by) as told:
        new = [text for path, text in shown.items() if text and path not in told.seen]
        text = "\n".join([RECALL_HEADING, *new]) if new else ""
        told.texts.append(text)
        told.seen += shown
        told.scores = {path: round(score, 2) for path, score in scores.items()}
        told.sessions = sum(hit.type.lower() in _PAST_SESSIONS for hit in hits)
    return text


def _strong_hits(view: VaultView, query: str) -> list[Hit]:
    told = told_so_far(view)

    def known(notes: Snapshot) -> set[int]:
        """Return the session's own notes, those already injected, and those only for briefings."""
        seen = {key for path in told.seen if (key := notes.id_of(path))}
        own = notes.having("=session", view.caller.session or "")
        return seen | own | notes.of_type("directive", "handoff")

    request = Request(query, limit=CANDIDATES, rerank=False, only_strong=True)
    found = search_injectable(view, request, besides=known)
    later_sessions = [hit for hit in found if hit.type.lower() in _PAST_SESSIONS][1:]
    return [hit for hit in found if hit not in later_sessions][: view.settings.recall_hits]


def _shown(view: VaultView, notes: Snapshot, hit: Hit) -> str:
    """Quote a short note whole, and a long one from where it matched."""
    key = notes.id_of(hit.path)
    note = view.load_if_there(hit.path)
    if not key or not note:
        return ""
    line = note_line(notes, key, notes.entries_of([key])[key], hit.type, hit.created[:10])
    skipped = max(hit.line - note.body_line, 0) if len(note.body) > HIT_BYTES else 0
    return line + quoted(note.body.split("\n", skipped)[-1][: 2 * HIT_BYTES], HIT_BYTES)
