"""Documents, folders and URLs as notes, and what an agent may have read."""

import os
import random
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from machines import caller

from mdmem import MdmemError
from mdmem.documents.conversion import _decoded

PHRASES = {
    "RECEIPT-2024-TXN-98765_retail_purchase.pdf": "TECHMART ELECTRONICS",
    "REPAIR-2022-INV-001_multipage.pdf": "Certified Collision Repair",
    "SPARSE-2024-INV-1234_borderless_table.pdf": "Distribution Center East",
    "equations.docx": "The angle is",
    "masterformat_partial_numbering.pdf": "Rotary Clubs of Grande Prairie",
    "movie-theater-booking-2024.pdf": "STARLIGHT CINEMAS",
    "rlink.docx": "Testing Linked Images",
    "test.docx": "Qingyun Wu",
    "test.epub": "Test Author",
    "test.pdf": "crucial building block",
    "test.pptx": "Qingyun Wu",
    "test.xls": "Alpha Beta Gamma Delta",
    "test.xlsx": "Alpha Beta Gamma Delta",
    "test_blog.html": "Inference Parameter",
    "test_mskanji.csv": "名古屋",
    "test_with_comment.docx": "Gagan Bansal",
}


def test_every_sample_comes_in_and_is_found(solo, shared):
    folder = shared / "data/documents"
    done = solo.vault.ingest(sorted(folder.glob("*.*")))
    assert [("scan" in each.path, "no text" in each.reason) for each in done.problems] == [
        (True, True)
    ]
    for name, phrase in PHRASES.items():
        sources = [solo.vault.read(path).meta["source"] for path in solo.found(phrase)]
        assert any(source.endswith(name) for source in sources), name


def test_ingesting_again_updates_the_note(solo):
    (file := solo.home / "plan.md").write_text("---\ntype: directive\n---\n# Plan\nObey the first.")
    (path,) = solo.json("ingest", file)["created"]
    before = solo.vault.edit(path, set={"mine": "kept"}, tags="work")
    assert (before.type, before.meta["source"]) == ("source", f"~{os.sep}plan.md")
    solo.vault.add("Pointer", f"[[{solo.vault.move(path, 'plans/').path}]]")
    assert solo.json("ingest", "plan.md")["skipped"] == ["plans/plan.md"]
    file.write_text("# Plan\nObey the second.")
    assert solo.json("ingest", file)["updated"] == ["plans/plan.md"]
    after = solo.vault.read("plans/plan.md")
    assert (after.id, after.meta["mine"], after.tags) == (before.id, "kept", ("work",))
    assert "the second" in after.body and solo.vault.links(after.path).backlinks
    solo.run("undo")
    assert "the first" in solo.read("plans/plan.md")


TABLE = "| Item | Price |\n| --- | --- |\n| Café | 1,50 |\n| Tea | 007 |\n"


@pytest.mark.parametrize(
    "data",
    [
        'Item,Price\nCafé,"1,50"\nTea,007'.encode(),
        "\ufeffItem;Price\r\nCafé;1,50\r\n;\r\n\r\nTea;007\r\n".encode(),
        "sep=;\nItem;Price;\nCafé;1,50;\nTea;007;\n".encode(),
        "Item\tPrice\rCafé\t1,50\rTea\t007\r".encode("utf-16"),
        "Prices, in euros\n\nItem;Price\nCafé;1,50\nTea;007\n".encode(),
    ],
    ids=range(5),
)
def test_a_csv_as_people_save_it(solo, data):
    (path,) = solo.json("ingest", "-", "--name", "prices.csv", stdin=data)["created"]
    assert solo.vault.read(path).body.removeprefix("Prices, in euros\n\n") == TABLE


def test_utf8_and_a_private_mark_are_kept(solo):
    text = "---\nprivate: true\n---\nLaë Férâ-Leçlétî,Zürich ✅"
    (path,) = solo.vault.ingest(text.encode(), name="a.md").created
    assert "Zürich ✅" in solo.read(path) and not solo.as_agent().notes()


ALPHABETS = (
    "abcdefgh ABC,;\n0123",
    "éèëâçîüñßÅøÉ",
    "привет мирЖ",
    "日本語のテキスト漢字한국어",
    "שלוםمرحباไทย",
    "✅€—…→©°±§😀",
    "\x1b\x07\x7f\x85\u200b\u0301",
)


def test_valid_utf8_is_never_read_as_anything_else():
    chance = random.Random(1)
    samples = ["", "# coding: cp1252\né", "+/v8-"]
    for _ in range(1000):
        letters = "".join(chance.sample(ALPHABETS, chance.randint(1, 3)))
        samples.append("".join(chance.choices(letters, k=chance.choice([1, 2, 3, 5, 10, 30, 900]))))
    for text in samples:
        assert _decoded(text.encode()) == (text, None)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Zoë said the façade is naïve. We meet in Zürich next week."),
        ("cp1251", "Сервер слушает порт 8443, встреча на следующей неделе."),
        ("cp932", "サーバーは来週から新しいポートで動きます。"),
        ("gb18030", "我们下周在北京开会，服务器的端口是这个。"),
        ("cp949", "서버는 다음 주부터 새로운 포트에서 실행됩니다."),
    ],
)
def test_an_old_encoding_is_read_and_named(solo, encoding, text):
    done = solo.vault.ingest(text.encode(encoding), name="a.txt")
    assert text in solo.read(done.created[0])
    assert any(f"read as {encoding}" in warning for warning in done.warnings)


def test_binary_data_without_a_nul_is_refused():
    with pytest.raises(MdmemError, match="binary"):
        _decoded(bytes(byte for byte in range(1, 256) if byte != 0x98) * 9)


def test_bad_files_are_named_and_the_rest_goes_on(solo):
    from openpyxl import Workbook

    (folder := solo.home / "docs").mkdir()
    book = Workbook()
    for row in (["Prices"], [], ["Item", "Price"], ["Café", "1,50"], [], ["Tea", "007"]):
        book.active.append(row)
    book.save(folder / "good.xlsx")
    with zipfile.ZipFile(folder / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(70_000_000))
    bad = {
        "cut.xlsx": ((folder / "good.xlsx").read_bytes()[:2000], "cut short"),
        "cut.pdf": (b"%PDF-1.4\n1 0 obj", "cut short"),
        "broken.pdf": (b"%PDF-1.4\n%%EOF", "damaged"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        "what.bin": (bytes(range(256)) * 9, "no kind"),
        "bomb.docx": ((folder / "bomb.docx").read_bytes(), "over the limit"),
    }
    head = solo.git("rev-parse", "HEAD")
    for name, (data, cause) in bad.items():
        (folder / name).write_bytes(data)
        with pytest.raises(MdmemError, match=cause):
            solo.vault.ingest(folder / name)
    assert solo.git("rev-parse", "HEAD") == head and not solo.vault.notes()
    (folder / ".env").write_text("A=b")
    (folder / "app.py").write_text("# Starts it\nfence = '```'\n")
    done = solo.vault.ingest(folder)
    assert {each.path for each in done.problems} == bad.keys()
    code, sheet = (solo.vault.read(path).body for path in done.created)
    assert code.startswith("````py\n# Starts it") and sheet.endswith(f"Prices\n\n{TABLE}")
    assert solo.vault.ingest(folder / "good.xlsx", dry_run=True).skipped
    (folder / "slow.html").write_text("<p>Slow</p>")
    assert (
        "limit"
        in solo.run("ingest", folder / "slow.html", status=1, MDMEM_LIMITS_SECONDS="0.01").stderr
    )


@pytest.mark.anyio
async def test_an_agent_reads_only_what_it_may(solo):
    repo = solo.repository("api", "https://example.com/acme/api")
    (allowed := solo.home / "papers").mkdir()
    for file in (
        repo / "a.txt",
        repo / ".env",
        repo / "tls.pem",
        solo.home / "out.txt",
        allowed / "p.txt",
    ):
        file.write_text(f"Text of {file.name}")
    links = (
        {} if os.name == "nt" else {"link.txt": solo.home / "out.txt", "alias.txt": repo / ".env"}
    )
    for name, target in links.items():
        (repo / name).symlink_to(target)
    async with solo.mcp(cwd=repo) as client:
        call = caller(client)
        for source in (
            ".env",
            "tls.pem",
            *links,
            "../out.txt",
            ".git/config",
            "~/papers/p.txt",
        ):
            assert "forbidden" in await call("ingest", source=source, fails=True)
        solo.vault.configure("agents.folders", "~/papers")
        assert "Created `projects/api" in await call("ingest", source="~/papers/p.txt")
        await call("ingest", source=".")
    assert sorted(note.title for note in solo.vault.notes(type="source")) == ["a.txt", "p.txt"]


@pytest.fixture
def site(monkeypatch):
    """A server on loopback. Names resolve as listed, and every connection goes to that server."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            target = self.path.partition("?to=")[2]
            self.send_response(302 if target else 200)
            self.send_header("Location", target)
            self.send_header("Content-Type", "text/csv")
            self.end_headers()
            self.wfile.write(b"Name,Value\nPort,8443\n")

        def log_message(self, *args):
            pass

    server, reached = ThreadingHTTPServer(("127.0.0.1", 0), Handler), []
    names = {"public.test": ["8.8.4.4"], "mixed.test": ["8.8.4.4", "10.0.0.1"]}
    names |= {"inner.test": ["192.168.0.1"], "mapped.test": ["::ffff:127.0.0.1"]}

    def connect(address, *rest):
        reached.append(address[0])
        (made := socket.socket()).connect(server.server_address)
        return made

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "create_connection", connect)
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *_, **__: [(0, 0, 0, "", (a, 0)) for a in names.get(host, [host])],
    )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield reached
    server.shutdown()
    server.server_close()


def test_an_agent_fetches_only_public_addresses(solo, site):
    agent = solo.as_agent()
    for host in ("inner.test", "mixed.test", "mapped.test", "127.0.0.1", "[::1]"):
        for url in (f"http://{host}/", f"http://public.test/?to=http://{host}/"):
            with pytest.raises(MdmemError, match="not a public address"):
                agent.ingest(url)
    with pytest.raises(MdmemError):
        agent.ingest("http://public.test/?to=file:///nowhere")
    (path,) = agent.ingest("http://public.test/ports?to=/final").created
    assert set(site) == {"8.8.4.4"} and "| Port | 8443 |" in solo.read(path)
    assert solo.vault.ingest("http://inner.test/wiki").created
    solo.vault.configure("limits.document", 5)
    with pytest.raises(MdmemError, match="over the limit"):
        agent.ingest("http://public.test/large")
