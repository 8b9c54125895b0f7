"""What is kept of one event."""

from mdmem.capture.events import without_injected
from mdmem.capture.tools import tool_event


def test_a_task_notification_is_no_turn():
    notice = "<task-notification>\n<status>done</status>\n</task-notification>\nRead the output."
    assert without_injected(notice) == ""


def test_a_command_ends_where_its_here_document_starts():
    command = "python " + "<< " * 8000 + "<<END\nprint('content')\nEND"
    assert tool_event("Bash", {"command": command}, "").text.endswith("<<END …")
