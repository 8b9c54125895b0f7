"""Measure how often a right first hit shows the answer, and what a reply costs over MCP."""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, quantiles
from typing import NamedTuple

import sets
from harness import hold_still, print_table, require, require_reranker, say, scratch
from speed import copy_vault

import mdmem
from mdmem.mcp import actions


class Question(NamedTuple):
    text: str
    path: str
    answer: list[str]
    """Each of these must be shown."""


def how_to(vault: Path, labels: Path) -> list[Question]:
    """Model-labelled questions. Each names the lines of a note that answer it."""
    questions = []
    for row in labels.read_text("utf-8").splitlines():
        if row.count("\t") == 3 and not row.startswith(("#", "path\t")):
            path, first, last, text = row.split("\t")
            lines = (vault / path).read_text("utf-8").splitlines()[int(first) - 1 : int(last)]
            questions.append(Question(text, path, [line for line in lines if line.strip()]))
    return questions


def xquad(file: Path, *, whole_articles: bool) -> tuple[sets.Corpus, list[Question]]:
    """A note for each paragraph, as the retrieval set has it, or a long one for each article."""
    notes, questions = {}, []
    for number, article in enumerate(json.loads(file.read_bytes())["data"]):
        paragraphs = article["paragraphs"]
        groups = [paragraphs] if whole_articles else [[each] for each in paragraphs]
        for part, group in enumerate(groups):
            path = f"{number}-{part}.md"
            notes[path] = sets.Note("\n\n".join(each["context"] for each in group))
            asked = (each for paragraph in group for each in paragraph["qas"])
            questions += [Question(q["question"], path, [q["answers"][0]["text"]]) for q in asked]
    return sets.Corpus(f"xquad-{len(notes)}", notes, []), questions


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def row(label: str, root: Path, questions: list[Question], *, misses: bool) -> list:
    say(label)
    shown, first_tokens, reply_tokens = [], [], []
    with mdmem.open_vault(root) as vault:
        require(not vault.index().pending, "not every passage was embedded")
        hold_still(vault)
        for question in questions:
            reply = actions.search(vault, query=question.text)
            reply_tokens.append(len(reply.encode()) / 4)
            first = next(iter(vault.search(question.text)), None)
            if first and first.path == question.path:
                # It counts only if the first hit shows it, and the agent's budget lets it through.
                texts = [_squeezed(first.snippet), _squeezed(reply)]
                shown.append(all(_squeezed(a) in t for a in question.answer for t in texts))
                first_tokens.append(len(first.snippet.encode()) / 4)
                if misses and not shown[-1]:
                    say(f"{question}\n{first.snippet}\n")
    share = f"{sum(shown)} ({fmean(shown):.1%})"
    reply = f"{fmean(reply_tokens):.0f}; {quantiles(reply_tokens, n=20)[-1]:.0f}"
    return [label, len(questions), len(shown), share, f"{fmean(first_tokens):.0f}", reply]


def rows(args: argparse.Namespace, work: Path) -> Iterator[list]:
    if args.til:
        if not (root := work / "vaults" / "til").exists():
            copy_vault(args.til, root)
        labels = Path(__file__).with_name("howto-tuning.tsv" if args.tuning else "howto.tsv")
        yield row("How-to questions", root, how_to(root, labels), misses=args.tuning)
    for label, whole in (("XQuAD, a note a paragraph", False), ("XQuAD, a note an article", True)):
        if args.xquad:
            corpus, questions = xquad(args.xquad, whole_articles=whole)
            yield row(label, sets.write_vault(corpus, work / "vaults"), questions, misses=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--til", type=Path, help="a copy of jbranchaud/til")
    parser.add_argument("--xquad", type=Path, help="xquad.en.json of google-deepmind/xquad")
    parser.add_argument("--tuning", action="store_true", help="ask the tuning set; list misses")
    parser.add_argument("--reranker", type=Path, help="a folder with the cross-encoder")
    parser.add_argument("--work", type=Path, help="keep the vaults and indexes in this folder")
    args = parser.parse_args()
    with scratch(args.work) as work:
        if args.reranker:
            os.environ["MDMEM_SEARCH_RERANKER"] = str(args.reranker.resolve())
        require_reranker()
        found = list(rows(args, work))
    header = ["Set", "Questions", "Right first hits", "Answer shown", "Tokens of that hit"]
    print_table([*header, "Tokens of the reply: mean; p95"], found)


if __name__ == "__main__":
    main()
