"""`explain`: the words behind each answer."""

import json
from itertools import islice, zip_longest
from pathlib import Path

from ctl_lightning.cli.parser import Parser, count, reading
from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import atomic_file, check_output_file
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.tables.cells import as_text, pick

#: Each text costs as much as predicting one for each of its words.
MOST_TEXTS = 10_000


def run(words: list[str]) -> None:
    parser = Parser("explain", "Show which words moved each answer, and which were erased or merged.")
    parser.add_run(has_engine=False)
    parser.add_input(required=False, has_labels=True)
    parser.add_output(".html or .jsonl (default: the terminal)", "FILE", required=False)
    add = parser.add_argument
    add("--text", help="one text, in place of --input")
    add("--pair", help="its second text, for a model trained on pairs")
    add("--label", help="explain this label, and not the predicted one")
    add("--batch_size", type=count, default=64, help="texts in a step (default: 64)")
    options = parser.parse(words)
    output = options.output
    require((options.text is None) != (options.input is None), "Give either --text or --input, and not both.")
    require(options.input or options.text.strip(), "--text is blank. Give the text to explain.")
    require(options.pair is None or options.text, "--pair goes with --text. For a file, give --pair_column.")
    if output:
        require(
            output.suffix.lower() in (".html", ".jsonl"),
            f"Cannot write {output}: end its name in .html or .jsonl.",
        )
        require(
            not (options.input and output.resolve() == Path(options.input).expanduser().resolve()),
            f"{output} is the input, whose other columns would be lost. Choose another --output.",
        )
        check_output_file(output, options.overwrite)
    given = options.input and Input(options.input, **reading(options))
    require(
        not (given and list(islice(given.rows, MOST_TEXTS, MOST_TEXTS + 1))),
        f"{options.input} has over {MOST_TEXTS:,} rows, the most to explain. Give a part of it.",
    )

    from ctl_lightning.deploy.explain import Explainer
    from ctl_lightning.deploy.explanation import html
    from ctl_lightning.runs.load import load_model

    model = load_model(options.ckpt_path, options.device)
    if given:
        given.choose(model.record.columns, model.record.uses_pairs, model.takes_groups)
        read = given.texts_in(given.rows)
        given.warn()
        column = given.label_column(model.record.columns.get("label"), model.labels)
        truths = [as_text(pick(row, column)) for _, row in given.rows] if column else []
        texts = list(zip_longest(read.texts, read.pairs or [], read.groups or [], truths))
    elif model.record.uses_pairs:
        require(
            options.pair is not None, "This model was trained on pairs of texts. Give the second in --pair."
        )
        texts = [(options.text, options.pair, None, None)]
    else:
        require(options.pair is None, "This model was trained on single texts. Leave out --pair.")
        texts = [(options.text, None, None, None)]
    explain = Explainer(model, options.batch_size, options.label)
    if not output:
        for place, own in enumerate(texts):
            print("\n" * bool(place) + str(explain(*own)))
        return
    found = (explain(*own) for own in progress(texts, desc="Explaining", unit=" texts"))
    lines = (
        html(found)
        if output.suffix.lower() == ".html"
        else (json.dumps(own.to_dict()) + "\n" for own in found)
    )
    with (
        atomic_file(output, options.overwrite) as scratch,
        scratch.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(lines)
    print(f"Wrote {output}.")
