"""What the tools that work on many notes do: ingest, and those of `--admin`."""

from typing import Any

from mdmem.mcp import render
from mdmem.mcp.schema import Call

LISTED = 20


def _listed(lines: list[str]) -> list[str]:
    return lines[:LISTED] + [f"And {len(lines) - LISTED:,} more."] * (len(lines) > LISTED)


def _transfer(result: dict[str, Any]) -> str:
    verbs = {"created": "Created", "updated": "Updated", "skipped": "Already there:"}
    lines = ["Dry run: nothing was changed."] * result["dry_run"]
    lines += _listed([f"{verb} `{path}`." for key, verb in verbs.items() for path in result[key]])
    lines += _listed(
        [f"Not taken: {each['path']}: {each['reason']}" for each in result["problems"]]
    )
    return render.with_warnings(lines or ["There was nothing to take."], result)


def ingest(vault: Call, source: str, **options: Any) -> str:
    return _transfer(vault("ingest", sources=source, **options))


def import_from(vault: Call, path: str, dry_run: bool = False) -> str:
    return _transfer(vault("import_from", paths=path, dry_run=dry_run))


def export(vault: Call, path: str | None = None, **filters: Any) -> str:
    done = vault("export", file=path, **filters)
    return (
        str(done["text"]) if path is None else f"Wrote {done['notes']:,} notes to {done['file']}."
    )


def sweep(vault: Call, apply: bool = False) -> str:
    result = vault("sweep", apply=apply)
    verb = "Removed" if apply else "With apply, this removes"
    lines = [f"{verb} `{note['path']}` ({note['reason']})." for note in result["notes"]]
    return render.with_warnings(_listed(lines) or ["Nothing to sweep."], result)


def sync(vault: Call) -> str:
    """It names no path, since some may be hidden."""
    done = vault("sync")
    counts = f"Committed {len(done['committed'])} files, pulled {len(done['pulled'])}"
    return f"{counts}, pushed {done['pushed']} commits." + (
        "" if done["remote"] else " There is no remote."
    )
