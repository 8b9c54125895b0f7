"""A note that git ignores is in no index, and hides its attachments all the same."""

import pytest
from pdfs import write_pdf

from mdmem import MdmemError


@pytest.mark.parametrize("note", ["private/flat/notes.md", "global/flat.local.md"])
def test_an_agent_gets_no_attachment_that_an_ignored_note_names(solo, note):
    solo.write(".gitignore", "private/\n*.local.md\n")
    write_pdf(solo.write("My lease.pdf", b""), ["The rent of the kingfisher flat."])
    write_pdf(solo.write("open.pdf", b""), ["The rent of the office."])
    solo.vault.index()
    agent = solo.as_agent()
    assert len(agent.search("rent")) == 2
    solo.write(note, "See ![[My lease.pdf]].")
    assert [hit.path for hit in agent.search("rent")] == ["open.pdf"]
    assert not (found := agent.search("kingfishar")) and not found.corrections
    with pytest.raises(MdmemError, match="no note"):
        agent.read("My lease.pdf")
    assert len(solo.vault.search("rent")) == 2
