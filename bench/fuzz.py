"""Coverage-guided fuzzing of the parsers that mdmem wrote.

    python bench/fuzz.py [TARGET [CORPUS]] [-max_total_time=25] [libFuzzer's other flags]

An input that fails is saved in the working folder as `crash-*`; pass that file in place of CORPUS
to run it again. With no TARGET, each is run in turn.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parent.parent / "tests"))
with atheris.instrument_imports(include=["mdmem"]):
    from fuzz_targets import TARGETS

DEFAULT_FLAGS = ["-seed=1", "-max_len=2048", "-timeout=10", "-max_total_time=25"]


def main():
    if len(sys.argv) < 2 or (sys.argv[1].startswith("-") and "=" in sys.argv[1]):
        runs = [subprocess.run([sys.executable, __file__, n, *sys.argv[1:]]) for n in TARGETS]
        sys.exit(any(run.returncode for run in runs))
    if sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    (target, seeds), given = TARGETS[sys.argv[1]], sys.argv[2:]
    # libFuzzer ends the process without unwinding, so this small folder outlives it.
    scratch = Path(tempfile.mkdtemp(prefix="mdmem-fuzz-"))
    os.environ.update(HOME=str(scratch), MDMEM_HOME=str(scratch / "state"))
    (corpus := scratch / "seeds").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed.encode())
    folders = [] if any(map(os.path.isfile, given)) else [str(corpus)]
    atheris.Setup([sys.argv[0], *DEFAULT_FLAGS, *given, *folders], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
