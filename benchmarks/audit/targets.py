"""The audit's targets table: python -m benchmarks.audit.targets CORPORA --output DIR

Each finished audit is stored in DIR, so the command can be stopped and run again.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.audit.cells import FIRST_SEED, Cell, Counts, all_cells
from benchmarks.audit.corpora import FILES
from ctl_lightning.core.files import write_json

FORMAT = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help=f"a folder with {', '.join(FILES.values())}")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", nargs="*", default=[""], help="run the cells whose names start so")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no cell after this long")
    parser.add_argument("--first_seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    if missing := [name for name in FILES.values() if not (options.corpora / name).is_file()]:
        parser.error(f"{options.corpora} lacks {', '.join(missing)}.")

    cells = list(all_cells(options.corpora, options.first_seed))
    deadline = time.monotonic() + options.seconds
    for cell in cells:
        path = options.output / f"{cell.name}.json"
        if cell.name.startswith(tuple(options.only)) and not path.exists() and time.monotonic() < deadline:
            write_json(path, {"format": FORMAT, "counts": cell.run()})
    print(table(cells, options.output))


def table(cells: list[Cell], output: Path) -> str:
    rows: dict[str, list[Counts | None]] = defaultdict(list)
    for cell in cells:
        path = output / f"{cell.name}.json"
        rows[cell.row].append(json.loads(path.read_text("utf-8"))["counts"] if path.exists() else None)
    lines = ["| test | audits done | result |", "| --- | --- | --- |"]
    for row, results in rows.items():
        done = [counts for counts in results if counts is not None]
        total: Counts = {}
        for key, value in (item for counts in done for item in counts.items()):
            total[key] = total.get(key, type(value)()) + value
        summary = "; ".join(f"{key}: {_shown(value)}" for key, value in total.items())
        lines.append(f"| {row} | {len(done)} of {len(results)} | {summary} |")
    return "\n".join(lines)


def _shown(value: int | list[str]) -> str:
    return str(value) if isinstance(value, int) else ", ".join(value) or "none"


if __name__ == "__main__":
    main()
