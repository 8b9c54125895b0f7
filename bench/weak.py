"""How often a result is called weak: for a set's own questions, and for another set's."""

import argparse
import random
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import sets
from harness import print_table, scratch

import mdmem

QUERIES = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("--work", type=Path, help="keep the vaults and indexes in this folder")
    args = parser.parse_args()
    corpora = [sets.locomo(args.data)[-1]]
    corpora += [sets.beir(args.data, name) for name in ("scifact", "hadoop-bugs", "xquad-en")]
    asked = {
        c.name: random.Random(0).sample(c.queries, min(QUERIES, len(c.queries))) for c in corpora
    }
    rows = []
    with scratch(args.work) as work, ExitStack() as stack:
        for corpus in corpora:
            vault = stack.enter_context(mdmem.open_vault(sets.write_vault(corpus, work / "vaults")))
            vault.index()
            row = [corpus.name]
            for mode in ("hybrid", "keyword"):
                own = [(q, vault.search(q.text, mode=mode, limit=3)) for q in asked[corpus.name]]
                answered = [hits for q, hits in own if q.relevant & {hit.path for hit in hits}]
                others = (q for name, some in asked.items() if name != corpus.name for q in some)
                foreign = [vault.search(q.text, mode=mode, limit=3) for q in others]
                row += [
                    f"{fmean(hits.weak for hits in some):.1%}"
                    for some in (answered, [hits for _, hits in own], foreign)
                ]
            rows.append(row)
    columns = [
        f"{mode}: {kind}"
        for mode in ("hybrid", "keyword")
        for kind in ("answered", "all own", "foreign")
    ]
    print_table(["Notes", *columns], rows)


if __name__ == "__main__":
    main()
