"""PDFs, Office files and canvases, searched where they lie."""

import json
import shutil
from pathlib import Path

import pptx
import pytest
from machines import caller, eventually, git
from pdfs import page, write_pdf

from mdmem import MdmemError
from mdmem.documents.conversion import Documents


def add_pdf(machine, path, *pages):
    file = machine.write(path, b"")
    return write_pdf(file, pages[0].split("\n"), more_pages=list(map(page, pages[1:])))


def test_a_pdf_is_found_by_its_page_and_can_be_read(solo):
    add_pdf(solo, "papers/lease.pdf", "Rules of procure-\nment.", "# Nothing", "Pets are allowed.")
    solo.write("a.md", "A note.")
    before = solo.files()
    assert "not read yet" in solo.vault.search("pets").warnings[0]
    report = solo.vault.index()
    assert (report.notes, report.attachments, report.problems) == (1, 1, [])
    (hit,) = solo.vault.search("are pets allowed", expand="section")
    assert (hit.path, hit.title, hit.type, hit.page) == (
        "papers/lease.pdf",
        "lease",
        "attachment",
        3,
    )
    assert hit.text == "## Page 3\n\nPets are allowed.\n"
    assert solo.vault.search("procurement type:pdf")[0].page == 1
    assert "lease › Page 3" in solo.run("search", "pets").stdout
    assert "Pets" in solo.run("show", "lease.pdf", "--section", "Page 3").stdout
    assert solo.files() == before


def test_to_everything_but_a_search_it_is_no_note(solo, tmp_path):
    add_pdf(solo, "global/a.pdf", "Walruses are large.")
    solo.write("global/b.md", "See [[a.pdf]].")
    solo.vault.index()
    assert [note["path"] for note in solo.json("ls")["notes"]] == ["global/b.md"]
    assert "Walruses" not in solo.run("context", "--query", "walruses").stdout
    assert solo.json("stats")["notes"] == 1
    for change in (("edit", "global/a.pdf", "--append", "x"), ("pin", "a")):
        solo.run(*change, status=1)


def test_slides_and_canvases(solo):
    deck = pptx.Presentation()
    for title in ("Welcome", "Quarterly walrus figures"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    deck.save(solo.root / "deck.pptx")
    solo.write("~$deck.pptx", "Office's lock")
    nodes = [{"id": "1", "type": "text", "text": "Migrate the billing queue", "x": 0, "y": 0}]
    solo.write("plan.canvas", json.dumps({"nodes": nodes, "edges": [{"label": "blocks"}]}))
    assert solo.vault.index().problems == []
    assert [(hit.path, hit.page) for hit in solo.vault.search("walrus")] == [("deck.pptx", 2)]
    assert solo.vault.search("billing")[0].snippet == "Migrate the billing queue\n\nblocks"


def test_real_documents(solo, shared):
    for name in ("test.pdf", "test.docx", "test.xlsx", "test.xls", "test.epub"):
        shutil.copyfile(shared / "data" / "documents" / name, solo.root / name)
    assert solo.vault.index().attachments == 5
    assert set(solo.found("large language models agents")) >= {"test.pdf", "test.docx"}


def test_text_is_kept_by_content_and_goes_with_its_file(solo, monkeypatch):
    file = add_pdf(solo, "a.pdf", "Walruses.")
    solo.vault.index()
    with monkeypatch.context() as patched:
        patched.delattr(Documents, "by_page")
        file = file.rename(solo.root / "b.pdf")
        solo.vault.index(rebuild=True)
    assert solo.found("walruses") == ["b.pdf"]
    add_pdf(solo, "b.pdf", "Pelicans.")
    assert solo.found("walruses") == []
    solo.vault.index()
    assert solo.found("pelicans") == ["b.pdf"]
    kept = Path(solo.env["MDMEM_HOME"]).glob("**/attachments/*.md")
    assert ["Pelicans" in each.read_text("utf-8") for each in kept] == [True]


def test_what_cannot_be_read_is_named_and_stops_nothing(solo):
    add_pdf(solo, "scan.pdf", "")
    add_pdf(solo, "large.pdf", "Walruses. " * 300)
    add_pdf(solo, "fine.pdf", "Pelicans.")
    solo.write("cut.pdf", (solo.root / "fine.pdf").read_bytes()[:200])
    solo.write("bad.canvas", "{")
    solo.vault.configure("limits.document", 2000)
    reasons = {each.path: each.reason for each in solo.vault.index().problems}
    expected = {"scan.pdf": "OCR", "large.pdf": "limits.document", "cut.pdf": "cut short"}
    assert all(words in reasons.pop(path) for path, words in expected.items())
    assert list(reasons) == ["bad.canvas"] and solo.found("pelicans") == ["fine.pdf"]
    solo.vault.configure("limits.document", None)
    solo.vault.index()
    assert solo.found("walruses") == ["large.pdf"]


@pytest.mark.anyio
async def test_an_agent_finds_none_that_is_hidden_or_that_a_hidden_note_names(solo):
    hidden = ["diary/a.pdf", "tax return.pdf", "files/scan.pdf", "far.pdf", "projects/x/p.pdf"]
    hidden += ["far (1).pdf", "in tag.pdf", "by key.pdf", "of x.pdf"]
    for path in (*hidden, "open.pdf"):
        add_pdf(solo, path, f"Walruses of {path[:3]}, {len(path)}.")
    links = "[it](tax%20return.pdf) ![[Scan.pdf#page=2]] [[map.canvas]] reopen.pdf"
    links += '\n\n<iframe src="in%20tag.pdf?raw=1"></iframe>'
    solo.write("projects/x/n.md", "![[of x.pdf]]")
    solo.write("secret.md", f"---\nprivate: true\nfile: docs/by key.pdf\n---\n{links}")
    solo.write("map.canvas", json.dumps({"nodes": [{"text": "Walruses"}, {"file": "far.pdf"}]}))
    solo.write("projects/x/project.md", "---\ntype: project\nrepos: [example.com/me/x]\n---\n")
    solo.vault.configure("agents.hide", ["diary/"])
    solo.vault.index()
    assert len(solo.found("walruses", project="*", limit=20)) == 11
    agent = solo.as_agent(cwd=solo.repository("other"))
    assert [hit.path for hit in agent.search("walruses", inactive=True)] == ["open.pdf"]
    for path in hidden:
        with pytest.raises(MdmemError, match="no note"):
            agent.read(path)
    async with solo.mcp() as client:
        assert "Walruses" in await caller(client)("read", refs=["open.pdf"])


def test_it_stays_hidden_when_it_is_renamed_and_its_note_goes(solo):
    file = add_pdf(solo, "scan.pdf", "Walruses.")
    solo.write("health.md", "---\nprivate: true\n---\n![[scan.pdf]]")
    solo.vault.index()
    assert "agents.hide" in solo.vault.remove("health.md").warnings[0]
    file.rename(solo.root / "other.pdf")
    solo.vault.index(rebuild=True)
    solo.as_agent().add("Health", "Mine now", path="health.md")
    assert (solo.found("walruses"), list(solo.as_agent().search("walruses"))) == (["other.pdf"], [])
    solo.write("health.md", "No secret any more.")
    assert solo.as_agent().search("walruses")


def test_indexing_in_a_repository_keeps_their_text(solo):
    add_pdf(solo, "a.pdf", "Walruses.")
    repository = solo.repository("code")
    (repository / "README.md").write_text("Docs")
    git(repository, "add", ".")
    solo.at(repository).index()
    assert "Walruses" in solo.vault.read("a.pdf").body


def test_the_daemon_reads_a_new_one(machine):
    one = machine("one", daemon=True).init()
    one.run("daemon", "start")
    add_pdf(one, "a.pdf", "Walruses.")
    eventually(lambda: one.json("search", "walruses")["hits"])
