"""A small slice of the retrieval benchmark, with the real model. It fails if ranking gets worse.

Each floor is about two questions below what is measured, since CPUs differ in their rounding.
"""

from dataclasses import replace

import pytest

import mdmem
from bench import sets


def scored(corpus, folder, metric):
    with mdmem.open_vault(sets.write_vault(corpus, folder)) as vault:
        vault.index()
        searches = {mode: sets.vault_search(vault, mode) for mode in ("keyword", "hybrid")}
        searches["bm25"] = sets.bm25_search(corpus)
        return {
            name: sets.means(sets.score(s, corpus.queries))[metric] for name, s in searches.items()
        }


def test_a_conversation(model, shared, tmp_path):
    scores = scored(sets.locomo(shared / "data" / "retrieval")[0], tmp_path, "hit@1")
    assert scores["hybrid"] >= 0.71 and scores["keyword"] >= 0.665 > scores["bm25"], scores


@pytest.mark.parametrize(("language", "floor"), [("de", 0.945), ("zh", 0.96)])
def test_other_languages(model, shared, tmp_path, language, floor):
    corpus = sets.beir(shared / "data" / "retrieval", f"xquad-{language}")
    scores = scored(replace(corpus, queries=corpus.queries[::8]), tmp_path, "nDCG@10")
    assert scores["hybrid"] >= floor > scores["bm25"], scores
