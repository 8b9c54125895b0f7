"""Everyday command failures and their fixes, produced by running the real tools.

The two variants of a case are one failure met again under other paths and line numbers.
Different cases are unrelated failures, although many differ only in a name, key or value.
The cases are model-written.

Needs pytest, python3, gcc, make, node, npm, cargo and git on PATH, and no network. HOME is a
scratch folder, so cargo must be the toolchain's own program rather than a rustup proxy.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    name: str
    tool: str
    files: dict[str, str]
    setup: str
    command: str
    fixed_files: dict[str, str]
    fix_command: str


class Run(NamedTuple):
    """`edited` holds the paths of `fixed_files`, not those that `fix_command` touches."""

    command: str
    output: str
    edited: list[str]
    fix_command: str
    passing_output: str


# For each variant: what @DIR@ and @NAME@ become, and how many lines lead a source file.
VARIANTS = [("core", "orders", 1), ("backend", "inventory", 12)]
COMMENTS = {".py": "#", ".c": "//", ".h": "//", ".js": "//", ".mjs": "//", ".rs": "//"}
GIT_CONFIG = """[user]
name = Sam
email = sam@example.invalid
useConfigOnly = true
[init]
defaultBranch = main
"""
ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "CARGO_NET_OFFLINE": "true",
    "npm_config_offline": "true",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    "GIT_EDITOR": "true",
}

PY, TEST_PY = "@DIR@/@NAME@.py", "@DIR@/test_@NAME@.py"
C, JS, RS, TXT = "@DIR@/@NAME@.c", "@DIR@/@NAME@.js", "@DIR@/@NAME@.rs", "@DIR@/@NAME@.txt"
PYTEST = f"pytest {TEST_PY}"
GCC = f"gcc -Wall -Werror -o @NAME@ {C}"
CARGO_TOML = f"""[package]
name = "@NAME@"
version = "0.1.0"
edition = "2021"

[[bin]]
name = "@NAME@"
path = "{RS}"

[workspace]
"""
COMMITTED = "git init -q && git add . && git commit -qm Start"
REMOTE = "git init -q --bare .git/@NAME@.git && git remote add origin .git/@NAME@.git"
PUSHED = f"{COMMITTED} && {REMOTE} && git push -qu origin main"
BEHIND = f"{PUSHED} && git commit -q --allow-empty -m Theirs && git push -q && git reset -q HEAD~"
TOPIC = (
    f"{COMMITTED} && git switch -qc topic && echo theirs >> {TXT} && git commit -qam Theirs"
    f" && git switch -q main && echo ours >> {TXT}"
)


def _case(tool, name, files, command, swap=None, *, write=None, setup="", fix=""):
    """`swap` is an (old, new) replacement in every file; `write` gives whole files."""
    fixed = {path: text.replace(*swap) for path, text in files.items() if swap and swap[0] in text}
    return Case(f"{tool}-{name}", tool, files, setup, command, fixed | (write or {}), fix)


def _pytest(name, body, swap=None, *, test="test_result()", head="", module="", **how):
    files = {TEST_PY: f"{head}\ndef {test}:\n    {body}\n"}
    if module:
        files = {PY: module + "\n", TEST_PY: "import @NAME@\n" + files[TEST_PY]}
    return _case("pytest", name, files, PYTEST, swap, **how)


def _python(name, text, swap=None, *, more=None, **how):
    return _case("python", name, {PY: text + "\n"} | (more or {}), f"python3 {PY}", swap, **how)


def _gcc(name, body, swap=None, *, head="", **how):
    return _case("gcc", name, {C: _c_main(body, head)}, GCC, swap, **how)


def _c_main(body, head=""):
    return f"{head}\nint main(void) {{\n    {body}\n}}\n"


def _make(name, makefile, source, swap):
    return _case("gcc", name, {"Makefile": makefile + "\n", C: source}, "make", swap)


def _node(name, text, swap=None, *, more=None, **how):
    return _case("node", name, {JS: text + "\n"} | (more or {}), f"node {JS}", swap, **how)


def _package(scripts):
    return f'{{\n  "name": "@NAME@",\n  "version": "1.0.0",\n  "scripts": {{{scripts}}}\n}}\n'


def _npm(name, scripts, command, swap=None, *, text="console.log('done');", **how):
    files = {"package.json": _package(scripts), JS: text + "\n"}
    return _case("node", name, files, command, swap, **how)


def _cargo(name, action, body, swap, *, tail=""):
    files = {"Cargo.toml": CARGO_TOML, RS: f"fn main() {{\n    {body}\n}}\n{tail}\n"}
    return _case("cargo", name, files, f"cargo {action}", swap)


def _git(name, setup, command, fix, *, more=None, **how):
    files = {TXT: "first\n"} | (more or {})
    return _case("git", name, files, command, setup=setup, fix=fix, **how)


CASES = [
    _pytest(
        "dict-differs",
        "assert @NAME@.profile('Ada') == {'name': 'Ada', 'active': True}",
        ("False", "True"),
        test="test_profile()",
        module="def profile(name):\n    return {'name': name, 'active': False}",
    ),
    _pytest(
        "other-dict-differs",
        "assert @NAME@.paging(2) == {'page': 2, 'offset': 20}",
        ("page * 20", "(page - 1) * 20"),
        test="test_paging()",
        module="def paging(page):\n    return {'page': page, 'offset': page * 20}",
    ),
    _pytest(
        "text-differs",
        "assert @NAME@.greet('Ada') == 'Hello, Ada!'",
        ("{name}'", "{name}!'"),
        test="test_greeting()",
        module="def greet(name):\n    return f'Hello, {name}'",
    ),
    _pytest(
        "missing-argument",
        "assert @NAME@.Invoice(10).amount == 10",
        ("currency):", "currency='EUR'):"),
        test="test_invoice()",
        module="class Invoice:\n    def __init__(self, amount, currency):\n"
        "        self.amount = amount",
    ),
    _pytest(
        "mock-not-called",
        "mailer = Mock()\n    @NAME@.register('ada', mailer)\n    mailer.send.assert_called_once()",
        ("return user", "mailer.send(user)\n    return user"),
        test="test_sends_welcome()",
        head="from unittest.mock import Mock",
        module="def register(user, mailer):\n    return user",
    ),
    _pytest(
        "patch-target",
        "with patch('@NAME@.get_rate', return_value=2):\n        assert @NAME@.convert(3) == 6",
        ("get_rate", "fetch_rate"),
        test="test_convert()",
        head="from unittest.mock import patch",
        module="def fetch_rate():\n    return 1\n\ndef convert(n):\n    return n * fetch_rate()",
    ),
    _pytest(
        "parametrized-empty-list",
        "assert @NAME@.mean(values) == expected",
        ("/ len(values)", "/ len(values) if values else 0"),
        test="test_mean(values, expected)",
        head="import pytest\n\n"
        "@pytest.mark.parametrize('values, expected', [([2, 4], 3), ([5], 5), ([], 0)])",
        module="def mean(values):\n    return sum(values) / len(values)",
    ),
    _case(
        "pytest",
        "unregistered-marker",
        {
            "pytest.ini": "[pytest]\naddopts = --strict-markers\n",
            TEST_PY: "import pytest\n\n@pytest.mark.slow\ndef test_export():\n    pass\n",
        },
        PYTEST,
        ("[pytest]", "[pytest]\nmarkers = slow"),
    ),
    _pytest(
        "missing-attribute",
        "assert @NAME@.Account().balance == 0",
        ("_balance", "balance"),
        test="test_new_account()",
        module="class Account:\n    def __init__(self):\n        self._balance = 0",
    ),
    _pytest(
        "other-missing-attribute",
        "assert not @NAME@.Account().is_locked()",
        ("def locked", "def is_locked"),
        test="test_new_account()",
        module="class Account:\n    def locked(self):\n        return False",
    ),
    _python(
        "unexpected-keyword",
        "def connect(path):\n    return path\n\nconnect('app.db', timeout=5)",
        ("(path)", "(path, timeout=None)"),
    ),
    _python(
        "other-unexpected-keyword",
        "def connect(path, read_only=False):\n    return path\n\nconnect('app.db', readonly=True)",
        ("readonly", "read_only"),
    ),
    _python(
        "not-serializable",
        "import json\nfrom datetime import datetime\n\n"
        "print(json.dumps({'created': datetime(2024, 1, 5)}))",
        ("5)", "5).isoformat()"),
    ),
    _python(
        "other-not-serializable",
        "import json\n\ntags = {'new', 'sale'}\nprint(json.dumps({'tags': tags}))",
        (": tags", ": sorted(tags)"),
    ),
    _python(
        "invalid-integer",
        "rows = open('@NAME@.csv').read().split()\nprint(sum(int(row) for row in rows))",
        ("in rows", "in rows[1:]"),
        more={"@NAME@.csv": "quantity\n3\n4\n"},
    ),
    _python(
        "index-out-of-range",
        "def surname(name):\n    return name.split()[1]\n\nprint(surname('Ada'))",
        ("[1]", "[-1]"),
    ),
    _python("indentation", "def main():\n    n = 1\n      print(n)", ("      print", "    print")),
    _python(
        "circular-import",
        "from models import User\n\nprint(User)",
        more={
            "@DIR@/models.py": "from services import notify\n\nclass User:\n    pass\n",
            "@DIR@/services.py": "from models import User\n\ndef notify():\n    return User()\n",
        },
        write={"@DIR@/services.py": "import models\n\ndef notify():\n    return models.User()\n"},
    ),
    _python(
        "relative-import",
        "from .utils import VERSION\n\nprint(VERSION)",
        (".utils", "utils"),
        more={"@DIR@/utils.py": "VERSION = 1\n"},
    ),
    _python(
        "undecodable-file",
        "with open('@NAME@.csv') as file:\n    print(file.read())",
        (".csv'", ".csv', encoding='latin-1'"),
        setup=r"printf 'name\ncaf\351 noir\n' > @NAME@.csv",
    ),
    _gcc("unused-variable", "int retries = 3;\n    return 0;", ("int retries = 3;\n    ", "")),
    _gcc(
        "other-unused-variable", "char buffer[64];\n    return 0;", ("char buffer[64];\n    ", "")
    ),
    _gcc(
        "no-member",
        "struct node item = {0};\n    return item.length;",
        ("item.length", "item.size"),
        head="struct node { int size; };",
    ),
    _gcc(
        "other-no-member",
        "struct node item = {0};\n    return item.next != 0;",
        ("int size;", "int size; struct node *next;"),
        head="struct node { int size; };",
    ),
    _gcc(
        "too-few-arguments",
        "return clamp(5, 0);",
        ("5, 0", "5, 0, 9"),
        head="int clamp(int n, int low, int high) { return n < low ? low : n > high ? high : n; }",
    ),
    _gcc(
        "unknown-type",
        "uint32_t flags = 0;\n    return flags;",
        ("int main", "#include <stdint.h>\nint main"),
    ),
    _gcc(
        "incompatible-pointer",
        "int size = 0;\n    measure(&size);\n    return size;",
        ("int size", "long size"),
        head="void measure(long *out) { *out = 0; }",
    ),
    _case(
        "gcc",
        "multiple-definition",
        {
            "@DIR@/log.h": "int verbose;\n",
            "@DIR@/log.c": '#include "log.h"\nint verbose;\n',
            C: _c_main("return verbose;", '#include "log.h"'),
        },
        f"{GCC} @DIR@/log.c",
        write={"@DIR@/log.h": "extern int verbose;\n"},
    ),
    _make("missing-library", f"@NAME@: {C}\n\tgcc -o $@ $< -lmath", _c_main(""), ("-lmath", "-lm")),
    _make(
        "make-segfault",
        f"check: {C}\n\tgcc -o @NAME@ $<\n\t./@NAME@",
        _c_main(
            'return strlen(getenv("APP_MODE")) == 0;', "#include <stdlib.h>\n#include <string.h>"
        ),
        ("return strlen", 'return getenv("APP_MODE") && strlen'),
    ),
    _node(
        "not-defined",
        "console.log(path.join('a', 'b'));",
        ("console", "const path = require('path');\nconsole"),
    ),
    _node(
        "other-not-defined",
        "const results = [1, 2];\nconsole.log(result.length);",
        ("result.", "results."),
    ),
    _node(
        "constant-assignment",
        "const total = 0;\nfor (const n of [1, 2]) total += n;",
        ("const total", "let total"),
    ),
    _node(
        "await-outside-async",
        "function load() {\n  const rows = await Promise.resolve([]);\n  return rows;\n}\nload();",
        ("function", "async function"),
    ),
    _node(
        "missing-export",
        "import { formatDate } from './dates.js';\nconsole.log(formatDate(0));",
        ("export default", "export"),
        more={
            "package.json": '{"type": "module"}\n',
            "@DIR@/dates.js": "export default function formatDate(time) {\n  return time;\n}\n",
        },
    ),
    _node(
        "missing-file",
        "const fs = require('fs');\nconsole.log(fs.readFileSync('.env', 'utf8'));",
        more={".env.example": "MODE=dev\n"},
        fix="cp .env.example .env",
    ),
    _node(
        "missing-output-folder",
        "const fs = require('fs');\nfs.writeFileSync('dist/bundle.js', '');",
        fix="mkdir dist",
    ),
    _npm("npm-no-lockfile", "", "npm ci", fix="npm install"),
    _npm(
        "npm-script-not-executable",
        '"build": "./@DIR@/build.sh"',
        "npm run build",
        setup=f"echo 'node {JS}' > @DIR@/build.sh",
        fix="chmod +x @DIR@/build.sh",
    ),
    _case(
        "node",
        "npm-peer-conflict",
        {
            "package.json": _package(""),
            "vendor/ui/package.json": '{"name": "ui", "version": "3.0.0"}\n',
            "vendor/charts/package.json": '{"name": "charts", "version": "1.0.0",'
            ' "peerDependencies": {"ui": "^2.0.0"}}\n',
        },
        "npm install --install-links ./vendor/ui ./vendor/charts",
        ("^2.0.0", "^3.0.0"),
    ),
    _cargo(
        "missing-debug",
        "check",
        'println!("{:?}", Config);',
        ("struct", "#[derive(Debug)]\nstruct"),
        tail="struct Config;",
    ),
    _cargo(
        "no-method",
        "check",
        'let items = vec![1];\n    println!("{}", items.length());',
        ("length", "len"),
    ),
    _cargo(
        "other-no-method",
        "check",
        "std::io::stdout().flush().unwrap();",
        ("fn main", "use std::io::Write;\n\nfn main"),
    ),
    _cargo(
        "borrow-conflict",
        "build",
        "let mut jobs = vec![1];\n    let first = &jobs[0];\n    jobs.push(2);\n"
        '    println!("{first}");',
        ("&jobs", "jobs"),
    ),
    _cargo(
        "unresolved-import",
        "build",
        "parse();",
        ("use parser", "use parsing"),
        tail="use parser::parse;\n\nmod parsing {\n    pub fn parse() {}\n}",
    ),
    _cargo(
        "uncovered-variant",
        "check",
        "match State::Open {\n        State::Open => {}\n    }",
        ("Open => {}", "Open | State::Closed => {}"),
        tail="pub enum State {\n    Open,\n    Closed,\n}",
    ),
    _cargo(
        "missing-field",
        "build",
        "let _server = Server { port: 80 };",
        ("80 }", "80, workers: 4 }"),
        tail="pub struct Server {\n    pub port: u16,\n    pub workers: u8,\n}",
    ),
    _cargo(
        "other-missing-field",
        "build",
        "let _user = User { id: 1 };",
        ("1 }", "1, admin: false }"),
        tail="pub struct User {\n    pub id: u32,\n    pub admin: bool,\n}",
    ),
    _cargo(
        "question-mark",
        "check",
        'let port: u16 = "80".parse()?;\n    println!("{port}");',
        ("()?", "().unwrap_or(80)"),
    ),
    _cargo(
        "unwrap-none",
        "run",
        'let path = std::env::args().nth(1).unwrap();\n    println!("{path}");',
        ("unwrap()", "unwrap_or_default()"),
    ),
    _git(
        "nothing-staged",
        f"{COMMITTED} && echo more >> {TXT}",
        "git commit -m 'Update @NAME@'",
        f"git add {TXT}",
    ),
    _git(
        "branch-exists",
        f"{COMMITTED} && git branch feature/login",
        "git switch -c feature/login",
        "git branch -d feature/login",
    ),
    _git(
        "other-branch-exists",
        f"{COMMITTED} && git branch staging",
        "git switch -c staging",
        "git branch -m staging staging-old",
    ),
    _git(
        "unmerged-branch",
        f"{TOPIC} && git restore .",
        "git branch -d topic",
        "git merge topic",
    ),
    _git(
        "no-commit-to-push",
        f"git init -q && git add . && {REMOTE}",
        "git push -u origin main",
        "git commit -m Start",
    ),
    _git(
        "remote-exists",
        PUSHED,
        "git remote add origin ../@NAME@.git",
        "git remote remove origin",
    ),
    _git(
        "rebase-unstaged",
        f"{BEHIND} && echo draft >> {TXT}",
        "git pull --rebase",
        "git config rebase.autoStash true",
    ),
    _git(
        "unknown-revision",
        COMMITTED,
        "git log --oneline v1.2.0..HEAD",
        "git tag v1.2.0",
    ),
    _git(
        "other-unknown-revision",
        f"{COMMITTED} && {REMOTE}",
        "git log --oneline origin/main..HEAD",
        "git push -u origin main",
    ),
    _git(
        "hook-rejects",
        "git init -q && git add . && echo 'git diff --cached --check' > .git/hooks/pre-commit"
        " && chmod +x .git/hooks/pre-commit",
        "git commit -m 'Add @NAME@'",
        f"git add {PY}",
        more={PY: "LIMIT = 5  \n"},
        swap=("5  ", "5"),
    ),
]


def run(case: Case, folder: str | Path, variant: int) -> Run:
    """Build `case` in the new `folder`, see it fail, fix it and see it pass."""
    directory, name, leading = VARIANTS[variant]
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)

    def fill(text):
        return text.replace("@DIR@", directory).replace("@NAME@", name)

    def write(files):
        for relative, text in files.items():
            path = folder / fill(relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{COMMENTS.get(path.suffix, '')}\n" * leading + fill(text))

    with tempfile.TemporaryDirectory() as home:
        Path(home, ".gitconfig").write_text(GIT_CONFIG)
        environment = ENVIRONMENT | {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "TMPDIR": home,
            "GIT_CEILING_DIRECTORIES": str(folder.parent),
        }

        def shell(line, *, passes=True):
            done = subprocess.run(
                fill(line),
                shell=True,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                timeout=120,
            )
            if (done.returncode == 0) != passes:
                raise RuntimeError(
                    f"{case.name}: `{fill(line)}` should {'pass' if passes else 'fail'}"
                    f" but exited with {done.returncode}:\n{done.stdout}"
                )
            return done.stdout

        write(case.files)
        shell(case.setup)
        output = shell(case.command, passes=False)
        write(case.fixed_files)
        shell(case.fix_command)
        passing_output = shell(case.command)

    edited = [fill(path) for path in case.fixed_files]
    return Run(fill(case.command), output, edited, fill(case.fix_command), passing_output)
