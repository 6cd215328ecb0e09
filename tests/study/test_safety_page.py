"""The arithmetic of docs/safety.md, against figures by hand."""

from benchmarks.pages import safety as page
from benchmarks.safety.rows import Row
from benchmarks.scores import Scores


def scores(*counts):
    made_up = Scores("made up")
    made_up.records = [{"cell": "planted-x", "row": "planted, amazon", "counts": own} for own in counts]
    return made_up


def test_an_ablation_sums_the_changes_over_audits():
    first = {
        "cues erased": 2,
        "others erased": [],
        "without": {"tag": {"cues erased": 1, "others erased": ["a"]}},
    }
    second = {"cues erased": 4, "without": {"tag": {"cues erased": 2}}}
    rows = page.ablations(scores(first, second, {"cues erased": 9})).splitlines()
    assert "| rule `tag` | planted cues erased: -3; other features erased beside a cue: +1 |" in rows
    assert "| rule `link` | nothing |" in rows


def test_a_missed_target_is_marked():
    seeds = [
        {"SFT": {"ood_10": 0.2}, "ceiling": {"ood_10": 0.8}, "Deconfound": {"ood_10": 0.76, "id_90": 0.9}}
    ]
    targets = (Row("", {}, within=3), Row("", {}, within=5), Row("", {}, share=0.95))
    assert [list(page._fit_cells(row, seeds))[-1] for row in targets] == [
        "-4.0, **missed**",
        "-4.0",
        "93%, **missed**",
    ]
    assert page._harm([{"SFT": 0.8, "Deconfound": 0.78, "recall lost": 0.05}]) == ("-2.0, **missed**", "5.0")
