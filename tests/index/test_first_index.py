"""Searching while a large vault's first index is being built."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mdmem import Vault
from mdmem.index import index


@pytest.mark.parametrize("in_same_process", [True, False])
def test_a_search_answers_from_the_part_that_is_there(machine, monkeypatch, in_same_process):
    monkeypatch.setattr(index, "MANY_NOTES", 10)
    monkeypatch.setattr(index, "FIRST_BATCH", 10)
    one = machine("one")
    other = one.repository("other")
    # The oldest files are indexed first, and these are hidden only by newer ones.
    oldest = ["client/plan.md", "diary 2.md", "health.md", *(f"n{n}.md" for n in range(60))]
    for age, path in enumerate(oldest):
        os.utime(one.write(path, "Walrus."), (10_000 + age, 10_000 + age))
    one.write("client/about.md", "---\ntype: project\nrepos: [example.com/them/x]\n---\n")
    for path in ("diary.md", "health.conflict-0123abcd.md"):
        one.write(path, "---\nprivate: true\n---\n")
    halfway, may_go_on = threading.Event(), threading.Event()

    def progress(stage, done, total):
        if done > 10:
            halfway.set()
            assert may_go_on.wait(120)

    with ThreadPoolExecutor() as pool:
        building = pool.submit(one.vault.index, progress=progress)
        try:
            assert halfway.wait(120)
            one.write("n4.md", "---\nprivate: true\n---\nWalrus.")
            if in_same_process:
                hits = Vault(one.vault.runner, one.as_agent(cwd=other).caller).search("walrus")
                paths, warnings = [hit.path for hit in hits], hits.warnings
            else:
                result = one.json("search", "walrus", cwd=other, CLAUDECODE="1")
                paths, warnings = [hit["path"] for hit in result["hits"]], result["warnings"]
            listing = pool.submit(one.json, "ls", "--all")
        finally:
            may_go_on.set()
    assert "n4.md" not in paths
    assert paths and all(path.startswith("n") for path in paths)
    assert "only 15% of the notes" in warnings[0]
    assert building.result().notes == len(listing.result()["notes"]) == 66
    assert one.vault.search("walrus").warnings == []
