"""Where a session's own work stands, for its agent once compaction has emptied the context."""

from mdmem.access.view import VaultView
from mdmem.capture import digest
from mdmem.capture.events import CHOICE, PLAN
from mdmem.capture.fixes import errors_of
from mdmem.capture.sessions import note_of_spool
from mdmem.capture.spool import read_spool, spool_file
from mdmem.recall.page import excerpt

LAST_PROMPTS = 3
LINE_BYTES = 300
PLAN_BYTES = 900


def session_state(view: VaultView) -> str:
    """Return a few lines on the caller's session, or nothing if it has done no work yet."""
    if not view.agent or not view.caller.session:
        return ""
    file = spool_file(view.location, view.scope.workspace, view.agent, view.caller.session)
    if not file.exists():
        return ""
    turns = digest.turns_of(record.event for record in read_spool(file))
    # What its owner has hidden or removed meanwhile is not brought back.
    path = note_of_spool(file)
    if digest.is_trivial(turns) or (path and not view.load_if_there(path)):
        return ""
    asked = digest.telling(turns)
    latest = {text: runs for turn in turns for text, runs in turn.commands.items()}
    edited = digest.edited_in(turns)
    lines = [f"Asked: {turn.prompt}" for turn in asked[:-LAST_PROMPTS][:1] + asked[-LAST_PROMPTS:]]
    lines += [f"The user: {said}" for turn in turns for said in turn.said(CHOICE)][-3:]
    lines += [f"Edited {digest.listed(edited[::-1], digest.MOST_EDITED)}"] if edited else []
    lines += [f"Committed {c} {subject}" for t in turns for c, subject in t.commits.items()][-3:]
    lines += [digest.outcome_of(runs) for runs in latest.values() if errors_of(runs[-1])][-2:]
    lines += [f"Last said: {turn.answer}" for turn in turns if turn.answer][-1:]
    plans = [f"Approved plan: {plan}" for turn in turns for plan in turn.said(PLAN)]
    lines = [excerpt(" ".join(line.split()), LINE_BYTES) for line in dict.fromkeys(lines)]
    return "\n".join(lines + [excerpt(" ".join(plan.split()), PLAN_BYTES) for plan in plans[-1:]])
