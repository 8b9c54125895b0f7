import json

import pytest
from hook_session import Session
from machines import git

from mdmem.clients.hook import answer, read_report

APP = """\
import queue

POLL_SECONDS = 5


def poll(source):
    items = source.fetch_new_items()
    for item in items:
        queue.put_with_priority(item)
    return len(items)


def retry(call, limit):
    for attempt in range(limit):
        if outcome := call(attempt):
            return outcome
    raise TimeoutError("no attempt succeeded")
""" + "".join(f"\n\nSETTING_NUMBER_{number} = {number}" for number in range(30))


class QuickSession(Session):
    """The hook's own code, without a process for each event."""

    def send(self, event, **fields):
        payload = {"session_id": self.name, "cwd": str(self.cwd), "hook_event_name": event}
        data = json.dumps(payload | fields).encode()
        with self.machine.active():
            reply = answer(read_report("claude-code", data, "", len(data)), None)
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    def tool(self, name, given, **fields):
        return self.send("PostToolUse", tool_name=name, tool_input=given, **fields)

    def read(self, name="app.py", **lines):
        return self.tool("Read", {"file_path": str(self.cwd / name), **lines})

    def replace(self, old, new, name="app.py"):
        file = self.cwd / name
        file.write_text(file.read_text().replace(old, new))
        return self.tool("Edit", {"file_path": str(file), "old_string": old, "new_string": new})

    def fail(self, command, output):
        given = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PostToolUseFailure", **given, error=f"Exit code 1\n{output}")

    def end(self, text="Done."):
        self.stop(text)
        self.send("SessionEnd")


def checkout_of(machine):
    repo = machine.repository("api", "git@example.com:acme/api.git")
    (repo / "app.py").write_text(APP)
    git(repo, "add", "app.py")
    git(repo, "commit", "-m", "Start", "--date=2020-01-01T00:00:00")
    return repo


@pytest.fixture
def code(solo):
    """A checkout with `app.py`."""
    return checkout_of(solo)


@pytest.fixture
def session(solo, code, monkeypatch):
    """Makes sessions by name, by default on `solo`."""
    monkeypatch.setenv("MDMEM_HOOKS_PATIENCE", "120")

    def make(name="now", machine=None):
        return QuickSession(machine or solo, checkout_of(machine) if machine else code, name)

    return make
