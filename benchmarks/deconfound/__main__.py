"""Run one of Deconfound's studies, and print its tables. Stop it at any time: the same command carries on.

    python -m benchmarks.deconfound targets --data_dir data --output runs/targets

Other options, such as --workers and --shard, go to `ctl-lightning benchmark`.
"""

import argparse
import tempfile
from pathlib import Path

import yaml

from benchmarks.deconfound import rivals, suites, tables
from ctl_lightning.cli import main as ctl_lightning

STUDIES = {
    "targets": (suites.targets, (tables.targets, rivals.overall, rivals.by_task)),
    "minilm": (suites.minilm, (tables.targets,)),
    "tuning": (suites.tuning, (tables.tuning,)),
    "time": (suites.time, (tables.time,)),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument(
        "--tables_only", action="store_true", help="train nothing, and print what is finished"
    )
    options, others = parser.parse_known_args()
    suite, printers = STUDIES[options.study]
    if not options.tables_only:
        with tempfile.TemporaryDirectory() as scratch:
            config = Path(scratch, f"{options.study}.yaml")
            config.write_text(yaml.safe_dump(suite(), sort_keys=False), encoding="utf-8")
            ctl_lightning(["benchmark", "--config", str(config), "--output", str(options.output), *others])
    study = tables.Study(options.output)
    for printer in printers:
        print(f"\n{printer(study)}")
    print(f"\nSeeds {study.seeds}. {study.hardware}")


if __name__ == "__main__":
    main()
