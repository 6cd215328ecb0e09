"""Measure the audit and Deconfound's plan, and write docs/safety.md: python -m benchmarks.audit DATA --output DIR

Each finished cell is stored in DIR, so the command can be stopped and run again. With no arguments it only
writes the page from the committed scores.
"""

import argparse
import json
import multiprocessing
import os
from functools import partial
from pathlib import Path

from benchmarks.audit import corpora, page, real, worker
from benchmarks.audit.cells import audit_cells
from benchmarks.audit.fits import fit_cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of corpora")
    parser.add_argument("--output", type=Path, default=Path("runs/safety"))
    parser.add_argument("--only", nargs="*", default=[""], help="run the cells whose names start so")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    options = parser.parse_args()
    if options.data:
        wanted = {*corpora.FILES.values(), *(source.train for source in real.SOURCES.values())}
        if missing := sorted(name for name in wanted if not (options.data / name).is_file()):
            parser.error(f"{options.data} lacks {', '.join(missing)}.")
        cells = [*audit_cells(options.data), *fit_cells(options.data)]
        paths = {cell.name: options.output / f"{cell.name}.json" for cell in cells}
        due = [c for c in cells if c.name.startswith(tuple(options.only)) and not paths[c.name].exists()]
        os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
        with multiprocessing.get_context("spawn").Pool(options.workers) as pool:
            for name in pool.imap_unordered(partial(worker.run, options.output), due):
                print(name, flush=True)
        if not all(path.exists() for path in paths.values()):
            return
        lines = (
            json.dumps(json.loads(path.read_text("utf-8")), ensure_ascii=False) for path in paths.values()
        )
        page.SCORES.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    page.PAGE.write_text(page.render(), encoding="utf-8")


if __name__ == "__main__":
    main()
