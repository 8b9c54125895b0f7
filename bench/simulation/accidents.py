"""Accidents. People go on working afterwards, and only later do what `status` tells them.

One that destroys files starts from a machine that is safe, since nothing can save an edit that
is destroyed before any sync.
"""

import os
import shutil
import string
import time
from contextlib import suppress

from .machines import Failed, git
from .oracle import tokens_in
from .run import SECRET_LINE

KEY_FILES = (
    *("id_rsa", "server.pem", "prod.env", ".envrc", ".netrc", ".aws/credentials"),
    *(".obsidian-mobile/plugins/x/data.json", ".obsidian/plugins/x/data.json"),
)
SCANNER = """#!/bin/sh
read old new ref
for commit in $(git rev-list "$new" --not --all); do
    found=$(git grep -l acme_live "$commit" | cut -d: -f2)
    [ -z "$found" ] || { echo "Push cannot contain secrets, path: $found"; exit 1; }
done
"""
MONTH_SECONDS = 30 * 86400


def _from_safety(accident):
    """Play an accident once the earlier ones are put right, and the machine is safe."""

    def play(run, clone, dice):
        run.put_right()
        if run.attend(clone):
            run.chores.append(lambda: run.attend(clone))
            accident(run, clone, dice)
        else:
            run.oracle.report("got stuck", clone.status()["summary"])

    play.__name__ = accident.__name__
    return play


def _on_one_disk(accident):
    """Do the same, and check that it stays on that machine."""

    def play(run, clone, dice):
        before = tokens_in(run.remote.text())
        accident(run, clone, dice)
        if dice.random() < 0.25:
            clone.git("add", "--all")
            clone.git("commit", "--message=Automatic backup", check=False)
        run.sync(clone)
        run.oracle.check_not_spread(before)

    play.__name__ = accident.__name__
    return _from_safety(play)


def _random_word(dice, length):
    return "".join(dice.choices(string.ascii_uppercase + string.digits, k=length))


def _append_secret(run, clone, dice, secret):
    if file := run.pick_note(clone, dice):
        file.write_text(f"{file.read_text()}\npassword: {secret}\n")
    return file


@_on_one_disk
def restore_an_old_backup(run, clone, dice):
    backup = clone.files()
    for file in dice.sample(clone.notes(), 6):
        file.write_text(f"{file.read_text()}\nSince then, {run.oracle.token()}.\n")
    clone.write(f"{run.unique('newer')}.md", run.new_note())
    run.sync(clone)
    newer = tokens_in(run.remote.text())
    for path in clone.files():
        (clone.root / path).unlink()
    for path, text in backup.items():
        clone.write(path, text)
        if dice.random() < 0.5:
            os.utime(clone.root / path, (time.time() - MONTH_SECONDS,) * 2)
    run.sync(clone)
    run.oracle.check_not_spread(newer)


@_on_one_disk
def lose_most_and_go_on(run, clone, dice):
    """Most notes vanish. Then others are added, or a few are copied back."""
    notes = clone.notes()
    lost = {file: file.read_text() for file in dice.sample(notes, len(notes) * 3 // 4)}
    for file in lost:
        file.unlink()
    run.sync(clone)
    if dice.random() < 0.5:
        for _ in range(25):
            clone.write(f"{run.unique('other')}.md", f"---\nn: 1\n---\n{run.oracle.token()}\n")
    else:
        for file in list(lost)[:6]:
            file.write_text(lost[file])


@_on_one_disk
def empty_the_vault(run, clone, dice):
    truncate = dice.random() < 0.5
    for file in clone.notes():
        if truncate:
            file.write_text("")
            os.utime(file, (time.time() - 5,) * 2)
        else:
            file.unlink()


@_on_one_disk
def move_notes_out_slowly(run, clone, dice):
    for number, file in enumerate(clone.notes()):
        file.unlink()
        if number < 21 and number % 3 == 0:
            run.sync(clone, judged=False)


@_on_one_disk
def leave_a_link_for_a_folder(run, clone, dice):
    if folders := [folder for folder in sorted(clone.root.glob("box-*")) if any(folder.iterdir())]:
        folder = dice.choice(folders)
        folder.symlink_to(folder.rename(run.folder / run.unique("moved-away")))


@_from_safety
def push_an_emptied_vault_with_another_tool(run, clone, dice):
    with run.remote.checkout() as folder:
        git(folder, "rm", "-r", "*.md")
        git(folder, "commit", "--message=Automatic backup")
        git(folder, "push")
    first = dice.choice(run.clones)
    run.chores.insert(0, lambda: run.attend(first))


def add_key_files(run, clone, dice):
    run.oracle.secrets.add(secret := _random_word(dice, 24))
    paths = dice.sample(KEY_FILES, 3)
    run.oracle.local.update(paths)
    for path in paths:
        clone.write(path, f"{secret}\n")
    if dice.random() < 0.5:
        clone.write(".gitignore", "!.obsidian/**\n")
    if dice.random() < 0.3:
        clone.git("add", "--force", *paths, check=False)
        clone.git("commit", "--message=Automatic backup", check=False)
    run.sync(clone)
    run.chores += [lambda path=path: (clone.root / path).unlink(missing_ok=True) for path in paths]


def commit_a_local_folder_with_another_tool(run, clone, dice):
    folder, secret = run.unique("diary"), _random_word(dice, 20)
    run.oracle.secrets.add(secret)
    run.oracle.local.add(f"{folder}/")
    clone.call("configure", "sync.local", f"{folder}/", shared=True, add=True)
    clone.write(f"{folder}/day.txt", secret)
    clone.git("add", "--force", folder)
    clone.git("commit", "--message=Automatic backup")
    run.sync(clone)
    run.chores.append(lambda: shutil.rmtree(clone.root / folder, ignore_errors=True))


def paste_a_token(run, clone, dice):
    run.oracle.secrets.add(secret := f"ghp_{_random_word(dice, 36)}")
    file = _append_secret(run, clone, dice, secret)
    if file and dice.random() < 0.4:
        clone.git("commit", "--all", "--message=Automatic backup", check=False)
        if dice.random() < 0.5:
            file.write_text(SECRET_LINE.sub("", file.read_text()))
    run.chores.append(lambda: run.attend(clone))


def paste_what_the_host_refuses(run, clone, dice):
    (hook := run.remote.path / "hooks" / "pre-receive").write_text(SCANNER)
    hook.chmod(0o755)
    run.oracle.secrets.add(secret := f"acme_live_{_random_word(dice, 12)}")
    _append_secret(run, clone, dice, secret)
    run.sync(clone)
    run.chores.append(lambda: run.attend(clone))


@_from_safety
def leak_a_password_and_remove_it(run, clone, dice):
    """It is pushed and pulled. Then it is purged, or history is rewritten by hand."""
    secret = _random_word(dice, 14)
    _append_secret(run, clone, dice, secret)
    if clone.is_of_a_team:  # Its remote must not get it at all.
        run.oracle.secrets.add(secret)
        run.chores.append(lambda: run.attend(clone))
        return
    for each in (clone, *run.clones):
        run.sync(each)
    if dice.random() < 0.5 and clone.can("purge"):
        clone.call("purge", text=secret)
    else:
        with run.remote.checkout() as folder:
            for file in folder.rglob("*.md"):
                file.write_text(file.read_text().replace(secret, "***REMOVED***"))
            git(folder, "add", "--all")
            rewritten = git(folder, "commit-tree", git(folder, "write-tree"), "-m", "Start again")
            git(folder, "push", "--force", "origin", f"{rewritten}:{_branch(run)}")
    run.oracle.out_of_touch |= set(run.clones)
    # A branch that is no longer the default one is left alone, and a warning says so.
    for name in run.remote.git("for-each-ref", "--format=%(refname)").split():
        if name != _branch(run):
            run.remote.git("update-ref", "-d", name)
    run.oracle.secrets.add(secret)


def _branch(run):
    return run.remote.git("symbolic-ref", "HEAD")


def force_push(run, clone, dice):
    """Someone rewinds the remote, amends its last commit, or squashes all of its history."""
    run.put_right()
    remote = run.remote.git
    commits = remote("rev-list", "--first-parent", "HEAD").split()
    older = commits[min(dice.randint(1, 3), max(len(commits) - 2, 0))]
    kind = dice.choice(["rewind", "amend", "squash"])
    parents = ["-p", older] if kind == "amend" else []
    rewritten = remote("commit-tree", "HEAD^{tree}", *parents, "-m", f"{kind} {dice.random()}")
    remote("update-ref", "HEAD", older if kind == "rewind" else rewritten)
    run.oracle.out_of_touch |= set(run.clones)


@_from_safety
def exceed_the_size_of_a_push(run, clone, dice):
    folder = run.unique("scans")
    for number in range(8):
        clone.write(
            f"{folder}/{number}.txt", f"{run.oracle.token()} {dice.randbytes(20_000).hex()}"
        )
    run.remote.git("config", "receive.maxInputSize", "70000")
    run.oracle.report("got stuck", not run.attend(clone) and "the push is too large")
    run.remote.git("config", "--unset", "receive.maxInputSize")


def name_a_repository_of_code_as_the_remote(run, clone, dice):
    code = run.folder / run.unique("code")
    (code / "src").mkdir(parents=True)
    (code / "src" / "app.py").write_text("print('hello')\n")
    for command in ("init --initial-branch=main", "add --all", "commit -m Start", "switch -d"):
        git(code, *command.split())
    with suppress(Failed):
        clone.call("init", remote=str(code))
    run.oracle.report("published a secret", "note-" in git(code, "ls-tree", "-r", "main") and code)
    if clone.git("remote", "get-url", "origin") == str(code):
        clone.offline = False
        clone.call("init", remote=str(run.remote.path))


def write_inside_another_repository(run, clone, dice):
    name = run.unique("employer")
    run.oracle.secrets.add(secret := _random_word(dice, 20))
    clone.write(f"{name}/plan.txt", secret)
    for command in ("init", "add --all", "commit -m Start"):
        git(clone.root / name, *command.split())
    clone.call("add", "Plan", secret, path=f"{name}/")
    run.sync(clone)
    shutil.rmtree(clone.root / name)


def change_the_default_branch(run, clone, dice):
    run.put_right()
    name = f"refs/heads/{run.unique('trunk')}"
    run.remote.git("update-ref", name, "HEAD")
    run.remote.git("symbolic-ref", "HEAD", name)
    run.chores += [lambda each=each: run.attend(each) for each in run.clones]


def use_names_that_git_may_ignore(run, clone, dice):
    for folder in ("tickets/4913", "drafts.tmp"):
        clone.write(f"{folder}/{run.unique('ticket')}.md", run.new_note())
    (ignore := clone.home / ".config/git/ignore").parent.mkdir(parents=True, exist_ok=True)
    ignore.write_text("*.pdf\n")
    clone.write(f"{run.unique('scan')}.pdf", run.oracle.token())
    run.sync(clone)
    ignore.unlink()


def have_git_ignore_file_times(run, clone, dice):
    clone.git("config", "core.ignoreStat", "true")
    clone.git("update-index", "--really-refresh", check=False)


@_from_safety
def copy_a_device_id_and_undo(run, clone, dice):
    other = dice.choice([each for each in run.clones if each is not clone])
    if not run.attend(other):
        return
    shutil.copy(clone.state / "device", other.state / "device")
    mine = run.oracle.token()
    clone.call("add", run.unique("Mine"), mine)
    other.call("add", run.unique("Theirs"), run.oracle.token())
    for each in (clone, other, clone):
        run.sync(each)
    clone.call("undo")
    run.oracle.deleted.add(mine)


def set_odd_settings(run, clone, dice):
    with suppress(Failed):
        clone.call("configure", "sync.timeout", "99999999999")
    with suppress(Failed):
        clone.call("configure", "sync.mode", "history")
        clone.write(f"{run.unique('meanwhile')}.md", run.new_note())
        error = run.sync(clone, judged=False)
        # The mode is that of one's own vault, so a team's still needs the network.
        run.oracle.report("got stuck", None if clone.is_of_a_team and clone.offline else error)
        clone.call("configure", "sync.mode", None)


ACCIDENTS = (
    restore_an_old_backup,
    lose_most_and_go_on,
    empty_the_vault,
    move_notes_out_slowly,
    leave_a_link_for_a_folder,
    push_an_emptied_vault_with_another_tool,
    add_key_files,
    commit_a_local_folder_with_another_tool,
    paste_a_token,
    paste_what_the_host_refuses,
    leak_a_password_and_remove_it,
    force_push,
    exceed_the_size_of_a_push,
    name_a_repository_of_code_as_the_remote,
    write_inside_another_repository,
    change_the_default_branch,
    use_names_that_git_may_ignore,
    have_git_ignore_file_times,
    copy_a_device_id_and_undo,
    set_odd_settings,
)
