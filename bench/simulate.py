"""Three clones, a seeded schedule of work and accidents, and a judge of the outcome.

Every fourth seed plays careful people only.

    python -m bench.simulate --seeds 200
    python -m bench.simulate --team beside
    python -m bench.simulate --team only
    python -m bench.simulate --careful --rebase
    python -m bench.simulate --other OLD_VENV/bin/python
    python -m bench.simulate --other OLD_VENV/bin/python --on c --careful
"""

import argparse
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

from .simulation.accidents import ACCIDENTS
from .simulation.machines import Clone, OtherRelease, Rebasing
from .simulation.oracle import FAULTS
from .simulation.run import Run
from .simulation.teams import Member, RunWithTeam, share
from .simulation.work import WORK

ACCIDENTS_IN_A_RUN = 3
SHARING_WEIGHT = 10


def _environment(folder):
    config = folder / "gitconfig"
    config.write_text("[user]\nname = Someone\nemail = someone@example.com\n")
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    git = {"GIT_CONFIG_GLOBAL": str(config), "GIT_CONFIG_NOSYSTEM": "1"}
    return kept | git | {"HOME": str(folder), "MDMEM_DAEMON": "0", "MDMEM_SEARCH_MODEL": "none"}


def simulate(seed, *, operations=40, accidents=None, machine=Clone, shares=False, keep=None):
    """Return the faults of one run, each with an example, and a count of what happened in it."""
    schedule = random.Random(seed)
    work = WORK | {share: SHARING_WEIGHT} if shares else WORK
    steps = schedule.choices(list(work), list(work.values()), k=operations)
    if accidents is None:
        accidents = schedule.sample(ACCIDENTS, ACCIDENTS_IN_A_RUN) if seed % 4 else ()
    for accident in accidents:
        steps.insert(schedule.randrange(len(steps) + 1), accident)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(keep or temporary).resolve()
        with mock.patch.dict(os.environ, _environment(folder), clear=True):
            clones = [machine(folder / name) for name in "abc"]
            run = (RunWithTeam if shares else Run)(folder, clones, careful=not accidents)
            try:
                for step in steps:
                    clone = schedule.choice(clones)
                    run.events[step.__name__.replace("_", " ")] += 1
                    known = len(run.oracle.faults)
                    step(run, clone, random.Random(schedule.random()))
                    if keep:
                        faults = list(run.oracle.faults)[known:]
                        print(clone.root.parent.name, step.__name__, *faults)
                run.finish()
            except Exception:
                run.oracle.report("got stuck", traceback.format_exc(limit=-2)[-300:])
            finally:
                for clone in clones:
                    clone.close()
    return run.oracle.faults, run.events


def _machine(args, folder):
    if args.other and folder.name in args.on:
        return OtherRelease(folder, os.path.abspath(args.other))
    if args.team == "only":
        return Member(folder)
    return Rebasing(folder) if args.rebase else Clone(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", type=int, nargs="+", metavar="SEED", help="run these seeds")
    parser.add_argument("--operations", type=int, default=40)
    parser.add_argument("--careful", action="store_true", help="play no accident")
    parser.add_argument("--rebase", action="store_true", help="sync with git pull --rebase")
    parser.add_argument(
        "--team", choices=("beside", "only"), help="share with a team, or play in a team's vault"
    )
    parser.add_argument("--other", metavar="PYTHON", help="a Python with another release of mdmem")
    parser.add_argument("--on", default="abc", help="the clones that run the other release (abc)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", help="an empty folder in which to leave one seed's clones")
    args = parser.parse_args()
    seeds = args.only or range(args.seeds)
    one = partial(
        simulate,
        operations=args.operations,
        accidents=() if args.careful else None,
        machine=partial(_machine, args),
        shares=args.team == "beside",
        keep=args.keep,
    )
    faults, events = Counter(), Counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        for seed, (found, happened) in zip(seeds, pool.map(one, seeds), strict=True):
            faults.update(found.keys())
            events += happened
            if found:
                print(f"seed {seed}: {found}", flush=True)
    print(", ".join(f"{name} {count}" for name, count in sorted(events.items())))
    for fault in FAULTS:
        print(f"{fault}: {faults[fault]} of {len(seeds)} runs")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
