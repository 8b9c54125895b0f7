"""One run of the `mdmem` command, as plain values that can be handed to the daemon."""

import os
import sys

from mdmem.config.switches import SERVER

# Payloads are rarely longer. The rest of one that is stays on standard input.
FIRST_PAYLOAD_BYTES = 1024 * 1024


class Invocation:
    def __init__(self, words: list[str], environ: dict[str, str], folder: str) -> None:
        """`words` are the arguments, and `folder` is the working folder of the process."""
        self.environ = environ
        self.folder = folder
        self.payload = b""
        """What has been read of a hook's standard input."""
        options, self.words = _split_global_options(words)
        self.vault = options.get("--vault")
        self.cwd = options.get("--cwd")
        self.command = self.words.pop(0) if self.words else ""
        if self.is_hook:
            self.words, variables = _split_variables(self.words)
            self.environ.update(variables)

    @property
    def is_hook(self) -> bool:
        return self.command == "hook" and self.words not in (["--help"], ["-h"])

    @property
    def names_server(self) -> bool:
        """Say whether no daemon here is to take the command, though one may run."""
        return not self.vault and bool(self.environ.get(SERVER))

    def read_payload(self) -> None:
        """Read the start of standard input. One that is closed gives an empty payload."""
        try:
            if not sys.stdin.isatty():
                self.payload = sys.stdin.buffer.read(FIRST_PAYLOAD_BYTES)
        except (OSError, AttributeError):
            pass

    @property
    def has_whole_payload(self) -> bool:
        return len(self.payload) < FIRST_PAYLOAD_BYTES


def working_folder() -> str:
    """Return the working folder, or nothing if it has been removed."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def _split_global_options(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the `--vault` and `--cwd` that come before the command, and the remaining words."""
    options = {}
    while len(words) > 1:
        name, equals, value = words[0].partition("=")
        if name not in ("--vault", "--cwd"):
            break
        if equals:
            options[name] = value
            words = words[1:]
        else:
            options[name] = words[1]
            words = words[2:]
    return options, list(words)


def _split_variables(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Take each `--env NAME=VALUE` out. It exists as no way to set a variable suits every shell."""
    plain = []
    variables = {}
    rest = iter(words)
    for word in rest:
        if word != "--env":
            plain.append(word)
            continue
        name, _, value = next(rest, "").partition("=")
        if name:
            variables[name] = value
    return plain, variables
