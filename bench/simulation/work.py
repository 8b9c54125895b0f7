"""Ordinary work, and the mishaps of a careful person. None of it may be held."""

import os
import re
import signal
import sys
import traceback
from contextlib import suppress

from .machines import Failed
from .oracle import TOKEN, tokens_in

# The step of a sync that each of mdmem's functions belongs to. It only spreads the interruptions.
STEPS = {
    "fetch": "fetch",
    "commit_local_changes": "commit",
    "merged_commit": "merge",
    "check_out": "apply",
    "merge_concurrent_edits": "rescue",
    "_push": "push",
}
MOMENTS_IN = {None: 32, "apply": 12, "merge": 8, "commit": 8}


def edited(run, text, dice):
    header, fence, body = text.partition("\n---\n")
    lines, token = body.splitlines(keepends=True), run.oracle.token()
    items = [at for at, line in enumerate(lines) if TOKEN.search(line)]
    kinds = ["append", "code", "insert", "change", "change", "cut", "tag", "value", "comment"]
    kind = dice.choice(kinds)
    has_status = re.search(r"\nstatus: \w+ # ", header)
    if kind == "tag" and "tags: [" in header:
        header = header.replace("tags: [", f"tags: [{token}, ", 1)
    elif kind == "value" and has_status:
        header = re.sub(r"\nstatus: \w+", f"\nstatus: {token}", header)
    elif kind == "comment" and has_status:
        header = re.sub(r"(\nstatus: \w+ # ).*", rf"\g<1>{token}", header)
    elif kind in ("insert", "change", "cut") and items:
        at = dice.choice(items)
        lines[at : at + (kind != "insert")] = [] if kind == "cut" else [f"- item {token}\n"]
        lines += [f"- item {token}\n"] if kind == "cut" else []
    else:
        lines.append(f"\n```sh\nrun {token}\n```\n" if kind == "code" else f"\nSaid {token}.\n")
    after = header + fence + "".join(lines)
    run.oracle.edited(text, after)
    return after


def edit(run, clone, dice, file=None):
    if file := file or run.pick_note(clone, dice):
        text = edited(run, file.read_text(), dice)
        if dice.random() < 0.5:
            file.write_text(text)
        else:
            (temporary := run.folder / "editor-swap").write_text(text)
            temporary.replace(file)


def _free_name(clone, dice):
    name = f"{dice.choice(['', 'topics/'])}note-{dice.randrange(4)}.{dice.randrange(2)}.md"
    (clone.root / name).parent.mkdir(exist_ok=True)
    return None if (clone.root / name).exists() else clone.root / name


def create(run, clone, dice):
    if name := _free_name(clone, dice):
        name.write_text(run.new_note(with_id=dice.random() < 0.5))


def rename(run, clone, dice):
    if (file := run.pick_note(clone, dice)) and (name := _free_name(clone, dice)):
        if dice.random() < 0.7:
            file.rename(name)
        else:
            with suppress(Failed):
                clone.call(
                    "move", *(each.relative_to(clone.root).as_posix() for each in (file, name))
                )


def delete(run, clone, dice):
    for _ in range(dice.randint(1, 3)):
        if notes := clone.notes():
            run.oracle.edited((file := dice.choice(notes)).read_text(), "")
            file.unlink()


def go_on_or_offline(run, clone, dice):
    clone.offline = not clone.offline


def sync(run, clone, dice):
    run.sync(clone)


def ask_status(run, clone, dice):
    run.look(clone)


def _at_some_moment(dice, action):
    """Return a callback that runs `action` once: at any moment, or at one within a step."""
    wanted = dice.choice([None, *STEPS.values(), "apply", "apply"])
    left = dice.randrange(MOMENTS_IN.get(wanted, 2))

    def moment():
        nonlocal left
        names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
        step = next((STEPS[name] for name in names if name in STEPS), "other")
        if wanted in (None, step):
            left -= 1
            if left == -1:
                action(step)

    return moment


def save_during_sync(run, clone, dice):
    file = run.pick_note(clone, dice)
    if file and (dice.random() < 0.3 or not clone.can_be_interrupted):
        # An editor that opened the file before the sync, and writes to it after.
        with open(file, "r+") as stream:
            text = stream.read()
            run.sync(clone)
            stream.seek(0)
            stream.write(edited(run, text, dice))
            stream.truncate()
        run.events["save after the swap"] += 1
        return

    def save(step):
        for file in sorted({run.pick_note(clone, dice) for _ in range(5)} - {None}):
            edit(run, clone, dice, file)
        run.events[f"save during {step}"] += 1

    run.sync(clone, _at_some_moment(dice, save))


def kill_during_sync(run, clone, dice):
    if not clone.can_be_interrupted:
        return
    record = run.folder / "killed"

    def die(step):
        record.write_text(step)
        os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        try:
            run.sync(clone, _at_some_moment(dice, die), judged=False)
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "the sync crashed"
    if status:
        run.events[f"kill during {record.read_text()}"] += 1


def move_a_folder(run, clone, dice):
    if folders := sorted(clone.root.glob("box-*")):
        folder = dice.choice(folders)
        if not folder.is_symlink():
            folder.rename(clone.root / run.unique("box-moved"))


def replace_everywhere(run, clone, dice):
    heading = f"# {run.unique('Heading')}"
    for file in clone.notes():
        file.write_text(re.sub(r"^# Heading.*", heading, file.read_text(), flags=re.M))


def import_many(run, clone, dice):
    folder = run.unique("imported")
    for number in range(25):
        clone.write(f"{folder}/page-{number}.md", f"---\nn: {number}\n---\n{run.oracle.token()}\n")


def sweep_many(run, clone, dice):
    folder = run.unique("scratch")
    for number in range(25):
        clone.write(f"{folder}/{number}.md", f"---\nforget_after: 2020-01-01\n---\n{number}\n")
    run.sync(clone)
    before = "".join(text for path, text in clone.files().items() if path.startswith("scratch"))
    with suppress(Failed):
        clone.call("sweep", apply=True)
    run.oracle.edited(before, "".join(clone.files().values()))


def settle_on_two_machines(run, clone, dice):
    """Make a conflict, which two machines then settle differently before either syncs."""
    pair = [clone, dice.choice([each for each in run.clones if each is not clone])]
    path, token = f"{run.unique('disputed')}.md", run.oracle.token
    first = f"---\nn: 1\n---\n{token()}\n\nThe port is open.\n\n{token()}\n"
    clone.write(path, first)
    if not all(map(run.attend, pair)) or path not in pair[1].files():
        return
    for each in pair:
        each.write(path, first.replace("open", token()))
    if dice.random() < 0.3:
        run.oracle.edited((clone.root / path).read_text(), "")
        (clone.root / path).unlink()
    if not all(map(run.attend, [*pair, clone])):
        return
    run.oracle.deleted -= tokens_in(first)  # The edit has brought the note back.
    removed = []
    for each, side in zip(pair, dice.sample("12", 2), strict=True):
        before = tokens_in(*each.files().values())
        with suppress(Failed):
            each.call("resolve", path, side)
        removed.append(before - tokens_in(*each.files().values()))
    # What either of them kept must survive.
    run.oracle.deleted |= removed[0] & removed[1]
    for each in pair:
        run.sync(each, judged=False)
    for each in pair:
        run.sync(each)


WORK = {
    edit: 34,
    create: 5,
    rename: 5,
    delete: 2,
    go_on_or_offline: 4,
    sync: 16,
    ask_status: 4,
    save_during_sync: 11,
    kill_during_sync: 11,
    move_a_folder: 1,
    replace_everywhere: 1,
    import_many: 0.5,
    sweep_many: 0.5,
    settle_on_two_machines: 1.5,
}
