"""Copying what the page needs out of a benchmark folder."""

import shutil
from pathlib import Path

from benchmarks.results.scores import OPTIONS, SUITES
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import atomic_file, remove, write_text
from ctl_lightning.study.benchmark.suite import as_json, read_suite
from ctl_lightning.study.folder import BenchmarkFolder

#: By suite: the report's figure that the page shows, and its place beside the page.
FIGURES = {"robust": ("figures/shift-source.svg", "images/robust.svg")}


def collect(folder: Path, data: Path, docs: Path) -> None:
    manifest = BenchmarkFolder(folder).read_manifest()
    name = manifest["name"]
    require(name in SUITES, f"{folder} holds the suite {name!r}. The page shows only {', '.join(SUITES)}.")
    precision = manifest["config"].get("trainer", {}).get("precision")
    require(
        manifest["config"] == as_json(read_suite(name, precision=precision).given),
        f"{folder} was not run with {name} as it is shipped, so the page would misstate its settings. "
        f"Run `ctl-lightning benchmark --config {name}` on it: unchanged cells are kept.",
    )
    copies = {folder / file: data / name / file for file in ("scores.csv", "summary.csv")}
    if name in FIGURES:
        copies[folder / FIGURES[name][0]] = docs / FIGURES[name][1]
    for source in copies:
        require(source.is_file(), f"{source} does not exist. Run `ctl-lightning report {folder}` first.")
    for source, target in copies.items():
        with atomic_file(target) as scratch:
            shutil.copyfile(source, scratch)
    if precision:
        write_text(data / name / OPTIONS, f"--precision {precision}\n")
    else:
        remove(data / name / OPTIONS)
