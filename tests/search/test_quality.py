"""A small slice of the retrieval benchmark, with the real model. It fails if ranking gets worse.

The model is quantised, so its vectors differ a little by CPU and by batch. That moves one
conversation's score by 0.02, and that of all five by 0.007. Each floor allows for it.
"""

from collections import Counter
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


def test_conversations(model, shared, tmp_path):
    corpora = sets.locomo(shared / "data" / "retrieval")
    questions = sum(len(corpus.queries) for corpus in corpora)
    scores = Counter()
    for number, corpus in enumerate(corpora):
        for mode, score in scored(corpus, tmp_path / str(number), "hit@1").items():
            scores[mode] += score * len(corpus.queries) / questions
    assert scores["hybrid"] >= 0.76 and scores["keyword"] >= 0.74 > scores["bm25"], scores


@pytest.mark.parametrize(("language", "floor"), [("de", 0.945), ("zh", 0.96)])
def test_other_languages(model, shared, tmp_path, language, floor):
    corpus = sets.beir(shared / "data" / "retrieval", f"xquad-{language}")
    scores = scored(replace(corpus, queries=corpus.queries[::8]), tmp_path, "nDCG@10")
    assert scores["hybrid"] >= floor > scores["bm25"], scores
