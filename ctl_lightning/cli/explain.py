"""`explain`: the words behind each answer."""

import json
from collections.abc import Iterator
from pathlib import Path

from ctl_lightning.cli.new_texts import new_parser, opened, parsed
from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import atomic_file, check_writable
from ctl_lightning.runs.inputs import Input
from ctl_lightning.tables.read import cell_text

#: Each text costs as much as predicting one for each of its words.
MOST_TEXTS = 10_000


def run(arguments: list[str]) -> None:
    parser = new_parser(
        "explain",
        "Show which words moved each answer, and which were erased or merged.",
        needs_input=False,
        in_bulk=False,
    )
    add = parser.add_argument
    add("--text", help="one text, in place of --input")
    add("--pair", help="its second text, for a model trained on pairs")
    add("--output", metavar="FILE", type=Path, help=".html or .jsonl (default: the terminal)")
    options = parsed(parser, arguments)
    require((options.text is None) != (options.input is None), "Give either --text or --input, and not both.")
    require(options.input or options.text.strip(), "--text is blank. Give the text to explain.")
    require(options.pair is None or options.text, "--pair goes with --text. For a file, give --pair_column.")
    if output := options.output and options.output.expanduser():
        require(
            output.suffix.lower() in (".html", ".jsonl"),
            f"Cannot write {output}: end its name in .html or .jsonl.",
        )
        require(
            options.overwrite or not output.exists(),
            f"{output} exists already. Choose another --output, or add --overwrite.",
        )
        is_input = options.input and output.resolve() == Path(options.input).expanduser().resolve()
        require(
            not is_input,
            f"{output} is the input, whose other columns would be lost. Choose another --output.",
        )
        check_writable(output)
    if given := options.input and opened(options):
        for count, _ in enumerate(given.rows):
            require(
                count < MOST_TEXTS,
                f"{options.input} has over {MOST_TEXTS:,} rows, the most to explain. Give a part of it.",
            )

    from ctl_lightning.deploy.explain import Explainer
    from ctl_lightning.deploy.explanation import html
    from ctl_lightning.runs.load import load_model

    model = load_model(options.ckpt_path, options.device)
    if given:
        given.choose(model.columns, model.uses_pairs)
    else:
        cure = (
            "on pairs of texts. Give the second in --pair"
            if model.uses_pairs
            else "on single texts. Leave out --pair"
        )
        require(model.uses_pairs == (options.pair is not None), f"This model was trained {cure}.")
    texts = list(_texts(given)) if given else [(options.text, options.pair)]
    explain = Explainer(model, options.batch_size)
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
    with atomic_file(output) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(lines)
    print(f"Wrote {output}.")


def _texts(given: Input) -> Iterator[tuple[str, str | None]]:
    for number, row in given.rows:
        yield (
            cell_text(given.rows, number, row, given.text),
            given.pair and cell_text(given.rows, number, row, given.pair),
        )
    given.warn()
