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
DIVERGED = f"{BEHIND} && echo ours >> {TXT} && git commit -qam Ours"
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
        "missing-module",
        "assert settings.DEBUG",
        head="import settings",
        write={"@DIR@/settings.py": "DEBUG = True\n"},
    ),
    _pytest(
        "missing-other-module",
        "assert json.loads('1') == 1",
        ("import fastjson as json", "import json"),
        head="import fastjson as json",
    ),
    _pytest(
        "missing-fixture",
        "assert database == {}",
        test="test_result(database)",
        write={"conftest.py": "import pytest\n\n@pytest.fixture\ndef database():\n    return {}\n"},
    ),
    _pytest(
        "misspelt-fixture",
        "assert temp_path.is_dir()",
        ("temp_path", "tmp_path"),
        test="test_result(temp_path)",
    ),
    _pytest(
        "wrong-total",
        "assert @NAME@.total([1, 2, 3]) == 6",
        ("prices[1:]", "prices"),
        test="test_total()",
        module="def total(prices):\n    return sum(prices[1:])",
    ),
    _pytest(
        "wrong-status",
        "assert @NAME@.status('/health') == 200",
        ("'/helth'", "'/health'"),
        test="test_status()",
        module="def status(path):\n    return 200 if path == '/helth' else 404",
    ),
    _pytest(
        "other-wrong-status",
        "assert @NAME@.status('/health') == 200",
        ("READY = False", "READY = True"),
        test="test_status()",
        module="READY = False\n\ndef status(path):\n    return 200 if READY else 503",
    ),
    _pytest(
        "missing-key",
        "assert @NAME@.load()['timeout'] == 30",
        ("{}", "{'timeout': 30}"),
        module="def load():\n    return {}",
    ),
    _pytest(
        "missing-other-key",
        "assert @NAME@.load()['user_id'] == 30",
        ("userId", "user_id"),
        module="def load():\n    return {'userId': 30}",
    ),
    _pytest(
        "did-not-raise",
        "with pytest.raises(ValueError):\n        @NAME@.age('-1')",
        ("return int(text)", "if text[0] == '-':\n        raise ValueError\n    return int(text)"),
        head="import pytest",
        module="def age(text):\n    return int(text)",
    ),
    _case(
        "pytest",
        "unknown-option",
        {"pytest.ini": "[pytest]\naddopts = --cov=@DIR@\n", TEST_PY: "def test_ok():\n    pass\n"},
        PYTEST,
        ("--cov=@DIR@", "-ra"),
    ),
    _pytest(
        "missing-folder",
        "Path('reports/summary.txt').write_text('ok')",
        head="from pathlib import Path",
        fix="mkdir reports",
    ),
    _python("missing-module", "import tomlread as toml", ("tomlread", "tomllib")),
    _python("missing-other-module", "import ConfigParser", ("ConfigParser", "configparser")),
    _python("import-name", "from collections import Mapping", ("collections", "collections.abc")),
    _python("undefined-name", "print(os.sep)", ("print", "import os\nprint")),
    _python("other-undefined-name", "count = 3\nprint(cuont)", ("cuont", "count")),
    _python(
        "none-attribute",
        "import re\nprint(re.match('[0-9]+', 'id 42').group())",
        ("re.match", "re.search"),
    ),
    _python(
        "other-none-attribute",
        "row = {}\nprint(row.get('title').strip())",
        ("'title'", "'title', ''"),
    ),
    _python("concatenation", "size = 3\nprint('size: ' + size)", ("+ size", "+ str(size)")),
    _python("missing-colon", "for n in range(3)\n    print(n)", ("(3)", "(3):")),
    _python(
        "bad-json",
        "import json\nprint(json.load(open('@NAME@.json')))",
        ("8080,", "8080"),
        more={"@NAME@.json": '{"port": 8080,}\n'},
    ),
    _python(
        "missing-file",
        "print(open('config.ini').read())",
        more={"config.example.ini": "[app]\n"},
        fix="cp config.example.ini config.ini",
    ),
    _python(
        "missing-table",
        "import sqlite3\nsqlite3.connect('app.db').execute('select * from users')",
        more={
            "migrate.py": "import sqlite3\n"
            "sqlite3.connect('app.db').execute('create table users (id)')\n"
        },
        fix="python3 migrate.py",
    ),
    _gcc("undeclared", "return count;", ("return", "int count = 0;\n    return")),
    _gcc("other-undeclared", "return errno;", ("int main", "#include <errno.h>\nint main")),
    _gcc("implicit-puts", 'puts("ok");', ("int main", "#include <stdio.h>\nint main")),
    _gcc("implicit-sleep", "sleep(0);", ("int main", "#include <unistd.h>\nint main")),
    _gcc("missing-semicolon", "int n = 0\n    return n;", ("= 0", "= 0;")),
    _gcc(
        "missing-header",
        "return LIMIT;",
        head='#include "config.h"',
        write={"@DIR@/config.h": "#define LIMIT 0\n"},
    ),
    _gcc("missing-other-header", 'puts("ok");', ("stdoi", "stdio"), head="#include <stdoi.h>"),
    _gcc("format", 'printf("%d", sizeof(int));', ("%d", "%zu"), head="#include <stdio.h>"),
    _gcc(
        "undefined-reference",
        "return checksum();",
        ("checksum(void);", "checksum(void) { return 0; }"),
        head="int checksum(void);",
    ),
    _make(
        "undefined-sqrt",
        f"@NAME@: {C}\n\tgcc -o $@ $<",
        _c_main("volatile double x = 2;\n    return sqrt(x);", "#include <math.h>"),
        ("$<", "$< -lm"),
    ),
    _make("make-separator", f"@NAME@: {C}\n    gcc -o $@ $<", _c_main(""), ("    gcc", "\tgcc")),
    _make("make-no-rule", f"@NAME@: {C} legacy.h\n\tgcc -o $@ $<", _c_main(""), (" legacy.h", "")),
    _node(
        "missing-package",
        "console.log(require('slugger')('A'));",
        more={
            "package.json": _package(""),
            "vendor/slugger/package.json": '{"name": "slugger", "version": "1.0.0"}\n',
            "vendor/slugger/index.js": "module.exports = (text) => text.toLowerCase();\n",
        },
        fix="npm install ./vendor/slugger",
    ),
    _node(
        "missing-module",
        "require('./helper');",
        ("./helper", "./helpers"),
        more={"@DIR@/helpers.js": "module.exports = {};\n"},
    ),
    _node(
        "undefined-property",
        "const reply = {};\nconsole.log(reply.items.map(String));",
        ("{}", "{ items: [] }"),
    ),
    _node(
        "other-undefined-property",
        "const reply = {};\nconsole.log(reply.user.email);",
        ("user.email", "user?.email"),
    ),
    _node("not-a-function", "console.log([1].contains(1));", ("contains", "includes")),
    _node(
        "require-in-module",
        "const fs = require('fs');",
        ("const fs = require('fs')", "import fs from 'fs'"),
        more={"package.json": '{"type": "module"}\n'},
    ),
    _node("missing-bracket", "console.log(Math.max(1, 2);", ("2);", "2));")),
    _npm(
        "npm-missing-script",
        f'"start": "node {JS}"',
        "npm run build",
        fix=f"npm pkg set scripts.build='node {JS}'",
    ),
    _npm("npm-missing-other-script", f'"start": "node {JS}"', "npm run lint", ("start", "lint")),
    _npm("npm-bad-json", f'"start": "node {JS}",', "npm start", ('",}', '"}')),
    _npm("npm-missing-program", f'"start": "devserve {JS}"', "npm start", ("devserve", "node")),
    _npm(
        "npm-failing-test",
        f'"test": "node --test {JS}"',
        "npm test",
        ("parseInt", "parseFloat"),
        text="const assert = require('node:assert');\nconst test = require('node:test');\n"
        "test('keeps cents', () => assert.strictEqual(parseInt('2.5'), 2.5));",
    ),
    _cargo(
        "unknown-value", "check", 'let total = 1;\n    println!("{}", totl);', ("totl", "total")
    ),
    _cargo(
        "other-unknown-value",
        "check",
        'println!("{}", limit);',
        ("println", "let limit = 5;\n    println"),
    ),
    _cargo("mismatched-string", "check", 'let _name: String = "a";', ('"a"', '"a".into()')),
    _cargo("mismatched-integer", "check", 'let _size: u32 = "a".len();', ("u32", "usize")),
    _cargo(
        "moved-value",
        "check",
        'let items = vec![1];\n    drop(items);\n    println!("{:?}", items);',
        ("drop(items)", "drop(items.clone())"),
    ),
    _cargo("not-mutable", "build", "let queue = vec![1];\n    queue.push(2);", ("let", "let mut")),
    _cargo(
        "undeclared-type",
        "build",
        "HashMap::new().insert(1, 2);",
        ("fn main", "use std::collections::HashMap;\n\nfn main"),
    ),
    _case(
        "cargo",
        "bad-manifest",
        {"Cargo.toml": CARGO_TOML.replace("0.1.0", "0.1"), RS: "fn main() {}\n"},
        "cargo check",
        ('"0.1"', '"0.1.0"'),
    ),
    _cargo(
        "index-panic",
        "run",
        'let row = vec![1, 2, 3];\n    println!("{}", row[row.len()]);',
        ("len()", "len() - 1"),
    ),
    _cargo("unwrap-panic", "run", '" 80".parse::<u16>().unwrap();', (".parse", ".trim().parse")),
    _cargo(
        "failing-test",
        "test",
        "",
        ("w + h", "w * h"),
        tail="#[test]\nfn area() {\n    let (w, h) = (3, 4);\n    assert_eq!(w + h, 12);\n}",
    ),
    _cargo(
        "other-failing-test",
        "test",
        "",
        ("uppercase", "lowercase"),
        tail='#[test]\nfn slug() {\n    assert_eq!("Home".to_uppercase(), "home");\n}',
    ),
    _git("not-a-repository", "", "git status", "git init"),
    _git(
        "no-identity",
        "git init -q && git add . && git config --global --unset user.email",
        "git commit -m 'Add @NAME@'",
        "git config user.email sam@example.invalid",
    ),
    _git("no-upstream", f"{COMMITTED} && {REMOTE}", "git push", "git push -u origin main"),
    _git("push-rejected", DIVERGED, "git push", "git pull --rebase"),
    _git("divergent-pull", DIVERGED, "git pull", "git config pull.rebase true"),
    _git(
        "merge-conflict",
        f"{TOPIC} && git commit -qam Ours",
        "git merge topic",
        "git commit -am 'Merge topic'",
        write={TXT: "first\nours\ntheirs\n"},
    ),
    _git("local-changes", TOPIC, "git checkout topic", "git stash"),
    _git("unknown-branch", COMMITTED, "git checkout release", "git branch release"),
    _git(
        "unfetched-branch",
        f"{PUSHED} && git --git-dir .git/@NAME@.git branch hotfix main",
        "git checkout hotfix",
        "git fetch",
    ),
    _git(
        "index-lock",
        "git init -q && touch .git/index.lock",
        f"git add {TXT}",
        "rm .git/index.lock",
    ),
    _git(
        "ignored-file",
        "git init -q",
        f"git add {TXT}",
        "",
        more={".gitignore": "*.txt\n"},
        swap=("*.txt", "*.log"),
    ),
    _git(
        "unknown-remote",
        PUSHED,
        "git fetch upstream",
        "git remote add upstream .git/@NAME@.git",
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
