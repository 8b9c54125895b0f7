import os
import sys
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings
from machines import CHECKOUT, Machine, git, home_variables

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

MODEL_CACHE = os.environ.get("MDMEM_MODEL_CACHE") or str(CHECKOUT / ".venv" / "models")
TEST_DATA = os.environ.get("MDMEM_TEST_DATA")
SYSTEMS = {"posix": os.name == "posix", "linux": sys.platform == "linux"}


def pytest_collection_modifyitems(items):
    """Skip what is marked for another system than this one."""
    for item in items:
        for mark in item.iter_markers():
            if mark.name in SYSTEMS:
                (reason,) = mark.args
                if not SYSTEMS[mark.name]:
                    item.add_marker(pytest.mark.skip(f"needs {mark.name}: {reason}"))


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """No test sees this machine's home, settings or credentials. The model is off unless asked."""
    for name in list(os.environ):
        if (
            name.startswith(
                (
                    "MDMEM_",
                    "XDG_",
                    "SSH_",
                    "GIT_",
                    "CLAUDE",
                    "AWS_",
                    "CODEX",
                    "OPENCODE",
                    "CURSOR",
                    "ANTIGRAVITY",
                    "AI_AGENT",
                    "GEMINI",
                    "COPILOT",
                    "ANTHROPIC",
                    "OPENAI",
                )
            )
            and name != "GIT_SSL_CAINFO"
        ):
            monkeypatch.delenv(name)
    for name in ("EDITOR", "VISUAL", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    for name, value in home_variables(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    # An old platformdirs has no overrides on Windows, and would name the real user's folders.
    for roaming in (True, False):
        assert platformdirs.user_config_path(roaming=roaming).is_relative_to(tmp_path)
    monkeypatch.setenv("MDMEM_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("MDMEM_MODEL_CACHE", MODEL_CACHE)
    monkeypatch.setenv("MDMEM_SEARCH_MODEL", "none")
    monkeypatch.setenv("MDMEM_SEARCH_RERANKER", "none")
    monkeypatch.setenv("MDMEM_DAEMON", "0")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def model(scratch_environment, monkeypatch):
    """The real default model, downloaded once."""
    from mdmem.config.settings import DEFAULT_MODEL
    from mdmem.index.embedder import embedder_for

    monkeypatch.delenv("MDMEM_SEARCH_MODEL")
    embedder_for(DEFAULT_MODEL, Path(MODEL_CACHE)).load(download=True)


@pytest.fixture
def shared():
    """The folder of public test data, which is not part of this repository."""
    if not TEST_DATA or not Path(TEST_DATA).is_dir():
        pytest.skip("MDMEM_TEST_DATA names no folder")
    return Path(TEST_DATA).resolve()


@pytest.fixture
def machine(tmp_path):
    """Makes machines by name, and stops their daemons afterwards."""
    made = []

    def make(name, *, daemon=False, **options):
        made.append(Machine(tmp_path / name, **options))
        if daemon:
            made[-1].env["MDMEM_DAEMON"] = "1"
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=main", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def solo(machine):
    """A vault with no remote."""
    return machine("solo").init()


@pytest.fixture
def laptop(machine, remote):
    return machine("laptop").init(remote)


@pytest.fixture
def desktop(machine, remote, laptop):
    return machine("desktop").init(remote)


@pytest.fixture
def anyio_backend():
    return "asyncio"
