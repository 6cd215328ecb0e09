"""`review`: find wrong labels, or carry out the decisions about them."""

from ctl_lightning.cli.parser import Parser, path, reading
from ctl_lightning.core.console import log
from ctl_lightning.core.files import check_output_folder
from ctl_lightning.core.phrases import counted
from ctl_lightning.methods.meanings import by_label, read_descriptions
from ctl_lightning.reviewing.decisions import apply_review, check_has_no_decisions, read_reviewed


def run(words: list[str]) -> None:
    parser = Parser(
        "review",
        "Rank a file's rows by how likely their labels are to be wrong. Writes review.html and review.csv.",
    )
    parser.add_argument("file", metavar="FILE", type=path, help="any table that `inspect` reads")
    parser.add_output("the folder to write; or with --apply, the copy of the file", is_checked=False)
    parser.add_argument(
        "--apply", metavar="CSV", type=path, help="carry out the decisions in this review.csv"
    )
    parser.add_auto()
    parser.add_table()
    options = parser.parse(words)
    if options.apply:
        tally = apply_review(
            options.file, options.apply, options.output, overwrite=options.overwrite, **reading(options)
        )
        changed, dropped = counted(tally["changed"], "label"), counted(tally["dropped"], "row")
        print(f"Changed {changed}, dropped {dropped}, and wrote {options.output}.")
        return
    check_output_folder(options.output, options.overwrite)
    check_has_no_decisions(options.output / "review.csv")
    file = read_reviewed(options.file, **reading(options))
    log.info(f"Read {file.table.describe()}")
    descriptions = by_label(read_descriptions(options.descriptions), list(file.table.labels))

    from ctl_lightning.reviewing.judge import verdicts
    from ctl_lightning.reviewing.result import Review

    arguments = {"descriptions": descriptions, "size": options.size, "shortcuts": options.shortcuts}
    found = Review(verdicts(file.table.examples, list(file.examples), options.seed, **arguments))
    found.save(options.output, overwrite=options.overwrite)
    print(f"{found}\n\nDecide in {options.output / 'review.html'}")
