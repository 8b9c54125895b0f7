"""The package as users get it, in a fresh environment outside the checkout."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import machines
import pytest
from machines import CHECKOUT, git
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# The backend and the dependencies come from the current environment, so no index is needed.
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")


@pytest.fixture(autouse=True)
def no_python_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command):
    done = subprocess.run(command, cwd=os.environ["HOME"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository that holds the working tree, uncommitted changes included."""
    copy = tmp_path / "source"
    git(tmp_path, "init", "source")
    # The copy's own git lists the files, because a source archive has no repository.
    git(copy, f"--work-tree={CHECKOUT}", "add", "--all")
    git(copy, "commit", "--message=Copy the working tree")
    git(copy, "checkout", "--", ".")
    return copy


@pytest.fixture
def wheel(source, tmp_path):
    """Built by way of a source archive, so a file that either leaves out is missed."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
    (built,) = (tmp_path / "dist").glob("*.whl")
    return built


def install(requirement, folder):
    """The folder of scripts of a new environment that has `requirement`."""
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    # Python reads no .pth file in a folder added this way, so an editable mdmem stays out.
    outer = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
    if os.name == "nt":  # pywin32 is in folders that only its own .pth file names.
        outer |= {each for each in sys.path if each.startswith(tuple(outer))}
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(outer))
    scripts = Path(paths["scripts"])
    run(scripts / "python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement)
    return scripts


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_command_carries_a_note_between_machines(
    origin, request, source, tmp_path, machine, remote, monkeypatch
):
    wanted = request.getfixturevalue("wheel") if origin == "wheel" else f"git+{source.as_uri()}"
    scripts = install(wanted, tmp_path / "venv")
    where = "import mdmem.config.dirs as home; print(home.__file__); print(home.templates_folder())"
    module, templates = map(Path, run(scripts / "python", "-c", where).splitlines())
    assert module.is_relative_to(tmp_path / "venv") and templates.is_relative_to(tmp_path / "venv")
    assert (module.parent.parent / "py.typed").is_file()
    assert files_in(templates) == files_in(source / "templates")

    monkeypatch.setattr(machines, "MDMEM", [shutil.which("mdmem", path=scripts)])
    laptop, desktop = machine("laptop", daemon=True), machine("desktop", daemon=True)
    for each in (laptop, desktop):
        each.run("init", each.root, "--remote", remote)
    path = laptop.json("add", "Keep sessions in Redis", "--type", "decision")["path"]
    laptop.run("sync")
    desktop.run("sync")
    assert [hit["path"] for hit in desktop.json("search", "redis sessions")["hits"]] == [path]
    assert "## Consequences" in desktop.read(path)
    assert desktop.json("status")["daemon"]["running"]


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


def brought_by(requirements, extras, seen):
    """The names of the distributions that installing `requirements` brings."""
    for each in map(Requirement, requirements or ()):
        key = (canonicalize_name(each.name), frozenset(each.extras))
        applies = not each.marker or any(each.marker.evaluate({"extra": e}) for e in ("", *extras))
        if applies and key not in seen:
            seen.add(key)
            brought_by(metadata.requires(each.name), each.extras, seen)
    return {name for name, _ in seen}


def imports_in(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def modules_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return [archive.read(name) for name in archive.namelist() if name.endswith(".py")]


def test_declared_dependencies_cover_every_import(wheel):
    code = modules_in(wheel)
    (package,) = metadata.distributions(path=[str(wheel)])
    installed = brought_by(package.requires, ("documents", "llm", "tui"), set())
    imported = {name for each in code for name in imports_in(each)}
    third_party = imported - sys.stdlib_module_names - {"mdmem"}
    owners = metadata.packages_distributions()
    covered = {m for m in owners if installed.intersection(map(canonicalize_name, owners[m]))}
    assert "tantivy" in third_party
    assert third_party - covered == set()


def test_no_base_dependency_serves_only_an_extra(wheel):
    """A module belongs to an extra if it imports something that a plain install lacks."""
    (package,) = metadata.distributions(path=[str(wheel)])
    requirements = map(Requirement, package.requires)
    base = {canonicalize_name(each.name) for each in requirements if not each.marker}
    plain_install = brought_by(package.requires, (), set())
    owners = metadata.packages_distributions()
    used_by_base, used_by_extras = set(), set()
    for code in modules_in(wheel):
        imported = set(imports_in(code)) - sys.stdlib_module_names - {"mdmem"}
        used = {canonicalize_name(owner) for name in imported for owner in owners[name]}
        if used <= plain_install:
            used_by_base |= used
        else:
            used_by_extras |= used
    assert {"markitdown", "pydantic-ai-slim", "textual"} <= used_by_extras
    assert base & (used_by_extras - used_by_base) == set()
