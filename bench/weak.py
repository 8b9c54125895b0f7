"""How often a result is weak, and recall speaks: for a set's own questions, and another's."""

import argparse
import os
import random
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import sets
from harness import print_table, scratch

import mdmem

QUERIES = 150


def recall_rates(root: Path, own: list[sets.Query], foreign: list[str]) -> list[str]:
    def told(prompt: str) -> str:
        with mdmem.open_vault(root, agent="bench", session=os.urandom(8).hex()) as vault:
            return vault.recall(prompt).text

    os.environ["MDMEM_AGENTS_INJECT"] = "*"
    spoken = [(q, text) for q in own if (text := told(q.text))]
    right = fmean(any(f"`{path}`" in text for path in q.relevant) for q, text in spoken)
    noise = fmean(bool(told(prompt)) for prompt in foreign[::3])
    return [f"{share:.1%}" for share in (len(spoken) / len(own), right, noise)]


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
    rows, recalls = [], []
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
            foreign_texts = [q.text for name in asked if name != corpus.name for q in asked[name]]
            recalls.append(
                [corpus.name, *recall_rates(vault.root, asked[corpus.name], foreign_texts)]
            )
    columns = [
        f"{mode}: {kind}"
        for mode in ("hybrid", "keyword")
        for kind in ("answered", "all own", "foreign")
    ]
    print_table(["Notes", *columns], rows)
    print()
    print_table(
        ["Notes", "Recall speaks", "and has the answer", "Speaks to a foreign question"], recalls
    )


if __name__ == "__main__":
    main()
