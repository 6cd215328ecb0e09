"""jsonargparse's complaints, which explain every branch of a type, as one plain message."""

import re
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager

from ctl_lightning.core.errors import UserError, did_you_mean, first_line

_TYPE_NAMES = {
    "int": "a whole number",
    "float": "a number",
    "str": "a string",
    "bool": "true or false",
    "dict": "a mapping",
}


@contextmanager
def parsing(parser: ArgumentParser, words: list[str], verb: str) -> Iterator[None]:
    """Also refuses unknown options up front, since the parser would take some for abbreviations."""
    see_help = f"See `ctl-lightning {verb} --help`."
    options = {option for action in parser._actions for option in action.option_strings}  # noqa: SLF001
    classes = tuple(f"{option}." for option in options - {"--trainer"})
    for name in (word.partition("=")[0] for word in words if word.startswith("--")):
        if name not in options and not name.startswith(classes):
            raise UserError(f"Unknown option {name}.{did_you_mean(name, options)} {see_help}")
    try:
        yield
    except ArgumentError as error:
        raise UserError(f"{_explained(error, options)} {see_help}") from error


def _explained(error: ArgumentError, options: set[str]) -> str:
    text = str(error)
    if unknown := re.search(r"does not accept option '([^']+)'", text):
        keys = [option.removeprefix("--") for option in options]
        return f"Unknown setting {unknown[1]}.{did_you_mean(unknown[1], keys)}"
    key = ".".join(dict.fromkeys(re.findall(r'Parser key "([^"]+)"', text)))
    if not key:
        return f"{text[0].upper()}{first_line(error)[1:]}."
    if needed := re.search(r"arguments are required: (.+)", text):
        return f"The class given for {key} needs {needed[1]}. Set that in its init_args."
    values = re.findall(r"(?:Got|Given) value: (?!NestedArg|Namespace)(.{0,80})", text)
    expected = re.findall(r"Expected an? (<class '[\w.]+'>|typing\.Literal\[.*?\])", text)
    wanted = " or ".join(dict.fromkeys(filter(None, map(_in_words, expected))))
    if not wanted or "Expected a path" in text:
        wanted = "a class that is installed, with valid arguments"
    return f"{key} cannot be {values[0] if values else 'that'}. Give {wanted}."


def _in_words(expected: str) -> str:
    if expected.startswith("typing.Literal"):
        return ", ".join(re.findall(r"'([^']*)'", expected))
    name = expected.split("'")[1]
    if name.endswith(("Sequence", "list", "Iterable")):
        return "a list, such as [1, 2]"
    return _TYPE_NAMES.get(name, "")
