"""Change one ranking constant at a time, and score samples of the queries."""

import argparse
import random
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import sets
from harness import hold_still, print_table, say, scratch

import mdmem
from mdmem.search import evidence, keywords, meaning, query, ranking, timing

SAMPLE = 200
VARIANTS = [
    (ranking, "NOTE_WEIGHT", 1e-6),
    (ranking, "NOTE_WEIGHT_BESIDE_VECTORS", 0.8),
    (ranking, "PASSAGE_WEIGHT", 0),
    (ranking, "VECTOR_WEIGHT", 0.75),
    (ranking, "TIME_WEIGHT", 0),
    (ranking, "LITERAL_WEIGHT", 0),
    (ranking, "LEAST_COSINE_SPREAD", 0.01),
    (keywords, "NAME_BOOST", 0),
    (keywords, "PAIR_BOOST", 0),
    (query, "PART_WEIGHT", 1),
    (query, "CORRECTION_WEIGHT", 0),
    (timing, "DAYS_AFTER", 1),
    (timing, "NEARBY", 1),
    (evidence, "LEAST_COSINE", 0),
    (evidence, "ENOUGH_WORDS", 1e-6),
    (meaning, "UNREADABLE", -1e6),
    (meaning, "COMMON_SHARE", 9),
    (ranking, "FEEDBACK_WEIGHT", 0),
]


def sampled(corpus: sets.Corpus) -> sets.Corpus:
    return replace(
        corpus, queries=random.Random(0).sample(corpus.queries, min(SAMPLE, len(corpus.queries)))
    )


def known_items(folder: Path) -> list[sets.Corpus]:
    """Real notes, asked for by their title, and by a path or identifier that only one has."""
    files = sorted(folder.glob("*/*.md"))
    notes = {f"{n}.md": sets.Note(file.read_text("utf-8")) for n, file in enumerate(files)}
    everything = "\n".join(note.body for note in notes.values())
    counts = Counter(re.findall(r"`(\w+[./_][\w./]*\w)`", everything))
    single = [text for text, count in counts.items() if everything.count(text) == count]
    owners = {text: {path for path, note in notes.items() if text in note.body} for text in single}
    literals = [
        sets.Query(text, frozenset(paths)) for text, paths in owners.items() if len(paths) == 1
    ]
    titles = [
        sets.Query(n.body.partition("\n")[0].lstrip("# "), frozenset([path]))
        for path, n in notes.items()
    ]
    return [sampled(sets.Corpus("til", notes, queries)) for queries in (titles, literals)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has retrieval/ and vaults/til")
    parser.add_argument("--work", type=Path, help="keep the vaults and indexes in this folder")
    args = parser.parse_args()
    data = args.data / "retrieval"
    titles, literals = known_items(args.data / "vaults" / "til")
    columns = {
        "LoCoMo hit@1": (sets.locomo(data)[: sets.TUNING_CONVERSATIONS], "hit@1"),
        "SciFact train": ([sampled(sets.beir(data, "scifact", "train"))], "nDCG@10"),
        "XQuAD de": ([sampled(sets.beir(data, "xquad-de"))], "nDCG@10"),
        "XQuAD ar": ([sampled(sets.beir(data, "xquad-ar"))], "nDCG@10"),
        "Titles hit@1": ([titles], "hit@1"),
        "Literals hit@1": ([literals], "hit@1"),
    }
    with scratch(args.work) as work, ExitStack() as stack:
        vaults = {}
        for corpus in (corpus for corpora, _ in columns.values() for corpus in corpora):
            root = sets.write_vault(corpus, work / "vaults")
            vaults[corpus.name] = vault = stack.enter_context(mdmem.open_vault(root))
            vault.index()
            hold_still(vault)

        def row(label: str) -> list[str]:
            cells = [label]
            for corpora, metric in columns.values():
                searches = (
                    (sets.vault_search(vaults[c.name], "hybrid", rerank=False), c) for c in corpora
                )
                scores = [each for search, c in searches for each in sets.score(search, c.queries)]
                cells.append(f"{sets.means(scores)[metric]:.3f}")
            say(" ".join(cells))
            return cells

        rows = [row("No change")]
        for module, name, *values in VARIANTS:
            for value in values:
                label = f"`{name}` {getattr(module, name)} → {value if value >= 0.01 else 'off'}"
                with mock.patch.object(module, name, value):
                    rows.append(row(label))
        with mock.patch.dict("os.environ", MDMEM_SEARCH_FUSION="rrf"):
            rows.append(row("Rank fusion"))
    print_table(["Change", *columns], rows)


if __name__ == "__main__":
    main()
