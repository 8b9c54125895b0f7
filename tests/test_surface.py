"""What programs and stored vaults depend on. Run this file to add what is new to `surface.txt`."""

import dataclasses
import inspect
import os
import re
import shlex
import shutil
import typing
from pathlib import Path

import click

import mdmem
from mdmem.base.settings import RULES
from mdmem.cli.main import cli
from mdmem.mcp.tools import tools_for
from mdmem.web import notes, overviews, programs, upkeep

HERE = Path(__file__).parent


def commands(group, prefix):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        options = (o for p in command.params if isinstance(p, click.Option) for o in p.opts)
        yield f"{prefix} {name}", options
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")


def results():
    """The classes whose fields become JSON keys."""
    import mdmem.vault

    names, found = dict(vars(mdmem.vault)), set()
    source = inspect.getsource(mdmem.vault)
    exec(inspect.cleandoc("\n" + source.split("if TYPE_CHECKING:\n")[1].split("else:")[0]), names)

    def walk(kind):
        for each in typing.get_args(kind):
            yield from walk(each)
        if dataclasses.is_dataclass(kind) and kind not in found:
            found.add(kind)
            yield f"result {kind.__name__}", (hints := typing.get_type_hints(kind))
            for each in hints.values():
                yield from walk(each)

    yield from walk(mdmem.Hit)
    for name, method in inspect.getmembers(mdmem.Vault, inspect.isfunction):
        if not name.startswith("_"):
            yield f"Vault.{name}", list(inspect.signature(method).parameters)[1:]
            yield from walk(typing.get_type_hints(method, names)["return"])


def surface():
    found = dict([*commands(cli, "mdmem"), *results()])
    for tool in tools_for(read_only=False, admin=True):
        kinds = tool.parameters.items()
        found[tool.name] = [f"{n}{'!' * (n in tool.required)}={p.kind}" for n, p in kinds]
    found["routes"] = [r.path for part in (notes, overviews, programs, upkeep) for r in part.routes]
    return {k: set(v) for k, v in (found | {"settings": RULES, "import": mdmem.__all__}).items()}


def pinned():
    lines = (line.partition(":") for line in (HERE / "surface.txt").read_text().splitlines())
    return {name: set(words.split()) for name, _, words in lines}


def test_the_public_surface_is_as_pinned():
    assert surface() == pinned()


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


def test_the_examples_in_the_docs_run(machine, remote):
    """All but those that have a placeholder, stay running, or need a service or the network."""
    person = machine("person")
    del person.env["MDMEM_VAULT"]
    (repo := person.repository("api")).joinpath("README.md").write_text("About the API")
    (person.home / ".codex").mkdir()
    left_out = r"\bRE[FV]\b|search\.model|daemon install|serve|https:|report\.pdf|Downloads"
    left_out += r"|\.claude/|git log|hook generic"
    pages = [HERE.parent / "README.md", *sorted((HERE.parent / "docs").glob("*.md"))]
    blocks = [b for page in pages for b in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)]
    lines = [line for block in blocks for line in block.splitlines() if line.startswith("mdmem ")]
    lines = [line for line in lines if not re.search(left_out, line)]
    assert len(lines) > 20
    for line in dict.fromkeys(lines):
        words = shlex.split(
            line.replace("git@example.com:me/notes.git", str(remote)), comments=True
        )
        person.run(*words[1:], cwd=repo, PATH=os.defpath)


if __name__ == "__main__":
    old, new = pinned(), surface()
    merged = {name: old.get(name, set()) | new.get(name, set()) for name in sorted(old | new)}
    lines = (" ".join([f"{name}:", *sorted(words)]) for name, words in merged.items())
    (HERE / "surface.txt").write_text("\n".join(lines) + "\n")
