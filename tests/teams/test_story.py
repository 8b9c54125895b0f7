"""Two people on three machines, through real daemons, MCP clients and hooks."""

import pytest
from hook_session import Session
from machines import all_objects, caller, eventually, git


@pytest.mark.anyio
async def test_a_decision_is_shared_found_edited_and_superseded(person, remote, team_remote):
    ada = person("ada", remote, daemon=True)
    desktop = person("ada-desktop", remote, who="Ada", daemon=True, joins=False)
    bob = person("bob", daemon=True)
    ada.write("global/salary.md", "---\nprivate: true\n---\nzqprivate raise\n")
    (ada.repo / "queue.py").write_text("def take_job():\n    return 'skip locked'\n")

    Session(ada, ada.repo, "zqsession").whole("zqprompt: which queue should we use?", "jobs.py")
    async with ada.mcp(cwd=ada.repo) as client:
        text = "Jobs are queued in Postgres with SKIP LOCKED, as Redis lost some."
        said = await caller(client)(
            "save", title="Job queue", text=text, type="decision", scope="team", files=["queue.py"]
        )
    assert "mdmem approve" in said
    ada.run("sync")
    assert "SKIP LOCKED" not in all_objects(team_remote)

    at_bobs = Session(bob, bob.repo, "zqbob")
    assert "Job queue" not in at_bobs.send("SessionStart")
    assert "SKIP LOCKED" in ada.run("approve").stdout
    path = ada.json("approve", "Job queue")["path"]

    bob.run("sync")
    news = eventually(lambda: at_bobs.prompt("zqprompt: go on"))
    assert f"`{path}` Job queue (shared by Ada)" in news
    assert not at_bobs.prompt("zqprompt: go on")
    (bob.repo / "queue.py").write_text("def take_job():\n    return 'skip locked'\n")
    reading = {"tool_name": "Read", "tool_input": {"file_path": str(bob.repo / "queue.py")}}
    assert "shared by Ada in acme" in at_bobs.send("PostToolUse", **reading)
    async with bob.mcp(cwd=bob.repo) as client:
        call = caller(client)
        assert "shared by Ada in acme" in await call("search", query="where are jobs queued")
        assert "Proposed" in await call("edit", ref="Job queue", append="Poll each second.")
    at_bobs.whole("zqprompt: tune the polling", "poll.py")

    desktop.run("sync")
    assert "mdmem team join" in desktop.run("status").stdout
    desktop.run("team", "join", team_remote)
    desktop.run("edit", path, "--replace", "lost some", "lost some in May")
    bob.run("approve", path)
    for each in (desktop, bob, desktop, ada):
        each.run("sync")
    for each in (ada, desktop, bob):
        body = each.json("show", path, cwd=each.repo)["body"]
        assert "in May" in body and "Poll each second." in body
    assert {each["author"] for each in ada.json("history", path)["history"]} == {"Ada", "Bob"}

    newer = ("Job queue on NATS", "Jobs are queued in NATS.", "--type", "decision")
    bob.run("add", *newer, "--supersedes", path, cwd=bob.repo)
    ada.run("sync")
    assert (
        ada.json("search", "jobs queued", "--source", "acme", cwd=ada.repo)["hits"][0]["path"]
        == path
    )
    bob.run("share", "Job queue on NATS", "--yes", cwd=bob.repo)
    ada.run("sync")
    briefing = Session(ada, ada.repo, "zqlater").send("SessionStart")
    assert "queued in NATS" in briefing and "shared by Bob" in briefing
    assert "SKIP LOCKED" not in briefing

    assert "zqprompt" in all_objects(remote) and "zqprivate" in all_objects(remote)
    planted = ("zqprompt", "zqprivate", "zqsession", "zqbob", "zqlater")
    assert not [word for word in planted if word in all_objects(team_remote)]
    ever = set(git(team_remote, "log", "--all", "--name-only", "--format=").split())
    names = {name.rpartition("/")[2] for name in ever}
    assert names == {"config.toml", "project.md", "job-queue.md", "job-queue-on-nats.md"}
