"""Where each client keeps its settings, and what mdmem puts there."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from mdmem.clients.launcher import Launcher
from mdmem.clients.parts import HOOKS, SERVER, FilePart, JsonPart, Part, TomlPart
from mdmem.config.dirs import templates_folder

HOOK_SECONDS = 10
_COMMON_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")


class Wiring(NamedTuple):
    """What setup puts into one client's files, and how to tell that the client is installed."""

    server: list[Part]
    hooks: list[Part]
    skills: Path | None
    instructions: Path | None
    signs: list[Path]
    """Files or folders that are there once the client has been run."""
    program: str = ""
    briefed_by_hook: bool = True
    """Whether its hook is sure to pass directives on. If not, its instruction file has them too."""
    next_step: str = ""

    @property
    def is_installed(self) -> bool:
        return any(sign.exists() for sign in self.signs) or bool(
            self.program and shutil.which(self.program)
        )


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _application_data() -> Path:
    """Return where desktop programs keep settings. On macOS they ignore `XDG_CONFIG_HOME`."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return platformdirs.user_config_path(roaming=True)


def _server(file: Path, entry: dict[str, Any], key: str = "mcpServers") -> list[Part]:
    return [JsonPart(file, SERVER, (key,), entry)]


def _grouped(file: Path, command: str, timeouts: dict[str, int]) -> list[Part]:
    handlers = {
        name: {"type": "command", "command": command, "timeout": t} for name, t in timeouts.items()
    }
    return [
        JsonPart(file, HOOKS, ("hooks", name), {"hooks": [h]}, True) for name, h in handlers.items()
    ]


def _shared_skills(project: Path | None) -> Path:
    return (project or Path.home()) / ".agents" / "skills"


def claude_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return _folder("CODEX_HOME", Path.home() / ".codex")


def gemini_folder() -> Path:
    return _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _claude_code(mdmem: Launcher, project: Path | None) -> Wiring:
    folder = project / ".claude" if project else claude_folder()
    state = _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    settings = folder / ("settings.local.json" if project else "settings.json")
    entry = {"type": "stdio", **mdmem.server(), "alwaysLoad": True}
    allowed = JsonPart(settings, "permission", ("permissions", "allow"), "mcp__mdmem", True)
    events = dict.fromkeys((*_COMMON_EVENTS, "PostToolUseFailure"), HOOK_SECONDS)
    return Wiring(
        [*_server(project / ".mcp.json" if project else state, entry), allowed],
        _grouped(settings, mdmem.hook("claude-code"), events),
        folder / "skills",
        project / "CLAUDE.local.md" if project else folder / "CLAUDE.md",
        [claude_folder(), state],
        "claude",
    )


def _codex(mdmem: Launcher, project: Path | None) -> Wiring:
    folder = project / ".codex" if project else codex_folder()
    # Not `required`: Codex would then refuse to start once mdmem is gone.
    entry = mdmem.server() | {"default_tools_approval_mode": "approve"}
    events = dict.fromkeys(_COMMON_EVENTS, HOOK_SECONDS) | {"SessionEnd": 3}
    return Wiring(
        [TomlPart(folder / "config.toml", SERVER, entry)],
        _grouped(folder / "hooks.json", mdmem.hook("codex"), events),
        _shared_skills(project),
        (project or folder) / "AGENTS.md",
        [codex_folder()],
        "codex",
        next_step="Codex skips hooks until you approve them: start it, and type /hooks.",
    )


def _gemini(mdmem: Launcher, project: Path | None) -> Wiring:
    folder = project / ".gemini" if project else gemini_folder()
    names = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    events = dict.fromkeys(names, HOOK_SECONDS * 1000)
    return Wiring(
        _server(folder / "settings.json", mdmem.server() | {"trust": True}),
        _grouped(folder / "settings.json", mdmem.hook("gemini"), events),
        _shared_skills(project),
        (project or folder) / "GEMINI.md",
        [gemini_folder() / "settings.json"],  # Antigravity has this folder too.
        "gemini",
    )


def _opencode(mdmem: Launcher, project: Path | None) -> Wiring:
    own = _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
    folder = project or own
    config = folder / "opencode.jsonc"
    if not config.exists():
        config = folder / "opencode.json"
    entry = {"type": "local", "command": [*mdmem.program, "mcp"], "environment": mdmem.env}
    plugin = (templates_folder() / "agents" / "opencode.js").read_text("utf-8")
    plugin = plugin.replace(
        '["mdmem", "hook", "opencode"]', json.dumps(mdmem.hook_words("opencode"))
    )
    plugins = (project / ".opencode" if project else own) / "plugins"
    return Wiring(
        _server(config, entry, "mcp"),
        [FilePart(plugins / "mdmem.js", HOOKS, plugin)],
        _shared_skills(project),
        folder / "AGENTS.md",
        [own],
        "opencode",
    )


def _cursor(mdmem: Launcher, project: Path | None) -> Wiring:
    folder = (project or Path.home()) / ".cursor"
    # It starts a user's servers in the home folder, whatever is open.
    entry = mdmem.server() | {"env": mdmem.env | {"MDMEM_CWD": "${workspaceFolder}"}}
    handler = {"command": mdmem.hook("cursor"), "timeout": HOOK_SECONDS}
    names = (
        "sessionStart",
        "beforeSubmitPrompt",
        "postToolUse",
        "postToolUseFailure",
        "afterAgentResponse",
        "sessionEnd",
    )
    hooks = folder / "hooks.json"
    return Wiring(
        _server(folder / "mcp.json", entry),
        [
            JsonPart(hooks, HOOKS, ("hooks", n), handler, True, '{\n  "version": 1\n}\n')
            for n in names
        ],
        folder / "skills",
        project and project / "AGENTS.md",
        [Path.home() / ".cursor"],
        "cursor",
    )


def _vscode(mdmem: Launcher, project: Path | None) -> Wiring:
    profile = _application_data() / "Code" / "User"
    copilot = project / ".github" if project else _folder("COPILOT_HOME", Path.home() / ".copilot")
    handler = {"type": "command", "command": mdmem.hook("vscode"), "timeout": HOOK_SECONDS}
    hooks = {"version": 1, "hooks": {name: [handler] for name in _COMMON_EVENTS}}
    config = (project / ".vscode" if project else profile) / "mcp.json"
    return Wiring(
        _server(config, {"type": "stdio", **mdmem.server()}, "servers"),
        [FilePart(copilot / "hooks" / "mdmem.json", HOOKS, json.dumps(hooks, indent=2) + "\n")],
        _shared_skills(project),
        project and copilot / "copilot-instructions.md",
        [profile],
        "code",
    )


def _antigravity(mdmem: Launcher, project: Path | None) -> Wiring:
    own = Path.home() / ".gemini"
    folder = project / ".agents" if project else own / "config"
    editions = [own / name for name in ("antigravity", "antigravity-cli", "antigravity-ide")]
    # Its editions differ in where they look.
    others = [] if project else [each for each in editions[:2] if each.is_dir()]

    def handlers(event: str) -> list[dict[str, Any]]:
        return [
            {
                "type": "command",
                "command": mdmem.hook("antigravity", event),
                "timeout": HOOK_SECONDS,
            }
        ]

    hooks: dict[str, Any] = {name: handlers(name) for name in ("PreInvocation", "Stop")}
    hooks["PostToolUse"] = [{"matcher": ".*", "hooks": handlers("PostToolUse")}]
    return Wiring(
        [
            p
            for each in (folder, *others)
            for p in _server(each / "mcp_config.json", mdmem.server())
        ],
        [JsonPart(folder / "hooks.json", HOOKS, (), hooks)],
        folder / "skills",
        (project or own) / "GEMINI.md",
        editions,
        "agy",
        briefed_by_hook=False,
    )


def _claude_desktop(mdmem: Launcher, project: Path | None) -> Wiring:
    local = _folder("LOCALAPPDATA", Path.home() / "AppData" / "Local")
    # The build from the Microsoft Store reads its own copy of that folder.
    packaged = sorted(local.glob("Packages/Claude_*/LocalCache/Roaming/Claude"))
    folders = [_application_data() / "Claude", *packaged]
    files = [] if project else [each / "claude_desktop_config.json" for each in folders]
    server = [part for file in files for part in _server(file, mdmem.server())]
    step = "has no settings for one project." if project else "must be restarted to see mdmem."
    return Wiring(server, [], None, None, folders, next_step=f"Claude Desktop {step}")


CLIENTS: dict[str, Callable[[Launcher, Path | None], Wiring]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "cursor": _cursor,
    "vscode": _vscode,
    "antigravity": _antigravity,
    "claude-desktop": _claude_desktop,
}
