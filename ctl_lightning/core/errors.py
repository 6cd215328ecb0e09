"""The one exception for mistakes that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the cause and the cure; the command line prints it and exits 2."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """' Did you mean X?' for the choice nearest to `word`, or '' when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.6)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def first_line(error: BaseException) -> str:
    """A library's exception, short enough to quote inside a message of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)
