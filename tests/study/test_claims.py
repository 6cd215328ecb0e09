"""The verdict rules on hand-made scores, and the page that they fill."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks import pages, scores
from benchmarks.pages import natural, shifts
from benchmarks.pages.verdicts import overall, variance_ratio, verdict
from benchmarks.pages.wording import setting
from ctl_lightning.study.report.intervals import Interval

UNTOLD = "cannot be told at this size"


def record(data, method, seed, f1, precision="32-true"):
    cell = {"cell": f"{data} {method} {seed}", "data": data, "method": method, "seed": seed, "epoch": seed}
    return cell | {"f1": f1, "backbone": "an/encoder", "precision": precision, "hardware": "an abacus"}


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    (tmp_path / "grammar.jsonl").write_bytes((scores.DATA / "grammar.jsonl").read_bytes())
    monkeypatch.setattr(scores, "DATA", tmp_path)

    def render(page, suite, points):
        """`points` maps (data, method, split) to the scores of seeds 1, 2 and so on."""
        fits = {}
        for (data, method, split), values in points.items():
            for seed, value in enumerate(values, 1):
                fits.setdefault((data, method, seed), {})[split] = value / 100
        scores.store(suite, [record(*cell, f1) for cell, f1 in fits.items()])
        return pages.render(page)

    return render


@pytest.mark.parametrize(
    ("low", "high", "published", "expected"),
    [
        (1, 9, 7, "holds"),
        (8, 9, 7, "holds"),
        (1, 3, 7, "holds: smaller than published"),
        (-3, -1, 7, "fails: reversed"),
        (-3, -1, None, "fails: reversed"),
        (-1, 3, 7, "fails: published effect ruled out"),
        (-1, 9, 7, UNTOLD),
        (-1, 3, None, UNTOLD),
        (0, 0, None, UNTOLD),
        (None, None, 7, UNTOLD),
    ],
)
def test_the_rule(low, high, published, expected):
    assert verdict(Interval(1.0, low, high, 5), published) == expected


def test_a_claim_is_as_weak_as_its_weakest_part():
    assert overall(["holds", "holds: smaller than published"]) == "holds"
    assert overall(["holds", UNTOLD]) == UNTOLD
    assert overall(["holds", UNTOLD, "missing"]) == "missing"
    assert overall(["holds", "missing", "fails: reversed"]) == "fails"


def test_the_variance_ratio_ends_where_pitmans_test_turns():
    a, b = np.array([50, 58, 41, 47, 62.0]), np.array([51, 53, 49, 52, 52.5])
    ratio, low, high, n = variance_ratio(dict(enumerate(a)), dict(enumerate(b)))
    assert (ratio, n) == (approx(a.var() / b.var()), 5)
    for bound in (low, high):  # equal variances leave a sum and a difference uncorrelated
        assert stats.pearsonr(a + bound**0.5 * b, a - bound**0.5 * b).pvalue == approx(0.05)
    assert low < ratio < high


@pytest.mark.parametrize(
    ("a", "b"), [([1], [2]), ([1, 2], [1, 3]), ([1, 2, 3], [2, 2, 2]), ([2] * 3, [2] * 3)]
)
def test_a_variance_ratio_without_enough_spread_cannot_be_told(a, b):
    assert verdict(variance_ratio(dict(enumerate(a)), dict(enumerate(b))), no_effect=1) == UNTOLD


def test_each_claim_is_judged_from_the_scores(page_of):
    sft, steps = np.array([10, 30, 20, 50, 40]), np.arange(-2, 3)  # the steps give a margin of 1.96
    points = {(data, "SFT"): sft for data in ("yelp", "amazon", "source", "amazon 80%", "amazon 140%")} | {
        ("yelp", "CTL"): sft + 10 + steps,
        ("amazon", "CTL"): sft + 1 + steps,
        ("source", "CTL"): sft[:1] + 3,
        ("amazon 80%", "CTL"): sft + 2 + steps,
        ("amazon 140%", "CTL"): sft + 8,
        ("yelp", "CTLPhi"): 20 + steps,
        ("amazon", "CTL K=1"): 40 + 1.1 * steps,
        ("amazon", "CTL K=20"): 40 + steps[[1, 4, 2, 0, 3]],
    }
    page = page_of("papers", "paper-small", {(*key, "ood_10"): values for key, values in points.items()})
    for line in (
        "| **CTL beats SFT under shift** |  |  | **fails** |",
        "| yelp: CTL minus SFT | +9.2 | +10.0 [+8.0, +12.0] | holds |",
        "| amazon: CTL minus SFT | +7.1 | +1.0 [-1.0, +3.0] | fails: published effect ruled out |",
        f"| source: CTL minus SFT | +11.4 | +3.0 (1 of 5 seeds) | {UNTOLD} |",
        "| CTL minus SFT, mean of the three tasks | +3.3 (1 of 5 seeds) |",  # (8 - 1 + 3) / 3
        "| source: CTL minus SWA | +1.8 | missing | missing |",
        "| yelp: chance (50) minus CTLPhi | +30.9 | +30.0 [+28.0, +32.0] | holds |",
        "gain at 140% |  | -6.0 [-8.0, -4.0] | fails: reversed |",
        f"| **A larger K lowers the variance** |  |  | **{UNTOLD}** |",
        "at K = 20 |  | 1.21 [",
        "| yelp | SFT | missing | 92.9 | 30.0 ± 15.8 | 49.2 |",
        "`an/encoder`, up to 4 epochs, seeds 1, 2, 3, 4, 5, on an abacus.",
        "run ctl-depth` has no results here.",
    ):
        assert line in page


def test_a_mean_over_real_shifts_counts_only_seeds_that_have_every_task(page_of):
    points = {
        (f"{task} 1000", "Auto", "shifted"): [60 + place, 70 + place]
        for place, task in enumerate(shifts.TASKS)
    }
    points["books 1000", "Auto", "shifted"].append(0)
    scores.store(
        "shifts",
        [
            record(d, m, seed, {split: f1 / 100})
            for (d, m, split), own in points.items()
            for seed, f1 in enumerate(own)
        ],
    )
    assert shifts.f1(scores.Scores("shifts").records, "Auto", shifts.TASKS) == "69.5 ± 7.1"
    assert shifts.f1(scores.Scores("shifts").records, "Auto", shifts.TASKS, (100, 1000)) == ""


def test_identitys_table_has_the_worst_group(page_of):
    recall = {"hatecheck": {"a": {"ok": 1, "toxic": 0.5}, "b": {"ok": 0.4, "toxic": 0.7}}}
    scores.store(
        "identity",
        [record("stormfront", "SFT", 1, {"test": 0.7}) | {"recall": recall, "auc": {"hatecheck": 0.9}}],
    )
    assert "| stormfront | SFT | 60.0 | 60.0 | 90.0 | 70.0 |" in natural.identity(scores.Scores("identity"))


def test_a_choice_is_compared_with_sft_and_with_ctl(page_of):
    points = {"SFT": [20, 30, 40], "CTL": [10, 20, 30], "CTL clipped": [19, 30, 41]}
    page = page_of("papers", "ctl-choices", {("amazon", m, "ood_10"): f1 for m, f1 in points.items()})
    short = "(3 of 5 seeds)"
    assert f"| 2.0 | missing | 30.0 ± 11.0 {short} | +0.0 [-2.5, +2.5] {short} | +10.0 [+7.5, +12.5]" in page
    assert "No row is shown to beat SFT. Worse: CTL." in page
    assert "Better than plain CTL: CTL clipped." in page


def test_a_cell_that_is_measured_again_replaces_its_record_and_is_named(page_of):
    first = [record("imdb", method, 1, {"revised": 0.6}) | {"commit": "abc"} for method in ("SFT", "SWA")]
    scores.store("revised", first)
    scores.store("revised", [record("imdb", "SWA", 1, {"revised": 0.75})])
    stored = scores.Scores("revised")
    assert len(stored.records) == 2 and stored.gain("imdb", "SWA", "revised") == {1: approx(15)}
    assert setting(stored).endswith("on an abacus. All but SWA ran at commit abc.")


def test_the_command_names_the_precision(page_of):
    scores.store("robust", [record("yelp", "SFT", 1, {}, "bf16-mixed")])
    assert "run robust --precision bf16-mixed`" in setting(scores.Scores("robust"))


def test_the_committed_pages_are_what_the_committed_scores_give():
    for path, text in pages.texts().items():
        assert path.read_text("utf-8") == text, f"{path.name}: run python -m benchmarks pages"
