"""What a tool call amounts to, whichever client made it."""

import re
from collections.abc import Mapping
from typing import Any

from mdmem.capture.events import CHOICE, COMMAND, EDIT, OTHER, PLAN, READ, TOOL, Event
from mdmem.capture.places import Place, places_in_arguments, places_in_command, places_in_patch

MOST_LINES_WRITTEN = 8

_NAMES = {
    EDIT: "edit write multiedit notebookedit write_file replace apply_patch patch edit_file delete"
    " strreplace create create_file replace_string_in_file multi_replace_string_in_file editfiles"
    " insert_edit_into_file write_to_file replace_file_content multi_replace_file_content",
    READ: "read read_file view view_file",
    COMMAND: "bash shell powershell exec_command shell_command local_shell run_shell_command"
    " run_in_terminal run_terminal_cmd run_command",
    PLAN: "exitplanmode exit_plan_mode",
    CHOICE: "askuserquestion ask_user question request_user_input",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_REFUSAL = r"(?s)The user doesn't want to proceed.*?the user said:(.+)"
_OUTPUT_KEYS = "stdout stderr output llmContent content text text_result_for_llm error answers"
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
    bare = re.sub(r"\b(?:env|xargs)(?>(?: +(?:-\S+|\w+=\S*))*)", "", bare)
    changes = re.search(
        r">| -(?:delete|exec)\b|\bgit (?:branch (?:-[dDmM]|\w)|remote (?!-v)\w)", bare
    )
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


def _command_in(given: Mapping[str, Any]) -> str:
    command = next((given[k] for k in ("command", "cmd", "CommandLine") if k in given), "")
    if isinstance(command, list):
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    return command if isinstance(command, str) else ""


def _patch_in(name: str, given: Mapping[str, Any]) -> str:
    patch = text_in([_command_in(given), given.get("input"), given.get("patchText")])
    applies = _ACTIONS.get(name.lower()) in (EDIT, COMMAND)
    return patch if applies and "*** Begin Patch" in patch else ""


def as_mapping(arguments: Any) -> dict[str, Any]:
    return arguments if isinstance(arguments, dict) else {"command": arguments}


def places_of(name: str, given: Mapping[str, Any]) -> list[Place]:
    """Return the places in code that a tool call reads or changes."""
    action = _ACTIONS.get(name.lower())
    if patch := _patch_in(name, given):
        return list(places_in_patch(patch))
    if action == COMMAND:
        return list(places_in_command(_command_in(given)))
    return list(places_in_arguments(given)) if action in (EDIT, READ) else []


def lines_written(places: list[Place]) -> tuple[str, ...]:
    """Return the fingerprints of some of the lines that an edit added."""
    from mdmem.anchors.fingerprints import DISTINCT_CHARACTERS, sample

    old = {line for place in places for line in place.old.split("\n")}
    new = (line for place in places for line in place.new.split("\n") if line not in old)
    return tuple(sample(new, MOST_LINES_WRITTEN, DISTINCT_CHARACTERS))


def _is_key_file(place: Place) -> bool:
    from mdmem.privacy.key_files import is_key_file

    return is_key_file("/".join(place.file.split("/")[-2:]).lstrip("/"))


def _command_event(name: str, command: str, response: Any, failed: bool | None) -> Event:
    output = text_in(response)
    reported = _has_failed(response, output)
    if not failed and reported is not None:
        failed = reported
    if any(map(_is_key_file, places_in_command(command))):
        output = ""
    # A here-document is a file's content.
    opening = re.search(r"""<<-? ?["']?[A-Za-z_]""", command)
    if opening and (line_end := command.find("\n", opening.end())) >= 0:
        command = f"{command[:line_end]} …"
    return Event(TOOL, command, tool=name, action=COMMAND, output=output, failed=failed)


def _users_word(name: str, given: Mapping[str, Any], response: Any, failed: bool | None) -> Event:
    """Return what the user said through a tool call, or an event with no text."""
    action = _ACTIONS.get(name.lower())
    reply = response if isinstance(response, dict) else {}
    # A command's own output could say the same, but follows its exit code.
    if failed and (refusal := re.match(_REFUSAL, text_in(response)[:5000])):
        return Event(TOOL, f"Refused {name}: {refusal[1].strip()}", tool=name, action=CHOICE)
    if action == PLAN and not failed:
        return Event(TOOL, text_in(given.get("plan") or reply.get("plan")), tool=name, action=PLAN)
    if action == CHOICE and not failed:
        answers = reply.get("answers") or given.get("answers")
        pairs = answers.items() if isinstance(answers, dict) else ()
        said = "\n".join(f'{text_in(answer)}, when asked "{asked}"' for asked, answer in pairs)
        return Event(TOOL, said or text_in(response), tool=name, action=CHOICE)
    return Event(TOOL, tool=name)


def tool_event(name: str, arguments: Any, response: Any, *, failed: bool | None = None) -> Event:
    """Turn a tool call into an event.

    Its action is `OTHER` for what is not worth keeping, mdmem's own tools among them.
    """
    given = as_mapping(arguments)
    if (said := _users_word(name, given, response, failed)).text:
        return said
    action = EDIT if _patch_in(name, given) else _ACTIONS.get(name.lower(), OTHER)
    if action == COMMAND and not _only_looks(command := _command_in(given)):
        return _command_event(name, command, response, failed)
    if action in (EDIT, READ) and not failed and (places := places_of(name, given)):
        files = tuple(dict.fromkeys(place.file for place in places))
        lines = lines_written(places) if action == EDIT else ()
        return Event(TOOL, tool=name, action=action, files=files, lines=lines)
    return Event(TOOL, tool=name)
