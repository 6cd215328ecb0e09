"""The tables that compare Deconfound with its targets and rivals, against arithmetic by hand."""

import pytest
from made_up_benchmarks import seeds, write_folder

from benchmarks.deconfound import rivals, tables
from benchmarks.deconfound.suites import REWEIGHTED, RIVALS

SOURCE, UNMARKED, CLEAN = "source", "source, no markers", "clean reviews"


def entries(data, scores, otherwise):
    names = ["Deconfound", *(rival + rule for rival in RIVALS for rule in ("", REWEIGHTED))]
    return [
        one
        for name in names
        for one in seeds(f"{name}, told nothing", scores.get(name, otherwise), data=data)
    ]


def clean(*scores):
    return [{"test": score} for score in scores]


def study_of(path, jtt_on_source=(0.74, 0.80)):
    cells = [
        *entries(SOURCE, {"Deconfound": (0.70, 0.74), "JTT": jtt_on_source}, (0.60, 0.62)),
        *entries(UNMARKED, {"Deconfound": (0.60, 0.62), "DFR reweighted": (0.60, 0.62)}, (0.50, 0.50)),
        *entries(CLEAN, {"Deconfound": clean(0.80, 0.82), "MMD": clean(0.81, 0.85)}, clean(0.70, 0.70)),
        *seeds("SFT", (0.20, 0.30), data=SOURCE),
        *seeds("SFT", (0.73, 0.74), data=f"{SOURCE} (ceiling)"),
        *seeds("SFT", (0.50, 0.52), data=UNMARKED),
        *seeds("SFT", (0.75, 0.77), data=f"{UNMARKED} (ceiling)"),
        *seeds("SFT", clean(0.82, 0.83), data=CLEAN),
    ]
    write_folder(path, cells)
    return tables.Study(path)


def lines(table):
    return [line[2:-2].split(" | ") for line in table.splitlines()[2:] if line.startswith("|")]


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path)


def test_each_kind_of_target_is_judged_against_its_reference(study):
    assert [line[-2:] for line in lines(tables.targets(study))] == [
        ["ceiling - 2", "-1.5"],
        ["50% of the gap", "40%, **missed**"],
        ["SFT - 1", "-1.5, **missed**"],
    ]


def test_the_lead_is_over_the_best_rival_under_each_rule(study):
    source, unmarked, reviews = lines(rivals.by_task(study))
    assert source[:5] == [SOURCE, "2", "72.0 (90.0)", "61.0 (90.0)", "77.0 (90.0) / 61.0 (90.0)"]
    assert source[-1] == "**-5.0 ± 1.4** / +11.0 ± 1.4"
    assert unmarked[-1] == "+11.0 ± 1.4 / +0.0 ± 0.0"
    assert reviews[-1] == "**-2.0 ± 1.4** / +11.0 ± 1.4"


def test_the_overall_means_keep_clean_tasks_apart_and_a_tie_is_not_ahead(study):
    found = {(line[0], line[1]): line[2:] for line in lines(rivals.overall(study))}
    assert found["Deconfound", "its own"] == ["66.5 ± 2.1", "90.0 ± 0.0", "81.0 ± 1.4", "", ""]
    assert found["JTT", "its own"] == ["63.5 ± 2.1", "90.0 ± 0.0", "70.0 ± 0.0", "1", "0"]
    assert found["MMD", "its own"][-2:] == ["0", "1"]
    assert found["DFR", "Deconfound's"] == ["61.0 ± 1.4", "90.0 ± 0.0", "70.0 ± 0.0", "0", "0"]


def test_a_seed_that_one_rival_has_not_finished_counts_for_no_method(tmp_path):
    study = study_of(tmp_path, jtt_on_source=(0.74, None))
    assert [line[1:3] for line in lines(rivals.by_task(study))[:2]] == [
        ["1", "70.0 (90.0)"],
        ["2", "61.0 (90.0)"],
    ]
    assert lines(rivals.overall(study))[0][2:5] == ["65.0\\*", "90.0\\*", "81.0 ± 1.4"]
