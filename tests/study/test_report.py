"""The report, on made-up benchmark folders."""

import csv
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from made_up_benchmarks import cell, seeds, write_folder
from scipy.stats import ttest_rel
from support import python

from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.study.report import figure_files, write_report
from ctl_lightning.study.report.document import compose
from ctl_lightning.study.report.intervals import paired_interval
from ctl_lightning.study.report.looks import CEILING, looks_of
from ctl_lightning.study.report.shift_plot import draw_shift_plot
from ctl_lightning.study.report.study import read_study

SFT, CTL = (0.50, 0.60, 0.70), (0.60, 0.80, 0.73)
AWKWARD = ["$a_b$ <b>&%#", "[x]*|y~^\\", "=SUM(A1)", "模型 Φ é", "_bell\a", "007", "NA"]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def summary(folder, split="ood_10"):
    return {row["method"]: row for row in rows(folder / "summary.csv") if row["split"] == split}


def text(path):
    """Without the padding of Markdown's columns."""
    return re.sub(" +", " ", path.read_text(encoding="utf-8"))


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Reports on these cells. Drawing takes most of the time, so it is left to the tests of figures."""
    monkeypatch.setattr(figure_files, "draw", lambda chart, kinds, creator: [b""] * len(kinds))
    return lambda cells, **manifest: write_report(write_folder(tmp_path, cells, **manifest))


@pytest.mark.parametrize("n", [2, 3, 5])
def test_the_interval_is_scipys_over_the_shared_seeds(n):
    a, b = [0.61, 0.58, 0.66, 0.52, 0.70][:n], [0.55, 0.59, 0.57, 0.50, 0.61][:n]
    interval = paired_interval({**dict(enumerate(a)), 8: 0.0}, {9: 1.0, **dict(reversed([*enumerate(b)]))})
    assert (interval.low, interval.high) == pytest.approx(tuple(ttest_rel(a, b).confidence_interval()))
    assert interval.n == n


def test_an_interval_needs_two_pairs():
    assert paired_interval({1: 0.75, 2: 0.1}, {1: 0.5}) == (0.25, None, None, 1)
    assert paired_interval({1: 0.75}, {2: 0.5})[1:] == (None, None, 0)
    assert paired_interval({1: 0.75, 2: 0.5}, {1: 0.5, 2: 0.25}) == (0.25, 0.25, 0.25, 2)


def test_every_format_has_the_hand_computed_figures(report, tmp_path):
    printed = report(seeds("SFT", SFT) + seeds("CTL", CTL))
    header = "data,method,split,seeds,f1_mean,f1_sd,diff,diff_low,diff_high,"
    assert text(tmp_path / "summary.csv").startswith(header)
    sft, ctl = summary(tmp_path).values()
    # The differences are .1, .2 and .03: their SD is .08544, and t is 4.303 on two degrees of freedom.
    expected = {"f1_mean": 0.71, "f1_sd": 0.1015, "diff": 0.11, "diff_low": -0.1022, "diff_high": 0.3222}
    assert {key: float(ctl[key]) for key in expected} == pytest.approx(expected, abs=1e-4)
    assert (sft["seeds"], float(sft["f1_sd"]), sft["diff"]) == ("3", pytest.approx(0.1), "")
    assert text(tmp_path / "scores.csv").splitlines()[::12] == [
        "data,method,seed,split,n,f1,accuracy,worst_group_accuracy,epoch,seconds,backbone,hardware",
        "amazon,CTL,3,ood_10,40,0.73,0.75,0.25,2,12.5,tiny-bert,an abacus",
    ]
    assert re.search(r"CTL +3 .* 71.0 ± 10.1 +\+11.0 \[-10.2, \+32.2\]", printed)
    for name, score, difference in (
        ("report.md", "**71.0** ± 10.1 |", r"| +11.0 \[-10.2, +32.2\] |"),
        ("report.html", "<b>71.0</b> <small>± 10.1<", ">+11.0 <small>[-10.2, +32.2]<"),
        (
            "report.tex",
            r"\textbf{71.0} {\scriptsize $\pm$ 10.1}",
            r"$+$11.0 {\scriptsize {[}$-$10.2, $+$32.2",
        ),
    ):
        for wanted in (score, difference, "tiny-bert", "an abacus", "1, 2, 3", "sample standard deviation"):
            assert wanted in text(tmp_path / name)


def test_missing_cells_are_shown_and_unplanned_ones_are_not(report, tmp_path):
    cells = seeds("SFT", (0.5, 0.6, None)) + seeds("CTL", (None, 0.8, 0.9)) + seeds("SWA", [None] * 3)
    report(cells + seeds("SFT", SFT, data="yelp") + seeds("CTL", [None] * 3, data="imdb"))
    (tmp_path / "cells/2/error.txt").write_text("out of memory")
    printed = write_report(tmp_path)
    table = {(r["data"], r["method"]): r for r in rows(tmp_path / "summary.csv") if r["split"] != "id_90"}
    assert {key: row["seeds"] for key, row in table.items()} == {
        ("amazon", "SFT"): "2",
        ("amazon", "CTL"): "2",
        ("amazon", "SWA"): "0",
        ("yelp", "SFT"): "3",
        ("imdb", "CTL"): "0",
    }
    ctl, swa = table["amazon", "CTL"], table["amazon", "SWA"]
    assert (float(ctl["diff"]), ctl["diff_low"], ctl["paired_seeds"]) == (pytest.approx(0.2), "", "1")
    assert (swa["split"], swa["f1_mean"], swa["diff"]) == ("ood_10", "", "")
    markdown = text(tmp_path / "report.md")
    assert "| SWA | 0 of 3 | missing | missing |" in markdown
    assert "**85.0** ± 7.1† |" in markdown
    assert "Seed 3 of SFT on amazon has failed. See cells/2/error.txt." in markdown
    yelp = markdown.split("## yelp")[1].split("## imdb")[0]
    assert "missing" not in yelp.lower() and "†" not in yelp
    assert "7 of 15 cells have finished: 1 failed, 7 not run." in printed


def test_a_ceiling_lines_up_with_the_baseline_by_agreement(report, tmp_path):
    ceiling = cell("ceiling", 1, {"id_50": 0.82, "ood_90": 0.81, "clean": 0.83})
    report([ceiling, cell("SFT", 1, {"id_90": 0.9, "ood_50": 0.7, "ood_10": 0.5, "clean": 0.8})])
    found = {r["split"]: r["f1_mean"] for r in rows(tmp_path / "summary.csv") if r["method"] == "ceiling"}
    assert found == {"id_90": "0.81", "ood_50": "0.82", "clean": "0.83"}
    assert "| ceiling | 1 | 81.0 | 82.0 | n/a | 83.0 |" in text(tmp_path / "report.md")


@pytest.mark.parametrize("scores", [(0.1, 0.9), (0.9, 0.1)])
@pytest.mark.parametrize(
    ("rule", "winner", "reason"),
    [
        ("val_loss", 0, "lowest mean val_loss (0.3000)"),
        ("last", 0, "lowest mean val_loss (0.3000)"),
        ("val_f1", 1, "highest mean val_f1 (0.7000)"),
        ("val_balanced_loss", 1, "lowest mean val_balanced_loss (0.2000)"),
    ],
)
def test_a_grid_is_decided_by_validation_whatever_the_test_scores(
    report, tmp_path, scores, rule, winner, reason
):
    first = seeds("SFT", [scores[0]] * 2, grid={"lr": 0}, rule=rule, loss=0.3, f1=0.6, balanced_loss=0.5)
    second = seeds("SFT", [scores[1]] * 2, grid={"lr": 1}, rule=rule, loss=0.4, f1=0.7, balanced_loss=0.2)
    report(first + second)
    row = summary(tmp_path)["SFT"]
    assert (row["setting"], float(row["f1_mean"]), row["seeds"]) == (f"lr={winner}", scores[winner], "2")
    assert {row["f1"] for row in rows(tmp_path / "scores.csv")} == {"0.9", str(scores[winner])}
    assert f"SFT: lr={winner}, by the {reason} among 2 of 2 settings, on seeds 1, 2." in text(
        tmp_path / "report.md"
    )
    assert "incomplete" not in text(tmp_path / "report.md")


def test_an_incomplete_grid_is_compared_on_shared_seeds(report, tmp_path):
    # Over all that have finished, lr=1 would lose: .55 against .3.
    printed = report(
        [
            cell("SFT", 1, 0.9, grid={"lr": 0}, loss=0.3),
            cell("SFT", 2, None, grid={"lr": 0}),
            cell("SFT", 1, 0.5, grid={"lr": 1}, loss=0.2),
            cell("SFT", 2, 0.7, grid={"lr": 1}, loss=0.9),
            *seeds("SFT", [None, None], grid={"lr": 2}),
        ]
    )
    assert float(summary(tmp_path)["SFT"]["f1_mean"]) == pytest.approx(0.6)
    assert "lr=1, by the lowest mean val_loss (0.2000) among 2 of 3 settings, on seeds 1." in text(
        tmp_path / "report.md"
    )
    assert "grid is incomplete" in printed


def test_settings_with_no_seed_in_common_are_not_compared(report, tmp_path):
    first = seeds("SFT", [0.9, None, None], grid={"lr": 0}, loss=0.1)
    report(first + seeds("SFT", [None, 0.5, 0.5], grid={"lr": 1}, loss=0.5))
    assert "(0.5000) among 1 of 2 settings, on seeds 2, 3." in text(tmp_path / "report.md")


def test_a_setting_without_a_finite_validation_score_loses(report, tmp_path):
    diverged = cell("SFT", 1, 0.9, grid={"lr": 0}, loss=float("nan"))
    report([diverged, cell("SFT", 1, 0.5, grid={"lr": 1}, loss=5.0)])
    assert summary(tmp_path)["SFT"]["setting"] == "lr=1"


def awkward_cells():
    splits = {"a_$1": 0.9, "<i>": 0.5}
    return [cell(method, 1, splits, data="../a/$b$ <u>") for method in ["SFT", *AWKWARD]]


def test_names_stay_text(report, tmp_path):
    assert "\a" not in report(awkward_cells(), name="<script>")
    tags, words = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), words.append
    parser.feed(text(tmp_path / "report.html"))
    assert not tags & {"script", "i", "u"}
    assert {*AWKWARD[:4], "007", "NA", "<i>"} <= set(words)
    assert not re.search(r'(src|href)="(?!data:|#)', text(tmp_path / "report.html"))
    markdown, latex = text(tmp_path / "report.md"), text(tmp_path / "report.tex")
    assert "| 007 |" in markdown and "| NA |" in markdown
    assert "<" not in markdown and r"| \[x\]\*\|y\~^\\ |" in markdown
    assert r"\$a\_b\$ \textless{}b\textgreater{}\&\%\# & " in latex
    assert r"{[}x{]}{*}\textbar{}y\textasciitilde{}\textasciicircum{}\textbackslash{} & " in latex
    assert list(summary(tmp_path, "<i>")) == ["SFT", *AWKWARD[:2], "'=SUM(A1)", *AWKWARD[3:]]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(report, tmp_path):
    report(awkward_cells() + seeds("SFT", (0.5, 0.6, None), grid={"class_weight": {"a": 1}}, loss=0.5))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_a_folder_with_nothing_finished_has_a_report(report, tmp_path):
    sweeps = {"K": {"split": "ood_10", "data": "amazon", "methods": {"1": "SFT"}}}
    assert report(seeds("SFT", [None, None]), sweeps=sweeps).endswith(
        "0 of 2 cells have finished: 2 not run."
    )
    assert summary(tmp_path, split="")["SFT"]["seeds"] == "0"
    assert not any((tmp_path / "figures").iterdir())


@pytest.mark.parametrize(
    "content", ['{"format": 1, "spl', "[]", '{"format": 1}', '{"format": 1, "splits": {"a": {"f1": NaN}}}']
)
def test_a_damaged_cell_counts_as_missing(report, command, tmp_path, content):
    report(seeds("SFT", SFT))
    (tmp_path / "cells/0/results.json").write_text(content)
    outcome = command("report", tmp_path)
    assert "cells/0/results.json is damaged" in outcome.err
    assert "65.0 ± 7.1†" in outcome.out and "1 damaged" in outcome.out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cells/0/results.json", '{"format": 99}', "newer ctl-lightning"),
        ("suite.json", '{"format": 99}', "newer ctl-lightning"),
        ("suite.json", "{", "Cannot read"),
        ("suite.json", '{"format": 1}', "does not describe a suite"),
    ],
)
def test_an_unreadable_folder_is_refused_and_left_alone(refusal, tmp_path, name, content, message):
    (write_folder(tmp_path, seeds("SFT", SFT)) / name).write_text(content)
    assert message in refusal("report", tmp_path)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["cells", "suite.json"]


def test_another_folder_is_refused(refusal, tmp_path):
    assert "not a benchmark folder" in refusal("report", tmp_path)
    assert "does not exist" in refusal("report", tmp_path / "nowhere")
    assert not any(tmp_path.iterdir())


def test_a_report_waits_for_another_shard_and_then_has_its_cells(report, tmp_path):
    folder = BenchmarkFolder(write_folder(tmp_path, seeds("SFT", (0.5, None, None))))
    with ThreadPoolExecutor() as pool, folder.locked():
        waiting = pool.submit(write_report, tmp_path)
        assert not wait([waiting], timeout=0.2).done
        write_folder(tmp_path, seeds("SFT", SFT))
    assert "3 of 3 cells" in waiting.result()


@pytest.mark.slow
def test_figures_are_the_same_from_another_process_and_without_torch(tmp_path):
    folder = write_folder(tmp_path, seeds("SFT", SFT) + seeds("CTL", CTL))
    script = (
        "import sys; from ctl_lightning.cli import main; main(['report', sys.argv[1]]);"
        "assert 'torch' not in sys.modules"
    )

    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    write_report(folder)
    before = files()
    shutil.rmtree(folder / "figures")
    python("-c", script, folder, env={**os.environ, "SOURCE_DATE_EPOCH": "1000000000", "PYTHONHASHSEED": "1"})
    assert files() == before
    assert {path.name for path in (folder / "figures").iterdir()} == {
        f"{kind}-amazon.{extension}" for kind in ("shift", "box", "id-ood") for extension in ("svg", "pdf")
    }


@pytest.mark.slow
def test_figures_show_awkward_names_and_only_ours_go_stale(tmp_path):
    sweeps = {"$K$": {"split": "<i>", "data": "../a/$b$ <u>", "methods": {"1": AWKWARD[0]}}}
    write_report(write_folder(tmp_path, awkward_cells(), sweeps=sweeps))
    figures = tmp_path / "figures"
    stems = ["box-a-b-u", "id-ood-a-b-u", "shift-a-b-u", "sweep-k"]
    assert sorted(path.stem for path in figures.glob("*.pdf")) == stems
    *every, sweep = (set(ElementTree.parse(figures / f"{stem}.svg").getroot().itertext()) for stem in stems)
    assert all({*AWKWARD[:4], r"_bell\x07"} <= words for words in every)
    assert {"$K$", AWKWARD[0], "../a/$b$ <u>"} <= sweep
    shutil.copy(figures / "box-a-b-u.svg", figures / "box-a.svg")
    write_report(write_folder(tmp_path, seeds("SFT", [None])))
    assert [path.name for path in figures.iterdir()] == ["box-a.svg"]


@pytest.mark.slow
def test_a_figure_is_drawn_again_only_if_its_scores_change(tmp_path, monkeypatch):
    drawn, draw = [], figure_files.draw
    monkeypatch.setattr(figure_files, "draw", lambda chart, *rest: drawn.append(chart) or draw(chart, *rest))
    for f1 in (0.5, 0.5, 0.75):
        write_report(write_folder(tmp_path, [cell("SFT", 1, {"test": f1})]))
    assert [chart.args[1][0].scores["test"] for chart in drawn] == [[50], [75]]


def test_a_sweep_tells_missing_cells_from_unplanned_ones(report, tmp_path):
    cells = (
        seeds("SFT", [0.5], data="small")
        + seeds("CTL", [0.75], data="small")
        + seeds("SWA", [0.9], data="small")
    )
    cells += (
        seeds("SFT", [0.25], data="large")
        + seeds("CTL", [0.125], data="large")
        + seeds("CTL", [None], data="huge")
    )
    report(cells, sweeps={"size": {"split": "ood_10", "data": {"1": "small", "2": "large", "3": "huge"}}})
    table = text(tmp_path / "report.md").partition("## Sweep")[2]
    assert "| SFT | 50.0 | **25.0** | n/a |\n| CTL | **75.0** | 12.5 | missing |\n\n" in table


def test_charts_hold_the_scores(tmp_path):
    simulated = {"id_90": 0.875, "ood_10": 0.25, "ood_50": 0.5, "clean": 0.75}
    cells = [
        *seeds("SFT", [simulated, None], data="A/b"),
        *seeds("CTL", [simulated | {"ood_10": 0.375}] * 2, data="A/b"),
        *seeds("SFT", [0.125, 0.5], data="a b"),
        *seeds("SFT", [{"train": 1.0, "original": 0.75, "revised": 0.5, "other": 0.25}], data="imdb"),
    ]
    sweeps = {
        "size": {"split": "ood_10", "data": {"500": "a b", "100": "A/b"}},
        "K": {"split": "ood_10", "data": "A/b", "methods": {"20": "CTL"}},
    }
    study = read_study(BenchmarkFolder(write_folder(tmp_path, cells, sweeps=sweeps)))
    sections = {section.title: section.plates for section in compose(study).sections}
    assert len({plate.stem for plates in sections.values() for plate in plates}) == 11
    # Each chart's arguments are its title, its series, and then its steps or splits.
    lines, scatter, boxes = (plate.chart.args for plate in sections["A/b"])
    assert list(lines[2]) == ["id_90", "ood_50", "ood_10"]
    assert scatter[2:] == ("id_90", ["ood_10"])
    assert [(s.label, s.scores["ood_10"]) for s in boxes[1]] == [("SFT†", [25]), ("CTL", [37.5, 37.5])]
    assert sections["imdb"][1].chart.args[2:] == ("original", ["revised", "other"])
    size, k = (sections[f"Sweep: {name}"][0].chart.args for name in sweeps)
    assert list(size[2]) == ["100", "500"]
    assert [s.scores for s in size[1]] == [{"100": [25], "500": [12.5, 50]}]
    assert [(s.label, s.scores) for s in k[1]] == [("CTL", {"20": [37.5, 37.5]}), ("SFT†", {"20": [25]})]


def test_a_method_keeps_its_look_and_no_two_share_one():
    registered = "SFT0 SFT SWA WISE CTL CTLN CTLC CTLPhi Deconfound GroupDRO JTT DFR MMD PoE".split()  # noqa: SIM905
    variants = {f"CTL K={k}": "CTL" for k in range(8)}
    many = looks_of({**variants, "ceiling": "SFT", **{name: name for name in registered}})
    assert len({look.colour for look in many.values()}) == len({look[1:] for look in many.values()}) == 23
    assert many["ceiling"] == CEILING
    few = looks_of({"CTL-Φ": "CTLPhi", "ours": "Deconfound", "CTL": "CTL"})
    assert few == {"CTL-Φ": many["CTLPhi"], "ours": many["Deconfound"], "CTL": many["CTL"]}


def test_the_demos_plot_is_a_png(tmp_path):
    draw_shift_plot({"SFT": {"id_90": [90], "ood_10": [40]}}, "demo", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
