"""Telling a session which of its project's shared notes teammates have changed."""

from contextlib import suppress
from typing import NamedTuple

from mdmem.access.combined_view import CombinedView
from mdmem.access.source_views import TeamView
from mdmem.access.team_changes import TeamChange, changes_since, head_of
from mdmem.capture.events import NEWS_HEADING
from mdmem.capture.injected import Told, telling, told_so_far
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, write_json
from mdmem.recall.gists import gist
from mdmem.recall.page import excerpt, quoted

MOST_NAMED = 5
LINE_BYTES, GIST_BYTES = 400, 240
ROOM_BESIDE_NEWS = 5000
_LAST_TOLD = "team-heads.json"


class News(NamedTuple):
    heads: dict[str, str]
    changes: list[tuple[TeamView, TeamChange]]

    def lines(self, *, with_text: bool) -> str:
        lines = [_line(*each, with_text=with_text) for each in self.changes[:MOST_NAMED]]
        if more := len(self.changes[MOST_NAMED:]):
            lines.append(f"- `memory_timeline` has {more} more.")
        return "\n".join(lines)


def _line(team: TeamView, change: TeamChange, *, with_text: bool) -> str:
    note = change.note
    about = f"{change.what} by {change.person}"
    is_directive = note.has_type("directive")
    if is_directive and (change.what == "removed" or not team.is_rule(note)):
        about += "; it is not an instruction now"
    line = " ".join(f"- `{team.source.prefix}{note.path}` {note.title} ({about})".split())
    has_text = with_text and not is_directive and change.what != "removed"
    return excerpt(line, LINE_BYTES) + (
        quoted(gist(note, GIST_BYTES), LINE_BYTES) if has_text else ""
    )


def _project_key(view: CombinedView) -> str:
    return view.scope.workspace.identity or ""


def news_since(view: CombinedView, known: dict[str, str] | None) -> News:
    """With nothing `known`, go by what the project's last session was told."""
    teams = [part for part in view.parts if isinstance(part, TeamView)]
    if teams and not known:
        known = read_json(view.location.state / _LAST_TOLD).get(_project_key(view))
    news = News({}, [])
    for team in teams:
        with suppress(MdmemError):
            head, before = head_of(team), (known or {}).get(team.source.name)
            if head and before and head != before:
                news.changes.extend((team, each) for each in changes_since(team, before, head))
            news.heads[team.source.name] = head or ""
    return news


def record(view: CombinedView, told: Told, news: News) -> None:
    """Note what has been said. A note that has changed may be brought up again."""
    if news.heads == told.team_heads:
        return
    told.team_heads = told.team_heads | news.heads
    changed = {team.source.prefix + change.note.path for team, change in news.changes}
    told.seen = [mark for mark in told.seen if mark.rpartition("\0")[2] not in changed]
    file = view.location.state / _LAST_TOLD
    write_json(file, read_json(file) | {_project_key(view): told.team_heads}, durable=False)


def with_news(view: CombinedView, text: str, by: float | None) -> str:
    """Put the news before `text`. If both might not fit, the news comes with the next call.

    It is worked out last, since a call that has recorded something can ask no more questions.
    """
    news = _tell_news(view, by) if len(text.encode()) <= ROOM_BESIDE_NEWS else ""
    return "\n".join(filter(None, (news, text)))


def _tell_news(view: CombinedView, by: float | None) -> str:
    """Return what has changed since the session was last told, which is said once."""
    if not view.caller.session or not any(isinstance(part, TeamView) for part in view.parts):
        return ""
    known = told_so_far(view).team_heads
    news = news_since(view, known)
    if news.heads.items() <= known.items():
        return ""
    with telling(view, by) as told:
        is_new = news.changes and told.team_heads == known
        text = f"{NEWS_HEADING}\n{news.lines(with_text=True)}" if is_new else ""
        record(view, told, news)
        told.texts.append(text)
    return text
