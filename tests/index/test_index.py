"""The index follows the disk, embeds only what is new, and mends itself."""

import hashlib
import os
import random
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from mdmem import MdmemError, open_vault
from mdmem.access.visibility import Visibility
from mdmem.index import embedding, readers
from mdmem.index.text import TextIndex


def test_the_real_vaults_are_indexed_whole_and_unchanged(machine, shared):
    real = machine("real")
    shutil.copytree(shared / "data" / "vaults", real.root, copy_function=shutil.copyfile)

    def digests():
        return {name: hashlib.sha256(data).digest() for name, data in real.files().items()}

    before = digests()
    report = real.json("index", "--no-vectors")
    assert report["notes"] == len(before) == 5346
    refused = set()
    for name, data in real.files().items():
        if data.startswith(b"---\n") and b"\n---" in data:
            try:
                yaml.safe_load(data[3:].partition(b"\n---")[0])
            except yaml.YAMLError:
                refused.add(name)
    templates = {name for name in refused if "/Templates/" in name}
    assert len(templates) >= 28
    assert {problem["path"] for problem in report["problems"]} == refused - templates
    assert digests() == before


def test_dot_folders_and_ignored_files_are_left_out(machine):
    plain = machine("plain", vault=".venv/my nötes")
    (plain.root.parent).mkdir()
    (plain.root.parent / ".gitignore").write_text("*\n")
    plain.write(".gitignore", "build/\r\n*.draft.md\n")
    plain.write("sub/.gitignore", "!kept.draft.md\n/local.md\n")
    kept = ["a.md", "local.md", "sub/kept.draft.md"]
    for path in [*kept, ".obsidian/a.md", "build/a.md", "b.draft.md", "sub/local.md"]:
        plain.write(path, "Text")
    assert [note.path for note in plain.vault.notes()] == kept


@pytest.mark.posix("a file's change time")
def test_an_edit_that_keeps_size_and_time_is_seen(solo):
    file = solo.write("a.md", "apple")
    os.utime(file, (1e9, 1e9))
    assert solo.found("apple") == ["a.md"]
    solo.write("a.md", "lemon")
    os.utime(file, (1e9, 1e9))
    assert (solo.found("apple"), solo.found("lemon")) == ([], ["a.md"])


def test_only_changed_passages_are_embedded(model, solo):
    paragraphs = [f"Paragraph {n}. " + "Some words to fill it. " * 20 for n in range(6)]
    solo.write("a.md", "# Title\n\n" + "\n\n".join(paragraphs))
    assert solo.vault.index(vectors=False).embedded == 0
    stages = []
    first = solo.vault.index(progress=lambda *told: stages.append(told))
    assert (first.passages, first.embedded, stages[-1]) == (6, 6, ("vectors", 6, 6))
    solo.vault.edit("a", replace=("Paragraph 3", "Section 3"))
    assert solo.vault.index().embedded == 1
    solo.vault.move("a", "b.md")
    assert solo.vault.index(rebuild=True).embedded == 0


DAMAGE = {"cut": lambda data: data[: len(data) // 2], "garbled": lambda data: b"?" * len(data)}


@pytest.mark.parametrize("harm", [*DAMAGE, "deleted"])
def test_any_damaged_index_file_is_rebuilt(solo, harm):
    solo.write("a.md", "A pelican.")
    solo.vault.index()
    (folder,) = Path(solo.env["MDMEM_HOME"]).glob("vaults/*/index-*")
    solo.vault.close()
    kinds = {
        re.sub(r"[0-9a-f]{12,}", "*", file.relative_to(folder).as_posix())
        for file in folder.rglob("*")
        if file.is_file()
    }
    assert len(kinds) > 20
    for kind in sorted(kinds):
        solo.vault.index(rebuild=True)
        solo.vault.close()
        (file,) = folder.glob(kind)
        file.unlink() if harm == "deleted" else file.write_bytes(DAMAGE[harm](file.read_bytes()))
        assert solo.found("pelican") == ["a.md"], kind


def test_a_crash_between_the_two_commits_is_mended(solo, monkeypatch):
    solo.write("a.md", "A pelican.")
    solo.vault.index()
    solo.write("a.md", "A heron.")
    writing = TextIndex.writing

    @contextmanager
    def interrupted(self, size):
        with writing(self, size) as writer:
            yield writer
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TextIndex, "writing", interrupted)
        solo.vault.index()
    solo.write("a.md", "An egret.")
    assert [solo.found(bird) for bird in ("pelican", "heron", "egret")] == [[], [], ["a.md"]]


@pytest.mark.parametrize("seed", range(3))
def test_an_open_vault_sees_what_a_fresh_one_does_after_any_change(solo, seed):
    chance, repo = random.Random(seed), solo.repository("api", "https://example.com/acme/api")
    paths = ["global/a.md", "global/a.conflict-0123abcd.md", "diary/b.md", "p/c.md", "p/project.md"]
    headers = ["", "private: true", "pinned: true", "supersedes: [c]", "type: decision"]
    headers += [f"type: project\nrepos: [example.com/acme/{name}]" for name in ("api", "web")]

    def seen(vault):
        return vault.notes(), vault.notes(under="p"), vault.context(), vault.timeline()

    for step in range(40):
        path, act = chance.choice(paths), chance.random()
        if act < 0.6:
            solo.write(path, f"---\n{chance.choice(headers)}\n---\nStep {step}\n")
        elif act < 0.8:
            (solo.root / path).unlink(missing_ok=True)
        elif act < 0.9:
            solo.vault.configure("agents.hide", chance.choice(["diary/", "p/", None]))
        else:
            solo.git("add", "--all")
            solo.git("commit", "--allow-empty", "-m", "Old", f"--date=2020-01-{step % 28 + 1}")
        with (
            solo.active(),
            open_vault(solo.root, agent="test-agent", cwd=repo, session="s") as fresh,
        ):
            assert seen(solo.as_agent(cwd=repo, session="s")) == seen(fresh), step


def test_an_open_vault_follows_a_rebuild_by_another_process(solo):
    solo.write("a.md", "A pelican.")
    assert solo.found("pelican") == ["a.md"]
    solo.write("b.md", "A heron.")
    solo.run("index", "--rebuild")
    assert solo.found("heron") == ["b.md"]


def test_a_note_over_the_limit_is_named_and_the_rest_go_on(solo, monkeypatch):
    solo.write("big.md", "walrus " * 200)
    solo.write("small.md", "walrus")
    monkeypatch.setenv("MDMEM_LIMITS_NOTE", "1000")
    assert "limits.note" in solo.vault.index().problems[0].reason
    assert solo.found("walrus") == ["small.md"]
    for attempt in (lambda: solo.vault.read("big"), lambda: solo.vault.add("T", "x" * 2000)):
        with pytest.raises(MdmemError, match=r"limits\.note"):
            attempt()
    monkeypatch.delenv("MDMEM_LIMITS_NOTE")
    assert len(solo.found("walrus")) == 2


def test_without_the_model_search_is_by_keyword_and_says_so(model, solo, tmp_path):
    solo.write("a.md", "A pelican.")
    cache = tmp_path / "cache"
    offline = {"MDMEM_MODEL_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    assert "could not be downloaded" in solo.json("index", **offline)["warnings"][0]
    shutil.copytree(os.environ["MDMEM_MODEL_CACHE"], cache, symlinks=True, dirs_exist_ok=True)
    (weights,) = cache.rglob("model_quantized.onnx")
    weights.write_bytes(weights.read_bytes()[:1000])
    result = solo.json("search", "pelican", MDMEM_MODEL_CACHE=str(cache))
    assert (result["mode"], len(result["hits"])) == ("keyword", 1)
    assert "mdmem index" in result["warnings"][0]
    assert solo.json("index", MDMEM_MODEL_CACHE=str(cache))["embedded"] == 1
    assert solo.json("search", "sea bird", MDMEM_MODEL_CACHE=str(cache))["mode"] == "hybrid"


def test_a_private_note_that_another_process_indexes_during_a_query_stays_hidden(solo, monkeypatch):
    solo.write("a.md", "Open")
    hidden_ids = Visibility.hidden_ids

    def then_indexed(visibility):
        found = hidden_ids(visibility)
        if not (solo.root / "secret.md").exists():
            solo.write("secret.md", "---\nprivate: true\n---\n")
            solo.run("index")
        return found

    monkeypatch.setattr(Visibility, "hidden_ids", then_indexed)
    assert [note.path for note in solo.as_agent().notes()] == ["a.md"]


def test_notes_are_read_here_when_a_child_dies(solo, monkeypatch):
    for number in range(120):
        solo.write(f"{number}.md", f"Bird{number}")
    monkeypatch.setattr(readers, "PARALLEL_FROM_NOTES", 2)
    monkeypatch.setenv("PYTHONHOME", str(solo.home))  # No Python can start with that.
    assert solo.vault.index().notes == 120 and solo.found("bird119")[0] == "119.md"


def test_vectors_that_another_process_dropped_are_made_again(model, solo):
    solo.write("a.md", "A pelican.")
    assert [solo.vault.index().embedded for _ in range(2)] == [1, 0]
    with solo.active(), open_vault(solo.root) as other:
        other.runner._indexes.own.use(
            lambda store: embedding._drop(store, "model != ?", "another model")
        )
    assert solo.vault.index().embedded == 1
