"""The audits that the targets table is made of. Each returns counts that can be summed over cells."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.audit import word_lists
from benchmarks.audit.corpora import cut, draw, load
from benchmarks.audit.cues import FAMILIES, plant, tie_topic
from ctl_lightning import Example
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, MULTILINGUAL_BACKBONE
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.patterns import literal
from ctl_lightning.shortcuts.search import search
from ctl_lightning.training.word_encoder import WordEncoder

SIZE = 4000
TOP = 50
# The thresholds were chosen without Amazon, with seeds under this one, and with other topic words.
FIRST_SEED = 1000
TOPIC_WORDS = {
    "amazon": ("book", "movie", "dvd", "baby", "coffee", "music", "son", "water"),
    "yelp": ("tacos", "steak", "wine", "cheese", "hair", "bar"),
}
Counts = dict[str, Any]


class Cell(NamedTuple):
    """One audit. `row` is the line of the table that it adds to."""

    name: str
    row: str
    run: Callable[[], Counts]


def all_cells(folder: Path, first_seed: int = FIRST_SEED) -> Iterator[Cell]:
    seeds = iter(range(first_seed, sys.maxsize))
    for corpus, seed in product(("amazon", "yelp", "ag_news"), range(first_seed, first_seed + 3)):
        if corpus != "ag_news" or seed == first_seed:  # All of AG News fits in one sample.
            yield Cell(f"clean-{corpus}-{seed}", f"clean {corpus}", partial(clean, folder, corpus, seed))
    for corpus in ("finance", "german"):
        yield Cell(f"clean-{corpus}", f"clean {corpus}", partial(clean, folder, corpus, first_seed))
    for run in (news_artefacts, genres, snli):
        yield Cell(f"natural-{run.__name__}", run.__name__.replace("_", " "), partial(run, folder))
    for corpus, words in TOPIC_WORDS.items():
        for word, label, agreement in product(words, "01", (0.75, 0.9)):
            run_topic = partial(topic, folder, corpus, word, label, agreement, next(seeds))
            yield Cell(f"topic-{corpus}-{word}-{label}-{agreement}", f"topic word, {corpus}", run_topic)
    for family, corpus, coverage, agreement, every in product(
        FAMILIES, ("amazon", "ag_news"), (None, 0.2), (0.75, 0.9), (True, False)
    ):
        row = "planted" + " in a fifth" * bool(coverage)
        row += ", held-out families" if FAMILIES[family].held_out else ", tuning families"
        name = f"planted-{family}-{corpus}-{coverage or 1}-{agreement}-{'all' if every else 'one'}"
        yield Cell(
            name, row, partial(planted, folder, corpus, family, agreement, every, coverage, next(seeds))
        )
    for family in ("serial stamp", "suffix", "symbol anywhere", "hashtag", "prefix", "rare word anywhere"):
        run_german = partial(planted, folder, "german", family, 0.9, False, None, next(seeds))
        yield Cell(f"german-{family}", "planted, German", run_german)
    for corpus, _ in product(("amazon", "yelp", "ag_news", "finance"), range(25)):
        seed = next(seeds)
        yield Cell(f"shuffled-{corpus}-{seed}", "labels shuffled", partial(shuffled, folder, corpus, seed))
    for size in (10_000, 30_000, 100_000):
        yield Cell(f"time-{size}", f"time, {size:,} reviews", partial(timed, folder, size))


def planted(
    folder: Path, corpus: str, family: str, agreement: float, every: bool, coverage: float | None, seed: int
) -> Counts:
    texts = draw(load(folder, corpus), SIZE, seed, _max_words(seed))
    examples = plant(
        texts, FAMILIES[family], agreement=agreement, every_class=every, coverage=coverage, seed=seed
    )
    return _verdicts_on_cues(examples, _findings(examples, corpus))


def topic(folder: Path, corpus: str, word: str, label: str, agreement: float, seed: int) -> Counts:
    pool = _cut_pool(folder, corpus, _max_words(seed))
    examples = tie_topic(pool, word, label, agreement=agreement, size=SIZE, seed=seed)
    verdicts = [finding.verdict for finding in _findings(examples, corpus) if finding.feature == word]
    return {"cues": 1, verdicts[0] if verdicts else "not informative": 1}


def clean(folder: Path, corpus: str, seed: int) -> Counts:
    findings = _findings(draw(load(folder, corpus), 10_000, seed), corpus)
    artefacts = word_lists.NEWS_ARTEFACTS.values() if corpus == "ag_news" else ()
    wrong = [
        finding.feature
        for finding in findings[:TOP]
        if finding.verdict == "shortcut"
        and not any(artefact.search(finding.feature) for artefact in artefacts)
    ]
    plain_words = word_lists.NEWS_TOPICS if corpus == "ag_news" else word_lists.SENTIMENT
    plain = [finding.verdict for finding in findings if finding.feature in plain_words]
    return {
        "runs": 1,
        f"wrong in top {TOP}": wrong,
        "plain words": len(plain),
        "of them content": plain.count("content"),
        "of them shortcut": plain.count("shortcut"),
    }


def news_artefacts(folder: Path) -> Counts:
    findings = _findings(load(folder, "ag_news"), "ag_news")
    matches = {
        name: [finding.verdict for finding in findings if pattern.search(finding.feature)]
        for name, pattern in word_lists.NEWS_ARTEFACTS.items()
    }
    missed = [name for name, verdicts in matches.items() if set(verdicts) != {"shortcut"}]
    return {"artefacts": len(matches), "shortcut": len(matches) - len(missed), "missed": missed}


def genres(folder: Path) -> Counts:
    found = [f for f in _findings(load(folder, "imdb"), "imdb") if f.feature in word_lists.GENRES]
    return {v: [f.feature for f in found if f.verdict == v] for v in ("shortcut", "unsure", "content")}


def snli(folder: Path) -> Counts:
    listed = {f.feature for f in _findings(load(folder, "snli"), "snli") if f.side == "pair"}
    return {
        "listed": [word for word in word_lists.SNLI_ARTEFACTS if word in listed],
        "missed": [word for word in word_lists.SNLI_ARTEFACTS if word not in listed],
    }


def shuffled(folder: Path, corpus: str, seed: int) -> Counts:
    examples = draw(load(folder, corpus), 2000, seed, 40)
    labels = random.Random(-seed).sample([example.label for example in examples], len(examples))
    found = _findings([e._replace(label=label) for e, label in zip(examples, labels, strict=True)], corpus)
    return {"runs": 1, "with no feature": int(not found)}


def timed(folder: Path, size: int) -> Counts:
    """The whole command in a new process, on full-length reviews."""
    reviews = draw(load(folder, "amazon") + load(folder, "yelp"), size, FIRST_SEED)
    # The two corpora hold 82,822 reviews. The rest are repeats made distinct by losing their first word.
    reviews += [e._replace(text=e.text.split(maxsplit=1)[-1]) for e in reviews[: size - len(reviews)]]
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "reviews.jsonl")
        data.write_text("".join(json.dumps({"text": e.text, "label": e.label}) + "\n" for e in reviews))
        command = [sys.executable, "-m", "ctl_lightning", "audit", str(data), "--output", f"{scratch}/audit"]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return {"seconds": round(time.perf_counter() - start)}


def _verdicts_on_cues(examples: list[Example], findings: list[Finding]) -> Counts:
    """A cue's findings spell some of it and cover nine tenths of its texts. One `content` outvotes all."""
    counts: Counts = {"cues": 0}
    for cue in sorted({example.cue for example in examples if example.cue}):
        carriers = {row for row, example in enumerate(examples) if example.cue == cue}
        verdicts = {
            finding.verdict
            for finding in findings
            if (cue in literal(finding.feature) or literal(finding.feature) in cue)
            and len(carriers.intersection(finding.rows.tolist())) >= 0.9 * len(carriers)
        }
        verdict = next((v for v in ("content", "shortcut", "unsure") if v in verdicts), "not informative")
        counts["cues"] += 1
        counts[verdict] = counts.get(verdict, 0) + 1
    return counts


def _max_words(seed: int) -> int | None:
    return random.Random(seed).choice((40, None))


def _findings(examples: list[Example], corpus: str) -> list[Finding]:
    return search(
        examples, _encoder(MULTILINGUAL_BACKBONE if corpus == "german" else DEFAULT_BACKBONE)
    ).findings


_encoder = cache(WordEncoder)


@cache
def _cut_pool(folder: Path, corpus: str, max_words: int | None) -> list[Example]:
    return cut(load(folder, corpus), max_words)
