"""Offering a vault's own folders for recall, as `init` and `setup` do. No answer opens none."""

from __future__ import annotations

import re
import shlex
import sys
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.output import echo, path
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.briefing import ClosedFolder

MOST_OFFERED, MOST_NAMED = 20, 4


def offer_recall(app: App, *, ask: bool) -> list[str]:
    """Open the folders that the user picks, and return what to say. Ask only until one is open."""
    if "agents.inject" in app.settings.sources or not app.location.root.is_dir():
        return []
    with app.local_vault() as vault:
        folders = vault.closed_folders()[:MOST_OFFERED]
        if not folders:
            return []
        if chosen := _asked(folders) if ask and sys.stdin.isatty() else []:
            vault.configure("agents.inject", [each.pattern for each in chosen], add=True)
            return [f"Agents are now told of notes in {', '.join(e.folder for e in chosen)} too."]
    named = ", ".join(f"{each.folder} ({each.notes:,})" for each in folders[:MOST_NAMED])
    more = " and more" if folders[MOST_NAMED:] else ""
    return [
        f"Agents are not told unasked of the notes in {named}{more}. To open a folder:",
        f"  mdmem config set agents.inject {shlex.quote(folders[0].pattern)} --add",
    ]


def _asked(folders: list[ClosedFolder]) -> list[ClosedFolder]:
    echo("When a note bears on an agent's task, mdmem can tell the agent of it.", err=True)
    for number, each in enumerate(folders, 1):
        echo(f"{number:>3}  {path(each.folder)}  {counted(each.notes, 'note')}", err=True)

    def picked(answer: str) -> list[ClosedFolder]:
        words = re.findall(r"[^\s,]+", answer.lower())
        if words == ["all"]:
            return folders
        if words in (["none"], ["n"], ["no"]):
            return []
        by_number = {str(number): each for number, each in enumerate(folders, 1)}
        if not by_number.keys() >= set(words):
            raise click.UsageError("give numbers such as 1 3, or all, or none")
        return [by_number[word] for word in dict.fromkeys(words)]

    question = "Which folders may it draw on? Numbers, all or none"
    chosen: list[ClosedFolder] = click.prompt(question, "none", value_proc=picked, err=True)
    return chosen
