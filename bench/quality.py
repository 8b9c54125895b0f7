"""Score search on public retrieval sets, with default settings, beside plain BM25."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import sets
from harness import hold_still, print_table, require, require_reranker, say, scratch

import mdmem

BASELINE = "plain BM25"
MODES = {
    "keyword": ("keyword", None),
    "unreranked": ("hybrid", False),
    "default": ("hybrid", None),
    "reranked": ("hybrid", True),
    "semantic": ("semantic", False),
}
"""Each one's search mode, and its `rerank`."""


def score_corpus(corpus: sets.Corpus, modes: list[str], work: Path) -> dict[str, list]:
    say(f"{corpus.name}: {len(corpus.notes)} notes, {len(corpus.queries)} queries")
    scores = {BASELINE: sets.score(sets.bm25_search(corpus), corpus.queries)}
    with mdmem.open_vault(sets.write_vault(corpus, work / "vaults")) as vault:
        report = vault.index(vectors=modes != ["keyword"])
        require(not report.warnings, "; ".join(report.warnings))
        require(report.notes == len(corpus.notes), f"{report.notes} notes were indexed")
        hold_still(vault)
        for mode in modes:
            search = sets.vault_search(vault, MODES[mode][0], rerank=MODES[mode][1])
            scores[mode] = sets.score(search, corpus.queries)
    return scores


def rows_of(name: str, results: list[dict[str, list]]) -> Iterator[list]:
    groups, metrics = {name: results}, ["nDCG@10"]
    if name == "locomo":
        groups["locomo, tuning"] = results[: sets.TUNING_CONVERSATIONS]
        groups["locomo, held out"] = results[sets.TUNING_CONVERSATIONS :]
        metrics = ["hit@1", "recall@5", "MRR@10"]
    for label, group in groups.items():
        pooled = [[each for result in group for each in result[system]] for system in results[0]]
        for metric in metrics:
            yield [label, len(pooled[0]), metric, *(f"{sets.means(s)[metric]:.3f}" for s in pooled)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets, or one that has retrieval/")
    parser.add_argument(
        "--sets", nargs="+", help="folder names (all), scifact-train or xquad-de-en"
    )
    parser.add_argument("--mode", nargs="+", choices=MODES, default=list(MODES)[:3])
    parser.add_argument("--model", help="another embedding model, or a folder with one")
    parser.add_argument("--work", type=Path, help="keep the vaults and indexes in this folder")
    parser.add_argument("--reranker", type=Path, help="a folder with the cross-encoder")
    args = parser.parse_args()
    data = args.data / "retrieval" if (args.data / "retrieval").is_dir() else args.data
    try:
        loaded = {name: sets.load(data, name) for name in args.sets or sets.default_sets(data)}
    except FileNotFoundError as error:
        parser.error(f"there is no {error.filename}")
    rows = []
    with scratch(args.work) as work:
        if args.reranker:
            os.environ["MDMEM_SEARCH_RERANKER"] = str(args.reranker.resolve())
        if args.model:
            os.environ["MDMEM_SEARCH_MODEL"] = args.model
        if {"default", "reranked"} & set(args.mode):
            require_reranker()
        for name, corpora in loaded.items():
            rows += rows_of(name, [score_corpus(corpus, args.mode, work) for corpus in corpora])
    print_table(["Set", "Queries", "Metric", BASELINE, *(f"mdmem {m}" for m in args.mode)], rows)


if __name__ == "__main__":
    main()
