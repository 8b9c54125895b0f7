"""What every command shares: the vault, common options, and text that starts with a dash."""

import os
import re
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mdmem.base.caller import EVERY_PROJECT, Caller, session_in_environment
from mdmem.base.errors import MdmemError, invalid, over_limit
from mdmem.base.place import Place, find_place
from mdmem.base.settings import Settings, load_settings
from mdmem.cli.output import safe, warn

if TYPE_CHECKING:
    from mdmem.daemon.client import Client
    from mdmem.vault import Vault

F = TypeVar("F", bound=Callable[..., Any])
_DASHED_TEXT = re.compile(r"-[^=]*\s")
_SHIELD = "\0"


class App:
    def __init__(self, vault: str | None, cwd: str | None) -> None:
        self.named, self.cwd = vault, cwd

    @cached_property
    def place(self) -> Place:
        return find_place(self.named, self.cwd)

    @cached_property
    def client(self) -> "Client":
        from mdmem.daemon.client import Client

        return Client(self.place)

    @property
    def caller(self) -> Caller:
        return Caller(None, os.path.abspath(self.cwd or "."), session_in_environment())

    @property
    def settings(self) -> Settings:
        return load_settings(self.place.home, self.place.root)

    def call(self, method: str, /, **arguments: Any) -> dict[str, Any]:
        if arguments.get("ref"):
            arguments["ref"] = self.ref(arguments["ref"])
        if "refs" in arguments:
            arguments["refs"] = [self.ref(ref) for ref in arguments["refs"]]
        caller = self._caller_in(
            arguments.pop("project", None), arguments.pop("every_project", False)
        )
        place = find_place(self.named, self.cwd, caller.project) if caller.project else self.place
        client = self.client if place.root == self.place.root else type(self.client)(place)
        had_vault = place.root.is_dir()
        result = client.call(caller, method, **arguments)
        if not had_vault and place.root.is_dir():
            warn(f"created the vault {place.root}, with no remote; see `mdmem init --help`")
        elif not had_vault and method == "search":
            warn("there is no vault yet; `mdmem init PATH` makes one, or adopts your notes")
        return result

    def _caller_in(self, project: str | None, every: bool) -> Caller:
        if project and every:
            raise click.UsageError("give either --project or --all")
        is_folder = project and (project[0] == "." or os.sep in project) and os.path.isdir(project)
        if project and is_folder and not Path(project).resolve().is_relative_to(self.place.root):
            project = os.path.abspath(project)
        return self.caller._replace(project=EVERY_PROJECT if every else project)

    def ref(self, typed: str) -> str:
        """A file that the shell completed in a subfolder of the vault, as the vault names it."""
        file, root = (Path(self.cwd or ".") / typed).absolute(), self.place.root
        if os.path.isabs(typed) or not os.path.isfile(file) or os.path.isfile(root / typed):
            return typed
        real = file.resolve()
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else typed

    def vault(self, project: str | None = None, *, every: bool = False) -> "Vault":
        """For work that belongs in this process: it uses the caller's credentials or terminal."""
        from mdmem.vault import Vault

        caller = self._caller_in(project, every)
        return Vault(find_place(self.named, self.cwd, caller.project), caller=caller)

    def confirms(self, question: str, *, yes: bool) -> bool:
        """Nothing prompts without a terminal."""
        return yes or (sys.stdin.isatty() and click.confirm(safe(question), err=True))

    def text(self, argument: str | None) -> str | None:
        """`argument`, or standard input for `-`."""
        if argument != "-":
            return argument
        limit = self.settings.limits_note
        data = sys.stdin.buffer.read(limit + 1)
        if len(data) > limit:
            raise over_limit("the input", "limits.note", limit)
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise invalid("the input is not UTF-8 text", "convert it to UTF-8 first") from None


class Command(click.Command):
    """Takes `- a list item` or `-r failed` as text: no option has a space in its name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        shielded = [_SHIELD + arg if _DASHED_TEXT.match(arg) else arg for arg in args]
        try:
            rest = super().parse_args(ctx, shielded)
        except click.NoSuchOption as error:
            if error.option_name in ("--vault", "--cwd"):
                raise click.UsageError(
                    f"{error.option_name} goes before the command", ctx
                ) from None
            hint = "If it is text, put -- before it."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


def _unshielded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value.removeprefix(_SHIELD) if isinstance(value, str) else value


def command(name: str, *, reports: bool = True) -> Callable[[Callable[..., None]], click.Command]:
    """A command that takes the `App` first, and `as_json` if it reports."""

    def make(function: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=Command)(click.pass_obj(function))
        if reports:
            made.params.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print JSON.")
            )
        return made

    return make


def pairs(values: tuple[str, ...], option: str) -> list[tuple[str, str]]:
    split = [value.partition("=") for value in values]
    for (key, equals, _), value in zip(split, values, strict=True):
        if not equals or not key.strip():
            raise click.BadParameter(f"{value!r} is not KEY=VALUE", param_hint=option)
    return [(key.strip(), text) for key, _, text in split]


project_option = click.option(
    "--project", metavar="NAME", help="This project, not the current folder's."
)
all_option = click.option("--all", "every_project", is_flag=True, help="Every project.")


def filter_options(function: F) -> F:
    options = [
        click.option(
            "--type",
            multiple=True,
            metavar="TYPE",
            help="Only this type; repeat for any of several.",
        ),
        click.option(
            "--tag",
            "tags",
            multiple=True,
            metavar="TAG",
            help="Only this tag; repeat for all of several.",
        ),
        click.option("--under", metavar="PREFIX", help="Only this folder, or paths that start so."),
        click.option(
            "--since", metavar="DATE", help="Only notes from this on: 2026-03-14, 7d, yesterday."
        ),
        click.option("--until", metavar="DATE", help="Only notes up to and including this."),
        click.option(
            "--where", multiple=True, metavar="KEY=VALUE", help="Only this frontmatter value."
        ),
        project_option,
        all_option,
        click.option("--inactive", is_flag=True, help="Also superseded and expired notes."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def filters_from(options: dict[str, Any]) -> dict[str, Any]:
    where: dict[str, list[str]] = {}
    for key, value in pairs(options["where"], "--where"):
        where.setdefault(key, []).append(value)
    return {**options, "where": where}


def complete_ref(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    chosen = ctx.find_root().params
    try:
        notes = App(chosen.get("vault"), chosen.get("cwd")).call("notes")["notes"]
    except (MdmemError, OSError):
        return []
    return [note["path"] for note in notes if note["path"].startswith(typed)]
