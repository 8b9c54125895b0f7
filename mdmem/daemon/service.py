"""Keeping the daemon running: a systemd user unit, a launchd agent or a Windows logon task."""

import os
import sys
from pathlib import Path
from string import Template
from typing import NamedTuple

from mdmem.config.dirs import templates_folder
from mdmem.config.location import VaultLocation
from mdmem.daemon import control
from mdmem.errors import MdmemError
from mdmem.files.state import write_state

MANAGER_SECONDS = 60


class Service(NamedTuple):
    """A service's file and content, and the commands that start and stop it."""

    file: Path
    content: bytes
    start: list[list[str]]
    stop: list[list[str]]


def _file(location: VaultLocation, platform: str) -> Path:
    name = f"mdmem-{location.state.name}"
    if platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    if platform == "win32":
        return location.state / f"{name}.xml"
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd" / "user" / f"{name}.service"


def _filled(name: str, **values: str) -> str:
    return Template((templates_folder() / "services" / name).read_text("utf-8")).substitute(values)


def _lasting_ssh_agent() -> str | None:
    """Return the agent's socket if it will have that name after the next login too."""
    socket = os.environ.get("SSH_AUTH_SOCK", "")
    lasting = (os.environ.get("XDG_RUNTIME_DIR") or Path.home(), Path.home())
    return socket if any(Path(socket).is_relative_to(each) for each in lasting) else None


def plan(location: VaultLocation, platform: str = sys.platform) -> Service:
    # A service starts with a bare environment, in which git or its helpers may not be found.
    env = {**control.pinned_folders(), "PATH": os.environ.get("PATH", os.defpath)}
    if agent := _lasting_ssh_agent():
        env["SSH_AUTH_SOCK"] = agent
    make = {"darwin": _launchd, "win32": _logon_task}.get(platform, _systemd)
    return make(location, _file(location, platform), env)


def _systemd(location: VaultLocation, file: Path, env: dict[str, str]) -> Service:
    def quoted(word: str) -> str:
        escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("%"): "%%"}
        return f'"{word.translate(escapes)}"'

    command = " ".join(quoted(word).replace("$", "$$") for word in control.watch_command(location))
    environment = " ".join(quoted(f"{name}={value}") for name, value in env.items())
    unit = _filled("systemd.service", command=command, environment=environment)
    systemctl = ["systemctl", "--user"]
    start = [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", file.name]]
    return Service(file, os.fsencode(unit), start, [[*systemctl, "disable", "--now", file.name]])


def _launchd(location: VaultLocation, file: Path, env: dict[str, str]) -> Service:
    import plistlib

    agent = {
        "Label": file.stem,
        "ProgramArguments": control.watch_command(location),
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(control.log_of(location)),
    }
    # `launchctl load` would exit with 0 even when it fails.
    domain = f"gui/{getattr(os, 'getuid', int)()}"
    name = f"{domain}/{file.stem}"
    start = [["launchctl", "enable", name], ["launchctl", "bootstrap", domain, str(file)]]
    return Service(file, plistlib.dumps(agent), start, [["launchctl", "bootout", name]])


def _logon_task(location: VaultLocation, file: Path, env: dict[str, str]) -> Service:
    import getpass
    import subprocess
    from html import escape

    program, _, _, _, *arguments = control.watch_command(location)
    windowless = Path(program).with_name("pythonw.exe")
    # A task has no environment and no streams of its own, so the program sets them.
    log = f"open({str(control.log_of(location))!r}, 'a', 1, 'utf-8')"
    code = f"import os, sys; os.environ.update({env!r}); sys.stdout = sys.stderr = {log}; "
    code += "from mdmem.cli.entry import main; main()"
    task = _filled(
        "task.xml",
        user=escape(getpass.getuser()),
        program=escape(str(windowless if windowless.exists() else program)),
        arguments=escape(subprocess.list2cmdline(["-P", "-c", code, *arguments])),
    )
    named = ["/TN", file.stem]
    start = [["schtasks", "/Create", "/F", *named, "/XML", str(file)], ["schtasks", "/Run", *named]]
    return Service(file, task.encode("utf-16"), start, [["schtasks", "/Delete", "/F", *named]])


def is_installed(location: VaultLocation) -> bool:
    return _file(location, sys.platform).exists()


def _manage(command: list[str]) -> str | None:
    """Run a command of the service manager. Return why it failed, or None if it did not."""
    import subprocess

    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=MANAGER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{command[0]} could not be run ({getattr(error, 'strerror', error)})"
    message = " ".join(done.stderr.decode(errors="replace").split())
    return f"{command[0]} failed ({message})" if done.returncode else None


def install(location: VaultLocation) -> Path:
    uninstall(location)
    service = plan(location)
    earlier = control.stop_any(location)
    write_state(service.file, service.content)
    for command in service.start:
        if fault := _manage(command):
            service.file.unlink()
            if earlier and (back := control.start(location, on_demand=earlier["on_demand"])):
                back[0].close()
            raise MdmemError("service", fault, "run `mdmem daemon start` when you log in instead")
    return service.file


def advice() -> list[str]:
    """Return what would keep an installed service from syncing."""
    if sys.platform in ("darwin", "win32"):
        return []
    import getpass

    lines = []
    if not Path("/var/lib/systemd/linger", getpass.getuser()).exists():
        lines.append("It stops when you log out. `loginctl enable-linger` keeps it running.")
    if os.environ.get("SSH_AUTH_SOCK") and not _lasting_ssh_agent():
        lines.append("After a login, it has your ssh agent only once an mdmem command has run.")
    return lines


def uninstall(location: VaultLocation) -> Path | None:
    """Remove the service and return its file, or None if there was none.

    A manager that no longer knows the service is no obstacle.
    """
    if not is_installed(location):
        return None
    service = plan(location)
    for command in service.stop:
        _manage(command)
    service.file.unlink()
    control.stop_any(location)
    return service.file
