"""What a tool call amounts to, whichever client made it."""

import re
from typing import Any

from mdmem.capture.events import COMMAND, EDIT, OTHER, READ, TOOL, Event

_NAMES = {
    EDIT: "edit write multiedit notebookedit write_file replace apply_patch patch edit_file delete"
    " strreplace create create_file replace_string_in_file multi_replace_string_in_file editfiles"
    " insert_edit_into_file write_to_file replace_file_content multi_replace_file_content",
    READ: "read read_file view view_file",
    COMMAND: "bash shell powershell exec_command shell_command local_shell run_shell_command"
    " run_in_terminal run_terminal_cmd run_command",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_FILE_KEYS = "file_path filePath notebook_path absolute_path path TargetFile AbsolutePath"
_OUTPUT_KEYS = "stdout stderr output llmContent content text text_result_for_llm error"
# Commands that only look around. What they showed is in the repository, not worth remembering.
_LOOKING = frozenset(
    "ls cat head tail less grep rg ag find fd pwd cd echo printf wc which type tree stat file sort"
    " uniq cut awk nl jq diff du df date printenv sleep true test clear mdmem dir".split()
)
_GIT_LOOKING = frozenset("status diff log show branch blame ls-files rev-parse grep remote".split())


def text_in(value: Any, depth: int = 0) -> str:
    """Return the text of a result or a message, in any of the shapes that clients give it."""
    if isinstance(value, dict):
        value = [value.get(key) for key in _OUTPUT_KEYS.split()]
    if isinstance(value, list) and depth < 5:
        return "\n".join(filter(None, (text_in(item, depth + 1) for item in value)))
    return value if isinstance(value, str) else ""


def _only_looks(command: str) -> bool:
    """Tell whether a command line only looks around, and changes nothing."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d|\d?> ?/dev/null""", "", command)
    bare = re.sub(r"\b(?:env|xargs)(?: +(?:-\S+|\w+=\S*))*+", "", bare)
    changes = re.search(r">| -(?:delete|exec)\b|\bgit (?:branch -[dDmM]|remote (?!-v)\w)", bare)
    parts = [part.split() for part in re.split(r"[|;&\n]", bare) if part.strip()]
    return not changes and all(
        name in _LOOKING
        or (name == "sed" and "-n" in rest)
        or (name == "git" and not _GIT_LOOKING.isdisjoint(rest[:2]))
        for name, *rest in parts
    )


def _has_failed(response: Any, output: str) -> bool | None:
    """Tell whether a command failed, or return None if the client does not say.

    A client that gives more than the bare output would also report a failure.
    """
    if isinstance(response, dict):
        status = next(
            (response[k] for k in ("exit_code", "exitCode", "exit") if k in response), None
        )
        if isinstance(status, int):
            return status != 0
    if stated := re.search(r"(?im)^(?:process )?exit(?:ed with)? code:? (\d{1,9})\b", output):
        return int(stated[1]) != 0
    return False if isinstance(response, dict | list) else None


def tool_event(name: str, arguments: Any, response: Any, *, failed: bool | None = None) -> Event:
    """Turn a tool call into an event.

    Its action is `OTHER` for what is not worth keeping, mdmem's own tools among them.
    """
    given = arguments if isinstance(arguments, dict) else {"command": arguments}
    action = _ACTIONS.get(name.lower(), OTHER)
    command = next((given[k] for k in ("command", "cmd", "CommandLine") if k in given), "")
    if isinstance(command, list):
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    patch = text_in([command, given.get("input"), given.get("patchText")])
    if action in (EDIT, COMMAND) and "*** Begin Patch" in patch:
        named = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
        return Event(TOOL, tool=name, action=OTHER if failed else EDIT, files=tuple(named))
    if action == COMMAND and isinstance(command, str) and not _only_looks(command):
        output = text_in(response)
        reported = _has_failed(response, output)
        if not failed and reported is not None:
            failed = reported
        # A here-document is a file's content.
        opening = re.search(r"""<<-? ?["']?[A-Za-z_]""", command)
        if opening and (line_end := command.find("\n", opening.end())) >= 0:
            command = f"{command[:line_end]} …"
        return Event(TOOL, command, tool=name, action=COMMAND, output=output, failed=failed)
    files = tuple(given[key] for key in _FILE_KEYS.split() if isinstance(given.get(key), str))
    if action in (EDIT, READ) and files and not failed:
        return Event(TOOL, tool=name, action=action, files=files)
    return Event(TOOL, tool=name)
