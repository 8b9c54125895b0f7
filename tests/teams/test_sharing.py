import shutil
from pathlib import Path

import pytest
from machines import all_objects, git, on_remote, remove_repository

from mdmem import MdmemError

PASSWORD = "DB_PASSWORD=t7Qm2xLp9vRk4"


def paths(notes):
    return [each.path for each in notes]


def test_a_shared_note_moves_with_its_attachment_and_its_links(ada, bob, team_remote):
    ada.write("pictures/plan one.png", b"\x89PNG plan")
    text = "See ![plan](../pictures/plan%20one.png) and [[workers]], unlike [[recipes]]."
    ada.write("infra/queue.md", f"# Queue in Postgres\n\n{text}\n")
    ada.write("infra/workers.md", "Three workers read the [queue](queue.md).\n")
    ada.write(
        "recipes.md", "[[queue|the queue]], [that](infra/queue.md#top) and [[Queue in Postgres]]\n"
    )

    result = ada.work.share(["queue", "workers"])

    assert on_remote(team_remote) == {
        "global/queue.md",
        "global/workers.md",
        "global/attachments/plan one.png",
    }
    assert "infra" not in all_objects(team_remote)
    assert "links to recipes.md" in result.warnings[0]
    assert paths(ada.work.notes(source="personal")) == ["recipes.md"]
    assert {each.path for each in ada.work.links("recipes").links} == {"acme:global/queue.md"}
    assert "recipes.md" in paths(ada.work.links("acme:global/queue.md").backlinks)
    assert not ada.work.loose_ends().broken
    bob.work.sync()
    note = bob.work.read("Queue in Postgres")
    assert (note.path, note.source, note.author) == ("acme:global/queue.md", "acme", "Ada")
    ends = ["acme:global/attachments/plan one.png", "acme:global/workers.md", None]
    assert paths(bob.work.links(note.path).links) == ends

    bob.work.move(note.path, "global/jobs/renamed.md")
    bob.work.sync(), ada.work.sync()
    assert ada.work.links("recipes").links[0].path == "acme:global/jobs/renamed.md"


def test_what_is_personal_is_refused_and_stays(ada, team_remote):
    ada.work.configure("agents.hide", "diary/")
    ada.work.configure("sync.local", "local/")
    ada.work.configure("privacy.patterns", r"ZQ-\d+")
    ada.write("diary/zqday.md", "quokka dear diary")
    ada.write("diary/quokka.png", b"quokka")
    ada.write("deploy.pem", "quokka")
    ada.write("notes.txt", "Fine <private>quokka</private>")
    ada.write("stays.md", "quokka stays behind")
    refused = {
        "private.md": "---\nprivate: true\n---\nzq",
        "slip.md": "# Slip\n\nprivate:: true\n\nzq",
        "diary/hidden.md": "quokka",
        "local/here.md": "quokka",
        "secret.md": f"quokka {PASSWORD}",
        "block.md": "Fine <private>quokka</private>",
        "pattern.md": "Customer ZQ-17",
        "embed.md": "![[stays]]",
        "link.md": "[[zqday]]",
        "picture.md": "![[quokka.png]]",
        "file.md": "[notes](notes.txt)",
        "ZQ-18.md": "Its name matches",
        "key.md": "[key](deploy.pem)",
        "session.md": "---\ntype: session\n---\nzq",
        "auto.md": "---\ntype: handoff\nauto: true\n---\nzq",
    }
    ada.write("fine.md", "Nothing wrong")
    for path, text in refused.items():
        ada.write(path, text)
        with pytest.raises(MdmemError) as refusal:
            ada.work.share(["fine.md", path])
        assert refusal.value.code == "private", path
        assert ada.read(path) == text and ada.read("fine.md")
    ada.work.sync()
    assert on_remote(team_remote) == set()


def test_no_edit_of_a_shared_note_takes_private_text_along(ada, team_remote):
    ada.work.add("Queue", "In Postgres.", scope="team")
    path = ada.work.read("Queue").path
    for change in ({"append": PASSWORD}, {"set": {"private": True}}):
        with pytest.raises(MdmemError, match="the team does not get it"):
            ada.work.edit(path, **change)
    Path(ada.team, "mine.md").write_text("---\nprivate: true\n---\nzq mine")
    Path(ada.team, "session.md").write_text("---\ntype: session\n---\nquokka")
    with ada.work.file_of(path).open("a") as note:
        note.write("\n<private>quokka aside</private>\n")
    ada.work.sync()
    assert "quokka" not in all_objects(team_remote)
    (status,) = ada.work.status().teams
    assert not status.sync.safe and "mdmem --team acme holds" in status.sync.error["hint"]
    assert set(paths(ada.work.of_team("acme").holds().held)) == {
        "acme:mine.md",
        "acme:session.md",
        path,
    }


def test_a_value_that_lost_a_clash_goes_along_unless_its_key_is_personal(ada, team_remote):
    header = "status: open\nmerge_conflicts: {status: [blocked], machine: [adas-laptop]}"
    ada.write("global/queue.md", f"---\n{header}\n---\nIt is in Postgres.\n")
    ada.work.share(["queue"])
    assert ada.work.read("acme:global/queue.md").meta["merge_conflicts"] == {"status": ["blocked"]}
    assert "adas-laptop" not in all_objects(team_remote)


def test_the_hashes_of_tied_code_are_no_secret(ada):
    (ada.repo / "api_token.py").write_text("def secret_key():\n    return read_it()\n")
    note = ada.work.add("Tokens", "They expire.", files="api_token.py#secret_key", scope="team")
    assert note.source == "acme" and note.meta["hashes"]


def test_a_person_changes_a_shared_note_only_by_its_prefix(ada):
    shared = ada.work.add("Todo", "The team's.", scope="team")
    for change in (lambda: ada.work.edit("Todo", append="Mine"), lambda: ada.work.remove("Todo")):
        with pytest.raises(MdmemError, match=f"name it {shared.path}"):
            change()
    assert ada.work.edit(shared.path, append="Ours").path == shared.path
    assert ada.work.remove(shared.path).paths == (shared.path,)
    assert paths(ada.work.of_team("acme").trash()) == [shared.path]
    assert ada.work.restore(shared.path).paths == (shared.path,)


def test_a_save_in_the_teams_folder_is_still_personal(ada, team_remote):
    ada.run("add", "Inside", "quokka", cwd=ada.team, MDMEM_VAULT="")
    ada.run("--vault", ada.team, "add", "Named", "quokka", CLAUDECODE="1")
    ada.work.sync()
    assert on_remote(team_remote) == set()
    assert paths(ada.work.notes()) == ["global/inside.md", "global/named.md"]


def test_an_agent_only_proposes(ada, team_remote):
    wanted = ada.agent.add("Retry twice", "Payments retry twice.", scope="team")
    unwanted = ada.agent.add("Guess", "quokka a guess.", scope="team")
    ada.work.sync()
    assert wanted.proposed and on_remote(team_remote) == set()
    first, second = ada.work.proposals()
    assert second.share.notes[0].text.endswith("Payments retry twice.\n")
    ada.work.reject(unwanted.path)
    shared = ada.work.approve(wanted.path, if_hash=second.hash)
    assert shared.path.startswith("acme:projects/api-") and "session" not in shared.meta
    assert not ada.work.proposals() and ada.work.read(first.path).source == "personal"

    assert ada.agent.edit("Retry twice", append="quokka unless declined").proposed
    for forbidden in (
        lambda: ada.agent.remove(shared.path),
        lambda: ada.agent.move(shared.path, "x"),
    ):
        with pytest.raises(MdmemError, match="agents may not"):
            forbidden()
    ada.work.sync()
    assert "quokka" not in all_objects(team_remote)
    assert "+quokka unless declined" in ada.work.proposals()[0].diff
    ada.work.approve("Retry twice")
    ada.work.sync()
    assert "quokka unless declined" in all_objects(team_remote) and not ada.work.proposals()


def test_superseding_across_vaults(ada, bob):
    ada.work.add("Port", "Staging listens on 8080.")
    ada.work.add("Port again", "Staging listens on 8443.", supersedes="Port", scope="team")
    assert [hit.title for hit in ada.work.search("staging listens")] == ["Port again"]
    bob.work.sync()
    mine = bob.agent.add("My port", "Staging listens on 9000.", supersedes="Port again")
    assert paths(bob.work.search("staging listens")) == [mine.path]
    assert bob.work.read("Port again").superseded_by == (mine.path,)

    own = bob.work.add("Editor", "Bob uses vim.", scope="global")
    hostile = "---\nsupersedes: ['[[global/editor]]', '[[personal:global/editor]]']\n---\nEmacs\n"
    Path(ada.team, "emacs.md").write_text(hostile)
    ada.work.sync(), bob.work.sync()
    assert bob.work.read(own.path).inactive is None
    assert bob.work.read("acme:emacs.md").author == "Ada"
    assert ada.work.read("Port again").inactive is None


def test_undo_takes_a_share_back_in_both_vaults(ada, team_remote):
    note = ada.work.add("Queue", "In Postgres.", scope="global")
    ada.work.share("Queue")
    assert set(ada.work.undo().paths) == {note.path, f"acme:{note.path}"}
    ada.work.sync()
    assert paths(ada.work.notes()) == [note.path] and on_remote(team_remote) == set()


def test_a_team_that_is_offline_holds_up_nothing(ada, team_remote, remote):
    shutil.move(team_remote, team_remote.with_name("away"))
    ada.work.add("Own", "Mine", scope="global")
    report = ada.work.sync()
    assert report.teams[0].error and on_remote(remote) >= {"global/own.md"}
    status = ada.work.status()
    assert status.sync.safe and not status.teams[0].sync.safe
    remove_repository(ada.team)
    hits = ada.agent.search("mine")
    assert paths(hits) == ["global/own.md"] and "acme is left out" in hits.warnings[0]


def test_a_read_only_team_gets_nothing_now_or_later(ada, team_remote, refuse):
    refuse("*")
    note = ada.work.add("Queue", "quokka in Postgres.")
    with pytest.raises(MdmemError, match="nothing was shared"):
        ada.work.share("Queue")
    assert paths(ada.work.search("postgres")) == [note.path]
    assert ada.work.status().teams[0].sync.safe
    refuse("nothing")
    ada.work.sync()
    assert "quokka" not in git(team_remote, "log", "--all", "-p")


@pytest.mark.parametrize("merge", ["--no-ff", "--squash", "revised"])
def test_a_protected_branch_gets_a_proposal(ada, team_remote, refuse, tmp_path, merge):
    refuse("main")
    ada.work.add("Queue", "In Postgres.", scope="global")
    result = ada.work.share("Queue")
    assert on_remote(team_remote) == set() and "pull request" in result.warnings[0]
    assert result.branch in ada.work.status().teams[0].sync.summary
    assert paths(ada.work.search("postgres")) == ["acme:global/queue.md"]

    git(tmp_path, "clone", team_remote, "review")
    review, note = tmp_path / "review", tmp_path / "review/global/queue.md"
    git(
        review,
        "merge",
        "--no-commit",
        merge.replace("revised", "--squash"),
        f"origin/{result.branch}",
    )
    if merge != "revised":
        git(review, "commit", "-m", "Merge")
    note.write_bytes(note.read_bytes().replace(b"In Postgres", b"In Postgres 17"))
    git(review, "commit", "-am", "Revise")
    git(team_remote, "fetch", review, "main:main")

    ada.work.sync()
    assert ada.work.read("Queue").body == "In Postgres 17.\n"
    assert ada.work.status().teams[0].sync.safe and not ada.work.conflicts()


def test_a_share_that_is_undone_before_it_is_pushed_is_never_sent(ada, team_remote):
    git(ada.team, "config", "url.http://127.0.0.1:1/.insteadOf", str(team_remote))
    note = ada.work.add("Queue", "quokka")
    assert "gets it later" in ada.work.share("Queue").warnings[0]
    ada.work.undo()
    git(ada.team, "config", "--remove-section", "url.http://127.0.0.1:1/")
    ada.work.sync()
    assert ada.work.read("Queue").path == note.path
    assert "quokka" not in all_objects(team_remote) and on_remote(team_remote) == set()


@pytest.mark.parametrize("merged", [False, True])
def test_undo_withdraws_a_proposed_branch(ada, team_remote, refuse, merged):
    refuse("main")
    ada.work.add("Queue", "quokka", scope="global")
    branch = ada.work.share("Queue").branch
    if merged:
        squash = git(team_remote, "commit-tree", f"{branch}^{{tree}}", "-p", "main", "-m", "Squash")
        git(team_remote, "update-ref", "refs/heads/main", squash)
    ada.work.add("Later", "Unrelated", scope="global")
    ada.work.undo(ada.work.history()[1].rev)
    ada.work.sync()
    assert paths(ada.work.search("quokka")) == ["global/queue.md"]
    (status,) = ada.work.status().teams
    if merged:
        assert "wait on the branch" in status.sync.summary
    else:
        assert (
            status.sync.safe and git(team_remote, "branch", "--format=%(refname:short)") == "main"
        )


def test_a_share_that_the_teams_rules_would_not_sync_is_refused(ada, team_remote):
    Path(ada.team, ".gitignore").write_text("*.pdf\n")
    ada.write("plan.pdf", b"%PDF")
    ada.write("plan.md", "![[plan.pdf]]")
    with pytest.raises(MdmemError, match="does not sync global/attachments/plan"):
        ada.work.share("plan")
    ada.work.sync()
    assert paths(ada.work.notes()) == ["plan.md"] and on_remote(team_remote) == {".gitignore"}


def test_no_file_goes_along_unseen(ada, team_remote):
    ada.write("diary/config.json", "quokka")
    ada.write("passport.png", b"quokka")
    ada.work.add("Deploy", "[a](deploy/config.json) and [b](config.json)", scope="team")
    with pytest.raises(MdmemError, match="would take passport"):
        ada.work.add("Photo", "![[passport.png]]", scope="team")
    assert "quokka" not in all_objects(team_remote)

    rule = ada.work.add("Rule", "Be brief.", type="directive")
    ada.agent.edit(rule.path, append="![[passport.png]]", set={"share_with": "acme"})
    assert paths(ada.work.proposals()[0].share.attachments) == ["passport.png"]


def test_an_approved_edit_is_undone_in_both_vaults(ada):
    shared = ada.work.add("Queue", "In Postgres.", scope="team")
    ada.agent.edit(shared.path, append="More")
    ada.work.approve(shared.path)
    ada.work.undo()
    assert ada.work.read(shared.path).body == "In Postgres.\n" and ada.work.proposals()


def test_a_branch_that_the_team_closed_is_reported_and_can_be_taken_back(ada, team_remote, refuse):
    refuse("main")
    ada.work.add("Queue", "quokka", scope="global")
    git(team_remote, "branch", "-D", ada.work.share("Queue").branch)
    ada.work.sync()
    assert "without taking your changes" in ada.work.status().teams[0].sync.summary
    ada.work.undo(ada.work.history("acme:Queue")[0].rev)
    refuse("nothing")
    ada.work.sync()
    assert paths(ada.work.notes()) == ["global/queue.md"]
    assert "quokka" not in git(team_remote, "log", "--all", "-p")
