"""Transcripts and memories that are on this machine already, for `setup` to offer."""

import os
from pathlib import Path

from mdmem.clients.wiring import claude_folder, codex_folder, gemini_folder


def importable() -> list[str]:
    """Return the paths on this machine that could be imported.

    Transcripts come first: they start the projects that claude-mem knows only by name.
    """
    home = Path.home()
    data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local" / "share")
    folders = {
        claude_folder() / "projects": "*/*",
        codex_folder() / "sessions": "*/*/*/*.jsonl",
        gemini_folder() / "tmp": "*/chats/*",
        home / ".config" / "opencode" / "memory": "*.md",
        home / "basic-memory": "**/*.md",
    }
    files = (
        data / "opencode" / "opencode.db",
        Path(os.environ.get("CLAUDE_MEM_DATA_DIR") or home / ".claude-mem") / "claude-mem.db",
        home / ".config" / "open-mem" / "user-memory.db",
        data / "mem0ry" / "memories.db",
    )
    found = [folder for folder, pattern in folders.items() if any(folder.glob(pattern))]
    return [str(path) for path in (*found, *filter(Path.is_file, files))]
