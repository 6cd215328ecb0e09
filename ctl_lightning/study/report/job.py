"""Reading a benchmark folder, and writing every file of its report."""

from pathlib import Path

from ctl_lightning.core.console import log, progress
from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.study.report import canvas, csv_files, figure_files
from ctl_lightning.study.report.document import compose
from ctl_lightning.study.report.folder_writer import publish
from ctl_lightning.study.report.latex import as_latex
from ctl_lightning.study.report.markdown import as_markdown
from ctl_lightning.study.report.page import as_html
from ctl_lightning.study.report.study import Study, read_study
from ctl_lightning.study.report.terminal import as_text

_MOST_PASSES = 3


def write_report(folder: Path) -> str:
    """Write the tables and figures into `folder`, and return the tables for the terminal."""
    benchmark = BenchmarkFolder(folder)
    latest = read_study(benchmark)
    # A shard that finished meanwhile may have written a fuller report, which this one has just replaced.
    for _ in range(_MOST_PASSES):
        study = latest
        publish(benchmark.path, _files(benchmark.path, study))
        if (latest := read_study(benchmark)) == study:
            break
    _warn(benchmark, study)
    return as_text(study)


def _files(folder: Path, study: Study) -> dict[str, bytes]:
    document = compose(study)
    plates = [plate for section in document.sections for plate in section.plates]
    figures = {
        plate.stem: figure_files.contents(folder, plate)
        for plate in progress(plates, desc="Drawing", unit="figure")
    }
    texts = {
        "summary.csv": csv_files.summary_csv(study),
        "scores.csv": csv_files.scores_csv(study),
        "report.md": as_markdown(document),
        "report.tex": as_latex(document),
        "report.html": as_html(document, {stem: drawn["svg"] for stem, drawn in figures.items()}),
    }
    return {
        **{
            figure_files.name_of(stem, kind): drawn[kind] for stem, drawn in figures.items() for kind in drawn
        },
        **{name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()},
    }


def _warn(benchmark: BenchmarkFolder, study: Study) -> None:
    for id in dict.fromkeys(cell.id for cell in study.cells if cell.state == "damaged"):
        log.warning(
            f"{benchmark.cell(id) / 'results.json'} is damaged, so its cell counts as missing. Remove it, and "
            "run `benchmark` again."
        )
    splits = [split for comparison in study.comparisons.values() for split in comparison.splits]
    names = [*study.classes, *study.comparisons, *splits, *(sweep.name for sweep in study.sweeps)]
    if lacking := canvas.undrawable("".join(names)):
        log.warning(
            f"No font that the report knows has {lacking}, so the PDF figures show boxes in their place. Use the "
            "SVG figures, or install Noto Sans CJK and clear matplotlib's font cache."
        )
