"""Public retrieval sets as vaults, the metrics that score them, and a BM25 baseline.

`data` is always the folder that holds `locomo`, `scifact`, `hadoop-bugs` and `xquad-*`.
"""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean

import tantivy
import yaml

DEPTH = 10
TUNING_CONVERSATIONS = 3

Search = Callable[[str, int], list[str]]
"""Given a query and a limit, the paths of the best notes."""


@dataclass(frozen=True)
class Note:
    body: str
    title: str = ""
    created: datetime | None = None

    def markdown(self) -> str:
        header = {key: value for key in ("title", "created") if (value := getattr(self, key))}
        if not header:
            return f"{self.body}\n"
        fields = yaml.safe_dump(header, allow_unicode=True, sort_keys=False, width=math.inf)
        return f"---\n{fields}---\n\n{self.body}\n"


@dataclass(frozen=True)
class Query:
    """`source` is the note that the query was taken from, which does not count as a hit."""

    text: str
    relevant: frozenset[str]
    source: str | None = None


@dataclass(frozen=True)
class Corpus:
    """One vault's notes by path, and what is asked of it."""

    name: str
    notes: dict[str, Note]
    queries: list[Query]


def _paragraph(turn: dict) -> str:
    image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return f"**{turn['speaker']}:** {turn['text']}{image}"


def _conversation(sample: dict) -> Corpus:
    sessions, notes, queries = sample["conversation"], {}, []
    for key, turns in sessions.items():
        if match := re.fullmatch(r"session_(\d+)", key):
            created = datetime.strptime(sessions[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            body = "\n\n".join(map(_paragraph, turns))
            notes[f"{key}.md"] = Note(body, f"Session {match[1]}", created)
    for asked in sample["qa"]:
        # Some labels hold several turns in one string, and one has a stray colon.
        numbers = re.findall(r"D:?(\d+):\d+", " ".join(asked["evidence"]))
        if numbers and 1 <= asked["category"] <= 4:
            queries.append(Query(asked["question"], frozenset(f"session_{n}.md" for n in numbers)))
    return Corpus(f"locomo-{sample['sample_id']}", notes, queries)


def locomo(data: Path) -> list[Corpus]:
    """A corpus for each conversation. The first `TUNING_CONVERSATIONS` are for tuning."""
    samples = json.loads((data / "locomo" / "locomo-dev.json").read_bytes())
    return [_conversation(sample) for sample in samples]


def _rows(file: Path) -> Iterable[dict]:
    return map(json.loads, file.read_bytes().splitlines())


def beir(data: Path, name: str, split: str = "test") -> Corpus:
    folder = data / name
    notes = {
        f"{row['_id']}.md": Note(row["text"], row.get("title") or "")
        for row in _rows(folder / "corpus.jsonl")
    }
    relevant: dict[str, set[str]] = {}
    for line in (folder / "qrels" / f"{split}.tsv").read_text("utf-8").splitlines()[1:]:
        query, note, grade = line.split("\t")
        if int(grade) > 0:
            relevant.setdefault(query, set()).add(f"{note}.md")
    texts = {row["_id"]: row["text"] for row in _rows(folder / "queries.jsonl")}
    queries = [
        Query(texts[key], frozenset(paths), f"{key}.md" if name == "hadoop-bugs" else None)
        for key, paths in relevant.items()
    ]
    return Corpus(name, notes, queries)


def default_sets(data: Path) -> list[str]:
    return ["locomo", "scifact", "hadoop-bugs", *sorted(f.name for f in data.glob("xquad-*"))]


def load(data: Path, name: str) -> list[Corpus]:
    """A set by its folder's name. `scifact-train` asks the training queries of the same notes.

    `xquad-de-en` asks the German questions of the English paragraphs.
    """
    if across := re.fullmatch(r"xquad-(\w+)-(\w+)", name):
        asked, notes = (beir(data, f"xquad-{language}") for language in across.groups())
        return [Corpus(notes.name, notes.notes, asked.queries)]
    if name == "locomo":
        return locomo(data)
    folder = name.removesuffix("-train")
    return [beir(data, folder, "test" if folder == name else "train")]


def write_vault(corpus: Corpus, parent: Path) -> Path:
    """Files that are already right are left alone, so that a kept index stays fresh."""
    root = parent / corpus.name
    root.mkdir(parents=True, exist_ok=True)
    for path, note in corpus.notes.items():
        file, content = root / path, note.markdown().encode()
        if not file.exists() or file.read_bytes() != content:
            file.write_bytes(content)
    return root


def vault_search(vault, mode: str, **options) -> Search:
    """A silent fall back to another mode would be scored under the wrong name, so it raises."""

    def search(text: str, limit: int) -> list[str]:
        hits = vault.search(text, mode=mode, limit=limit, **options)
        if hits.mode != mode or any("rerank" in warning for warning in hits.warnings):
            raise RuntimeError(f"{text!r} ran as {hits.mode}: {'; '.join(hits.warnings)}")
        return [hit.path for hit in hits]

    return search


def bm25_search(corpus: Corpus) -> Search:
    """Tantivy's stock English tokenizer over each whole note, with no mdmem code."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("path", stored=True, tokenizer_name="raw")
    builder.add_text_field("text", tokenizer_name="en_stem")
    index = tantivy.Index(builder.build())
    writer = index.writer(num_threads=1)
    for path, note in corpus.notes.items():
        writer.add_document(tantivy.Document(path=path, text=f"{note.title}\n{note.body}"))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(text: str, limit: int) -> list[str]:
        # Punctuation and a capital AND, OR or NOT would be read as query syntax.
        words = re.findall(r"[^\W_]+", text.lower())
        query, _ = index.parse_query_lenient(" ".join(words), ["text"])
        return [searcher.doc(at)["path"][0] for _, at in searcher.search(query, limit).hits]

    return search


def ranking(search: Search, query: Query) -> list[str]:
    paths = search(query.text, DEPTH + (query.source is not None))
    return [path for path in paths if path != query.source][:DEPTH]


def hit_at_1(ranked: list[str], relevant: frozenset[str]) -> float:
    return float(bool(ranked) and ranked[0] in relevant)


def recall_at_5(ranked: list[str], relevant: frozenset[str]) -> float:
    return len(relevant.intersection(ranked[:5])) / len(relevant)


def mrr_at_10(ranked: list[str], relevant: frozenset[str]) -> float:
    return next((1 / rank for rank, path in enumerate(ranked[:10], 1) if path in relevant), 0.0)


def ndcg_at_10(ranked: list[str], relevant: frozenset[str]) -> float:
    gains = [1 / math.log2(rank + 1) for rank in range(1, 11)]
    won = sum(gain for gain, path in zip(gains, ranked, strict=False) if path in relevant)
    return won / sum(gains[: len(relevant)])


METRICS = {"hit@1": hit_at_1, "recall@5": recall_at_5, "MRR@10": mrr_at_10, "nDCG@10": ndcg_at_10}


def score(search: Search, queries: Iterable[Query]) -> list[dict[str, float]]:
    """Every metric for each query."""
    ranked = ((ranking(search, query), query.relevant) for query in queries)
    return [{name: metric(*pair) for name, metric in METRICS.items()} for pair in ranked]


def means(scores: list[dict[str, float]]) -> dict[str, float]:
    return {name: fmean(each[name] for each in scores) for name in METRICS}
