"""Each default limit, passed by a wide margin, in a process that cannot hold or read the input."""

import json
import os
import random
import subprocess
import zipfile

import pytest
from machines import MDMEM, sync_all

pytestmark = pytest.mark.linux("ulimit caps memory")

MEMORY_KB, CPU_SECONDS = 1 << 20, 20
CAPS = f'ulimit -d {MEMORY_KB} && ulimit -t {CPU_SECONDS} && exec "$@"'
HUGE = 3 << 30
ALIASES = "k0: &k0 [x]\n" + "".join(
    f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]\n" for n in range(1, 15)
)


def capped(machine, *args, status=0, stdin=os.devnull):
    """What a command prints."""
    with open(stdin, "rb") as stream:
        done = subprocess.run(
            ["sh", "-c", CAPS, "sh", *MDMEM, *map(str, args)],
            env=os.environ | machine.env | {"OPENBLAS_NUM_THREADS": "1"},
            cwd=machine.home,
            stdin=stream,
            capture_output=True,
            text=True,
            timeout=240,
        )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def huge(file, start=b"A walrus.\n"):
    """Sparse, so it takes no room on disk."""
    file.write_bytes(start)
    os.truncate(file, HUGE)
    return file


def test_a_note(solo):
    file = huge(solo.root / "big.md")
    solo.write("small.md", "A walrus.\n")
    assert "limits.note" in capped(solo, "index")
    assert "limits.note" in capped(solo, "show", "big.md", status=1)
    assert "limits.note" in capped(solo, "add", "Big", "-", stdin=file, status=1)
    assert "limits.sync" in capped(solo, "rm", "big.md", status=1)
    assert solo.found("walrus") == ["small.md"]


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("key: value\n" * 300_000, "limits.frontmatter"),
        (ALIASES, "50,000"),
        ("key: " + "[" * 100_000 + "]" * 100_000 + "\n", "32"),
    ],
    ids=["size", "aliases", "nesting"],
)
def test_frontmatter(solo, header, named):
    solo.write("a.md", f"---\n{header}---\nA walrus.\n")
    (problem,) = json.loads(capped(solo, "index", "--json"))["problems"]
    assert named in problem["reason"]
    assert solo.found("walrus") == ["a.md"]


def test_a_synced_file(laptop, remote):
    huge(laptop.root / "film.mp4")
    huge(laptop.root / "big.md")
    laptop.write("small.md", "A walrus.\n")
    assert "limits.sync" in capped(laptop, "sync")
    pushed = laptop.git("--git-dir", remote, "ls-tree", "--name-only", "main").split()
    assert {"small.md", "big.md", "film.mp4"} & set(pushed) == {"small.md"}


def test_a_file_that_outgrew_the_limit_here_and_changed_there(laptop, desktop):
    laptop.write("film.mp4", "Short")
    sync_all(laptop, desktop, desktop)
    laptop.write("film.mp4", "Longer"), laptop.write("a.md", "A walrus.\n")
    laptop.sync()
    file = huge(desktop.root / "film.mp4")
    assert "limits.sync" in capped(desktop, "sync")
    assert (desktop.found("walrus"), file.stat().st_size) == (["a.md"], HUGE)


def test_a_query(solo):
    with open(huge(solo.home / "queries", b""), "r+b") as batch:
        batch.write(b"walrus " * 10_000)
        batch.seek(MEMORY_KB * 600)
        batch.write(b"\nseal\n")
        batch.truncate()
    said = capped(solo, "search", "--batch", "queries", status=1)
    assert "limits.query" in said and "» seal" in said
    assert "limits.query" in capped(solo, "search", *["walrus " * 10_000] * 5, status=1)


def test_a_document(solo):
    file = huge(solo.home / "big.txt")
    assert "limits.document" in capped(solo, "ingest", "-", stdin=file, status=1)
    (solo.home / "small.txt").write_text("A walrus.\n")
    assert "limits.document" in capped(solo, "ingest", file, "small.txt")
    assert len(solo.found("walrus")) == 1


def test_the_time_to_convert_a_document(solo):
    pytest.importorskip("markitdown")
    (solo.home / "slow.html").write_text("<p>A <b>walrus</b>.</p>" * 500_000)
    (solo.home / "small.html").write_text("<p>A walrus.</p>")
    solo.env["MDMEM_LIMITS_SECONDS"] = "6"
    assert "limits.seconds" in capped(solo, "ingest", "slow.html", "small.html")
    assert len(solo.found("walrus")) == 1


@pytest.mark.parametrize(("command", "named"), [("ingest", "document"), ("import", "archive")])
def test_what_an_archive_unpacks_to(solo, command, named):
    with zipfile.ZipFile(solo.home / "big.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(1 << 20))
        archive.infolist()[0].file_size = 100 << 30
    assert f"limits.{named}" in capped(solo, command, "big.docx", status=1)


def test_a_hook_payload(solo):
    payload = huge(solo.home / "payload", b'{"event": "prompt", "text": "')
    assert capped(solo, "hook", "generic", stdin=payload) == "{}\n"
    (log,) = solo.home.parent.rglob("hooks.log")
    assert "limits.hook" in log.read_text()


def test_a_captured_field_loses_its_middle(solo):
    text = "first " + "walrus " * 1_000_000 + "last"
    event = {"event": "prompt", "session": "s", "cwd": str(solo.repository("api")), "text": text}
    (payload := solo.home / "payload").write_text(json.dumps(event))
    capped(solo, "hook", "generic", stdin=payload)
    (spool,) = solo.home.parent.glob("state/vaults/*/spool/*.jsonl")
    kept = spool.read_text()
    assert len(kept) < 9000 and "first walrus" in kept and "walrus last" in kept


def test_injected_context(solo):
    words = random.Random(1).choices(["walrus", "海象", "морж", "seal"], k=2000)
    for number in range(100):
        solo.write(f"global/{number}.md", f"---\npinned: true\n---\n{number} {' '.join(words)}\n")
    usual, most = (
        json.loads(capped(solo, "context", "--json", *flags))["text"].encode()
        for flags in ([], ["--budget", 1_000_000])
    )
    assert 0 < len(usual) <= 2000 * 4 and len(usual) <= len(most) < 9000
