"""What programs and stored vaults depend on. Run this file to write `surface.txt` again."""

import importlib
import inspect
import os
import pkgutil
import re
import shlex
import shutil
import typing
from pathlib import Path

import click
from machines import git, sync_all

import mdmem
import mdmem.results
from mdmem.cli.main import cli
from mdmem.config.settings import RULES
from mdmem.mcp.tools import tools_for
from mdmem.results.search import Hits
from mdmem.search.filters import Filters
from mdmem.web import notes, operations, overviews, programs

HERE = Path(__file__).parent
HINTS = ("read_only", "destructive", "idempotent", "open_world")


def commands(command, name):
    """Yield each command with its options, its choices, and which arguments it requires."""
    words = []
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    words += [f"{at + 1}{'!' * p.required}" for at, p in enumerate(arguments)]
    for p in command.params:
        label = arguments.index(p) + 1 if p in arguments else p.opts[0]
        if p not in arguments and not p.hidden:
            words += p.opts + p.secondary_opts
        words += [f"{label}={choice}" for choice in getattr(p.type, "choices", ())]
    yield name, words
    for each in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, each), f"{name} {each}")


def parameters(function, skip=0):
    """Yield their names, and the positions of those that may be given by position."""
    for at, p in enumerate(list(inspect.signature(function).parameters.values())[skip:], skip):
        yield p.name
        if p.kind is p.POSITIONAL_OR_KEYWORD:
            yield f"{at}={p.name}"


def fields(kind, prefix=""):
    """Yield the attributes of a result, which are also its JSON keys, as dotted paths."""
    for each in typing.get_args(kind):
        yield from fields(each, prefix)
    if kind is Hits:
        yield from fields(mdmem.Hit, prefix)
    elif getattr(kind, "__module__", "").startswith("mdmem.results."):
        for name, inner in typing.get_type_hints(kind).items():
            yield prefix + name
            yield from fields(inner, f"{prefix}{name}.")


def methods():
    results = {}
    for module in pkgutil.iter_modules(mdmem.results.__path__):
        results |= vars(importlib.import_module(f"mdmem.results.{module.name}"))
    for name, method in inspect.getmembers(mdmem.Vault, inspect.isfunction):
        if not name.startswith("_"):
            yield f"Vault.{name}", parameters(method, skip=1)
            returned = eval(
                method.__annotations__["return"], results | {"Vault": None, "Path": None}
            )
            if keys := list(fields(returned)):
                yield f"Vault.{name} returns", keys


def surface():
    found = dict([*commands(cli, "mdmem"), *methods()])
    for tool in tools_for(read_only=False, admin=True):
        kinds = tool.parameters.items()
        found[tool.name] = [f"{n}{'!' * (n in tool.required)}={p.kind}" for n, p in kinds]
        found[tool.name] += [f"{n}={choice}" for n, p in kinds for choice in p.choices or ()]
        found[tool.name] += [hint for hint in HINTS if getattr(tool, hint)]
    found |= {"open_vault": parameters(mdmem.open_vault), "filters": Filters.__annotations__}
    found["routes"] = [
        r.path for part in (notes, overviews, programs, operations) for r in part.routes
    ]
    return {k: set(v) for k, v in (found | {"settings": RULES, "import": mdmem.__all__}).items()}


def pinned():
    lines = (line.partition(":") for line in (HERE / "surface.txt").read_text().splitlines())
    return {name: set(words.split()) for name, _, words in lines}


def test_the_public_surface_is_as_pinned():
    assert surface() == pinned()


def test_the_json_that_commands_put_together_keeps_its_keys(machine):
    owner = machine("owner", daemon=True).init()
    (owner.home / ".codex").mkdir()
    owner.run("add", "Pelican")
    status, doctor = owner.json("status"), owner.json("doctor", status=None)
    setup, config = owner.json("setup", "codex", "--dry-run"), owner.json("config")
    for result, keys in (
        (owner.json("search", "pelican"), "mode warnings weak corrections hits linked"),
        (status, "daemon clients"),
        (
            status["daemon"],
            "running installed pid version on_demand watching time_zone model_fault variables",
        ),
        (doctor, "ok checks"),
        (doctor["checks"][0], "name state detail fix"),
        (
            setup,
            "clients changes problems dry_run vault remote capture next_steps importable imported",
        ),
        (setup["changes"][0], "client file change parts"),
        (owner.json("setup", "codex", "--print")["files"][0], "file text"),
        (owner.json("uninstall", "--dry-run"), "clients changes problems dry_run purged kept"),
        (config, "settings file"),
        (owner.json("show", "absent", status=1)["error"], "code message hint"),
        (owner.json("daemon", "stop"), "running stopped"),
    ):
        assert set(keys.split()) <= result.keys()


def test_a_format_1_vault_opens_whole(machine):
    owner = machine("owner")
    shutil.copytree(HERE / "format-1", owner.root)
    before = owner.files()
    vault = owner.init().at(owner.repository("api", "git@example.com:acme/api.git"))
    assert not vault.index().problems and len(vault.notes(inactive=True)) == 7
    assert vault.read("k3x9ab2m").reads == 4 and vault.read("Postgres").inactive == "superseded"
    briefing = vault.context().text
    assert "### Style\nBe brief." in briefing and "Load test" in briefing
    assert "src/auth.py is gone" in briefing and "proposed directive" in briefing
    assert not owner.as_agent().search("diary") and owner.found("diary") == ["diary/day.md"]
    assert owner.files() == before


def examples(language):
    pages = [HERE.parent / "README.md", *sorted((HERE.parent / "docs").glob("*.md"))]
    pages.remove(HERE.parent / "docs/architecture.md")  # Its examples are changes to the source.
    fenced = re.compile(rf"```{language}\n(.*?)```", re.S)
    return [block for page in pages for block in fenced.findall(page.read_text("utf-8"))]


def test_the_examples_in_the_docs_run(machine, remote):
    """All but those that stay running, or need a service, the network or another tool's export."""
    person = machine("person")
    del person.env["MDMEM_VAULT"]
    (repo := person.repository("api")).joinpath("README.md").write_text("About the API")
    (person.home / ".codex").mkdir()
    person.root, other = person.home / "notes", machine("other")

    def clash(text):
        for each in (person, other.init(remote)):
            each.sync()
            each.write("example.md", f"{text} on {each.home.parent.name}\n")
        sync_all(other, person)

    def accident(text):
        paths = [f"archive/{number}.md" for number in range(20)]
        for path in (*paths, "diary/2026-03-14.md"):
            person.write(path, f"hunter2-staging, {path} for {len(text)}")
        person.sync()
        for path in paths if "holds" in text else ():
            (person.root / path).unlink()
        person.sync()

    left_out = r"search\.model|daemon install|serve|https:|report\.pdf|Downloads|\.claude/"
    left_out += "|conflicts merge"  # It needs an editor's stale save, as in test_sync.py.
    stand_ins = {"git@example.com:me/notes.git": str(remote), "REF": "example", "REV": "HEAD"}
    git(remote.parent, "init", "--bare", "--initial-branch=main", "team.git")
    stand_ins["git@example.com:acme/memory.git"] = str(remote.parent / "team.git")
    lines = [line for block in examples("sh") for line in block.splitlines()]
    lines = [n for n in lines if re.match(r"(echo .*\| )?mdmem ", n) and not re.search(left_out, n)]
    assert len(lines) > 30
    only_git = os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath])
    for line in dict.fromkeys(lines):
        if "REF" in line:
            clash(line)
        if re.match("mdmem (approve|reject) Commits", line):
            person.run("edit", "Commits", "--append", line, MDMEM_AGENT="an-agent")
        if re.match(r"mdmem restore REF +#", line):
            person.run("rm", "example")
        if re.match("mdmem (holds (allow|revert)|purge)", line):
            accident(line)
            line = re.sub(r"^mdmem purge(?!.*--dry-run)", "mdmem purge --yes", line)
        line = re.sub("^mdmem share", "mdmem share --yes", line)
        words = [stand_ins.get(word, word) for word in shlex.split(line, comments=True)]
        typed, stdin = words[words.index("mdmem") + 1 :], words[1] if words[0] == "echo" else None
        person.run(*typed, stdin=stdin, cwd=repo, PATH=only_git)
    with person.active():
        for block in examples("python"):
            exec(block, {})


if __name__ == "__main__":
    lines = (" ".join([f"{name}:", *sorted(words)]) for name, words in sorted(surface().items()))
    (HERE / "surface.txt").write_text("\n".join(lines) + "\n")
