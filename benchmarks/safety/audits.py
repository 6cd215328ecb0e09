"""The audits behind the tables. Each returns counts that can be summed over cells."""

import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.cell import Cell, Counts
from benchmarks.tasks import made_up, real, word_lists
from benchmarks.tasks.cues import FAMILIES, plant, plant_on_some, tie_topic
from benchmarks.tasks.samples import cut, draw, load
from ctl_lightning import Example
from ctl_lightning.datamodules import GrammarShift, SourceShift
from ctl_lightning.encoders.word_encoder import WordEncoder
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, MULTILINGUAL_BACKBONE
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.patterns import literal
from ctl_lightning.shortcuts.plan import Plan, Policy, make_plan
from ctl_lightning.shortcuts.rules import GUARDS, RULES
from ctl_lightning.shortcuts.search import Measurements, Survey, search

SIZE = 4000
DRAWS, DRAWN_SHARE = 5, 0.9
# The rules were set with seeds under this one, and with other topic words.
FIRST_SEED = 1000
TOPIC_WORDS = {
    "amazon": ("book", "movie", "dvd", "baby", "coffee", "music", "son", "water"),
    "yelp": ("tacos", "steak", "wine", "cheese", "hair", "bar"),
}
# Corpus, texts, classes with the cue, and its rate in those and in the others.
ON_SOME = (
    ("banking77", 10_003, 1, (0.85, 0.02)),
    ("banking77", 5000, 10, (0.9, 0.1)),
    ("banking77", 5000, 38, (0.9, 0.1)),
    ("davidson", 5000, 1, (0.9, 0.1)),
    ("davidson", 5000, 1, (0.6, 0.1)),
)
# Most of scikit-learn's longer stop words name something, such as "system" and "amount".
_NAMING = "top get go see put inc ltd co con cry de eg etc ie one two six ten un now re yet"
_FUNCTION_WORDS = {word for word in ENGLISH_STOP_WORDS if len(word) <= 3} - set(_NAMING.split())

Scorer = Callable[[list[Finding]], Counts]


def cells(folder: Path) -> Iterator[Cell]:
    seeds = iter(range(FIRST_SEED, sys.maxsize))
    for name in real.SOURCES:
        yield Cell(f"real-{name}", "real", partial(unedited, folder, name))
    for corpus, words in TOPIC_WORDS.items():
        for word, label, agreement in product(words, "01", (0.75, 0.9)):
            run_topic = partial(topic, folder, corpus, word, label, agreement, next(seeds))
            yield Cell(f"topic-{corpus}-{word}-{label}-{agreement}", "topic", run_topic)
    for family, corpus, coverage, agreement, every in product(
        FAMILIES, ("amazon", "ag_news"), (None, 0.2), (0.75, 0.9), (True, False)
    ):
        name = f"planted-{family}-{corpus}-{coverage or 1}-{agreement}-{'all' if every else 'one'}"
        run_planted = partial(planted, folder, corpus, family, agreement, every, coverage, next(seeds))
        yield Cell(name, f"planted, {corpus}" + ", a fifth" * bool(coverage), run_planted)
    for family in ("serial stamp", "suffix", "symbol anywhere", "hashtag", "prefix", "rare word anywhere"):
        run_german = partial(planted, folder, "german", family, 0.9, False, None, next(seeds))
        yield Cell(f"planted-{family}-german", "planted, german", run_german)
    for family, (corpus, size, classes, rates) in product(FAMILIES, ON_SOME):
        run_some = partial(on_some, folder, corpus, size, family, classes, rates, next(seeds))
        yield Cell(f"planted-{family}-{corpus}-{classes}-{rates[0]}", f"planted, {corpus}", run_some)
    for task, _ in product(("source", "grammar"), range(3)):
        yield Cell(
            f"planted-{task}-{(seed := next(seeds))}",
            f"planted, {task}",
            partial(simulated, folder, task, seed),
        )
    for case, _ in product(EVIDENCE, range(3)):
        yield Cell(
            f"evidence-{case}-{(seed := next(seeds))}",
            f"evidence, {case}",
            partial(evidence, folder, case, seed),
        )
    for corpus, _ in product(("amazon", "yelp", "ag_news", "finance"), range(25)):
        yield Cell(
            f"shuffled-{corpus}-{(seed := next(seeds))}", "shuffled", partial(shuffled, folder, corpus, seed)
        )
    for size in (10_000, 30_000):
        yield Cell(f"time-{size}", "time", partial(timed, folder, size))


def plan_of(examples: Sequence[Example], backbone: str = DEFAULT_BACKBONE) -> Plan:
    return make_plan(examples, Policy(), search(examples, _encoder(backbone)))


def unedited(folder: Path, name: str) -> Counts:
    examples, backbone = real.training_set(folder, name), real.SOURCES[name].backbone
    causal = _causal_words(folder)
    plain = word_lists.NEWS_TOPICS if name.startswith("AG News") else word_lists.SENTIMENT
    artefacts = word_lists.NEWS_ARTEFACTS.values() if name.startswith("AG News") else ()
    pronouns = word_lists.PRONOUNS if name == "bios" else ()

    def score(findings: list[Finding]) -> Counts:
        erased = _erased(findings)
        content = {f.feature for f in findings if f.verdict == "content"}
        shortcuts = {f.feature for f in findings if f.verdict == "shortcut"}
        return {
            "real erased": erased,
            "causal erased": sorted(causal.intersection(erased)),
            "artefacts named": sum(any(map(a.search, shortcuts)) for a in artefacts)
            + len(shortcuts & {*pronouns}),
            "plain words": sum(f.feature in plain for f in findings),
            "plain words content": len(content & plain),
            "wrongly content": len(
                content & {*_FUNCTION_WORDS, *word_lists.SNLI_ARTEFACTS * (name == "SNLI")}
            ),
        }

    counts, survey = _with_ablations(examples, score, backbone)
    plan = make_plan(examples, Policy(), survey)
    unguarded = [guard for guard in GUARDS if guard.name != "stability"]
    draws, erased_unguarded = (
        [],
        counts["without"].get("stability", counts).get("real erased", counts["real erased"]),
    )
    counts["draws erased otherwise"] = otherwise_unguarded = 0
    for seed in range(DRAWS):
        drawn = draw(examples, round(DRAWN_SHARE * len(examples)), seed)
        measured = Measurements(drawn, _encoder(backbone))
        draws.append(make_plan(drawn, Policy(), measured.survey()))
        counts["draws erased otherwise"] += _erased(draws[-1].findings) != counts["real erased"]
        otherwise_unguarded += _erased(measured.survey(RULES, unguarded).findings) != erased_unguarded
    counts["without"].setdefault("stability", {})["draws erased otherwise"] = otherwise_unguarded
    return counts | {
        "texts": len(examples),
        "plan": _actions(plan),
        "suggested": len(plan.suggested),
        "draws": [_actions(each) for each in draws],
    }


def planted(
    folder: Path, corpus: str, family: str, agreement: float, every: bool, coverage: float | None, seed: int
) -> Counts:
    texts = draw(load(folder, corpus), SIZE, seed, _max_words(seed))
    examples = plant(
        texts, FAMILIES[family], agreement=agreement, every_class=every, coverage=coverage, seed=seed
    )
    return _on_cues(examples, MULTILINGUAL_BACKBONE if corpus == "german" else DEFAULT_BACKBONE)


def on_some(
    folder: Path, corpus: str, size: int, family: str, classes: int, rates: tuple[float, float], seed: int
) -> Counts:
    texts = draw(real.training_set(folder, corpus), size, seed)
    return _on_cues(plant_on_some(texts, FAMILIES[family], classes, rates=rates, seed=seed))


def simulated(folder: Path, task: str, seed: int) -> Counts:
    sizes: dict[str, Any] = {"train_per_class": 2000, "test_per_class": 10}
    sites: dict[str, Any] = {site: str(folder / f"{site}.jsonl.gz") for site in ("amazon", "yelp")}
    data = SourceShift(**sites, **sizes) if task == "source" else GrammarShift(**sizes)
    examples = [example._replace(group=None) for example in data.build_splits(seed)["train"]]
    return _on_cues(examples, no_content=word_lists.SITE_WORDS)


def topic(folder: Path, corpus: str, word: str, label: str, agreement: float, seed: int) -> Counts:
    pool = _cut_pool(folder, corpus, _max_words(seed))

    def score(findings: list[Finding]) -> Counts:
        verdicts = [finding.verdict for finding in findings if finding.feature == word][:1]
        return {
            "topic words": 1,
            "topic words named": verdicts.count("shortcut"),
            "wrongly content": verdicts.count("content"),
            "others erased": [name for name in _erased(findings) if name != word],
        }

    return _with_ablations(tie_topic(pool, word, label, agreement=agreement, size=SIZE, seed=seed), score)[0]


def _reviews(folder: Path, seed: int) -> list[Example]:
    return draw(load(folder, "yelp"), SIZE, seed, 20)


EVIDENCE: dict[str, Callable[[Path, int], list[Example]]] = {
    "negation": lambda _, seed: made_up.negated(800, seed),
    "keyword": lambda _, seed: made_up.keyword(800, seed),
    "tag on a whole class": lambda folder, seed: made_up.with_evidence(
        _reviews(folder, seed), made_up.mark, (1, 0.1), seed
    ),
    "link": lambda folder, seed: made_up.with_evidence(
        _reviews(folder, seed), made_up.link, (0.5, 0.05), seed
    ),
    "emoji": lambda folder, seed: made_up.with_evidence(
        _reviews(folder, seed), made_up.frown, (0.2, 0.02), seed
    ),
    "Chinese, English encoder": lambda _, seed: made_up.chinese(800, seed),
    "Chinese": lambda _, seed: made_up.chinese(800, seed),
}


def evidence(folder: Path, case: str, seed: int) -> Counts:
    """Only the Chinese signature may be erased, and only with an encoder that reads it."""
    examples, is_read = EVIDENCE[case](folder, seed), case == "Chinese"

    def score(findings: list[Finding]) -> Counts:
        erased, cues = _erased(findings), [made_up.CHINESE_SIGNATURE] * is_read
        wrong = [name for name in erased if name not in cues]
        negations = [
            f for f in findings if f.feature in ("not", made_up.CHINESE_NOT) and f.verdict == "shortcut"
        ]
        found = {"cues": len(cues), "cues erased": len(erased) - len(wrong)}
        return found | {"evidence erased": wrong, "negations named": len(negations)}

    counts, survey = _with_ablations(examples, score, MULTILINGUAL_BACKBONE if is_read else DEFAULT_BACKBONE)
    return counts | {"adjusted for": make_plan(examples, Policy(), survey).adjusted_for}


def shuffled(folder: Path, corpus: str, seed: int) -> Counts:
    examples = draw(load(folder, corpus), 2000, seed, 40)
    labels = random.Random(-seed).sample([example.label for example in examples], len(examples))
    mixed = [e._replace(label=label) for e, label in zip(examples, labels, strict=True)]
    return {"with no feature": int(not search(mixed, _encoder(DEFAULT_BACKBONE)).findings)}


def timed(folder: Path, size: int) -> Counts:
    """The whole command in a new process, on full-length reviews."""
    reviews = draw(load(folder, "amazon") + load(folder, "yelp"), size, FIRST_SEED)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "reviews.jsonl")
        data.write_text("".join(json.dumps({"text": e.text, "label": e.label}) + "\n" for e in reviews))
        command = [sys.executable, "-m", "ctl_lightning", "audit", str(data), "--output", f"{scratch}/audit"]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return {"texts": size, "seconds": round(time.perf_counter() - start)}


def _on_cues(
    examples: list[Example], backbone: str = DEFAULT_BACKBONE, no_content: Container[str] = ()
) -> Counts:
    """A cue's findings spell some of it and cover nine tenths of its texts."""
    cues = sorted({example.cue for example in examples if example.cue})
    carriers = {cue: {row for row, example in enumerate(examples) if example.cue == cue} for cue in cues}

    def is_of(finding: Finding, cue: str) -> bool:
        spells = cue in literal(finding.feature) or literal(finding.feature) in cue
        return spells and len(carriers[cue].intersection(finding.rows.tolist())) >= 0.9 * len(carriers[cue])

    def score(findings: list[Finding]) -> Counts:
        own = [[finding for finding in findings if is_of(finding, cue)] for cue in cues]
        return {
            "cues": len(cues),
            "cues erased": sum(any(f.action == "erase" for f in found) for found in own),
            "cues named": sum(any(f.verdict == "shortcut" for f in found) for found in own),
            "wrongly content": sum({f.verdict for f in found} == {"content"} for found in own)
            + sum(f.verdict == "content" and f.feature in no_content for f in findings),
            "others erased": _erased([f for f in findings if not any(f in found for found in own)]),
        }

    return _with_ablations(examples, score, backbone)[0]


def _with_ablations(
    examples: Sequence[Example], score: Scorer, backbone: str = DEFAULT_BACKBONE
) -> tuple[Counts, Survey]:
    """The counts; and under "without", those that change when one rule or guard is taken out."""
    measured = Measurements(examples, _encoder(backbone))
    survey = measured.survey()
    counts, used = score(survey.findings), {finding.rule for finding in survey.findings}
    variants = {r.name: measured.survey([o for o in RULES if o != r]) for r in RULES if r.name in used}
    if any(f.is_suggested and f.rule == rule.name for rule in RULES if rule.may_act for f in survey.findings):
        variants |= {g.name: measured.survey(RULES, [o for o in GUARDS if o != g]) for g in GUARDS}
    changed = {
        name: {key: value for key, value in score(variant.findings).items() if value != counts[key]}
        for name, variant in variants.items()
    }
    return counts | {"without": {name: own for name, own in changed.items() if own}}, survey


def _erased(findings: list[Finding]) -> list[str]:
    return sorted({finding.feature for finding in findings if finding.action == "erase"})


def _actions(plan: Plan) -> dict[str, list[str]]:
    return {"erase": sorted(plan.erased), "adjust": sorted(plan.adjusted_for)}


def _max_words(seed: int) -> int | None:
    return random.Random(seed).choice((40, None))


_encoder = cache(WordEncoder)


@cache
def _causal_words(folder: Path) -> set[str]:
    words = set()
    for corpus in ("imdb", "kindle"):
        with gzip.open(folder / f"real/words_{corpus}_causal.jsonl.gz", "rt", encoding="utf-8") as lines:
            words |= {row["text"] for row in map(json.loads, lines) if row["label"] == "causal"}
    return words


@cache
def _cut_pool(folder: Path, corpus: str, max_words: int | None) -> list[Example]:
    return cut(load(folder, corpus), max_words)
