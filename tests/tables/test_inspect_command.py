import json
import subprocess
import sys

import pytest
from table_samples import REVIEWS, delimited, save

from ctl_lightning.cli import main


def test_it_prints_how_the_file_was_read(tmp_path, capsys):
    rows = [("Review", "Liked"), ("Caf\x9b\x1b é", "pos"), *REVIEWS, ("", "neg")]
    main(["inspect", str(save(tmp_path / "data.csv", delimited(rows, delimiter=";"), "utf-16"))])
    printed = capsys.readouterr().out
    summary = json.loads(printed)
    expected = {
        "format": 1,
        "rows": 31,
        "skipped": 1,
        "text_column": "Review",
        "label_column": "Liked",
        "labels": {"neg": 10, "pos": 21},
        "encoding": "utf-16",
        "separator": ";",
    }
    assert {key: summary[key] for key in expected} == expected
    assert summary["examples"][0] == {"text": "Caf\x9b\x1b é", "label": "pos"}
    assert not {"\x9b", "\x1b"} & set(printed)


def test_a_mistake_exits_2_with_one_message(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", str(save(tmp_path / "data.csv", REVIEWS)), "--text_column", "7"])
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert "It has no header" in printed.err


@pytest.mark.slow
def test_a_csv_file_needs_no_heavy_library(tmp_path):
    script = (
        "import sys, ctl_lightning.cli.predict; ctl_lightning.cli.main(['inspect', sys.argv[1]]);"
        "print({'numpy', 'pandas', 'pyarrow', 'datasets', 'openpyxl', 'torch'} & set(sys.modules))"
    )
    path = save(tmp_path / "data.csv", REVIEWS)
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).endswith("set()\n")
