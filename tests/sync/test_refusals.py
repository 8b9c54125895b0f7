"""Hosts that refuse a push, for what it holds or for its size."""

import random

import pytest
from machines import all_objects, git, on_remote, sync_all

from mdmem import MdmemError

SCANNER = """#!/bin/sh
read old new ref
for commit in $(git rev-list "$new" --not --all); do
    found=$(git grep -l acme_live "$commit" | cut -d: -f2)
    [ -z "$found" ] && continue
    {said}
    exit 1
done
"""
LIKE_GITHUB = r"""printf 'error: GH013: Repository rule violations found.\n'
    printf '    - Push cannot contain secrets\n       locations:\n         - commit: %s\n' $commit
    printf '           path: %s:2\n' $found"""


def install_hook(remote, script):
    (hook := remote / "hooks" / "pre-receive").write_bytes(script.encode())
    hook.chmod(0o755)


@pytest.mark.parametrize("said", [LIKE_GITHUB, "echo A secret was detected", "true"])
def test_once_the_refused_text_is_removed_the_next_sync_succeeds(laptop, desktop, remote, said):
    install_hook(remote, SCANNER.format(said=said))
    laptop.write("a.md", "One\nacme_live_123\n")
    laptop.write("b.md", "Other\n")
    assert laptop.json("sync", status=1)["error"]["code"] == "rejected"
    desktop.write("c.md", "Meanwhile\n")
    desktop.sync()
    laptop.write("a.md", "One\n")
    sync_all(laptop, desktop)
    assert desktop.read("a.md") == "One\n" and laptop.files() == desktop.files()
    assert "acme_live" not in all_objects(remote) and laptop.status().safe


def test_refused_text_goes_from_a_note_that_was_renamed_meanwhile(laptop, desktop, remote):
    text = "".join(f"Line {number}\n" for number in range(20))
    laptop.write("0.md", text)
    sync_all(laptop, desktop)
    laptop.write("0.md", text + "acme_live_123\n")
    laptop.vault.edit("0.md")
    desktop.vault.edit("0.md", replace=("Line 0", "First line"))
    desktop.vault.move("0.md", "1.md")
    desktop.sync()
    install_hook(remote, "#!/bin/sh\nexit 1\n")
    laptop.run("sync", status=1)
    laptop.write("1.md", laptop.read("1.md").replace("acme_live_123", "Taken out"))
    install_hook(remote, SCANNER.format(said=LIKE_GITHUB))
    sync_all(laptop, desktop)
    assert desktop.read("1.md").endswith("Taken out\n") and laptop.status().safe
    assert "acme_live" not in all_objects(remote)


def test_a_file_that_the_host_names_is_held_and_the_rest_is_sent(laptop, remote):
    install_hook(remote, SCANNER.format(said=LIKE_GITHUB))
    laptop.write("a.md", "One\nacme_live_123\n")
    laptop.write("data.md", "Other\n")
    said = laptop.run("sync", status=1).stderr
    assert "Push cannot contain secrets" in said and "path: a.md:2" in said
    laptop.vault.add("Later")
    laptop.sync()
    assert on_remote(remote) == {"data.md", "global/later.md"}
    assert laptop.held() == {"a.md": "refused"}
    install_hook(remote, "#!/bin/sh\n")
    laptop.vault.allow("a.md")
    laptop.sync()
    assert "a.md" in on_remote(remote)


def test_a_refusal_for_another_cause_costs_no_history(laptop, remote):
    install_hook(remote, "#!/bin/sh\necho The repository is read-only today; exit 1\n")
    for number in range(3):
        laptop.write("a.md", f"Version {number}\n")
        with pytest.raises(MdmemError, match="read-only today"):
            laptop.sync()
    install_hook(remote, "#!/bin/sh\n")
    laptop.sync()
    assert all(f"Version {number}" in all_objects(remote) for number in range(3))


def scatter(machine, names, size=30_000):
    for name in names:
        machine.write(f"{name}.png", b"\0" + random.Random(name).randbytes(size))


@pytest.mark.parametrize("has_readme", [False, True])
def test_a_first_sync_over_the_size_limit_is_sent_in_parts(machine, remote, tmp_path, has_readme):
    if has_readme:
        git(tmp_path, "clone", remote, "web")
        (tmp_path / "web" / "README.md").write_text("# Notes\n")
        for command in ("add README.md", "commit -m Start", "push"):
            git(tmp_path / "web", *command.split())
    git(remote, "config", "receive.maxInputSize", "100000")
    owner = machine("owner")
    scatter(owner, range(12))
    owner.init()
    for number in range(6):
        scatter(owner, [f"later-{number}"])
        owner.write("a.md", f"Version {number}\n")
        owner.sync()
    owner.init(remote)
    assert owner.status().safe and machine("other").init(remote).files() == owner.files()
    assert git(remote, "log", "-p").count("+Version") == 6
    assert git(remote, "branch") == "* main"


def test_a_file_that_is_too_large_for_the_host_stops_no_other(laptop, remote):
    git(remote, "config", "receive.maxInputSize", "100000")
    scatter(laptop, "abcdxyz")
    scatter(laptop, ["huge"], 300_000)
    with pytest.raises(MdmemError, match="pack exceeds maximum allowed size"):
        laptop.sync()
    laptop.sync()
    assert len(on_remote(remote)) == 7 and laptop.held() == {"huge.png": "refused"}
