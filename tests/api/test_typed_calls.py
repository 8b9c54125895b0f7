"""A front end's mistakes are found by mypy."""

import subprocess
import sys

from machines import CHECKOUT

FRONT_END = """\
from mdmem.cli.app import App

def command(app: App) -> None:
    print(app.vault().search("port", limit=3)[0].path)
    print(app.vault().serch("port"))
    print(app.vault().search("port")[0].paht)
    print(app.vault().read("port", sektion="Staging"))
    print(app.vault().add("Port", tags=8443))
"""


def test_a_misspelt_operation_field_or_argument_fails_mypy(tmp_path):
    (file := tmp_path / "front_end.py").write_text(FRONT_END)
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", str(file)]
    command += ["--platform", "linux"]  # The package's own types are checked for that one.
    said = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True).stdout
    lines = [line.split(": error")[0] for line in said.splitlines() if ": error" in line]
    assert [int(line.rpartition(":")[2]) for line in lines] == [5, 6, 7, 8], said
