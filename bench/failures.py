"""How often the fix of a real failure is recalled when it comes again, and how often a wrong one.

Half of the cases are fixed in sessions. Then all are met with other paths and line numbers, so the
other half are unrelated failures. Then the halves change places.
"""

import argparse
import os
import pickle
import re
from collections import Counter
from pathlib import Path

import failure_cases
from failure_cases import CASES, Run
from harness import MDMEM, hook, print_table, run, say, scratch


def fail(checkout: Path, session: str, met: Run) -> str:
    call = {"tool_name": "Bash", "tool_input": {"command": met.command}}
    return hook(checkout, session, "PostToolUseFailure", **call, error=f"Exit code 1\n{met.output}")


def fix(checkout: Path, number: int, met: Run) -> None:
    """The session's note is known by its number, and its words give nothing away."""

    def tool(name: str, output: str = "", **given: str) -> None:
        call = {"tool_name": name, "tool_input": given, "tool_response": {"stdout": output}}
        hook(checkout, session, "PostToolUse", **call)

    session = f"first-{number}"
    hook(checkout, session, "UserPromptSubmit", prompt=f"Task {number}")
    fail(checkout, session, met)
    for file in met.edited:
        tool("Edit", file_path=file, old_string="a", new_string="b")
    if met.fix_command:
        tool("Bash", command=met.fix_command)
    tool("Bash", met.passing_output, command=met.command)
    hook(checkout, session, "Stop", last_assistant_message="Done.")
    hook(checkout, session, "SessionEnd")


def recalled(work: Path, runs: list[list[Run]], known: range) -> list[set[int]]:
    """Returns, for each case, the cases whose sessions it brought up."""
    checkout = work / "checkout"
    run("git", "init", "--quiet", checkout)
    run("git", "-C", checkout, "remote", "add", "origin", "https://example.com/bench/project")
    os.environ |= {"MDMEM_VAULT": str(work / "vault"), "MDMEM_SEARCH_MODEL": "none"}
    run(MDMEM, "init", work / "vault", "--sync", "off")
    try:
        run(MDMEM, "daemon", "start")
        for number in known:
            fix(checkout, number, runs[number][0])
        told = [fail(checkout, f"again-{at}", again) for at, (_, again) in enumerate(runs)]
    finally:
        run(MDMEM, "daemon", "stop")
    return [set(map(int, re.findall(r"Task (\d+)", text))) for text in told]


def real_runs(work: Path, store: Path | None) -> list[list[Run]]:
    if store and store.exists():
        kept = pickle.loads(store.read_bytes())
    else:
        say("Running the tools")
        kept = {
            case.name: [
                tuple(failure_cases.run(case, work / f"{case.name}-{v}", v)) for v in (0, 1)
            ]
            for case in CASES
        }
    if store:
        store.write_bytes(pickle.dumps(kept))
    return [[Run(*each) for each in kept[case.name]] for case in CASES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="a file that keeps the tools' output for a rerun")
    parser.add_argument("--show", action="store_true", help="name the cases that went wrong")
    args = parser.parse_args()
    right, wrong = Counter(), Counter()
    with scratch() as work:
        runs = real_runs(work, args.runs)
        for half in (0, 1):
            known = range(half, len(CASES), 2)
            for number, told in enumerate(recalled(work / f"half-{half}", runs, known)):
                case = CASES[number]
                is_right = told == ({number} if number in known else set())
                right[case.tool] += number in known and is_right
                wrong[case.tool] += number not in known and not is_right
                if args.show and not is_right:
                    print(case.name, "brought up", [CASES[each].name for each in told])
    cases = Counter(case.tool for case in CASES)
    rows = [[tool, cases[tool], right[tool], wrong[tool]] for tool in cases]
    rows.append(["All", cases.total(), right.total(), wrong.total()])
    print_table(["Tool", "Failures", "Fix recalled", "Note for an unrelated failure"], rows)


if __name__ == "__main__":
    main()
