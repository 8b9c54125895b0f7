"""Commands that decide on what agents have proposed."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import complete_ref, if_hash_option, ref_argument
from mdmem.cli.output import (
    DIFF_COLOURS,
    caution,
    dim,
    origin,
    path,
    report,
    report_list,
    safe,
    strong,
)
from mdmem.cli.teams import preview_lines
from mdmem.config.sources import PERSONAL
from mdmem.errors import MdmemError

if TYPE_CHECKING:
    from mdmem.results.proposals import ApproveResult, Proposal, Replaced


def _indented(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield f"    {safe(line)}"


def _diff_lines(diff: str) -> Iterator[str]:
    # `splitlines` also breaks at a form feed, after which added text could pass for removed.
    for line in diff.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if line.startswith("@@"):
            yield f"    {dim(line)}"
        else:
            yield f"    {click.style(safe(line), fg=DIFF_COLOURS.get(line[:1]))}"


def _replaced_lines(notes: Sequence[Replaced]) -> Iterator[str]:
    for note in notes:
        yield f"Replaces {path(note.path)}  {safe(note.title)}"
        yield from _indented(note.body)


def _share_lines(proposal: Proposal) -> Iterator[str]:
    if proposal.share:
        yield from preview_lines(proposal.share)
        yield from map(caution, proposal.share.warnings)
    else:
        yield caution(f"It is proposed for {proposal.share_with}, but {proposal.obstacle}")


def _lines_of(proposal: Proposal) -> Iterator[str]:
    about = proposal.hash[:12]
    if proposal.agents:
        about += f"  proposed by {', '.join(proposal.agents)}"
    yield f"{path(proposal.path)}  {strong(proposal.title)}  {dim(about)}{origin(proposal)}"
    if proposal.diff:
        yield from _diff_lines(proposal.diff)
    elif not proposal.share:
        yield from _indented(proposal.body)
    if proposal.share_with:
        yield from _share_lines(proposal)
    yield from _replaced_lines(proposal.replaces)


def _proposal_lines(proposals: list[Proposal]) -> Iterator[str]:
    if not proposals:
        click.echo("Nothing is waiting for approval.", err=True)
        return
    for proposal in proposals:
        yield from _lines_of(proposal)
        yield ""
    yield "Next: mdmem approve REF | mdmem reject REF"


def _approved_lines(note: ApproveResult) -> Iterator[str]:
    if not note.changed:
        yield f"Nothing to approve in {path(note.path)}"
        return
    yield f"Approved {path(note.path)}{origin(note)}"
    yield f"\n{strong(note.title)}"
    yield safe(note.body).rstrip()
    if note.replaces:
        yield ""
        yield from _replaced_lines(note.replaces)


@command("approve")
@click.argument("ref", required=False, shell_complete=complete_ref)
@if_hash_option
def approve(app: App, as_json: bool, ref: str | None, if_hash: str | None) -> None:
    """Put a directive or a change in force, or share a proposed note. No REF lists them.

    \b
    Example:
      mdmem approve "Run the tests before each commit"
    """
    if ref is None:
        report_list("notes", app.vault().proposals(), as_json, _proposal_lines)
        return
    if not if_hash and sys.stdin.isatty():
        if_hash = _confirmed(app, ref)
    report(app.vault().approve(ref, if_hash=if_hash), as_json, _approved_lines)


def _confirmed(app: App, ref: str) -> str | None:
    """Show what comes from a team or goes to one, and ask. Return the hash of what was shown."""
    with_teams = [p for p in app.vault().proposals() if p.share_with or p.source != PERSONAL]
    named = app.vault().text(ref).path if with_teams else None
    for proposal in (each for each in with_teams if each.path == named):
        click.echo("\n".join(_lines_of(proposal)), err=True)
        question = f"Share with {proposal.share_with}?" if proposal.share_with else "Approve it?"
        if not app.confirms(question, yes=False):
            raise MdmemError("unconfirmed", "nothing was approved", "`mdmem reject` ends the wait")
        return proposal.hash
    return None


@command("reject")
@ref_argument
@if_hash_option
def reject(app: App, as_json: bool, ref: str, if_hash: str | None) -> None:
    """Discard a proposal. What was in force before it stays so.

    \b
    Example:
      mdmem reject "Skip the tests"
    """
    result = app.vault().reject(ref, if_hash=if_hash)
    lines = [f"Rejected the proposal for {path(each)}" for each in result.paths]
    report(result, as_json, lambda _: lines)


COMMANDS = [approve, reject]
