"""The `project` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import dim, path, report, report_list, safe, strong
from mdmem.errors import MdmemError
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.projects import ProjectInfo


def _project_lines(projects: list[ProjectInfo]) -> Iterator[str]:
    for each in projects:
        star = "*" if each.current else " "
        notes = dim(counted(each.notes, "note"))
        yield f"{star} {strong(each.name)}  {path(', '.join(each.folders))}  {notes}"
        for repo in each.repos:
            yield f"    {safe(repo)}"
    if not projects:
        click.echo("No projects yet. The first note added in a repository starts one.", err=True)


def _list(app: App, as_json: bool) -> None:
    report_list("projects", app.vault().projects(), as_json, _project_lines)


@click.group("project", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def project(ctx: click.Context, as_json: bool) -> None:
    """List, link, unlink, rename or remove projects.

    \b
    Example:
      mdmem project link shop
    """
    if ctx.invoked_subcommand is None:
        _list(ctx.obj, as_json)


@command("list")
def list_projects(app: App, as_json: bool) -> None:
    """List the projects. A star marks the current folder's.

    \b
    Example:
      mdmem project list
    """
    _list(app, as_json)


@command("link")
@click.argument("name", required=False)
def link(app: App, as_json: bool, name: str | None) -> None:
    """Link this repository or folder to a project.

    NAME is a project, a folder of the vault that is to become one, or a new name.

    \b
    Example:
      mdmem project link Projects/Shop
    """
    result = app.vault().link_project(name)
    report(result, as_json, lambda _: [f"Linked in {path(result.paths[0])}"])


@command("unlink")
@click.argument("repo", required=False)
def unlink(app: App, as_json: bool, repo: str | None) -> None:
    """Take this repository or folder, or REPO, out of its project. The notes stay in the project.

    \b
    Example:
      mdmem project unlink github.com/acme/old-api
    """
    result = app.vault().unlink_project(repo)
    report(result, as_json, lambda _: [f"Unlinked from {path(result.paths[0])}"])


@command("rename")
@click.argument("name")
@click.argument("new_name")
def rename(app: App, as_json: bool, name: str, new_name: str) -> None:
    """Give a project another name. Its folder stays where it is.

    \b
    Example:
      mdmem project rename api shop-api
    """
    result = app.vault().rename_project(name, new_name)
    report(result, as_json, lambda _: [f"Renamed {safe(name)} to {strong(new_name)}"])


@command("remove")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
def remove(app: App, as_json: bool, name: str, yes: bool) -> None:
    """Remove a project with all its notes. `mdmem undo` brings them back.

    \b
    Example:
      mdmem project remove old-api --yes
    """
    if not app.confirms(f"Remove {name} with all its notes?", yes=yes):
        raise MdmemError("unconfirmed", f"this would remove every note of {name}", "add --yes")
    result = app.vault().remove_project(name)
    amount = counted(len(result.paths), "note")
    undo = "" if result.warnings else "; `mdmem undo` takes that back"
    report(result, as_json, lambda _: [f"Removed {amount}{undo}."])


for _subcommand in (list_projects, link, unlink, rename, remove):
    project.add_command(_subcommand)

COMMANDS = [project]
