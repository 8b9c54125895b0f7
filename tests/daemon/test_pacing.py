"""How often the daemon pushes."""

import threading
from itertools import pairwise
from types import SimpleNamespace

from machines import git

from mdmem.access.backend import Backend
from mdmem.access.view import VaultView
from mdmem.config.location import find_location
from mdmem.config.settings import load_settings
from mdmem.daemon import syncer
from mdmem.index.index import Index
from mdmem.projects.caller import Caller


def test_an_editor_that_keeps_saving_causes_at_most_six_pushes_a_minute(
    laptop, remote, monkeypatch
):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(syncer, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with laptop.active():
        location = find_location()
    settings = load_settings(location.dirs, location.root)
    index = Index(location, settings)
    job = syncer.Syncer(
        lambda: VaultView(Backend(location, index, lambda: settings), Caller()), threading.Event()
    )
    heads = [git(remote, "rev-parse", "main")]
    for second in range(85):
        clock.now += 1
        if second % 3 == 0 and second < 60:
            laptop.write("a.md", f"Saved at {second}")
            job.schedule.edited(clock.now)
        if job.schedule.due(settings.sync_settle) <= clock.now:
            job.sync()
        heads.append(git(remote, "rev-parse", "main"))
    pushes = [before != after for before, after in pairwise(heads)]
    assert 4 <= max(sum(pushes[start : start + 60]) for start in range(25)) <= 6
    assert git(remote, "show", "main:a.md") == "Saved at 57"
